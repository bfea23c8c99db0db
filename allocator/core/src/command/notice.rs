//! What a cycle has to tell one framework.

use crate::{Amount, DeviceIds, EndReason, Key, Resources, Role, Window};

/// An [`Event`](crate::Event) in the caller's names, for a server to pass on to its framework.
///
/// It displays as one line of JSON, whose `event` is `offer`, `rescind`, `inverse_offer`,
/// `inverse_rescind`, `task_ending`, `task_ended` or `task_events_lost`.
///
/// See [`Reply`](crate::json::Reply) for an example.
#[derive(Clone, Debug)]
pub struct Notice(pub(crate) NoticeKind);

impl Notice {
    /// Its fields, if it is an offer that fills no request. Reading them costs far less than
    /// writing and parsing the line.
    pub fn plain_offer(&self) -> Option<PlainOffer<'_>> {
        match &self.0 {
            NoticeKind::Offer(offer) if offer.fills.is_empty() => Some(PlainOffer(offer)),
            _ => None,
        }
    }

    /// The framework to tell, or `None` if it has been removed since.
    pub fn framework(&self) -> Option<&str> {
        match &self.0 {
            NoticeKind::Offer(offer) => Some(&offer.framework),
            NoticeKind::Rescind { framework, .. } => framework.as_deref(),
            NoticeKind::InverseOffer(pair) | NoticeKind::InverseRescind(pair) => {
                Some(&pair.framework)
            }
            NoticeKind::TaskEnding(task) | NoticeKind::TaskEnded(task) => Some(&task.framework),
            NoticeKind::TaskEventsLost { framework } => Some(framework),
        }
    }

    /// See [`Event::is_about_tasks`](crate::Event::is_about_tasks).
    pub fn is_about_tasks(&self) -> bool {
        matches!(
            self.0,
            NoticeKind::TaskEnding(_)
                | NoticeKind::TaskEnded(_)
                | NoticeKind::TaskEventsLost { .. }
        )
    }

    /// A `task_events_lost`, for a server that cannot be sure that the framework has heard all
    /// about its tasks.
    pub fn task_events_lost(framework: impl Into<String>) -> Self {
        let framework = framework.into();
        Self(NoticeKind::TaskEventsLost { framework })
    }
}

/// An offer that fills no request, from [`Notice::plain_offer`].
///
/// See [`Reply`](crate::json::Reply) for an example.
#[derive(Clone, Copy, Debug)]
pub struct PlainOffer<'a>(&'a NumberedOffer);

impl<'a> PlainOffer<'a> {
    /// The number by which calls name it.
    pub fn number(self) -> u64 {
        self.0.offer
    }

    /// The name of its agent.
    pub fn agent(self) -> &'a str {
        &self.0.agent
    }

    /// The name of the framework that it is for.
    pub fn framework(self) -> &'a str {
        &self.0.framework
    }

    /// The role that it counts against.
    pub fn role(self) -> &'a Role {
        &self.0.role
    }

    /// What is offered.
    pub fn resources(self) -> &'a Resources {
        &self.0.resources
    }

    /// For each device, the resource's name, the device's id, and how much of it is offered.
    pub fn devices(self) -> impl ExactSizeIterator<Item = (&'a str, &'a str, Amount)> {
        let devices = self.0.devices.iter();
        devices.map(|(name, id, free)| (name.as_str(), id.as_str(), *free))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum NoticeKind {
    Offer(NumberedOffer),
    Rescind {
        offer: u64,
        framework: Option<String>,
    },
    InverseOffer(Inverse),
    InverseRescind(Inverse),
    TaskEnding(TaskNotice),
    TaskEnded(TaskNotice),
    TaskEventsLost {
        framework: String,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct TaskNotice {
    pub(crate) framework: String,
    pub(crate) task: Key,
    pub(crate) reason: EndReason,
}

#[derive(Clone, Debug)]
pub(crate) struct NumberedOffer {
    pub(crate) offer: u64,
    pub(crate) agent: String,
    pub(crate) framework: String,
    pub(crate) role: Role,
    pub(crate) resources: Resources,
    pub(crate) fills: Vec<Filled>,
    /// What a plain offer has of each device, by name and id.
    pub(crate) devices: Vec<(String, String, Amount)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Filled {
    pub(crate) request: Key,
    pub(crate) part: Option<Key>,
    pub(crate) alternative: Option<usize>,
    pub(crate) count: u64,
    pub(crate) gang_size: Option<u64>,
    pub(crate) devices: Vec<DeviceIds>,
}

#[derive(Clone, Debug)]
pub(crate) struct Inverse {
    pub(crate) agent: String,
    pub(crate) framework: String,
    /// The maintenance window. A rescind has none.
    pub(crate) window: Option<Window>,
}
