//! What a call answers.

use std::collections::BTreeMap;

use super::listing::Item;
use super::notice::Notice;
use super::outcome::{Outcome, Victims};
use crate::view::listing::PageCursor;
use crate::{
    Census, Config, DeviceIds, Explanation, LaunchedTask, Quantities, Role, Stats, Window,
};

/// The answer to a call that succeeded.
///
/// It displays as one line of JSON, which is `{"ok":true}` if there is nothing more to say. It
/// borrows nothing, so the text can be made on another thread.
///
/// ```
/// # use offerwheel::*;
/// # use offerwheel::json::Session;
/// let mut session = Session::new();
/// session.play(&r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#.parse()?)?;
/// session.play(&r#"{"call":"add_framework","framework":"web","roles":["eng"]}"#.parse()?)?;
///
/// let reply = session.play(&r#"{"call":"allocate"}"#.parse()?)?;
/// let offer = reply.notices()[0].plain_offer().expect("`web` makes no requests");
/// assert_eq!(offer.number(), 1);
/// assert_eq!(offer.agent(), "a1");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reply {
    body: Body,
    changed: bool,
    outcome: Option<Box<Outcome>>,
}

impl Reply {
    /// Whether it says no more than that the call succeeded.
    pub fn is_empty(&self) -> bool {
        matches!(self.body, Body::Empty | Body::Devices(_))
    }

    /// Whether the call could have changed the allocator, and so belongs in a recording. Questions
    /// and retries do not.
    pub fn changed(&self) -> bool {
        self.changed
    }

    /// For `allocate`, what frameworks are to be told: all that was rescinded since the last cycle,
    /// then what has become of tasks, then the offers, then the inverse offers. Other calls have
    /// none.
    pub fn notices(&self) -> &[Notice] {
        match &self.body {
            Body::Cycle(notices) => notices,
            _ => &[],
        }
    }

    /// Takes the [`notices`](Self::notices).
    pub fn into_notices(self) -> Vec<Notice> {
        match self.body {
            Body::Cycle(notices) => notices,
            _ => Vec::new(),
        }
    }

    /// What the rules chose. Only a call that was served, and has changed something, has one.
    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_deref()
    }

    pub(super) fn with_outcome(self, outcome: Outcome) -> Self {
        Self {
            outcome: Some(Box::new(outcome)),
            ..self
        }
    }

    pub(crate) fn body(&self) -> &Body {
        &self.body
    }

    pub(super) const DONE: Self = Self {
        body: Body::Empty,
        changed: true,
        outcome: None,
    };

    pub(super) const ALREADY_DONE: Self = Self {
        body: Body::Empty,
        changed: false,
        outcome: None,
    };

    pub(super) fn cycle(notices: Vec<Notice>) -> Self {
        let body = Body::Cycle(notices);
        Self {
            body,
            changed: true,
            outcome: None,
        }
    }

    pub(super) fn devices(devices: BTreeMap<String, DeviceIds>) -> Self {
        if devices.is_empty() {
            return Self::DONE;
        }
        Self {
            body: Body::Devices(devices),
            changed: true,
            outcome: None,
        }
    }

    pub(super) fn launched(tasks: Vec<Started>) -> Self {
        Self {
            body: Body::Launched(tasks),
            ..Self::DONE
        }
    }

    pub(super) fn report(report: Report) -> Self {
        let body = Body::Report(Box::new(report));
        Self {
            body,
            changed: false,
            outcome: None,
        }
    }

    pub(super) fn page(items: Vec<Item>, next: Option<PageCursor>) -> Self {
        Self {
            body: Body::Page(Box::new((items, next))),
            changed: false,
            outcome: None,
        }
    }

    pub(super) fn committed(victims: Vec<Victims>) -> Self {
        Self {
            changed: true,

            ..Self::report(Report::Reclaim(victims))
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Empty,
    /// The devices of the tasks of an accept or a resize that have any.
    Devices(BTreeMap<String, DeviceIds>),
    Launched(Vec<Started>),
    Cycle(Vec<Notice>),
    Report(Box<Report>),
    /// The items of a list, and where the next page begins.
    Page(Box<(Vec<Item>, Option<PageCursor>)>),
}

/// A task of a launch, with its agent's name and its offer's number.
#[derive(Clone, Debug)]
pub(crate) struct Started {
    pub(crate) task: LaunchedTask,
    pub(crate) agent: String,
    pub(crate) offer: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Report {
    Stats(Stats),
    Config(Config),
    /// An explanation, with the names of the agents that are booked.
    Explain(Explanation, Vec<String>),
    PastUse(Vec<(Role, Quantities)>),
    Pool {
        size: Quantities,
        used: Quantities,
    },
    Census(Census),
    Reclaim(Vec<Victims>),
    Maintenance(Vec<Maintained>),
}

/// An agent with a maintenance window, and the latest answer of each framework.
#[derive(Clone, Debug)]
pub(crate) struct Maintained {
    pub(crate) agent: String,
    pub(crate) window: Window,
    pub(crate) answers: Vec<Answered>,
}

#[derive(Clone, Debug)]
pub(crate) struct Answered {
    pub(crate) framework: String,
    pub(crate) accept: bool,
}
