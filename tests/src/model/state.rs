//! The model's records, and the figures that follow from them by scanning.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use offerwheel::{
    Answer, Attributes, EndReason, FilterEnd, Quantities, Resource, Resources, Role, Time, Window,
};

use super::devices::Unlaid;
use super::holds::Hold;
use super::past_use::PastUse;
use super::pool::Split;
use super::resize::Relaid;
use super::room::Need;
use crate::call::{
    DeviceSpec, FrameworkSpec, Member, OfferName, QuotaSpec, RequestSpec, Settings,
    SubscriptionSpec, TaskSpec,
};
use crate::fact::{Amounts, Fact, TaskEventFact};
use crate::items::{less, only, plus, scalars};

/// The rules of the manual, carried out as plainly as possible.
///
/// It stores only what calls have told it, in lists, and works out every sum, order and bound
/// afresh when it needs one. It has no index and no cache, so it has none to get wrong.
#[derive(Clone, Debug, Default)]
pub struct Model {
    pub(crate) settings: Settings,
    pub(crate) now: Time,
    pub(crate) cycles: u64,
    pub(crate) last_cycle: Time,
    pub(crate) agents: BTreeMap<String, Agent>,
    pub(crate) frameworks: BTreeMap<String, Framework>,
    pub(crate) weights: BTreeMap<Role, f64>,
    pub(crate) tiers: BTreeMap<Role, i32>,
    pub(crate) pool: Quantities,
    pub(crate) quotas: BTreeMap<Role, QuotaSpec>,
    pub(crate) grants: BTreeMap<Node, u64>,
    /// Whether a plain offer may have brought more grants than were counted.
    pub(crate) doubts_grants: bool,
    // Each list has its oldest entry first.
    pub(crate) offers: Vec<Offer>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) filters: Vec<Filter>,
    pub(crate) requests: Vec<Request>,
    pub(crate) holds: Vec<Hold>,
    /// How long the last few tasks of each subscription ran.
    pub(crate) runs: BTreeMap<Member, Vec<Duration>>,
    pub(crate) inverse_offers: Vec<InverseOffer>,
    pub(crate) inverse_filters: Vec<InverseFilter>,
    /// What offers on tainted agents keep out of `surplus`. It is empty between cycles.
    pub(crate) withheld: Amounts,
    pub(crate) recovery: Option<Recovery>,
    pub(crate) rescinds: Vec<Fact>,
    /// The events about tasks that have not been polled. No run has enough to reach the cap.
    pub(crate) task_events: Vec<Fact>,
    /// The keys that the allocator has given to the tasks of its last launch.
    pub(crate) launched_keys: Vec<u64>,
    pub(crate) ended_filters: BTreeMap<&'static str, u64>,
    pub(crate) requests_made: u64,
    pub(crate) past_use: PastUse,
    pub(crate) unlaid: Vec<Unlaid>,
    pub(crate) relaid: Option<Relaid>,
    /// Labels for the rules that have come into play, where no fact shows it.
    pub(crate) rules_used: BTreeSet<&'static str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Agent {
    pub(crate) total: Resources,
    pub(crate) listed: Vec<DeviceSpec>,
    pub(crate) attributes: Attributes,
    pub(crate) region: Option<String>,
    pub(crate) taints: BTreeSet<String>,
    pub(crate) active: bool,
    pub(crate) window: Option<Window>,
    pub(crate) answers: BTreeMap<String, Answer>,
}

#[derive(Clone, Debug)]
pub(crate) struct Framework {
    pub(crate) spec: FrameworkSpec,
    pub(crate) active: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub(crate) agent: String,
    pub(crate) member: Member,
    /// What it has of its agent.
    pub(crate) resources: Resources,
    pub(crate) pooled: Resources,
    pub(crate) fills: BTreeMap<FillId, Fill>,
    /// What it has of each device, its fills included.
    pub(crate) devices: Amounts,
    /// Tasks that advice has placed, on unknown devices.
    pub(crate) promised: Vec<Need>,
    pub(crate) cycle: u64,
    pub(crate) made: Time,
    pub(crate) delivered: bool,
}

/// A request, and the index of one of its parts.
pub(crate) type FillId = (RequestId, usize);

#[derive(Clone, Debug)]
pub(crate) struct Fill {
    pub(crate) key: u64,
    pub(crate) part: Option<u64>,
    pub(crate) shape: Split,
    pub(crate) priority: i32,
    pub(crate) duration: Option<Duration>,
    pub(crate) protected: bool,
    /// How long the hold that it ended had stood, at least.
    pub(crate) shield: Duration,
    pub(crate) count: u64,
    /// How many of its tasks a gang was missing.
    pub(crate) of_gang: u64,
    pub(crate) gang_size: Option<u64>,
    pub(crate) alternative: Option<usize>,
    /// The devices of each task, or empty if the tasks have none.
    pub(crate) devices: Vec<Amounts>,
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub(crate) agent: String,
    pub(crate) member: Member,
    /// The resources in this leave out what the task has of the pool.
    pub(crate) spec: TaskSpec,
    pub(crate) pooled: Resources,
    pub(crate) started: Time,
    /// How long it was expected to run when it started, if it had no duration.
    pub(crate) guess: Duration,
    /// It is not named for fairness until it has run for so long.
    pub(crate) shield: Duration,
    pub(crate) ending_since: Option<Time>,
    pub(crate) devices: Amounts,
    pub(crate) alternative: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    pub(crate) agent: String,
    pub(crate) member: Member,
    pub(crate) resources: Resources,
    pub(crate) term: Term,
}

/// How long a filter lasts: until `ends`, and for one cycle at least.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub(crate) ends: Time,
    pub(crate) saw_cycle: bool,
}

/// Tells a request from an earlier one with the same key. Older requests have lower ids.
pub(crate) type RequestId = u64;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) id: RequestId,
    pub(crate) alternative: Option<usize>,
    pub(crate) member: Member,
    /// Shared, since each batch and each copy of the model has the request.
    pub(crate) spec: Rc<RequestSpec>,
    /// The shape of each part, under the pool as it is now.
    pub(crate) shapes: Rc<[Split]>,
    /// Whether no cycle has reached its `not_before`.
    pub(crate) is_early: bool,
    pub(crate) since: Option<Time>,
    /// When any of its tasks was last offered.
    pub(crate) filled: Option<Time>,
    /// Whether a hold of uncertain age may have timed out since the request was last set.
    pub(crate) may_have_lapsed: bool,
}

impl Task {
    /// Whether reclaim may not name it. One that is ending has been named already.
    pub(crate) fn stays(&self) -> bool {
        self.spec.is_protected() || self.is_ending()
    }

    pub(crate) fn is_ending(&self) -> bool {
        self.ending_since.is_some()
    }

    pub(crate) fn event(&self, reason: EndReason) -> TaskEventFact {
        TaskEventFact {
            key: self.spec.key,
            agent: self.agent.clone(),
            framework: self.member.framework.clone(),
            reason,
        }
    }

    /// What it has of its agent and of the pool.
    pub(crate) fn whole(&self) -> Resources {
        plus(&self.spec.resources, &self.pooled)
    }
}

impl Offer {
    /// What it has of its agent and of the pool.
    pub(crate) fn whole(&self) -> Resources {
        plus(&self.resources, &self.pooled)
    }
}

impl Request {
    /// The indexes of its parts.
    pub(crate) fn parts(&self) -> Range<usize> {
        0..self.spec.parts.len()
    }

    /// What a task of the part needs of its agent.
    pub(crate) fn shape(&self, part: usize) -> &Resources {
        &self.shapes[part].local
    }

    /// What a task of the part needs of its agent and of the pool together.
    pub(crate) fn whole_shape(&self, part: usize) -> &Resources {
        &self.spec.parts[part].shape
    }
}

#[derive(Clone, Debug)]
pub(crate) struct InverseOffer {
    pub(crate) agent: String,
    pub(crate) framework: String,
    pub(crate) window: Window,
    pub(crate) delivered: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct InverseFilter {
    pub(crate) agent: String,
    pub(crate) framework: String,
    pub(crate) term: Term,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Recovery {
    pub(crate) expected: usize,
    pub(crate) fraction: f64,
    pub(crate) ends: Time,
}

/// A competitor in the role tree. The derived order is that of siblings' names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Node {
    Member(Member),
    /// A role's own members as a group.
    Own(Role),
    Role(Role),
}

impl Node {
    /// The nodes from a top-level role down to `member`.
    pub(crate) fn path(member: &Member) -> Vec<Node> {
        let mut path = Self::path_to_group(&member.role);
        path.push(Node::Member(member.clone()));
        path
    }

    /// The two siblings at which the paths to two members part.
    pub(crate) fn branches(one: &Member, other: &Member) -> Option<(Node, Node)> {
        Self::path(one)
            .into_iter()
            .zip(Self::path(other))
            .find(|(a, b)| a != b)
    }

    pub(crate) fn path_to_group(role: &Role) -> Vec<Node> {
        let mut path = vec![Node::Own(role.clone())];
        path.extend(lineage(role).map(Node::Role));
        path.reverse();
        path
    }

    pub(crate) fn covers(&self, member: &Member) -> bool {
        match self {
            Node::Member(own) => own == member,
            Node::Own(role) => *role == member.role,
            Node::Role(role) => role.contains(&member.role),
        }
    }
}

/// A role and its ancestors, upwards.
pub(crate) fn lineage(role: &Role) -> impl Iterator<Item = Role> + use<> {
    std::iter::successors(Some(role.clone()), Role::parent)
}

impl Model {
    /// An empty model.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            ..Self::default()
        }
    }

    /// The outstanding offers with their resources, oldest first.
    pub fn offers(&self) -> Vec<(OfferName, Resources)> {
        let mut counts = BTreeMap::new();
        let named = self.offers.iter().map(|offer| {
            let count = counts.entry((&offer.agent, &offer.member)).or_insert(0);
            let agent = offer.agent.clone();
            let member = offer.member.clone();
            let older = std::mem::replace(count, *count + 1);
            (
                OfferName {
                    agent,
                    member,
                    older,
                },
                offer.whole(),
            )
        });
        named.collect()
    }

    /// Everything of an agent that is offered or in a task, with its agent and its holder.
    pub(crate) fn holdings(&self) -> impl Iterator<Item = (&str, &Member, &Resources)> {
        let offers = self
            .offers
            .iter()
            .map(|o| (&*o.agent, &o.member, &o.resources));
        let tasks = self
            .tasks
            .iter()
            .map(|t| (&*t.agent, &t.member, &t.spec.resources));
        offers.chain(tasks)
    }

    /// The scalars that some members hold together. A shared volume counts once.
    pub(crate) fn held(&self, by: impl Fn(&Member) -> bool) -> Amounts {
        let mut volumes = BTreeSet::new();
        let items = (self.holdings().filter(|(_, member, _)| by(member)))
            .flat_map(|(agent, _, resources)| resources.iter().map(move |item| (agent, item)))
            .filter(|(agent, item)| {
                !item.is_shared() || volumes.insert((*agent, item.to_string()))
            });
        scalars(items.map(|(_, item)| item).chain(self.pooled_items(&by)))
    }

    pub(crate) fn free(&self, agent: &str) -> Resources {
        let unheld = (self.holdings().filter(|(on, ..)| *on == agent))
            .fold(self.agents[agent].total.clone(), |free, (.., held)| {
                less(&free, held)
            });
        self.in_working_order(agent, unheld)
    }

    /// What is free, less the shared volumes that are on offer.
    pub(crate) fn offerable(&self, agent: &str) -> Resources {
        let offers = self.offers.iter().filter(|offer| offer.agent == agent);
        let lent = offers.flat_map(|offer| offer.resources.iter());
        only(&self.free(agent), |item| {
            !item.is_shared() || !lent.clone().any(|other| other == item)
        })
    }

    pub(crate) fn cluster_items(&self) -> impl Iterator<Item = &Resource> {
        self.agents.values().flat_map(|agent| agent.total.iter())
    }

    pub(crate) fn active_agents(&self) -> impl Iterator<Item = &String> {
        self.agents
            .iter()
            .filter(|(_, agent)| agent.active)
            .map(|(name, _)| name)
    }

    pub(crate) fn subscriptions(&self) -> impl Iterator<Item = Member> {
        self.frameworks.iter().flat_map(|(name, framework)| {
            let member = |s: &SubscriptionSpec| Member {
                framework: name.clone(),
                role: s.role.clone(),
            };
            framework.spec.roles.iter().map(member)
        })
    }

    pub(crate) fn subscription(&self, member: &Member) -> Option<&SubscriptionSpec> {
        let roles = &self.frameworks.get(&member.framework)?.spec.roles;
        roles
            .iter()
            .find(|subscription| subscription.role == member.role)
    }

    pub(crate) fn members(&self) -> BTreeSet<Member> {
        let holders = self.holdings().map(|(_, member, _)| member.clone());
        self.subscriptions().chain(holders).collect()
    }

    pub(crate) fn is_served(&self, member: &Member) -> bool {
        self.subscription(member)
            .is_some_and(|subscription| !subscription.suppressed)
            && self.frameworks[&member.framework].active
    }

    pub(crate) fn is_on_request(&self, member: &Member) -> bool {
        self.frameworks[&member.framework].spec.on_request
    }

    pub(crate) fn has_filters(&self, member: &Member) -> bool {
        self.filters.iter().any(|filter| filter.member == *member)
    }

    pub(crate) fn is_filtered(&self, member: &Member, agent: &str, offer: &Resources) -> bool {
        (self.filters.iter())
            .any(|f| f.agent == agent && f.member == *member && f.resources.contains(offer))
    }

    pub(crate) fn request(&self, id: RequestId) -> Option<&Request> {
        self.requests.iter().find(|request| request.id == id)
    }

    pub(crate) fn request_named(&self, member: &Member, key: u64) -> Option<&Request> {
        (self.requests.iter()).find(|request| request.member == *member && request.spec.key == key)
    }

    pub(crate) fn note(&mut self, is_used: bool, rule: &'static str) {
        self.rules_used.extend(is_used.then_some(rule));
    }

    pub(crate) fn grant(&mut self, member: &Member) {
        for node in Node::path(member) {
            *self.grants.entry(node).or_default() += 1;
        }
    }

    pub(crate) fn rescind(&mut self, which: impl Fn(&Offer) -> bool) -> Vec<Offer> {
        let gone: Vec<Offer> = self.offers.extract_if(.., |offer| which(offer)).collect();
        for offer in gone.iter().filter(|offer| offer.delivered) {
            let agent = offer.agent.clone();
            let framework = offer.member.framework.clone();
            self.rescinds.push(Fact::Rescinded { agent, framework });
        }
        gone
    }

    pub(crate) fn end_filters(&mut self, cause: FilterEnd, which: impl Fn(&Filter) -> bool) {
        let ended = self.filters.extract_if(.., |filter| which(filter)).count();
        *self.ended_filters.entry(cause.code()).or_default() += ended as u64;
    }

    /// Ends the inverse offers and inverse filters of some (agent, framework) pairs.
    pub(crate) fn end_inverse_offers(&mut self, which: impl Fn(&str, &str) -> bool) {
        self.inverse_filters
            .retain(|filter| !which(&filter.agent, &filter.framework));
        for offer in self
            .inverse_offers
            .extract_if(.., |o| which(&o.agent, &o.framework))
        {
            if let InverseOffer {
                agent,
                framework,
                window,
                delivered: true,
            } = offer
            {
                self.rescinds.push(Fact::InverseRescinded {
                    agent,
                    framework,
                    window,
                });
            }
        }
    }

    /// Drops what has lost its reason to exist. Every call ends with this.
    pub(crate) fn tidy(&mut self) {
        let members = self.members();
        self.grants
            .retain(|node, _| members.iter().any(|member| node.covers(member)));

        let mut requests = std::mem::take(&mut self.requests);
        requests.retain(|request| {
            self.subscription(&request.member).is_some()
                && self.is_on_request(&request.member)
                && (request.spec.count() > 0 || self.on_offer(request) > 0)
        });
        self.requests = requests;
        self.end_idle_holds();
        self.runs.retain(|member, _| members.contains(member));

        let back = self.agents.len() as f64;
        self.recovery
            .take_if(|r| r.expected == 0 || back / r.expected as f64 >= r.fraction);
    }
}
