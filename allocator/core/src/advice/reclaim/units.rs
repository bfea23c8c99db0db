//! The running tasks, in the units in which they can end.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::index::{Amounts, ClusterRef, Divisors, Index, Tally};
use crate::spec::RequestIx;
use crate::state::{MemberIx, State, TaskRecord};
use crate::store::{SideTable, SlotMap};
use crate::value::{AgentIx, FrameworkId, Key, Resource, Slot, TaskId, TaskIx, Time, slot_type};

slot_type!(UnitIx);

/// One task, or the tasks that one subscription has in a group.
#[derive(Debug)]
pub(super) struct Unit {
    pub(super) member: MemberIx,
    pub(super) tasks: SmallVec<[TaskIx; 4]>,
    pub(super) tally: Tally,
    /// The dominant share that is lost with it, its companions included. Revocable resources were
    /// never promised, and do not count.
    pub(super) size: f64,
    /// The highest priority among its tasks.
    pub(super) priority: i32,
    /// The start and the id of its newest task.
    start: (Time, TaskId),
    pub(super) is_group: bool,
    pub(super) is_preemptible: bool,
    /// Whether it is preemptible and has run for `min_runtime`.
    pub(super) may_end: bool,
    /// Whether a hold started it, and waited for longer than it has run.
    pub(super) is_shielded: bool,
    pub(super) is_revocable: bool,
    /// The elastic gang that this task has grown beyond its minimum.
    pub(super) gang: Option<UnitIx>,
    /// Its request, if that still stands and depends on where its tasks are placed.
    pub(super) job: Option<RequestIx>,
}

type Seniority = (Reverse<i32>, (Time, TaskId));

/// Each member's units, yet to be sorted.
type Lines = SideTable<MemberIx, Vec<(Seniority, UnitIx)>>;

/// All tasks but those that are about to end.
#[derive(Debug, Default)]
pub(super) struct Units<'a> {
    groups: BTreeMap<(FrameworkId, &'a Key), SmallVec<[UnitIx; 1]>>,
    units: Vec<Unit>,
    of_task: SideTable<TaskIx, Option<UnitIx>>,
    of_member: SideTable<MemberIx, Vec<UnitIx>>,
    least: SideTable<MemberIx, Option<Amounts>>,
    smallest: SideTable<AgentIx, Option<f64>>,
    /// The others that end with a unit: the rest of its group, and what its gang has grown by.
    companions: SlotMap<UnitIx, Vec<UnitIx>>,
    pub(super) any_revocable: bool,
    pub(super) any_elastic: bool,
}

impl<'a> Units<'a> {
    pub(super) fn new(state: &'a State, index: &Index) -> Self {
        let cluster = ClusterRef { state, index };
        let mut all = Self::default();
        all.units.reserve(state.tasks.len());
        let totals = index.catalog.divisors_of_all_names();
        let mut lines = Lines::default();
        for (task, record) in state
            .tasks
            .iter()
            .filter(|(_, task)| !state.is_about_to_end(task, index.now))
        {
            let framework = state.frameworks[record.member].framework;
            let name = record.details.group.as_deref();
            let known = name.and_then(|name| all.in_group(framework, record.member, name));
            let unit = known.unwrap_or_else(|| all.begin(cluster, task, record));
            if let (Some(name), None) = (name, known) {
                all.groups.entry((framework, name)).or_default().push(unit);
            }
            all.add(cluster, unit, task, record);
            // Most units are complete by now, and their task is still in the cache.
            if name.is_none() {
                all.count(cluster, unit);
                all.weigh(cluster, &totals, unit, &mut lines);
            }
        }
        all.link(state);
        let groups = Vec::from_iter(all.groups.values().flatten().copied());
        groups.iter().for_each(|&unit| all.count(cluster, unit));
        for unit in groups {
            all.weigh(cluster, &totals, unit, &mut lines);
        }
        all.line_up(lines);
        all
    }

    /// The member's part of a group of its framework.
    pub(super) fn in_group(
        &self,
        framework: FrameworkId,
        member: MemberIx,
        name: &'a Key,
    ) -> Option<UnitIx> {
        let mut parts = self.groups.get(&(framework, name))?.iter().copied();
        parts.find(|&part| self[part].member == member)
    }

    pub(super) fn len(&self) -> usize {
        self.units.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter()
    }

    /// The task's unit, or `None` if the task is ending.
    pub(super) fn of_task(&self, task: TaskIx) -> Option<UnitIx> {
        *self.of_task.get(task)?
    }

    /// The member's units, the highest priority first and then the oldest. Victims are taken from
    /// the other end.
    pub(super) fn of_member(&self, member: MemberIx) -> &[UnitIx] {
        self.of_member.get(member).map_or(&[], Vec::as_slice)
    }

    /// A lower bound on what any one unit of the member has.
    pub(super) fn least(&self, member: MemberIx) -> Option<&Amounts> {
        self.least.get(member)?.as_ref()
    }

    /// The size of the smallest unit with a task on the agent.
    pub(super) fn smallest_on(&self, agent: AgentIx) -> f64 {
        let size = self.smallest.get(agent).copied().flatten();
        size.unwrap_or(f64::INFINITY)
    }

    pub(super) fn members(&self) -> impl Iterator<Item = MemberIx> {
        self.of_member.iter().map(|(member, _)| member)
    }

    /// The unit, and all that end with it.
    #[inline]
    pub(super) fn with_companions(&self, unit: UnitIx) -> impl Iterator<Item = UnitIx> + Clone {
        let others = self[unit]
            .is_group
            .then(|| self.companions.get(&unit))
            .flatten();
        std::iter::once(unit).chain(others.into_iter().flatten().copied())
    }

    fn begin(&mut self, cluster: ClusterRef<'_>, task: TaskIx, record: &TaskRecord) -> UnitIx {
        let state = cluster.state;
        let details = &record.details;
        let origin = details
            .origin
            .as_ref()
            .filter(|_| cluster.index.jobs.follows(record.member));
        let job = origin.and_then(|origin| {
            let family = state
                .requests
                .family(state.requests.find(record.member, &origin.request)?);
            family
                .get(usize::from(origin.alternative.unwrap_or(0)))
                .copied()
        });

        self.units.push(Unit {
            member: record.member,
            tasks: SmallVec::new(),
            tally: Tally::default(),
            size: 0.0,
            priority: details.priority,
            start: (details.started, state.tasks.id(task)),
            is_group: details.group.is_some(),
            is_preemptible: true,
            may_end: true,
            is_shielded: false,
            is_revocable: false,
            gang: None,
            job: job.filter(|&job| !state.requests[job].spec.is_plain()),
        });
        UnitIx::from_key(self.units.len() as u32 - 1)
    }

    fn add(&mut self, cluster: ClusterRef<'_>, unit: UnitIx, task: TaskIx, record: &TaskRecord) {
        let details = &record.details;
        let resources = &record.resources;
        let runtime = cluster.index.now.duration_since(details.started);
        *self.of_task.entry(task) = Some(unit);
        let unit = &mut self.units[unit.key() as usize];
        unit.tasks.push(task);
        unit.priority = unit.priority.max(details.priority);
        unit.start = unit
            .start
            .max((details.started, cluster.state.tasks.id(task)));
        // A task that is ending here has been given up on, and is not named again.
        let is_preemptible = details.preemptible && !details.is_ending();
        unit.is_preemptible &= is_preemptible;
        unit.is_shielded |= details.shield.is_some_and(|shield| runtime < shield.into());
        unit.may_end &= is_preemptible && runtime >= cluster.state.config.min_runtime;
        unit.is_revocable |= resources.has_tags() && resources.iter().any(Resource::is_revocable);
        self.any_revocable |= unit.is_revocable;
    }

    fn link(&mut self, state: &'a State) {
        if self.groups.is_empty() {
            return;
        }
        for parts in self.groups.values().filter(|parts| parts.len() > 1) {
            for &part in parts {
                let others = parts.iter().copied().filter(|&other| other != part);
                self.companions.insert(part, others.collect());
            }
        }
        for at in 0..self.units.len() {
            let record = &state.tasks[self.units[at].tasks[0]];
            let framework = state.frameworks[record.member].framework;
            // A gang's first tasks are a group named by its request's key, and later ones are not.
            if let (None, Some(origin)) = (&record.details.group, &record.details.origin)
                && let Some(gang) = self.in_group(framework, record.member, &origin.request)
            {
                (self.units[at].gang, self.any_elastic) = (Some(gang), true);
                for &part in &self.groups[&(framework, &origin.request)] {
                    self.companions
                        .entry(part)
                        .or_default()
                        .push(UnitIx::from_key(at as u32));
                }
            }
        }
    }

    fn count(&mut self, cluster: ClusterRef<'_>, unit: UnitIx) {
        let unit = &mut self.units[unit.key() as usize];
        let resources = |task: TaskIx| cluster.state.tasks[task].whole();
        // A group's tasks are mostly alike, so each run of equal ones is tallied once.
        for run in unit.tasks.chunk_by(|&a, &b| resources(a) == resources(b)) {
            unit.tally += &(cluster.index.catalog).tally_times(resources(run[0]), run.len() as u64);
        }
    }

    /// Works out a unit's size, and adds it to its member's line. It and its companions must have
    /// been counted.
    fn weigh(
        &mut self,
        cluster: ClusterRef<'_>,
        totals: &Divisors,
        slot: UnitIx,
        lines: &mut Lines,
    ) {
        let ClusterRef { state, index } = cluster;
        let mut lost = Amounts::default();
        for unit in self.with_companions(slot).map(|unit| &self[unit]) {
            lost += &unit.tally.all;
            let tasks = unit.tasks.iter().filter(|_| unit.is_revocable);
            (tasks.flat_map(|&task| state.tasks[task].resources.iter()))
                .filter(|item| item.is_revocable() && !item.is_shared())
                .for_each(|item| lost -= &index.catalog.amounts_of(item));
        }
        let unit = &mut self.units[slot.key() as usize];
        unit.size = lost.dominant_share(totals);

        lines.entry(unit.member).push((unit.seniority(), slot));
        let least = self.least.entry(unit.member);
        least
            .get_or_insert_with(|| unit.tally.all.clone())
            .lower_to(&unit.tally.all);
        for &task in &unit.tasks {
            let smallest = self.smallest.entry(state.tasks[task].agent);
            *smallest = Some(smallest.map_or(unit.size, |size| size.min(unit.size)));
        }
    }

    fn line_up(&mut self, mut lines: Lines) {
        for member in Vec::from_iter(lines.iter().map(|(member, _)| member)) {
            let line = lines.entry(member);
            line.sort_unstable();
            *self.of_member.entry(member) = line.iter().map(|&(_, unit)| unit).collect();
        }
    }
}

impl Unit {
    /// Sorts a subscription's units, those that it would give up last coming first.
    pub(super) fn seniority(&self) -> Seniority {
        (Reverse(self.priority), self.start)
    }
}

impl std::ops::Index<UnitIx> for Units<'_> {
    type Output = Unit;

    fn index(&self, unit: UnitIx) -> &Unit {
        &self.units[unit.key() as usize]
    }
}
