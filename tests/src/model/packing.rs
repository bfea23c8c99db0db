//! Fitting a batch on a list of agents.

use std::collections::BTreeMap;

use offerwheel::Resources;

use super::batch::{Batch, Lot};
use super::placing::Slot;
use super::state::Model;
use super::time::Moment;

/// What each agent has left to give.
pub(super) type Space<'a> = BTreeMap<&'a str, Resources>;

/// A search for the slots of one batch, quota aside.
pub(super) struct Search<'a> {
    pub(super) model: &'a Model,
    pub(super) batch: &'a Batch,
    pub(super) space: Space<'a>,
    /// When the tasks would start.
    pub(super) start: Moment,
    /// Whether the order of agents is `spread`, which may be taken anew for each task.
    pub(super) by_lowest_load: bool,
}

impl Model {
    /// A search among what is free now.
    pub(super) fn search<'a>(&'a self, batch: &'a Batch) -> Search<'a> {
        self.search_in(batch, |agent| self.offerable(agent))
    }

    pub(super) fn space(&self, free: impl Fn(&str) -> Resources) -> Space<'_> {
        self.agents.keys().map(|a| (&**a, free(a))).collect()
    }

    pub(super) fn search_in<'a>(
        &'a self,
        batch: &'a Batch,
        free: impl Fn(&str) -> Resources,
    ) -> Search<'a> {
        Search {
            model: self,
            batch,
            space: self.space(free),
            start: self.at_once(),
            by_lowest_load: false,
        }
    }
}

impl<'a> Search<'a> {
    /// Places the batch on `agents`. Those of a lower `rank` go first, avoided or not.
    pub(super) fn arrange<R: Ord>(
        &self,
        agents: &[&'a str],
        rank: impl Fn(&str) -> R,
    ) -> Option<Vec<Slot>> {
        let spec = &self.batch.request.spec;
        let order = |lot: &Lot| {
            let mut suited = agents.to_vec();
            if spec.spread.is_some() && self.batch.lots.len() > 1 {
                suited.sort_unstable();
            }
            suited.retain(|agent| self.suits(lot.part, agent));
            suited.sort_by_cached_key(|agent| (rank(agent), self.avoids(lot.part, agent)));
            suited
        };
        let orders: Vec<Vec<&str>> = self.batch.lots.iter().map(order).collect();
        if spec.spread.is_some() {
            self.one_by_one(&orders, |_, slots, agent| self.crowding(slots, agent))
        } else if self.by_lowest_load && orders.len() == 1 && spec.near.is_empty() {
            let part = self.batch.lots[0].part;
            self.one_by_one(&orders, |space, _, agent| {
                let load = self.model.load(agent, &space[agent]);
                Some((self.avoids(part, agent), load, agent))
            })
        } else {
            self.pack(&self.batch.lots, &orders, &self.space)
        }
    }

    /// How many tasks of a part fit on the agent, taken alone.
    pub(super) fn places(&self, part: usize, agent: &str) -> u64 {
        if !self.suits(part, agent) {
            return 0;
        }
        remainders(&self.space[agent], self.shape(part))
            .skip(1)
            .count() as u64
    }

    pub(super) fn shape(&self, part: usize) -> &'a Resources {
        self.batch.request.shape(part)
    }

    pub(super) fn suits(&self, part: usize, agent: &str) -> bool {
        self.model
            .suits_from(&self.batch.request, part, agent, self.start)
    }

    pub(super) fn avoids(&self, part: usize, agent: &str) -> bool {
        self.model.avoids(self.shape(part), agent)
    }

    /// Gives each task the first agent of the lowest cost on which it fits, with no going back.
    fn one_by_one<C: PartialOrd>(
        &self,
        orders: &[Vec<&'a str>],
        cost: impl Fn(&Space<'a>, &[Slot], &'a str) -> Option<C>,
    ) -> Option<Vec<Slot>> {
        let (mut space, mut slots) = (self.space.clone(), Vec::new());
        for (lot, agents) in self.batch.lots.iter().zip(orders) {
            let shape = self.shape(lot.part);
            for _ in 0..lot.tasks {
                let (_, agent) = (agents.iter().copied())
                    .filter(|agent| space[agent].contains(shape))
                    .filter_map(|agent| Some((cost(&space, &slots, agent)?, agent)))
                    .min_by(|a, b| a.0.partial_cmp(&b.0).expect("costs are numbers"))?;
                space.insert(agent, space[agent].saturating_sub(shape));
                slots.push(Slot::new(lot.part, agent));
            }
        }
        Some(slots)
    }

    /// Tries every packing, the greediest first. Worlds here are too small to reach the bound on steps.
    fn pack(&self, lots: &[Lot], orders: &[Vec<&'a str>], space: &Space<'a>) -> Option<Vec<Slot>> {
        let Some((lot, later)) = lots.split_first() else {
            return Some(Vec::new());
        };
        self.share_out(*lot, &orders[0], space, &|space| {
            self.pack(later, &orders[1..], space)
        })
    }

    /// Shares a lot out among `agents` in the first way that leaves room for the `rest`.
    fn share_out(
        &self,
        lot: Lot,
        agents: &[&'a str],
        space: &Space<'a>,
        rest: &dyn Fn(&Space<'a>) -> Option<Vec<Slot>>,
    ) -> Option<Vec<Slot>> {
        if lot.tasks == 0 {
            return rest(space);
        }
        let fitting = |agent: &&'a str| remainders(&space[agent], self.shape(lot.part)).skip(1);
        // Too few places in all cannot be shared out in any way.
        (agents.iter().flat_map(fitting)).nth(lot.tasks as usize - 1)?;
        let (agent, others) = agents.split_first()?;
        let choices: Vec<(u64, Resources)> = (0..=lot.tasks)
            .zip(remainders(&space[agent], self.shape(lot.part)))
            .collect();
        choices.into_iter().rev().find_map(|(here, left)| {
            let mut space = space.clone();
            space.insert(agent, left);
            let tasks = lot.tasks - here;
            let elsewhere = self.share_out(Lot { tasks, ..lot }, others, &space, rest)?;
            let slots = (0..here).map(|_| Slot::new(lot.part, agent));
            Some(slots.chain(elsewhere).collect())
        })
    }
}

/// What is left of `pool` after no task, one task and so on, for as long as they fit.
pub(super) fn remainders(pool: &Resources, shape: &Resources) -> impl Iterator<Item = Resources> {
    std::iter::successors(Some(pool.clone()), |left| left.checked_sub(shape))
}
