//! All that an index can be told.

use super::amounts::Tally;
use super::jobs::Placed;
use crate::spec::{Quota, RequestIx};
use crate::state::{self, MemberIx, RoleIx, TaskRecord, User};
use crate::value::{AgentIx, DeviceAmounts, Lot, Quantities, Resources};

/// Something that has happened to the facts, or that a cycle has decided.
///
/// It is told once the facts show it, but that an agent, a member or a request that is removed is
/// still on record.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Change<'a> {
    /// It has nothing until its total is set.
    AgentAdded(AgentIx),
    /// What is free is worked out anew from the total, the tasks and the offers.
    TotalSet {
        agent: AgentIx,
        old: &'a Resources,
    },
    AttributesSet(AgentIx),
    ActivitySet(AgentIx),
    TaintsSet(AgentIx),
    /// Its maintenance window has been set or cleared. `had_any` if any agent had one before.
    WindowSet {
        agent: AgentIx,
        had_any: bool,
    },
    WindowEnded(AgentIx),

    /// Quota has cut its mount or path disks, which the next cycle may cut otherwise.
    DisksCut(AgentIx),
    /// Its total is empty by now, and its offers, tasks and filters are gone.
    AgentRemoved(AgentIx),

    PoolSet {
        old: &'a Quantities,
    },

    RoleAdded(RoleIx),
    WeightSet(RoleIx),
    TierSet(RoleIx),
    QuotaSet {
        role: RoleIx,
        old: Option<&'a Quota>,
    },
    RoleRemoved(RoleIx),
    /// The resource-seconds of this role and those above it have changed.
    Metered(RoleIx),
    PastUseSet {
        user: User,
        old: &'a Quantities,
    },

    MemberAdded(MemberIx),
    /// It has subscribed, left, or been given other terms.
    TermsSet(MemberIx),
    /// It has been suppressed or revived, or its framework activated or deactivated.
    ServiceSet(MemberIx),
    /// A look ahead supposes that it takes no plain offers.
    PauseSupposed(MemberIx),
    MemberRemoved(MemberIx),

    RequestSet(RequestIx),
    /// A cycle has seen it for the first time.
    RequestDated(RequestIx),
    /// More of its tasks are on offer: so many of each part.
    Filled {
        request: RequestIx,
        counts: &'a [(u8, u64)],
    },
    /// An offer of so many of its tasks has ended.
    FillEnded {
        request: RequestIx,
        part: u8,
        count: u64,
    },
    RequestRemoved(RequestIx),

    /// Tasks that name a request have started, or are on offer.
    Placed(Placed<'a>),
    Unplaced(Placed<'a>),

    /// Free resources go into an offer.
    Lent {
        what: Allocation<'a>,
        grants: u64,
        is_new_loan: bool,
    },
    /// Free resources go into an offer that no cycle of this index has drafted.
    #[cfg(feature = "json")]
    Offered {
        what: Allocation<'a>,
        grants: u64,
    },
    /// An offer ends. This much of it comes back, and tasks have the rest.
    Returned(Allocation<'a>),
    /// Free resources are set aside for a booking. They stay in the supply, and are nobody's.
    SetAside {
        agent: AgentIx,
        lot: &'a Lot,
        is_new_loan: bool,
    },
    PutBack {
        agent: AgentIx,
        lot: &'a Lot,
    },
    /// A task that was running already takes free resources.
    TaskAdded {
        what: Allocation<'a>,
        grants: u64,
    },
    TaskEnded(Allocation<'a>),
    /// Amounts of the pool have gone into an offer, or come back from one.
    PoolLent {
        member: MemberIx,
        pooled: &'a Resources,
        added: bool,
    },
    /// A task has come or gone that may hold some of the pool.
    PoolHeld {
        task: &'a TaskRecord,
        added: bool,
    },
    /// A task that cannot be preempted has come, or gone.
    Lasting {
        what: Allocation<'a>,
        added: bool,
    },
    /// Resources count towards a member's share and quota, with no change to what is free.
    Charged(Allocation<'a>),
    Refunded(Allocation<'a>),
    /// A look ahead supposes that the member holds this much more, or less.
    HoldingSupposed {
        member: MemberIx,
        tally: &'a Tally,
        is_held: bool,
    },

    /// `covers_agent` if it covers all that the agent's tasks leave.
    FilterSet {
        member: MemberIx,
        agent: AgentIx,
        covers_agent: bool,
        replaced: u64,
    },
    /// A cycle has found that one of the member's filters covers all that the tasks leave.
    FilterCovers {
        member: MemberIx,
        agent: AgentIx,
    },
    /// `were_last` if the member has no filter left on any of `agents`.
    FiltersEnded {
        member: MemberIx,
        agents: &'a [AgentIx],
        count: u64,
        were_last: bool,
    },
}

impl Change<'_> {
    /// The agent on which a hold may now find a sooner start.
    #[inline(always)]
    pub(crate) fn loosens(&self) -> Option<AgentIx> {
        match *self {
            Self::TotalSet { agent, .. }
            | Self::AttributesSet(agent)
            | Self::ActivitySet(agent)
            | Self::TaintsSet(agent)
            | Self::WindowSet { agent, .. }
            | Self::TaskEnded(Allocation { agent, .. }) => Some(agent),
            _ => None,
        }
    }
}

/// Resources of one agent that one member has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation<'a> {
    pub(crate) agent: AgentIx,
    pub(crate) member: MemberIx,
    pub(crate) resources: &'a Resources,
    pub(crate) devices: &'a DeviceAmounts,
}

impl<'a, S, T> From<&'a state::AllocationRecord<S, T>> for Allocation<'a> {
    #[inline]
    fn from(record: &'a state::AllocationRecord<S, T>) -> Self {
        Self {
            agent: record.agent,
            member: record.member,
            resources: &record.resources,
            devices: &record.devices,
        }
    }
}
