//! The jobs of a trace, and the kinds into which they fall.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::time::Duration;

use offerwheel::{Amount, Constraints, Resources, Role, Time};

use super::gpus::GpuChoice;
use super::labels::Labels;

/// The usable jobs of a file, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(crate) jobs: Vec<Job>,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) roles: Vec<Role>,
    pub(crate) constraints: Vec<Constraints>,
    /// The labels that jobs ask for, each with its place in `constraints`. They become constraints
    /// once the cluster is [known](crate::simulate::labels::match_up).
    pub(crate) labels: Vec<(usize, Labels)>,
    /// How many rows were unusable.
    pub(crate) skipped: usize,
    /// How many rows were parts of a job that has a row of its own.
    pub(crate) steps: usize,
    /// Whether the trace is Slurm's, which logs memory even where it does not schedule by it, and
    /// gpus only if it is told to.
    pub(crate) is_from_slurm: bool,
    /// The lines of each heterogeneous job, until they are [joined](crate::simulate::heterogeneous::join).
    pub(crate) components: Vec<Vec<u64>>,
    /// The size of the machine, where the file gives one.
    pub(crate) machine: Option<Resources>,
    /// The first arrival as a time since 1970, where the file has dates.
    pub(crate) origin: Option<Duration>,
    /// What the user should know about how the file was read.
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(crate) name: Box<str>,
    pub(crate) line: u64,
    /// An index into [`Trace::kinds`].
    pub(crate) kind: usize,
    pub(crate) submit: Time,
    pub(crate) duration: Duration,

    /// How long it really waited.
    pub(crate) logged_wait: Option<Duration>,
}

/// Jobs that the allocator cannot tell apart.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Kind {
    /// An index into [`Trace::roles`].
    pub(crate) role: usize,
    /// What one job needs, with what it takes from the pool. These are plain scalars. For a gang,
    /// they are the sum of its tasks.
    pub(crate) resources: Resources,
    /// An index into [`Trace::constraints`].
    pub(crate) constraints: usize,
    pub(crate) terms: Terms,
    pub(crate) preemptible: bool,
    /// The gang's tasks. It is empty for a job on one node, and until gangs are
    /// [formed](crate::simulate::gangs::form).
    pub(crate) gang: Vec<GangPart>,
}

/// What a row says about how its job is placed.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Terms {
    /// The job is a gang of this many tasks, each with the row's resources.
    pub(crate) gang_size: Option<u64>,
    pub(crate) priority: i32,
    /// The attribute in which all its nodes agree.
    pub(crate) within: Option<String>,
    /// The longest that it is expected to run.
    pub(crate) time_limit: Option<Duration>,
    /// A resource of which the row gives the job's total, however many nodes that takes.
    pub(crate) total_of: Option<&'static str>,
    /// Over how many nodes that total was spread.
    pub(crate) nodes: Option<u64>,
    /// Slurm's licences for the whole job, until the pool is [known](crate::simulate::licences::match_up).
    pub(crate) licences: BTreeMap<String, Amount>,
    /// The types of gpu that it accepts, until the cluster is [known](crate::simulate::gpus::match_up).
    pub(crate) gpu_types: BTreeSet<String>,
    /// Slurm's shards of a gpu, for the whole job.
    pub(crate) shards: u64,
    /// The gpus that it accepts, if a node that it may use has others.
    pub(crate) gpu_choice: Option<GpuChoice>,
    /// How many components a heterogeneous job has. They may share nodes.
    pub(crate) components: Option<u32>,
}

/// The tasks of a gang that have one shape.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct GangPart {
    pub(crate) task: Resources,
    pub(crate) count: u64,
    /// For a heterogeneous job's component, an index into [`Trace::constraints`].
    pub(crate) constraints: Option<usize>,
    /// For a heterogeneous job's component, the gpus that it accepts.
    pub(crate) gpu_choice: Option<GpuChoice>,
}

impl GangPart {
    pub(crate) fn new(task: Resources, count: u64) -> Self {
        Self {
            task,
            count,
            constraints: None,
            gpu_choice: None,
        }
    }
}

impl Kind {
    pub(crate) fn is_gang(&self) -> bool {
        !self.gang.is_empty()
    }

    /// How many tasks one job has. Each has a node of its own, unless the job is heterogeneous.
    pub(crate) fn nodes(&self) -> u64 {
        self.gang.iter().map(|part| part.count).sum::<u64>().max(1)
    }
}

impl Trace {
    pub(crate) fn kind_of(&self, job: usize) -> &Kind {
        &self.kinds[self.jobs[job].kind]
    }

    pub(crate) fn has_gangs(&self) -> bool {
        self.kinds.iter().any(Kind::is_gang)
    }

    pub(crate) fn chooses_gpus(&self) -> bool {
        self.kinds.iter().any(|kind| {
            kind.terms.gpu_choice.is_some() || kind.gang.iter().any(|it| it.gpu_choice.is_some())
        })
    }

    /// Leaves out the kinds that no job has any more.
    pub(crate) fn drop_unused_kinds(&mut self) {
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
    pub(crate) fn revise_kinds(&mut self, mut revise: impl FnMut(&mut Kind)) {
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
    pub(crate) fn burst(&mut self) {
        self.origin = None;
        for job in &mut self.jobs {
            job.submit = Time::ZERO;
            job.logged_wait = None;
        }
    }
}
