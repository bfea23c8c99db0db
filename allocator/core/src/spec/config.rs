use std::collections::BTreeSet;
use std::time::Duration;

use super::advice::ReclaimReason;
use crate::value::limits::MAX_DURATION;
use crate::value::{Name, Quantities, Span};

/// The settings of an [`Allocator`](crate::Allocator). They can be
/// [changed](crate::Allocator::configure) at any time.
///
/// ```
/// # use {offerwheel::*, std::time::Duration};
/// let config = Config::new()
///     .agent_order(AgentOrder::Name)
///     .offer_timeout(Duration::from_secs(60));
/// let mut allocator = Allocator::new(config);
/// allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
/// allocator.add_framework(Framework::new("web").role("eng".parse()?))?;
/// allocator.allocate(Time::ZERO);
/// let Some(Event::Offer(offer)) = allocator.poll_event() else { panic!("no offer") };
///
/// allocator.allocate(Time::from_secs(60));
/// assert!(allocator.offer(offer.id()).is_none());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Config {
    pub(crate) agent_order: AgentOrder,
    pub(crate) seed: u64,
    pub(crate) min_allocatable: Vec<Quantities>,
    pub(crate) fairness: Fairness,
    pub(crate) fairness_exclude: Vec<Name>,
    pub(crate) filter_gpu_agents: bool,
    pub(crate) region: Option<String>,
    pub(crate) offer_timeout: OfferTimeout,
    pub(crate) hold_timeout: Option<Duration>,
    pub(crate) hold_after: Option<Duration>,
    pub(crate) hold_grace: Duration,
    pub(crate) ending_timeout: Option<Duration>,

    pub(crate) device_names: Vec<Name>,
    pub(crate) topology: Vec<String>,
    pub(crate) avoid_unused: Vec<Name>,
    pub(crate) max_holds: usize,
    pub(crate) usage_half_life: Option<Span>,
    pub(crate) backfill_order: BackfillOrder,
    pub(crate) reclaim_for: Vec<ReclaimReason>,
    pub(crate) min_runtime: Duration,
}

/// The setting `offer_timeout`. Unlike the others it can be unset, since its default depends on who
/// drives the allocator: see [`Config::or_offer_timeout`].
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) enum OfferTimeout {
    Unset,
    /// `None` turns it off.
    Set(Option<Duration>),
}

impl OfferTimeout {
    /// The timeout in force.
    #[inline]
    pub(crate) fn get(self) -> Option<Duration> {
        match self {
            Self::Unset => None,
            Self::Set(timeout) => timeout,
        }
    }
}

/// Compares the timeouts in force, which is all that a save or a recording keeps.
impl PartialEq for OfferTimeout {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Config {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            agent_order: AgentOrder::default(),
            seed: 0,
            min_allocatable: Vec::new(),
            fairness: Fairness::default(),
            fairness_exclude: Vec::new(),
            filter_gpu_agents: false,
            region: None,
            offer_timeout: OfferTimeout::Unset,
            hold_timeout: None,
            hold_after: Some(Duration::from_secs(24 * 3600)),
            hold_grace: Duration::from_secs(300),
            ending_timeout: Some(Duration::from_secs(3600)),
            device_names: vec![Name::new("gpus")],
            topology: Vec::new(),
            avoid_unused: Vec::new(),
            max_holds: usize::MAX,
            backfill_order: BackfillOrder::default(),
            usage_half_life: None,
            reclaim_for: ReclaimReason::ALL.into(),
            min_runtime: Duration::ZERO,
        }
    }

    /// How a cycle chooses among agents, [`AgentOrder::LeastWaste`] by default.
    pub fn agent_order(self, agent_order: AgentOrder) -> Self {
        Self {
            agent_order,
            ..self
        }
    }

    /// The seed of the shuffled order, 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// A plain offer must reach at least one of these sizes. By default any size will do.
    pub fn min_allocatable(self, sizes: impl IntoIterator<Item = Quantities>) -> Self {
        Self {
            min_allocatable: sizes.into_iter().collect(),
            ..self
        }
    }

    /// How a role's share follows from its children's, [`Fairness::Hdrf`] by default.
    pub fn fairness(self, fairness: Fairness) -> Self {
        Self { fairness, ..self }
    }

    /// Resource names that do not count towards shares.
    pub fn fairness_exclude(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            fairness_exclude: to_names(names).collect(),
            ..self
        }
    }

    /// Keeps agents that have `gpus` for frameworks with
    /// [`Capability::Gpu`](crate::Capability::Gpu). Off by default.
    pub fn filter_gpu_agents(self, filter_gpu_agents: bool) -> Self {
        Self {
            filter_gpu_agents,
            ..self
        }
    }

    /// The allocator's own region. Agents that name another go only to frameworks with
    /// [`Capability::Remote`](crate::Capability::Remote).
    pub fn region(self, region: impl Into<String>) -> Self {
        Self {
            region: Some(region.into()),
            ..self
        }
    }

    /// Rescinds an offer that has gone unanswered for this long. By default offers never time out,
    /// but the service and its driver give them a minute.
    pub fn offer_timeout(self, timeout: Duration) -> Self {
        Self {
            offer_timeout: OfferTimeout::Set(Some(timeout)),
            ..self
        }
    }

    /// Lets an offer stay outstanding until it is answered.
    pub fn without_offer_timeout(self) -> Self {
        Self {
            offer_timeout: OfferTimeout::Set(None),
            ..self
        }
    }

    /// Sets the [`offer_timeout`](Self::offer_timeout), unless one has been set or turned off. It
    /// is for a server with a default of its own. The settings of a restored allocator count as
    /// set.
    ///
    /// ```
    /// # use {offerwheel::Config, std::time::Duration};
    /// let minute = Duration::from_secs(60);
    /// assert_eq!(Config::new().or_offer_timeout(minute), Config::new().offer_timeout(minute));
    /// let off = Config::new().without_offer_timeout();
    /// assert_eq!(off.clone().or_offer_timeout(minute), off);
    /// ```
    pub fn or_offer_timeout(self, timeout: Duration) -> Self {
        match self.offer_timeout {
            OfferTimeout::Unset => self.offer_timeout(timeout),
            OfferTimeout::Set(_) => self,
        }
    }

    /// Gives up a [hold](crate::Request::hold) that has stood this long. By default none times out.
    pub fn hold_timeout(self, timeout: Duration) -> Self {
        Self {
            hold_timeout: Some(timeout),
            ..self
        }
    }

    /// Lets a hold stand for as long as its request waits.
    pub fn without_hold_timeout(self) -> Self {
        Self {
            hold_timeout: None,
            ..self
        }
    }

    /// How long a request waits before it may [hold](crate::Request::hold), unless it says for
    /// itself whether to. The default is 24 hours.
    pub fn hold_after(self, wait: Duration) -> Self {
        Self {
            hold_after: Some(wait),
            ..self
        }
    }

    /// Lets a request hold only if it asks to.
    pub fn without_hold_after(self) -> Self {
        Self {
            hold_after: None,
            ..self
        }
    }

    /// How long a hold keeps its places while its framework or one of its agents is inactive. Five
    /// minutes by default.
    pub fn hold_grace(self, hold_grace: Duration) -> Self {
        Self { hold_grace, ..self }
    }

    /// How long a task that is [ending](crate::Allocator::set_ending) is counted on to end, an hour
    /// by default. After that it is expected to run on, and reclaim looks elsewhere.
    pub fn ending_timeout(self, timeout: Duration) -> Self {
        Self {
            ending_timeout: Some(timeout),
            ..self
        }
    }

    /// Counts on an ending task however long it takes.
    pub fn without_ending_timeout(self) -> Self {
        Self {
            ending_timeout: None,
            ..self
        }
    }

    /// Keeps agents that have these resources, such as `gpus`, for the tasks that need them. Any
    /// other requested task goes there only when no other agent fits.
    pub fn avoid_unused(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            avoid_unused: to_names(names).collect(),
            ..self
        }
    }

    /// The resource names that are [single devices](crate::Agent::devices), by default `gpus`. A
    /// task's whole units take idle ones, and its fraction lies on one. Other names are plain
    /// amounts.
    pub fn device_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names = BTreeSet::from_iter(to_names(names));
        Self {
            device_names: names.into_iter().collect(),
            ..self
        }
    }

    /// The attributes that group agents into domains, the narrowest first, such as `rack`.
    /// [`AgentOrder::LeastWaste`] keeps domains whole for the gangs that need one.
    pub fn topology(self, attributes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            topology: attributes.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// How many [holds](crate::Request::hold) may stand at once, apart from those that reclaim has
    /// pinned. There is no limit by default.
    pub fn max_holds(self, max_holds: usize) -> Self {
        Self { max_holds, ..self }
    }

    /// Who goes first among those that overtake a hold.
    pub fn backfill_order(self, backfill_order: BackfillOrder) -> Self {
        Self {
            backfill_order,
            ..self
        }
    }

    /// Makes [past use](crate::Allocator::past_use) count in the fair order, and halves it in this
    /// time. By default, and with zero, only what is held now counts.
    pub fn usage_half_life(self, half_life: Duration) -> Self {
        let usage_half_life = (!half_life.is_zero()).then(|| half_life.min(MAX_DURATION).into());
        Self {
            usage_half_life,
            ..self
        }
    }

    /// The reasons for which [`reclaim`](crate::Allocator::reclaim) names tasks, by default all.
    pub fn reclaim_for(self, reasons: impl IntoIterator<Item = ReclaimReason>) -> Self {
        let reclaim_for = BTreeSet::from_iter(reasons).into_iter().collect();
        Self {
            reclaim_for,
            ..self
        }
    }

    /// [`reclaim`](crate::Allocator::reclaim) names no task that has run for less than this, which
    /// is zero by default.
    pub fn min_runtime(self, min_runtime: Duration) -> Self {
        Self {
            min_runtime,
            ..self
        }
    }

    pub(crate) fn reclaims_for(&self, reason: ReclaimReason) -> bool {
        self.reclaim_for.contains(&reason)
    }
}

fn to_names(names: impl IntoIterator<Item = impl Into<String>>) -> impl Iterator<Item = Name> {
    names.into_iter().map(|name| Name::new(&name.into()))
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

/// The order in which a cycle goes through the agents.
///
/// See [`Config`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AgentOrder {
    /// A requested task goes where it leaves most room for the kinds of task that have lately been
    /// asked for. Plain offers go round as under [`Shuffled`](Self::Shuffled).
    #[default]
    LeastWaste,
    /// The agents form a seeded ring, and each pass starts at another point of it.
    Shuffled,
    /// The agents go in the bytewise order of their names.
    Name,
    /// The fullest agent goes first, which keeps whole agents free for large tasks.
    Pack,
    /// Each task goes to the agent that is emptiest at that moment.
    Spread,
}

/// How a role's share follows from its children's.
///
/// See [`Config`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fairness {
    /// The dominant share of the subtree's sum, as in Mesos.
    Drf,
    /// Dynamic hierarchical DRF: one child's heavy use of a resource does not cost its siblings
    /// their part of another.
    #[default]
    Hdrf,
}

/// Who goes first among those that overtake a hold.
///
/// See [`Config`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BackfillOrder {
    /// Requests go in the usual fair order.
    #[default]
    Fair,
    /// The request that is expected to run shortest, whoever made it.
    Shortest,
}
