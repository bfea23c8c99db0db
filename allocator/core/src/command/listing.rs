//! What `list` asks for, and the items that it gives.

use super::notice::NumberedOffer;
use super::task::ArrivingTask;
use crate::view::listing::{ListKind, PageCursor};
use crate::{
    Amount, Attributes, Device, Framework, Quantities, Quota, Request, Resources, Role, Time,
    Window,
};

#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub(crate) kind: ListKind,
    pub(crate) framework: Option<String>,
    pub(crate) role: Option<Role>,
    pub(crate) agent: Option<String>,
    pub(crate) limit: usize,
    pub(crate) after: Option<PageCursor>,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Agent(ListedAgent),
    Framework {
        spec: Framework,
        active: bool,
    },
    Role(ListedRole),
    Request(ListedRequest),
    Offer(NumberedOffer),
    Task {
        agent: String,
        running: ArrivingTask,
        ending: bool,
    },
    Filter {
        agent: String,
        framework: String,
        role: Role,
        resources: Resources,
        until: Time,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct ListedAgent {
    pub(crate) name: String,
    pub(crate) total: Resources,
    pub(crate) free: Resources,
    /// Each device, with its resource's name and how much of it is free.
    pub(crate) devices: Vec<(String, Device, Amount)>,
    pub(crate) attributes: Attributes,
    pub(crate) region: Option<String>,
    pub(crate) taints: Vec<String>,
    pub(crate) active: bool,
    pub(crate) maintenance: Option<Window>,
}

#[derive(Clone, Debug)]
pub(crate) struct ListedRole {
    pub(crate) role: Role,
    pub(crate) weight: f64,
    pub(crate) tier: i32,
    pub(crate) quota: Quota,
    pub(crate) share: f64,
    pub(crate) held: Quantities,
    pub(crate) consumed: Quantities,
    pub(crate) past_use: Quantities,
    pub(crate) resource_seconds: Vec<(String, f64)>,
}

#[derive(Clone, Debug)]
pub(crate) struct ListedRequest {
    pub(crate) framework: String,
    pub(crate) role: Role,
    pub(crate) spec: Request,
    pub(crate) on_offer: u64,
    pub(crate) since: Option<Time>,
    pub(crate) hold: Option<ListedHold>,
}

#[derive(Clone, Debug)]
pub(crate) struct ListedHold {
    pub(crate) began: Time,
    pub(crate) pinned: bool,
    pub(crate) agents: Vec<String>,
    pub(crate) expected_start: Option<Time>,
}
