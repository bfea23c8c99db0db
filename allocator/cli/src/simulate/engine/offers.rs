//! Frameworks that take plain offers, as those of Mesos do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem;

use anyhow::Context;
use offerwheel::limits::{MAX_REFUSAL, MAX_TASKS_PER_ACCEPT};
use offerwheel::{AgentId, Constraints, ErrorKind, Framework, Offer, Role, Subscription, Task};

use super::fit_index::FitIndex;
use super::room::{Room, UnwantedGpus};
use super::spares::Spares;
use super::world::{Scheduler, World};
use crate::simulate::model::{Kind, Node, Scenario};

#[derive(Debug)]
pub(super) struct OfferScheduler {
    /// For each kind, its class: the first kind that accepts the same nodes and gpus.
    classes: Vec<usize>,
    /// For each role, an index for each class of kinds that it has.
    indexes: Vec<BTreeMap<usize, FitIndex>>,
    /// Each kind's place in its index.
    places: Vec<usize>,
    /// The jobs, highest priority first and then oldest. The indexes know a job by its rank here.
    by_rank: Vec<usize>,
    /// For each job, its index in `by_rank`.
    ranks: Vec<usize>,
    /// For each agent, the roles that declined it while its free devices were in pieces, or of
    /// several types.
    declined_in_pieces: HashMap<AgentId, BTreeSet<usize>>,
    /// The kinds for which the pool had too little. They stay out of their indexes until something
    /// returns to the pool.
    short_of_pool: BTreeSet<usize>,
    chooses_gpus: bool,
    spares: Spares,
}

impl OfferScheduler {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let Scenario { trace, cluster, .. } = scenario;
        let by_constraints = classes(&trace.constraints, &cluster.nodes);
        let mut firsts = HashMap::new();
        let class_of = |(id, kind): (usize, &Kind)| {
            let accepted = (
                by_constraints[kind.constraints],
                kind.terms.gpu_choice.clone(),
            );
            *firsts.entry(accepted).or_insert(id)
        };
        let classes = Vec::from_iter(trace.kinds.iter().enumerate().map(class_of));
        let mut shapes = BTreeMap::<_, Vec<_>>::new();
        for (id, kind) in trace.kinds.iter().enumerate() {
            let shape = cluster
                .amounts(&cluster.on_nodes(&kind.resources))
                .collect();
            shapes
                .entry((kind.role, classes[id]))
                .or_default()
                .push((id, shape));
        }
        let mut indexes: Vec<_> = trace.roles.iter().map(|_| BTreeMap::new()).collect();
        let mut places = vec![0; trace.kinds.len()];
        for ((role, class), shapes) in shapes {
            let index = FitIndex::new(shapes);
            for (place, &kind) in index.ids().iter().enumerate() {
                places[kind] = place;
            }
            indexes[role].insert(class, index);
        }
        let mut by_rank = Vec::from_iter(0..trace.jobs.len());
        by_rank.sort_by_key(|&job| Reverse(trace.kind_of(job).terms.priority));
        let mut ranks = vec![0; by_rank.len()];
        for (rank, &job) in by_rank.iter().enumerate() {
            ranks[job] = rank;
        }
        Self {
            by_rank,
            ranks,
            classes,
            indexes,
            places,
            declined_in_pieces: HashMap::new(),
            short_of_pool: BTreeSet::new(),
            chooses_gpus: trace.chooses_gpus(),
            spares: Spares::new(scenario),
        }
    }

    /// Starts what fits of the role's jobs. Returns true if any did, which answers the offer.
    fn launch_on(
        &mut self,
        world: &mut World<'_>,
        role: usize,
        offer: &Offer,
    ) -> anyhow::Result<bool> {
        loop {
            let tasks = self.take_fitting(world, role, offer);
            let Some(&(first, _)) = tasks.first() else {
                return Ok(false);
            };
            let Err(error) = world.launch(offer, tasks) else {
                return Ok(true);
            };
            // No plain offer shows the pool, so only the accept can tell what the role may have.
            let is_shortage = matches!(
                error.kind(),
                ErrorKind::InsufficientResources | ErrorKind::QuotaExceeded
            );
            if !(is_shortage && world.needs_pool(first)) {
                return Err(error.into());
            }
            let kind = world.scenario.trace.jobs[first].kind;
            world.backlog.push(first);
            let place = self.places[kind];
            self.index_of(world, kind).set_oldest(place, None);
            self.short_of_pool.insert(kind);
        }
    }

    /// Takes the jobs for one accept out of the backlog. One that needs the pool goes alone.
    fn take_fitting(
        &mut self,
        world: &mut World<'_>,
        role: usize,
        offer: &Offer,
    ) -> Vec<(usize, Task)> {
        let mut room = Room::in_offer(&world.scenario.cluster, offer);

        // While several roles wait, each offer starts one job. Filling the node would leave the
        // weights nothing to decide.
        let at_most = if world.backlog.roles_waiting() > 1 {
            1
        } else {
            MAX_TASKS_PER_ACCEPT
        };
        let mut tasks = Vec::new();
        while tasks.len() < at_most
            && let Some(job) = self.first_within(world, role, offer.agent(), &room)
        {
            let goes_alone = world.needs_pool(job);
            if tasks.is_empty() || !goes_alone {
                tasks.push((job, self.take(world, job, offer.agent(), &mut room)));
            }
            if goes_alone {
                break;
            }
        }
        tasks
    }

    /// The first waiting job of `role` that fits `room` on `agent`.
    fn first_within(
        &self,
        world: &World<'_>,
        role: usize,
        agent: AgentId,
        room: &Room<'_>,
    ) -> Option<usize> {
        let trace = &world.scenario.trace;
        let agent = world.allocator.agent(agent)?;
        let largest = room.largest_task(&UnwantedGpus::default());
        let ranks = self.indexes[role].iter().filter_map(|(&class, index)| {
            let kind = &trace.kinds[class];
            match kind.terms.gpu_choice.as_ref() {
                _ if !trace.constraints[kind.constraints].admits(agent.attributes()) => None,
                None => index.oldest_within(&largest),
                choice => {
                    index.oldest_within(&room.largest_task(&UnwantedGpus::on(&agent, choice)))
                }
            }
        });
        ranks.min().map(|rank| self.by_rank[rank])
    }

    /// Takes the oldest job of a kind out of the backlog, and its task out of `room`.
    fn take(
        &mut self,
        world: &mut World<'_>,
        job: usize,
        agent: AgentId,
        room: &mut Room<'_>,
    ) -> Task {
        let trace = &world.scenario.trace;
        let kind = trace.jobs[job].kind;
        world.backlog.pop(kind);
        let next = world.backlog.oldest(kind).map(|job| self.ranks[job]);
        let place = self.places[kind];
        let choice = trace.kinds[kind].terms.gpu_choice.as_ref();
        let agent = world.allocator.agent(agent).expect("agents stay");
        let unwanted = UnwantedGpus::on(&agent, choice);
        let index = self.index_of(world, kind);
        index.set_oldest(place, next);
        let task = Task::new(job as u64, trace.kinds[kind].resources.clone());
        task.devices(room.take(index.shape(place), &unwanted))
    }

    fn index_of(&mut self, world: &World<'_>, kind: usize) -> &mut FitIndex {
        let role = world.scenario.trace.kinds[kind].role;
        let index = self.indexes[role].get_mut(&self.classes[kind]);
        index.expect("every kind is in an index")
    }

    /// Revives the roles that can now use an agent on which a task has ended.
    ///
    /// A filter counts only amounts. So declining two halves of a gpu also keeps a whole one away,
    /// and declining a gpu of the wrong type keeps the right one away.
    fn revive_for_freed_devices(&mut self, world: &mut World<'_>) -> anyhow::Result<()> {
        for agent in mem::take(&mut world.freed) {
            let Some(roles) = self.declined_in_pieces.remove(&agent) else {
                continue;
            };
            let view = world.allocator.agent(agent).context("agents stay")?;
            let room = Room::on_agent(&world.scenario.cluster, &view);
            for role in roles {
                if self.first_within(world, role, agent, &room).is_some() {
                    world.allocator.revive(world.frameworks[role])?;
                } else if world.backlog.is_waiting(role) {
                    self.declined_in_pieces
                        .entry(agent)
                        .or_default()
                        .insert(role);
                }
            }
        }
        Ok(())
    }
}

impl Scheduler for OfferScheduler {
    fn framework(role: &Role) -> Framework {
        Framework::new(role.as_str()).subscribe(Subscription::new(role.clone()).suppressed(true))
    }

    fn queued(&mut self, world: &mut World<'_>, kinds: &[usize]) -> anyhow::Result<()> {
        let mut to_revive = BTreeSet::new();
        let retried = if world.pool_was_freed {
            mem::take(&mut self.short_of_pool)
        } else {
            BTreeSet::new()
        };
        for &kind in kinds.iter().chain(&retried) {
            let oldest = world.backlog.oldest(kind).map(|job| self.ranks[job]);
            let place = self.places[kind];
            let index = self.index_of(world, kind);
            // Offers that were declined while a job of this kind waited will not fit another such
            // job. So only a kind's first job revives its role.
            if !index.has_job(place) {
                to_revive.insert(world.scenario.trace.kinds[kind].role);
            }
            index.set_oldest(place, oldest);
        }
        // With two roles waiting, the allocator must choose between them, so the spare offers go
        // back.
        if world.backlog.roles_waiting() > 1 {
            self.spares.decline_all(world)?;
        }
        for role in to_revive {
            let mut unused = Vec::new();
            for offer in self.spares.take(role) {
                if !(world.backlog.is_waiting(role) && self.launch_on(world, role, &offer)?) {
                    unused.push(offer);
                }
            }
            for offer in unused {
                self.spares.keep_or_decline(world, role, &offer)?;
            }
            if world.backlog.is_waiting(role) {
                world.allocator.revive(world.frameworks[role])?;
            }
        }
        Ok(())
    }

    fn answer(&mut self, world: &mut World<'_>, role: usize, offer: &Offer) -> anyhow::Result<()> {
        if !world.backlog.is_waiting(role) {
            self.spares.keep_or_decline(world, role, offer)?;
        } else if !self.launch_on(world, role, offer)? {
            if self.chooses_gpus || Room::in_offer(&world.scenario.cluster, offer).is_fragmented() {
                self.declined_in_pieces
                    .entry(offer.agent())
                    .or_default()
                    .insert(role);
            }
            world
                .allocator
                .decline(offer.id(), MAX_REFUSAL, world.now())?;
        } else if !world.backlog.is_waiting(role) {
            // The role has no jobs left, and its filters would otherwise stay for a year.
            world.allocator.revive(offer.framework())?;
            world.allocator.suppress(offer.framework())?;
        }
        Ok(())
    }

    fn at_rest(&mut self, world: &mut World<'_>) -> anyhow::Result<()> {
        if world.backlog.len() > 0 && !self.spares.is_empty() {
            self.spares.decline_all(world)?;
        }
        self.revive_for_freed_devices(world)
    }
}

/// For each of `constraints`, finds the first that admits the same nodes. Each offer is tried
/// against each index, so fewer classes mean less work.
fn classes(constraints: &[Constraints], nodes: &[Node]) -> Vec<usize> {
    let distinct: HashSet<_> = nodes.iter().map(|node| &node.attributes).collect();
    let distinct = Vec::from_iter(distinct);
    let mut firsts = HashMap::new();
    let class_of = |(index, constraints): (usize, &Constraints)| {
        let admitted = distinct.chunks(64).map(|chunk| {
            let admits = chunk
                .iter()
                .map(|attributes| constraints.admits(attributes));
            admits.fold(0, |bits, admits| bits << 1 | u64::from(admits))
        });
        *firsts.entry(Vec::from_iter(admitted)).or_insert(index)
    };
    constraints.iter().enumerate().map(class_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulate::input::{Source, read_jobs, read_nodes};

    #[test]
    fn constraints_that_admit_the_same_nodes_are_one_class() {
        let source = |text: &'static str| Source::new("file", text.as_bytes()).unwrap();
        let nodes = read_nodes(source("node,cpus,rack\na,1,r1\nb,1,r2\n")).unwrap();
        let jobs = "submit,duration,cpus,constraints\n\
                    0,1,1,\n0,1,1,rack=r1\n0,1,1,rack!=r3\n0,1,1,rack!=r2\n0,1,1,rack=r2\n";
        let trace = read_jobs(source(jobs), None).unwrap();
        assert_eq!(classes(&trace.constraints, &nodes), [0, 1, 0, 1, 4]);
    }
}
