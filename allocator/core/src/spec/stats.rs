/// How many of each thing are live. An allocator from which everything has been removed gives
/// the default, which makes a leak check one comparison.
///
/// See [`Allocator::stats`](crate::Allocator::stats) for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Agents, active or not.
    pub agents: usize,
    /// Frameworks, active or not.
    pub frameworks: usize,
    /// Roles with a member, weight, quota or reservation, and their ancestors.
    pub roles: usize,
    /// Pairs of a framework and a role that it subscribes to or holds resources in.
    pub members: usize,
    /// Outstanding offers.
    pub offers: usize,
    /// Running tasks.
    pub tasks: usize,
    /// Offer filters.
    pub filters: usize,
    /// Everything on the timer wheel.
    pub timers: usize,
    /// Requests that want tasks or have some on offer.
    pub requests: usize,
    /// Requests that resources are being kept for.
    pub holds: usize,
    /// Outstanding inverse offers.
    pub inverse_offers: usize,
    /// Resource names in use.
    pub resource_names: usize,
}

/// Totals since the allocator was made.
///
/// See [`Allocator::counters`](crate::Allocator::counters) for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Calls of [`allocate`](crate::Allocator::allocate).
    pub cycles: u64,
    /// Offers made.
    pub offers: u64,
    /// Times that a cycle looked at an agent: its work, in a form that does not depend on the
    /// machine.
    pub agents_visited: u64,
    /// Times that a cycle looked at a subscription, apart from stepping over one by its filter bit.
    /// Also the requests that it passed over, and under `hdrf` the siblings that it added up.
    pub subscriptions_visited: u64,
    pub(crate) filters_ended: [u64; FilterEnd::ALL.len()],
}

impl Counters {
    /// How many offer filters have ended for this cause.
    pub fn filters_ended(&self, cause: FilterEnd) -> u64 {
        self.filters_ended[cause as usize]
    }
}

/// Why an offer filter ended.
///
/// See [`Allocator::counters`](crate::Allocator::counters) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FilterEnd {
    /// Its time ran out.
    Expired,
    /// Its subscription revived, was unsuppressed, or requested more.
    Revived,
    /// A new filter covers it.
    Replaced,
    /// It made way, at [`MAX_FILTERS_PER_AGENT`](crate::limits::MAX_FILTERS_PER_AGENT).
    Evicted,
    /// Its framework was deactivated or removed, or left the role.
    FrameworkChanged,
    /// Its agent was removed, or got other attributes.
    AgentChanged,
}

impl FilterEnd {
    /// Every cause.
    pub const ALL: &[Self] = &[
        Self::Expired,
        Self::Revived,
        Self::Replaced,
        Self::Evicted,
        Self::FrameworkChanged,
        Self::AgentChanged,
    ];

    /// The cause's name in metrics, such as `expired`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Expired => "expired",
            Self::Revived => "revived",
            Self::Replaced => "replaced",
            Self::Evicted => "evicted",
            Self::FrameworkChanged => "framework_changed",
            Self::AgentChanged => "agent_changed",
        }
    }
}
