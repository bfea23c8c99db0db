//! How the frameworks get resources, as far as the command line or a policy says.

use clap::ValueEnum;
use offerwheel::Quantities;

use super::engine::Style;

/// What is `None` has not been said.
#[derive(Clone, Debug, Default)]
pub(super) struct Method {
    pub(super) style: Option<StyleName>,
    pub(super) hold: Option<Hold>,
    pub(super) backfill: Option<bool>,
    pub(super) preempt: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum StyleName {
    /// They are offered whole nodes, and decline what they cannot use
    Offers,
    /// They ask for what their jobs need
    Requests,
}

#[derive(Clone, Debug)]
pub(super) enum Hold {
    Never,
    /// Jobs of at least this size.
    From(Quantities),
}

impl Method {
    /// Takes from `flags` what this one does not say, and does not rule out.
    pub(super) fn or(self, flags: &Self) -> Self {
        if self.style == Some(StyleName::Offers) {
            return self;
        }
        Self {
            style: self
                .style
                .or(flags.style.filter(|_| !self.needs_requests())),
            hold: self.hold.or_else(|| flags.hold.clone()),
            backfill: self.backfill.or(flags.backfill),
            preempt: self.preempt.or(flags.preempt),
        }
    }

    pub(super) fn contradicts_itself(&self) -> bool {
        self.style == Some(StyleName::Offers) && self.needs_requests()
    }

    pub(super) fn backfills(&self) -> bool {
        self.backfill == Some(true)
    }

    pub(super) fn style(&self, has_gangs: bool) -> Style {
        match self.style {
            Some(StyleName::Offers) => Style::Offers,
            None if !has_gangs && !self.needs_requests() => Style::Offers,
            _ => Style::Requests {
                hold_from: match &self.hold {
                    Some(Hold::From(size)) => Some(size.clone()),
                    Some(Hold::Never) => None,
                    None => self.backfills().then(Quantities::default),
                },
                backfill: self.backfills(),
                preempt: self.preempt == Some(true),
            },
        }
    }

    fn needs_requests(&self) -> bool {
        matches!(self.hold, Some(Hold::From(_))) || self.backfills() || self.preempt == Some(true)
    }
}
