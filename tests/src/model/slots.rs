//! The slots that a hold picks.

use offerwheel::Resources;

use super::packing::{Search, remainders};
use super::placing::Slot;
use crate::items::{collect, times};

/// What each agent counts as having in all.
type Total<'a> = &'a dyn Fn(&str) -> Resources;

/// Slots, with what they lack in sum.
#[derive(Default)]
struct Pick {
    slots: Vec<Slot>,
    lack: f64,
}

impl Search<'_> {
    /// A slot for each task of the batch, if there are enough.
    pub(super) fn pick_slots(&self) -> Option<Vec<Slot>> {
        let spec = &self.batch.request.spec;
        if (spec.has_domains() || self.batch.lots.len() > 1)
            && let Some(slots) = self.place_by_name()
        {
            return Some(slots);
        }
        self.pick_least_lacking(&|agent| self.model.agents[agent].total.clone())
    }

    /// The slots that lack least, among those that each agent's `total` could contain.
    pub(super) fn pick_least_lacking(&self, total: Total<'_>) -> Option<Vec<Slot>> {
        let domains = match &self.batch.request.spec.within {
            Some(attribute) => self.open_domains(attribute, &self.by_name()),
            None => vec![self.by_name()],
        };
        let picks = domains
            .iter()
            .filter_map(|domain| self.pick_in(domain, total));
        Some(picks.min_by(|a, b| a.lack.total_cmp(&b.lack))?.slots)
    }

    fn pick_in(&self, agents: &[&str], total: Total<'_>) -> Option<Pick> {
        let mut pick = Pick::default();
        for lot in &self.batch.lots {
            let mut candidates = Vec::new();
            for &agent in agents.iter().filter(|agent| self.suits(lot.part, agent)) {
                let lacks = self.lacks(lot.part, agent, &total(agent), &pick.slots);
                candidates.extend(
                    lacks
                        .into_iter()
                        .map(|lack| (lack, self.avoids(lot.part, agent), agent)),
                );
            }
            candidates.sort_by(|a, b| a.partial_cmp(b).expect("lacks are numbers"));

            let mut candidates = candidates.into_iter();
            for _ in 0..lot.tasks {
                let (lack, _, agent) =
                    candidates.find(|(.., agent)| self.crowding(&pick.slots, agent).is_some())?;
                pick.slots.push(Slot::new(lot.part, agent));
                pick.lack += lack;
            }
        }
        Some(pick)
    }

    /// What each slot of a part on one agent lacks, beside those that `earlier` parts picked.
    fn lacks(&self, part: usize, agent: &str, total: &Resources, earlier: &[Slot]) -> Vec<f64> {
        let beside = |pool: &Resources| {
            let here = earlier.iter().filter(|slot| slot.agent == agent);
            here.fold(pool.clone(), |left, slot| {
                left.saturating_sub(self.shape(slot.part))
            })
        };
        let (shape, free) = (self.shape(part), beside(&self.space[agent]));
        let slots = remainders(&beside(total), shape).count() - 1;
        (1..=slots as u64)
            .map(|tasks| lack(shape, tasks, &free))
            .collect()
    }
}

/// The largest fraction of one task's amount that `free` is short of for `tasks` tasks.
fn lack(shape: &Resources, tasks: u64, free: &Resources) -> f64 {
    let all = times(shape, tasks);
    let fractions = shape.iter().zip(all.iter()).map(|(one, needed)| {
        let there = free
            .intersection(&collect([needed.clone()]))
            .amount(needed.name());
        let missing = needed.amount().as_thousandths() - there.as_thousandths();
        missing as f64 / one.amount().as_thousandths() as f64
    });
    fractions.fold(0.0, f64::max)
}
