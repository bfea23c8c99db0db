//! How a hold without a booking leaves agents that do not drain.

use std::time::Duration;

use offerwheel::{Resources, Time};

use super::batch::Batch;
use super::packing::Search;
use super::placing::Slot;
use super::state::{Hold, Model};
use crate::items::less;

const FIRST_REVIEW: Duration = Duration::from_secs(60);

impl Model {
    /// The times of a hold's reviews so far.
    pub(super) fn reviews(&self, hold: &Hold) -> Vec<Time> {
        let ages = std::iter::successors(Some(FIRST_REVIEW), |age| Some(*age * 2));
        let times = ages.map(|age| hold.began + age);
        times.take_while(|time| *time <= self.now).collect()
    }

    /// The slots that a hold takes in place of `slots`, if old tasks are in the way of those.
    pub(super) fn slots_past_old_tasks(
        &self,
        hold: &Hold,
        batch: &Batch,
        slots: &[Slot],
    ) -> Option<Vec<Slot>> {
        let reviews = self.reviews(hold);
        let (_, earlier) = reviews.split_last()?;
        let old = earlier.last().copied().unwrap_or(hold.began);
        let drained = |agent: &str| -> Resources {
            (self.tasks_on(agent).filter(|task| task.started <= old))
                .fold(self.agents[agent].total.clone(), |left, task| {
                    less(&left, &task.spec.resources)
                })
        };
        let request = &batch.request;
        if request.fits(slots, |agent| self.offerable(agent)) || request.fits(slots, drained) {
            return None;
        }
        let is_open = |agent: &str| {
            reviews.len() > hold.reviews
                || slots.iter().any(|slot| slot.agent == agent)
                || hold.agents.iter().any(|other| other == agent)
        };
        let search: Search<'_> = self.search(batch);
        search.pick_least_lacking(&|agent| {
            if is_open(agent) {
                drained(agent)
            } else {
                Resources::default()
            }
        })
    }
}
