//! What can be seen of an allocator from outside, in a form that both sides can give.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use offerwheel::{
    Answer, Attributes, EndReason, FilterEnd, Quantities, Resource, Resources, Role, Time, Window,
};

use crate::call::{DeviceSpec, Member};
use crate::items::amount;

/// Thousandths by resource name. A name that is absent stands for zero.
pub(crate) type Amounts = BTreeMap<String, u64>;

/// One statement about an allocator's state, or one event that it delivered.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fact {
    Now(Time),
    Count(&'static str, u64),
    FiltersEnded(FilterEnd, u64),
    Pool {
        size: Quantities,
        used: Amounts,
    },
    Agent {
        name: String,
        total: Resources,
        free: Resources,
        attributes: Attributes,
        taints: BTreeSet<String>,
        active: bool,
        window: Option<Window>,
    },
    Device {
        agent: String,
        device: DeviceSpec,
        free: u64,
    },
    Answer {
        agent: String,
        framework: String,
        answer: Answer,
    },
    Framework {
        name: String,
        active: bool,
    },
    Subscription {
        member: Member,
        suppressed: bool,
    },
    Role {
        role: Role,
        weight: f64,
        tier: i32,
        share: f64,
        held: Amounts,
        consumed: Amounts,
        /// The past use of the role's subtree, as the fair order counts it.
        past_use: Amounts,
        /// The past use of the role's own members, a second from now.
        own_past_use: Amounts,
    },
    Offer(OfferFact),
    Task {
        key: u64,
        agent: String,
        member: Member,
        resources: Resources,
        started: Time,
        ending: bool,
        preemptible: bool,
        priority: i32,
        request: Option<u64>,
        part: Option<u64>,
        group: Option<u64>,
        devices: Amounts,
        duration: Option<Duration>,
    },
    Filter {
        agent: String,
        member: Member,
        resources: Resources,
        ends: Time,
    },
    Request {
        member: Member,
        key: u64,
        count: u64,
        on_offer: u64,
        holding: bool,
        since: Option<Time>,
        not_before: Option<Time>,
        may_preempt: bool,
        priority: i32,
        /// The name, shape and count of each.
        parts: Vec<(u64, Resources, u64)>,
        duration: Option<Duration>,
        booking: BookingFact,
    },
    Offered(OfferFact),
    Rescinded {
        agent: String,
        framework: String,
    },
    InverseOffered {
        agent: String,
        framework: String,
        window: Window,
    },
    InverseRescinded {
        agent: String,
        framework: String,
        window: Window,
    },
    TaskEnding(TaskEventFact),
    TaskEnded(TaskEventFact),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TaskEventFact {
    pub(crate) key: u64,
    pub(crate) agent: String,
    pub(crate) framework: String,
    pub(crate) reason: EndReason,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OfferFact {
    pub(crate) agent: String,
    pub(crate) member: Member,
    pub(crate) resources: Resources,
    /// The oldest request first, and then by part.
    pub(crate) fills: Vec<FillFact>,
    /// What a plain offer has of each device.
    pub(crate) devices: Amounts,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FillFact {
    pub(crate) request: u64,
    pub(crate) part: Option<u64>,
    pub(crate) count: u64,
    pub(crate) gang_size: Option<u64>,
    pub(crate) alternative: Option<usize>,
    /// The devices of each task, or empty if the tasks have none.
    pub(crate) devices: Vec<Amounts>,
}

/// The expected start of a request, and the agents that it has booked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BookingFact {
    pub(crate) start: Option<Time>,
    pub(crate) agents: BTreeSet<String>,
}

impl Fact {
    /// A label for what this fact shows to have happened.
    pub(crate) fn kind(&self) -> &'static str {
        let has = |offer: &OfferFact, test: fn(&Resource) -> bool| offer.resources.iter().any(test);
        match self {
            Fact::Offered(offer) if offer.fills.len() > 1 => "offer_of_several_fills",
            Fact::Offered(offer) if !offer.fills.is_empty() => "fill",
            Fact::Offered(offer) if has(offer, Resource::is_shared) => "offer_of_shared_volume",
            Fact::Offered(offer) if has(offer, |i| i.mount_root().is_some()) => "offer_of_mount",
            Fact::Offered(_) => "offer",
            Fact::Rescinded { .. } => "rescind",
            Fact::InverseOffered { .. } => "inverse_offer",
            Fact::InverseRescinded { .. } => "inverse_rescind",
            Fact::TaskEnding(_) => "task_ending",
            Fact::TaskEnded(event) => event.reason.code(),
            Fact::FiltersEnded(cause, 1..) => cause.code(),
            Fact::Pool { size, used }
                if size
                    .iter()
                    .any(|(name, size)| amount(used, name) > size.as_thousandths()) =>
            {
                "pool_overdrawn"
            }
            Fact::Pool { used, .. } if !used.is_empty() => "pool_in_use",
            Fact::Request { holding: true, .. } => "hold",
            Fact::Role { past_use, held, .. } if !past_use.is_empty() && held.is_empty() => {
                "past_use_alone"
            }
            Fact::Role { past_use, .. } if !past_use.is_empty() => "past_use",
            Fact::Task { ending: true, .. } => "ending_task",
            Fact::Device { device, .. } if device.down => "device_down",
            Fact::Device { device, free, .. } if (1..device.size).contains(free) => {
                "device_in_part"
            }
            _ => "state",
        }
    }
}

/// Checks that both sides state the same facts, in any order.
pub(crate) fn compare(core: Vec<Fact>, mut model: Vec<Fact>) -> Result<(), String> {
    let mut lines = Vec::new();
    for fact in core {
        match model.iter().position(|other| *other == fact) {
            Some(index) => drop(model.swap_remove(index)),
            None => lines.push(format!("core only:  {fact:?}")),
        }
    }
    lines.extend(model.iter().map(|fact| format!("model only: {fact:?}")));
    if lines.is_empty() {
        Ok(())
    } else {
        Err(lines.join("\n"))
    }
}
