use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use crate::cycle::Estimate;
use crate::state::MemberIx;
use crate::value::{AgentId, Amount, Name, Role, Time};

macro_rules! reasons {
    ($($(#[$doc:meta])+ $reason:ident = $number:literal as $code:literal,)+) => {
        /// Why a subscription gets nothing from an agent, or a request nothing from the cluster;
        /// or that it gets something.
        ///
        /// They sort in the order in which they are checked.
        ///
        /// See [`Allocator::explain_request`](crate::Allocator::explain_request) for an example.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$doc])+ $reason = $number,)+
        }

        impl Reason {
            /// Its position in the order of the checks. The discriminant is fixed since its
            /// release, so it cannot serve.
            fn place(self) -> usize {
                enum Ordinal { $($reason,)+ }
                match self {
                    $(Self::$reason => Ordinal::$reason as usize,)+
                }
            }

            /// Its name in JSON replies, such as `too_small`.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$reason => $code,)+
                }
            }
        }
    };
}

reasons! {
    /// Offers wait for agents to come back after a restart.
    Recovering = 0 as "recovering",
    /// The framework is deactivated.
    FrameworkInactive = 1 as "framework_inactive",
    /// The subscription is suppressed.
    Suppressed = 2 as "suppressed",
    /// The framework is served on request, and wants nothing.
    NoRequests = 3 as "no_requests",
    /// The request is for a later time, or all of the subscription's are.
    NotBefore = 20 as "not_before",
    /// The agent is deactivated.
    AgentInactive = 4 as "agent_inactive",
    /// Constraints reject the agent.
    Constraint = 5 as "constraint",
    /// The agent has a taint that is not tolerated.
    Taint = 17 as "taint",
    /// The framework lacks a capability that the agent, or all that is free on it, calls for.
    Capability = 6 as "capability",
    /// The request's tasks would run into a maintenance window.
    Maintenance = 19 as "maintenance",
    /// The request would not fit even an idle cluster.
    NeverFits = 18 as "never_fits",
    /// Everything is on offer or in tasks.
    NothingFree = 7 as "nothing_free",
    /// What is free is reserved to other roles.
    Reserved = 8 as "reserved",
    /// What is free is kept for another request's hold.
    Held = 9 as "held",
    /// A limit leaves too little.
    Limit = 10 as "limit",
    /// The pool has too little left, beyond what is booked or kept for guarantees.
    Pool = 21 as "pool",
    /// What is free is kept for the guarantees of other roles.
    Headroom = 11 as "headroom",
    /// What is free is below the minimum sizes, or the request's shape.
    TooSmall = 12 as "too_small",
    /// One task fits here, but the whole gang does not fit the cluster.
    Gang = 13 as "gang",
    /// The subscription has declined it.
    Filtered = 14 as "filtered",
    /// The next cycle gives it to those who are ahead.
    Outranked = 15 as "outranked",
    /// The next cycle offers it this agent, or fills all its requests elsewhere.
    Eligible = 16 as "eligible",
}

impl Ord for Reason {
    fn cmp(&self, other: &Self) -> Ordering {
        self.place().cmp(&other.place())
    }
}

impl PartialOrd for Reason {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Prints its [code](Self::code).
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

/// The answer of [`explain`](crate::Allocator::explain). It prints as a sentence.
///
/// See [`Allocator::explain_request`](crate::Allocator::explain_request) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub(super) finding: Finding,
    pub(super) sentence: String,
}

/// A reason with the figures behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Finding {
    pub(super) reason: Reason,
    pub(super) role: Option<Role>,
    pub(super) shortfall: Option<(Name, Amount)>,
    pub(super) until: Option<Time>,
    /// For a request that never fits, this is what rules most agents out. For an early one, it is
    /// what makes it late.
    pub(super) cause: Option<Reason>,
    /// For a request, when it is expected to start.
    pub(super) start: Option<Box<Start>>,
    /// What it waits for, if that is more than the end of some tasks.
    pub(super) awaited: Option<Awaited>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Start {
    Booked(Time, Vec<AgentId>),
    Estimated(Estimate),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Awaited {
    /// An answer from this subscription, which has an offer of what it needs.
    Answer(MemberIx),
    /// The end of the victims that reclaim has named for it.
    Victims,
    /// The end of other work that cannot be preempted, since it may not borrow a guarantee.
    Lasting,
}

impl From<Reason> for Finding {
    fn from(reason: Reason) -> Self {
        Self {
            reason,
            role: None,
            shortfall: None,
            until: None,
            cause: None,
            start: None,
            awaited: None,
        }
    }
}

impl Explanation {
    /// The first reason that applies.
    pub fn reason(&self) -> Reason {
        self.finding.reason
    }

    /// The role in the way: the one with the limit, guarantee, reservation or hold, or the one
    /// that is served instead.
    pub fn role(&self) -> Option<&Role> {
        self.finding.role.as_ref()
    }

    /// A resource that there is too little of, and how much is missing.
    pub fn shortfall(&self) -> Option<(&str, Amount)> {
        self.finding
            .shortfall
            .as_ref()
            .map(|(name, amount)| (name.as_str(), *amount))
    }

    /// With [`Reason::NotBefore`], why the request cannot start when it is due. With
    /// [`Reason::NeverFits`], what rules most agents out.
    pub fn cause(&self) -> Option<Reason> {
        self.finding.cause
    }

    /// When the filter in the way ends, or a request that is early comes due.
    pub fn until(&self) -> Option<Time> {
        self.finding.until
    }

    /// When a request is expected to start, unless it never could. If it holds, that is the start
    /// that it has booked. If not, it is an estimate that supposes the queue ahead of it served in
    /// fair order.
    pub fn expected_start(&self) -> Option<Time> {
        Some(match *self.finding.start.as_deref()? {
            Start::Booked(start, _) | Start::Estimated(Estimate { start, .. }) => start,
        })
    }

    /// The agents that its hold has booked for that start.
    pub fn booked_agents(&self) -> &[AgentId] {
        match self.finding.start.as_deref() {
            Some(Start::Booked(_, agents)) => agents,
            _ => &[],
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence)
    }
}

/// The answer of [`explain_all`](crate::Allocator::explain_all): how many agents each reason
/// applies to. It prints as `of 3 agents: 2 nothing_free, 1 filtered`, and names the
/// framework whose unanswered offers are most in the way.
///
/// See [`Allocator::explain`](crate::Allocator::explain) for an example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub(super) counts: BTreeMap<Reason, usize>,
    /// The other framework whose offers are in the way on most agents, and on how many.
    pub(super) awaited: Option<(String, usize)>,
}

impl Census {
    /// How many agents have this reason.
    pub fn count(&self, reason: Reason) -> usize {
        self.counts.get(&reason).copied().unwrap_or(0)
    }

    /// The reasons that apply to any agent, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Reason, usize)> {
        self.counts.iter().map(|(&reason, &count)| (reason, count))
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<_> = self
            .iter()
            .map(|(reason, count)| format!("{count} {reason}"))
            .collect();
        match self.counts.values().sum::<usize>() {
            0 => f.write_str("the cluster has no agents"),
            1 => write!(f, "of 1 agent: {}", counts.join(", ")),
            agents => write!(f, "of {agents} agents: {}", counts.join(", ")),
        }?;
        self.awaited.iter().try_for_each(|(name, agents)| {
            let name = name.escape_debug();
            write!(f, "; {name} has yet to answer offers of {agents}")
        })
    }
}
