//! What is simulated: a trace of jobs, a cluster of nodes, and a policy.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;
use std::{iter, mem};

use anyhow::{Context, ensure};
use offerwheel::limits::MAX_AMOUNT;
use offerwheel::{
    Agent, AgentId, Allocator, Amount, Attributes, Constraints, Quantities, Resource, Resources,
    Role, Time,
};

use super::config;
use super::gpus::{self, GpuChoice, GpuGroup};
use super::labels::Labels;
use crate::limits::MAX_RESOURCE_NAMES;
use crate::policy::Policy;

/// The attribute that tells nodes apart. Attributes from a file are in lower case, so none has this
/// name.
pub(super) const NODE_ATTRIBUTE: &str = "Node";

pub(super) const GPUS: &str = "gpus";

/// The usable jobs of a file, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(super) jobs: Vec<Job>,
    pub(super) kinds: Vec<Kind>,
    pub(super) roles: Vec<Role>,
    pub(super) constraints: Vec<Constraints>,
    /// The labels that jobs ask for, each with its place in `constraints`. They become constraints
    /// once the cluster is [known](super::labels::match_up).
    pub(super) labels: Vec<(usize, Labels)>,
    /// How many rows were unusable.
    pub(super) skipped: usize,
    /// How many rows were parts of a job that has a row of its own.
    pub(super) steps: usize,
    /// Whether the trace is Slurm's, which logs memory even where it does not schedule by it, and
    /// gpus only if it is told to.
    pub(super) is_from_slurm: bool,
    /// The lines of each heterogeneous job, until they are [joined](super::heterogeneous::join).
    pub(super) components: Vec<Vec<u64>>,
    /// The size of the machine, where the file gives one.
    pub(super) machine: Option<Resources>,
    /// The first arrival as a time since 1970, where the file has dates.
    pub(super) origin: Option<Duration>,
    /// What the user should know about how the file was read.
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Job {
    pub(super) name: Box<str>,
    pub(super) line: u64,
    /// An index into [`Trace::kinds`].
    pub(super) kind: usize,
    pub(super) submit: Time,
    pub(super) duration: Duration,

    /// How long it really waited.
    pub(super) logged_wait: Option<Duration>,
}

/// Jobs that the allocator cannot tell apart.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct Kind {
    /// An index into [`Trace::roles`].
    pub(super) role: usize,
    /// What one job needs, with what it takes from the pool. These are plain scalars. For a gang,
    /// they are the sum of its tasks.
    pub(super) resources: Resources,
    /// An index into [`Trace::constraints`].
    pub(super) constraints: usize,
    pub(super) terms: Terms,
    pub(super) preemptible: bool,
    /// The gang's tasks. It is empty for a job on one node, and until gangs are
    /// [formed](super::gangs::form).
    pub(super) gang: Vec<GangPart>,
}

/// What a row says about how its job is placed.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(super) struct Terms {
    /// The job is a gang of this many tasks, each with the row's resources.
    pub(super) gang_size: Option<u64>,
    pub(super) priority: i32,
    /// The attribute in which all its nodes agree.
    pub(super) within: Option<String>,
    /// The longest that it is expected to run.
    pub(super) time_limit: Option<Duration>,
    /// A resource of which the row gives the job's total, however many nodes that takes.
    pub(super) total_of: Option<&'static str>,
    /// Over how many nodes that total was spread.
    pub(super) nodes: Option<u64>,
    /// Slurm's licences for the whole job, until the pool is [known](super::licences::match_up).
    pub(super) licences: BTreeMap<String, Amount>,
    /// The types of gpu that it accepts, until the cluster is [known](super::gpus::match_up).
    pub(super) gpu_types: BTreeSet<String>,
    /// Slurm's shards of a gpu, for the whole job.
    pub(super) shards: u64,
    /// The gpus that it accepts, if a node that it may use has others.
    pub(super) gpu_choice: Option<GpuChoice>,
    /// How many components a heterogeneous job has. They may share nodes.
    pub(super) components: Option<u32>,
}

/// The tasks of a gang that have one shape.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct GangPart {
    pub(super) task: Resources,
    pub(super) count: u64,
    /// For a heterogeneous job's component, an index into [`Trace::constraints`].
    pub(super) constraints: Option<usize>,
    /// For a heterogeneous job's component, the gpus that it accepts.
    pub(super) gpu_choice: Option<GpuChoice>,
}

impl GangPart {
    pub(super) fn new(task: Resources, count: u64) -> Self {
        Self {
            task,
            count,
            constraints: None,
            gpu_choice: None,
        }
    }
}

impl Kind {
    pub(super) fn is_gang(&self) -> bool {
        !self.gang.is_empty()
    }

    /// How many tasks one job has. Each has a node of its own, unless the job is heterogeneous.
    pub(super) fn nodes(&self) -> u64 {
        self.gang.iter().map(|part| part.count).sum::<u64>().max(1)
    }
}

impl Trace {
    pub(super) fn kind_of(&self, job: usize) -> &Kind {
        &self.kinds[self.jobs[job].kind]
    }

    pub(super) fn has_gangs(&self) -> bool {
        self.kinds.iter().any(Kind::is_gang)
    }

    pub(super) fn chooses_gpus(&self) -> bool {
        self.kinds.iter().any(|kind| {
            kind.terms.gpu_choice.is_some() || kind.gang.iter().any(|it| it.gpu_choice.is_some())
        })
    }

    /// Leaves out the kinds that no job has any more.
    pub(super) fn drop_unused_kinds(&mut self) {
        let mut places = vec![None; self.kinds.len()];
        for job in &self.jobs {
            places[job.kind] = Some(0);
        }
        for (kind, place) in mem::take(&mut self.kinds).into_iter().zip(&mut places) {
            if place.is_some() {
                *place = Some(self.kinds.len());
                self.kinds.push(kind);
            }
        }
        for job in &mut self.jobs {
            job.kind = places[job.kind].expect("its kind is used");
        }
    }

    /// Changes each kind, and merges those that become equal into the first of them.
    pub(super) fn revise_kinds(&mut self, mut revise: impl FnMut(&mut Kind)) {
        let mut places = HashMap::new();
        let mut new_places = Vec::new();
        for mut kind in mem::take(&mut self.kinds) {
            revise(&mut kind);
            new_places.push(*places.entry(kind).or_insert_with_key(|kind| {
                self.kinds.push(kind.clone());
                self.kinds.len() - 1
            }));
        }
        for job in &mut self.jobs {
            job.kind = new_places[job.kind];
        }
    }

    /// Makes every job arrive at the start, in the order that they had.
    pub(super) fn burst(&mut self) {
        self.origin = None;
        for job in &mut self.jobs {
            job.submit = Time::ZERO;
            job.logged_wait = None;
        }
    }

    /// Leaves out memory that the jobs can do without, if no node has any.
    pub(super) fn drop_unscheduled_memory(&mut self, cluster: &Cluster) {
        let has_memory = |kind: &Kind| kind.resources.amount("mem") > Amount::ZERO;
        if self.is_from_slurm
            && cluster.names().all(|name| name != "mem")
            && self.kinds.iter().any(has_memory)
        {
            self.notes
                .push("no node has mem, so the jobs' memory is left out".into());
            self.revise_kinds(|kind| {
                let others = kind.resources.iter().filter(|item| item.name() != "mem");
                let others = Resources::from_items(others.cloned()).ok();
                kind.resources = others
                    .filter(|it| !it.is_empty())
                    .unwrap_or_else(|| kind.resources.clone());
            });
        }
    }
}

/// One machine.
#[derive(Clone, Debug)]
pub struct Node {
    pub(super) name: String,
    pub(super) resources: Resources,
    pub(super) attributes: Attributes,
    /// Its gpus by type. It is empty unless Slurm has described them.
    pub(super) gpus: Vec<GpuGroup>,
}

impl Node {
    /// Its resources, without the gpus that a job does not accept.
    pub(super) fn resources_for(&self, terms: &Terms) -> Cow<'_, Resources> {
        match &terms.gpu_choice {
            None => Cow::Borrowed(&self.resources),
            Some(choice) => {
                let refused = gpus::refused(&self.gpus, choice);
                Cow::Owned(self.resources.saturating_sub(&refused))
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Cluster {
    pub(super) nodes: Vec<Node>,
    /// What belongs to no node.
    pub(super) pool: Quantities,
    /// Each scalar name, in order, with the sum over all nodes or its amount in the pool.
    pub(super) totals: Vec<(String, Amount)>,
}

/// The sum of each scalar over the nodes so far.
#[derive(Debug, Default)]
pub(super) struct Totals(BTreeMap<String, Amount>);

impl Totals {
    /// Adds one node's resources, and fails if that passes a limit.
    pub(super) fn add(&mut self, resources: &Resources) -> anyhow::Result<()> {
        for item in resources.iter() {
            let (name, Some(amount)) = (item.name(), item.as_scalar()) else {
                continue;
            };
            if let Some(total) = self.0.get_mut(name) {
                let sum = total.as_thousandths() + amount.as_thousandths();
                ensure!(
                    sum <= MAX_AMOUNT.as_thousandths(),
                    "the cluster's {name} would be above the limit of {MAX_AMOUNT}"
                );
                *total = Amount::from_thousandths(sum);
            } else {
                ensure!(
                    self.0.len() < MAX_RESOURCE_NAMES,
                    "the cluster has more than the limit of {MAX_RESOURCE_NAMES} resource names"
                );
                self.0.insert(name.to_owned(), amount);
            }
        }
        Ok(())
    }
}

impl Cluster {
    pub(super) fn new(nodes: Vec<Node>) -> anyhow::Result<Self> {
        let mut totals = Totals::default();
        for node in &nodes {
            totals
                .add(&node.resources)
                .with_context(|| format!("node {}", node.name))?;
        }
        let totals = totals.0.into_iter().collect();
        Ok(Self {
            nodes,
            pool: Quantities::default(),
            totals,
        })
    }

    pub(super) fn with_pool(self, pool: Quantities) -> anyhow::Result<Self> {
        let mut totals = Totals(self.totals.into_iter().collect());
        for (name, amount) in pool.iter() {
            ensure!(
                name != GPUS && !totals.0.contains_key(name),
                "the policy's pool cannot have {name}, which is a resource of nodes"
            );
            totals.add(&Resources::from_items([Resource::scalar(name, amount)])?)?;
        }
        let totals = totals.0.into_iter().collect();
        Ok(Self {
            pool,
            totals,
            ..self
        })
    }

    /// Whether some node has this scalar, or the pool names it.
    fn knows(&self, name: &str) -> bool {
        self.pool.get(name).is_some() || self.names().any(|known| known == name)
    }

    pub(super) fn needs_pool(&self, resources: &Resources) -> bool {
        (self.pool.iter()).any(|(name, _)| resources.amount(name) > Amount::ZERO)
    }

    /// The part of `resources` that is not from the pool.
    pub(super) fn on_nodes(&self, resources: &Resources) -> Resources {
        let items = (resources.iter()).filter(|item| self.pool.get(item.name()).is_none());
        Resources::from_items(items.cloned()).expect("a part of valid resources is valid")
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.totals.iter().map(|(name, _)| name.as_str())
    }

    /// The thousandths that `resources` has of each of [`names`](Self::names).
    pub(super) fn amounts(&self, resources: &Resources) -> impl Iterator<Item = u64> {
        self.names()
            .map(|name| resources.amount(name).as_thousandths())
    }

    /// The first of each set of nodes that differ only in name, with the size of the set.
    pub(super) fn distinct_nodes(&self) -> Vec<(&Node, usize)> {
        let mut places = HashMap::new();
        let mut distinct = Vec::new();
        for node in &self.nodes {
            let place = places.entry((&node.resources, &node.attributes, &node.gpus));
            let place = *place.or_insert_with(|| {
                distinct.push((node, 0));
                distinct.len() - 1
            });
            distinct[place].1 += 1;
        }
        distinct
    }
}

/// Everything that one run is about.
#[derive(Debug)]
pub(super) struct Scenario {
    pub(super) trace: Trace,
    pub(super) cluster: Cluster,
    pub(super) policy: Policy,
}

impl Scenario {
    /// Applies the policy and adds the nodes. Returns their agents, in the order of the nodes.
    pub(super) fn set_up(&self, allocator: &mut Allocator) -> anyhow::Result<Vec<AgentId>> {
        self.policy.apply(allocator)?;
        let has_gangs = self.trace.has_gangs();
        let lists_gpus = self.trace.chooses_gpus();
        let mut add = |index: usize, node: &Node| {
            let mut attributes = node.attributes.clone();
            if has_gangs {
                attributes = attributes.with(NODE_ATTRIBUTE, &index.to_string())?;
            }
            let mut agent = Agent::new(&node.name, node.resources.clone()).attributes(attributes);
            if lists_gpus && !node.gpus.is_empty() {
                agent = agent.devices(GPUS, gpus::devices(&node.gpus));
            }
            allocator.add_agent(agent)
        };
        let nodes = self.cluster.nodes.iter().enumerate();
        nodes
            .map(|(index, node)| add(index, node).with_context(|| format!("node {}", node.name)))
            .collect()
    }

    /// Warns of resources that only jobs name. A column of the nodes may have been taken for an
    /// attribute.
    pub(super) fn cluster_notes(&self) -> Vec<String> {
        let items = self
            .trace
            .kinds
            .iter()
            .flat_map(|kind| kind.resources.iter());
        let needed: BTreeSet<_> = items.map(|item| item.name()).collect();
        needed
            .into_iter()
            .filter(|&name| !self.cluster.knows(name))
            .take(MAX_RESOURCE_NAMES)
            .map(|name| format!("some jobs need {name}, which no node has"))
            .collect()
    }

    /// Warns of keys in the policy that are ignored, and of entries that match nothing and may be
    /// misspelt.
    pub(super) fn policy_notes(&self) -> Vec<String> {
        let with_jobs: HashSet<_> = self.trace.roles.iter().flat_map(lineage).collect();
        let mut notes = self
            .policy
            .notes_on_ignored(config::SERVICE_KEYS, "the service");
        for (role, policy) in &self.policy.roles {
            if !with_jobs.contains(role) {
                notes.push(format!(
                    "the policy names the role {role}, which has no jobs"
                ));
            }
            for (name, _) in policy.guarantees.iter().chain(policy.limits.iter()) {
                if !self.cluster.knows(name) {
                    notes.push(format!(
                        "the quota of {role} names {name}, which no node has"
                    ));
                }
            }
        }
        for (name, _) in self.cluster.pool.iter() {
            if (self.trace.kinds.iter()).all(|kind| kind.resources.amount(name) == Amount::ZERO) {
                notes.push(format!("the pool has {name}, which no job needs"));
            }
        }
        let settings = &self.policy.settings;
        for name in settings.avoid_unused.iter().flatten() {
            if !self.cluster.knows(name) {
                notes.push(format!("avoid_unused names {name}, which no node has"));
            }
        }
        // Naming `gpus` only repeats the default, so it gets no warning even if no node has any.
        for name in settings.device_names.iter().flatten() {
            if name != GPUS && !self.cluster.knows(name) {
                notes.push(format!("device_names names {name}, which no node has"));
            }
        }
        for name in settings.topology.iter().flatten() {
            if (self.cluster.nodes.iter()).all(|node| node.attributes.get(name).is_none()) {
                notes.push(format!(
                    "topology names {name}, which is no node's attribute"
                ));
            }
        }
        notes
    }
}

/// A role and its ancestors.
pub(super) fn lineage(role: &Role) -> impl Iterator<Item = Role> + use<> {
    iter::successors(Some(role.clone()), Role::parent)
}
