//! How the simulator's frameworks get resources, as far as the command line or a policy says.

use clap::ValueEnum;
use offerwheel::Quantities;

/// The choices that flags or a policy have made. A field is `None` if it was not given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Method {
    pub(crate) style: Option<StyleName>,
    pub(crate) hold: Option<Hold>,
    pub(crate) backfill: Option<bool>,
    pub(crate) preempt: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum StyleName {
    /// They are offered whole nodes, and decline what they cannot use
    Offers,
    /// They ask for what their jobs need
    Requests,
}

#[derive(Clone, Debug)]
pub(crate) enum Hold {
    Never,
    /// Jobs of at least this size hold at once, and others when they have waited long.
    From(Quantities),
}

impl Method {
    /// Fills in from `flags` what the policy has not chosen, unless that would contradict the
    /// policy.
    pub(crate) fn or(self, flags: &Self) -> Self {
        if self.takes_plain_offers() {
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

    pub(crate) fn contradicts_itself(&self) -> bool {
        self.takes_plain_offers() && self.needs_requests()
    }

    pub(crate) fn backfills(&self) -> bool {
        self.backfill == Some(true)
    }

    pub(crate) fn takes_plain_offers(&self) -> bool {
        self.style == Some(StyleName::Offers)
    }

    fn needs_requests(&self) -> bool {
        matches!(self.hold, Some(Hold::From(_))) || self.backfills() || self.preempt == Some(true)
    }
}
