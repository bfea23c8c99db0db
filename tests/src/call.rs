//! The allocator's calls as plain data, with names in place of ids.

use std::time::Duration;

use offerwheel::{
    AgentOrder, Answer, Attributes, BackfillOrder, Capability, Constraint, Constraints, Fairness,
    Operation, Quantities, ReclaimReason, Resources, Role, Time, Window,
};

/// One call that changes an allocator. Each variant stands for the method of that name.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the allocator's own methods document these")]
pub enum Call {
    Configure(Settings),
    AddAgent(AgentSpec),
    UpdateAgent {
        agent: String,
        resources: Option<Resources>,
        attributes: Option<Attributes>,
        taints: Option<Vec<String>>,
        devices: Option<Vec<DeviceSpec>>,
    },
    RemoveAgent(String),
    ActivateAgent(String),
    DeactivateAgent(String),
    Operate(String, Vec<Operation>),
    AddTask(String, RunningSpec),
    AddFramework(FrameworkSpec),
    UpdateFramework(FrameworkSpec),
    RemoveFramework(String),
    ActivateFramework(String),
    DeactivateFramework(String),
    Suppress(String, Option<Vec<Role>>),
    Revive(String, Option<Vec<Role>>),
    SetWeight(Role, f64),
    SetQuota(Role, QuotaSpec),
    SetPolicy {
        weights: Vec<(Role, f64)>,
        quotas: Vec<(Role, QuotaSpec)>,
        tiers: Vec<(Role, i32)>,
    },
    SetPool(Quantities),
    Request(Member, RequestSpec),
    Allocate,
    Decline(OfferName, Duration),
    Accept(AcceptSpec),
    AcceptAll(Vec<AcceptSpec>),
    Launch(Vec<OfferName>),
    Release(u64),
    Resize(u64, Resources),
    SetEnding(u64, bool),
    SetDuration(u64, Option<Duration>),
    Advance,
    SetPastUse(Role, Quantities),
    SetMaintenance(String, Window),
    ClearMaintenance(String),
    AnswerInverseOffer {
        agent: String,
        framework: String,
        answer: Answer,
        refuse: Duration,
    },
    Recover {
        expected: usize,
        fraction: f64,
        timeout: Duration,
    },
}

/// A framework in one role.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    /// The framework's name.
    pub framework: String,
    /// The role.
    pub role: Role,
}

/// Names an offer in a way that survives the removal of unrelated calls from a script.
#[derive(Clone)]
pub struct OfferName {
    /// The agent's name.
    pub agent: String,
    /// Who has the offer.
    pub member: Member,
    /// How many older offers that member has from that agent.
    pub older: usize,
}

/// The fields of [`offerwheel::Config`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct Settings {
    pub agent_order: AgentOrder,
    pub seed: u64,
    pub min_allocatable: Vec<Quantities>,
    pub fairness: Fairness,
    pub fairness_exclude: Vec<String>,
    pub filter_gpu_agents: bool,
    pub region: Option<String>,
    pub offer_timeout: Option<Duration>,
    pub hold_timeout: Option<Duration>,
    pub hold_after: Option<Duration>,
    pub hold_grace: Duration,
    pub ending_timeout: Option<Duration>,
    pub avoid_unused: Vec<String>,
    pub max_holds: Option<usize>,
    pub backfill_order: BackfillOrder,
    pub usage_half_life: Option<Duration>,
    pub reclaim_for: Option<Vec<ReclaimReason>>,
    pub min_runtime: Duration,
    /// Whether `device_names` is `gpus`, or else empty. No other name has devices here.
    pub has_devices: bool,
}

impl Settings {
    pub(crate) fn reclaims_for(&self, reason: ReclaimReason) -> bool {
        self.reclaim_for
            .as_ref()
            .is_none_or(|reasons| reasons.contains(&reason))
    }
}

/// The fields of [`offerwheel::Agent`].
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct AgentSpec {
    pub name: String,
    pub resources: Resources,
    pub attributes: Attributes,
    pub region: Option<String>,
    pub tasks: Vec<RunningSpec>,
    pub taints: Vec<String>,
    pub overcommitted: bool,
    pub devices: Option<Vec<DeviceSpec>>,
}

/// The fields of [`offerwheel::Device`], for a gpu. The size is in thousandths.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct DeviceSpec {
    pub id: String,
    pub size: u64,
    pub attributes: Attributes,
    pub down: bool,
}

/// The fields of [`offerwheel::DeviceChoice`], for gpus. One at least is set.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct ChoiceSpec {
    pub constraints: Option<ConstraintsSpec>,
    pub same: Option<String>,
}

/// The fields of [`offerwheel::Framework`].
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct FrameworkSpec {
    pub name: String,
    pub roles: Vec<SubscriptionSpec>,
    pub capabilities: Vec<Capability>,
    pub on_request: bool,
    pub tolerates: Vec<String>,
}

/// The fields of [`offerwheel::Subscription`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct SubscriptionSpec {
    pub role: Role,
    pub suppressed: bool,
    pub min_allocatable: Option<Vec<Quantities>>,
    pub constraints: Option<ConstraintsSpec>,
}

/// [`Constraints`], with the groups of tests that they were made of.
#[derive(Clone)]
pub struct ConstraintsSpec {
    pub(crate) groups: Vec<Vec<TestSpec>>,
    pub(crate) built: Constraints,
}

/// A [`Constraint`], in the words of the JSON calls.
#[derive(Clone, Debug)]
pub(crate) struct TestSpec {
    pub(crate) attribute: String,
    pub(crate) op: &'static str,
    pub(crate) value: String,
}

/// The fields of [`offerwheel::Quota`].
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct QuotaSpec {
    pub guarantees: Quantities,
    pub limits: Quantities,
    pub lend: bool,
}

/// The fields of [`offerwheel::Request`]. One without parts has a single part with no name.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct RequestSpec {
    pub key: u64,
    pub parts: Vec<PartSpec>,
    pub constraints: Option<ConstraintsSpec>,
    pub gang: bool,
    pub hold: Option<bool>,
    pub protected: bool,
    /// The opposite of `may_preempt`.
    pub never_preempts: bool,
    pub not_before: Option<Time>,
    pub priority: i32,
    pub within: Option<String>,
    pub near: Vec<String>,
    pub spread: Option<SpreadSpec>,
    pub tolerates: Vec<String>,
    pub duration: Option<Duration>,
    pub devices: Option<ChoiceSpec>,
    pub alternatives: Vec<AlternativeSpec>,
}

/// The fields of [`offerwheel::Alternative`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct AlternativeSpec {
    pub shape: Option<Resources>,
    pub constraints: Option<ConstraintsSpec>,
    pub devices: Option<ChoiceSpec>,
    pub duration: Option<Duration>,
}

/// The fields of [`offerwheel::Part`].
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct PartSpec {
    pub name: Option<u64>,
    pub shape: Resources,
    pub count: u64,
    pub min_count: Option<u64>,
    pub devices: Option<ChoiceSpec>,
    pub constraints: Option<ConstraintsSpec>,
}

/// The fields of [`offerwheel::Spread`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct SpreadSpec {
    pub attribute: String,
    pub at_most: Option<u64>,
}

/// An offer, with the fields of [`offerwheel::Accept`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct AcceptSpec {
    pub offer: OfferName,
    pub operations: Vec<Operation>,
    pub tasks: Vec<TaskSpec>,
    pub refuse: Duration,
}

/// The fields of [`offerwheel::Task`]. The key must be unique, since it names the task.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct TaskSpec {
    pub key: u64,
    pub resources: Resources,
    pub preemptible: Option<bool>,
    pub group: Option<u64>,
    pub request: Option<u64>,
    pub part: Option<u64>,
    pub priority: Option<i32>,
    /// The ids of its gpus, if it names them.
    pub devices: Vec<String>,
    pub duration: Option<Duration>,
}

/// The fields of [`offerwheel::RunningTask`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the builder documents these")]
pub struct RunningSpec {
    pub member: Member,
    pub task: TaskSpec,
    pub started: Option<Time>,
}

impl ConstraintsSpec {
    pub(crate) fn new(groups: Vec<Vec<TestSpec>>) -> Self {
        let test = |TestSpec {
                        attribute,
                        op,
                        value,
                    }: &TestSpec| match *op {
            "exists" => Constraint::exists(attribute),
            "equals" => Constraint::equals(attribute, value),
            "not_equals" => !Constraint::equals(attribute, value),
            "matches" => Constraint::matches(attribute, value).expect("a valid pattern"),
            unknown => panic!("no test is called {unknown}"),
        };
        let built = Constraints::any_of(groups.iter().map(|group| group.iter().map(test)));
        Self {
            built: built.expect("they are within the limits"),
            groups,
        }
    }

    pub(crate) fn admits(&self, attributes: &Attributes) -> bool {
        self.built.admits(attributes)
    }
}

impl RequestSpec {
    pub(crate) fn count(&self) -> u64 {
        self.parts.iter().map(|part| part.count).sum()
    }

    pub(crate) fn has_named_parts(&self) -> bool {
        !matches!(self.parts[..], [PartSpec { name: None, .. }])
    }

    /// Whether both have the same names and shapes, in the same order.
    pub(crate) fn has_parts_like(&self, other: &Self) -> bool {
        let ours = self.parts.iter().map(|part| (part.name, &part.shape));
        ours.eq(other.parts.iter().map(|part| (part.name, &part.shape)))
    }

    pub(crate) fn has_domains(&self) -> bool {
        self.within.is_some() || !self.near.is_empty() || self.spread.is_some()
    }

    pub(crate) fn is_gang(&self) -> bool {
        self.gang || self.has_named_parts() || self.is_elastic()
    }

    /// Whether what it has placed has no say in where its next tasks go.
    pub(crate) fn is_plain(&self) -> bool {
        !self.has_named_parts() && !self.is_elastic() && !self.has_domains()
    }

    pub(crate) fn is_elastic(&self) -> bool {
        self.parts.iter().any(|part| part.min_count.is_some())
    }
}

impl TaskSpec {
    pub(crate) fn is_protected(&self) -> bool {
        self.preemptible == Some(false)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            agent_order: AgentOrder::LeastWaste,
            seed: 0,
            min_allocatable: Vec::new(),
            fairness: Fairness::Hdrf,
            fairness_exclude: Vec::new(),
            filter_gpu_agents: false,
            region: None,
            offer_timeout: None,
            hold_timeout: None,
            hold_after: Some(Duration::from_secs(24 * 3600)),
            hold_grace: Duration::from_secs(300),
            ending_timeout: Some(Duration::from_secs(3600)),
            avoid_unused: Vec::new(),
            max_holds: None,
            backfill_order: BackfillOrder::Fair,
            usage_half_life: None,
            reclaim_for: None,
            min_runtime: Duration::ZERO,
            has_devices: true,
        }
    }
}

impl From<Role> for SubscriptionSpec {
    fn from(role: Role) -> Self {
        Self {
            role,
            suppressed: false,
            min_allocatable: None,
            constraints: None,
        }
    }
}

impl std::fmt::Debug for ConstraintsSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.groups.fmt(f)
    }
}

impl std::fmt::Debug for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in {}", self.framework, self.role)
    }
}

impl std::fmt::Debug for OfferName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "offer {} of {} to {:?}",
            self.older, self.agent, self.member
        )
    }
}
