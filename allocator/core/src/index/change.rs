//! The changes that an index can be told of.

use super::amounts::Tally;
use super::jobs::Placed;
use crate::spec::{Quota, RequestIx};
use crate::state::{self, MemberIx, RoleIx, TaskRecord, User};
use crate::value::{AgentIx, DeviceAmounts, Lot, Quantities, Resources};

/// Something that has happened to the facts, or that a cycle has decided.
///
/// The index is told after the facts have changed. The exception is the removal of an agent, a
/// member or a request, which is told while its record still exists.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Change<'a> {
    /// The agent has no resources until its total is set.
    AgentAdded(AgentIx),
    /// The agent's total has been set. What is free is worked out again from the total, the tasks
    /// and the offers.
    TotalSet {
        agent: AgentIx,
        old: &'a Resources,
    },
    AttributesSet(AgentIx),
    ActivitySet(AgentIx),
    TaintsSet(AgentIx),
    /// The agent's maintenance window has been set or cleared. `had_any` says whether any agent had
    /// one before.
    WindowSet {
        agent: AgentIx,
        had_any: bool,
    },
    WindowEnded(AgentIx),

    /// Quota has cut the agent's mount or path disks, and the next cycle may cut them differently.
    DisksCut(AgentIx),
    /// The agent's total is already empty, and its offers, tasks and filters are gone.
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
    /// The member has subscribed, left, or been given other terms.
    TermsSet(MemberIx),
    /// The member has been suppressed or revived, or its framework has been activated or
    /// deactivated.
    ServiceSet(MemberIx),
    /// A look ahead supposes that the member takes no plain offers.
    PauseSupposed(MemberIx),
    MemberRemoved(MemberIx),

    RequestSet(RequestIx),
    /// A cycle has seen the request for the first time.
    RequestDated(RequestIx),
    /// More of the request's tasks are on offer. `counts` pairs each part with its number of tasks.
    Filled {
        request: RequestIx,
        counts: &'a [(u8, u64)],
    },
    /// An offer of `count` tasks of one of the request's parts has ended.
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
    /// An offer has ended, and these resources are free again. Tasks hold the rest of it.
    Returned(Allocation<'a>),
    /// Free resources are set aside for a booking. They still count in the supply, and towards
    /// nobody's share.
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
    /// A task that may hold some of the pool has started or ended.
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

    /// A filter has been set, and has ended `replaced` older ones. `covers_agent` says whether it
    /// covers all that the agent's tasks leave.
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
    /// Filters have ended. `were_last` is true if the member has none left on any of `agents`.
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
