//! Frameworks that take plain offers, as those of Mesos do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Context;
use offerwheel::limits::{MAX_REFUSAL, MAX_TASKS_PER_ACCEPT};
use offerwheel::{Constraints, Framework, Offer, Role, Subscription, Task};

use super::fit_index::FitIndex;
use super::spares::Spares;
use super::world::{Scheduler, World};
use crate::simulate::model::{Node, Scenario};

#[derive(Debug)]
pub(super) struct OfferScheduler {
    /// For each set of constraints, the first that admits the same nodes.
    classes: Vec<usize>,
    /// For each role, an index for each class of constraints that its jobs have.
    indexes: Vec<BTreeMap<usize, FitIndex>>,
    /// Each kind's place in its index.
    places: Vec<usize>,
    /// The jobs, highest priority first and then oldest. The indexes know a job by its rank here.
    by_rank: Vec<usize>,
    /// By job.
    ranks: Vec<usize>,
    /// What is left of the offer in hand.
    room: Vec<u64>,
    spares: Spares,
}

impl OfferScheduler {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let Scenario { trace, cluster, .. } = scenario;
        let classes = classes(&trace.constraints, &cluster.nodes);
        let mut shapes = BTreeMap::<_, Vec<_>>::new();
        for (id, kind) in trace.kinds.iter().enumerate() {
            let shape = cluster.amounts(&kind.resources).collect();
            shapes
                .entry((kind.role, classes[kind.constraints]))
                .or_default()
                .push((id, shape));
        }
        let mut indexes: Vec<_> = trace.roles.iter().map(|_| BTreeMap::new()).collect();
        let mut places = vec![0; trace.kinds.len()];
        for ((role, constraints), shapes) in shapes {
            let index = FitIndex::new(shapes);
            for (place, &kind) in index.ids().iter().enumerate() {
                places[kind] = place;
            }
            indexes[role].insert(constraints, index);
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
            room: Vec::new(),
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
        self.room.clear();
        self.room
            .extend(world.scenario.cluster.amounts(offer.resources()));

        // A role that filled each node it was offered would leave weights nothing to decide.
        let at_most = if world.backlog.roles_waiting() > 1 {
            1
        } else {
            MAX_TASKS_PER_ACCEPT
        };
        let trace = &world.scenario.trace;
        let tasks: Vec<_> = (0..at_most)
            .map_while(|_| self.take_first(world, role, offer))
            .map(|job| {
                (
                    job,
                    Task::new(job as u64, trace.kind_of(job).resources.clone()),
                )
            })
            .collect();
        if tasks.is_empty() {
            return Ok(false);
        }
        world.launch(offer, tasks)?;
        Ok(true)
    }

    /// Takes out of the backlog the first job of `role` that fits what is left of the offer.
    fn take_first(&mut self, world: &mut World<'_>, role: usize, offer: &Offer) -> Option<usize> {
        let trace = &world.scenario.trace;
        let agent = world.allocator.agent(offer.agent())?;
        let admitted = self.indexes[role]
            .iter()
            .filter(|&(&constraints, _)| trace.constraints[constraints].admits(agent.attributes()));
        let rank = admitted
            .filter_map(|(_, index)| index.oldest_within(&self.room))
            .min()?;

        let job = self.by_rank[rank];
        let kind = trace.jobs[job].kind;
        let index = self.indexes[role].get_mut(&self.classes[trace.kinds[kind].constraints])?;
        world.backlog.pop(kind);
        let next = world.backlog.oldest(kind);
        index.set_oldest(self.places[kind], next.map(|job| self.ranks[job]));
        for (left, taken) in self.room.iter_mut().zip(index.shape(self.places[kind])) {
            *left -= taken;
        }
        Some(job)
    }
}

impl Scheduler for OfferScheduler {
    fn framework(role: &Role) -> Framework {
        Framework::new(role.as_str()).subscribe(Subscription::new(role.clone()).suppressed(true))
    }

    fn queued(&mut self, world: &mut World<'_>, kinds: &[usize]) -> anyhow::Result<()> {
        let mut to_revive = BTreeSet::new();
        for &id in kinds {
            let kind = &world.scenario.trace.kinds[id];
            let index = self.indexes[kind.role]
                .get_mut(&self.classes[kind.constraints])
                .context("an unknown kind")?;
            // What was declined while a job of this kind waited is of no use to another one.
            if !index.has_job(self.places[id]) {
                to_revive.insert(kind.role);
            }
            let oldest = world.backlog.oldest(id);
            index.set_oldest(self.places[id], oldest.map(|job| self.ranks[job]));
        }
        // Between two roles, the allocator must be the one to choose.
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
            world
                .allocator
                .decline(offer.id(), MAX_REFUSAL, world.now())?;
        } else if !world.backlog.is_waiting(role) {
            // Its filters would otherwise stay for a year, with no jobs to speak for.
            world.allocator.revive(offer.framework())?;
            world.allocator.suppress(offer.framework())?;
        }
        Ok(())
    }

    fn stop_hoarding(&mut self, world: &mut World<'_>) -> anyhow::Result<()> {
        if world.backlog.len() > 0 && !self.spares.is_empty() {
            self.spares.decline_all(world)?;
        }
        Ok(())
    }
}

/// Each offer is tried against each index, so constraints that only read differently share one.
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
