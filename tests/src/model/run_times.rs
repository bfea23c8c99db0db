//! When tasks and offers are expected to end, and what that is learned from.

use std::time::Duration;

use offerwheel::Time;

use super::room::without;
use super::state::{Model, Offer, Task};
use super::time::at_least_a_tick;
use crate::call::Member;
use crate::items::times;

const RUNS_REMEMBERED: usize = 4;
const FIRST_GUESS: Duration = Duration::from_secs(24 * 3600);

impl Model {
    /// Learns from the run time of a task that has been released.
    pub(super) fn learn_from(&mut self, task: &Task) {
        if !task.is_ending() {
            let runs = self.runs.entry(task.member.clone()).or_default();
            runs.insert(0, at_least_a_tick(self.now.duration_since(task.started)));
            runs.truncate(RUNS_REMEMBERED);
        }
    }

    /// How long a task that starts now without a duration is expected to run.
    pub(super) fn guess(&self, member: &Member) -> Duration {
        let runs = self.runs.get(member).into_iter().flatten();
        runs.max().copied().unwrap_or(FIRST_GUESS)
    }

    /// The same state at a later time, before any cycle.
    pub(crate) fn at(&self, now: Time) -> Model {
        Model {
            now: now.max(self.now),
            ..self.clone()
        }
    }

    /// Whether the task is ending, and has not been given up on.
    pub(crate) fn is_about_to_end(&self, task: &Task) -> bool {
        let timeout = self.settings.ending_timeout;
        (task.ending_since).is_some_and(|since| timeout.is_none_or(|wait| self.now < since + wait))
    }

    /// The cluster without the tasks and offers that are expected to have ended by `time`.
    pub(super) fn expected_at(&self, time: Time) -> Model {
        let mut then = self.clone();
        then.tasks.retain(|task| self.end_of_task(task) > time);
        then.offers
            .retain(|it| !it.fills.is_empty() || self.end_of_plain_offer(it) > time);
        for offer in &mut then.offers {
            for fill in offer.fills.values_mut() {
                if self.now + fill.duration.unwrap_or(self.guess(&offer.member)) <= time {
                    offer.resources =
                        (offer.resources).saturating_sub(&times(&fill.shape.local, fill.count));
                    offer.pooled = offer
                        .pooled
                        .saturating_sub(&times(&fill.shape.pooled, fill.count));
                    for pick in fill.devices.drain(..) {
                        offer.devices = without(&offer.devices, &pick)
                            .expect("an offer has its fills' devices");
                    }
                }
            }
        }
        then
    }

    fn end_of_task(&self, task: &Task) -> Time {
        match task.spec.duration.map(|duration| task.started + duration) {
            _ if self.is_about_to_end(task) => self.now,
            Some(due) => due.max(self.as_long_again(due)),
            None => self.guessed_end(task.started, task.guess),
        }
    }

    fn end_of_plain_offer(&self, offer: &Offer) -> Time {
        match self.settings.offer_timeout {
            Some(timeout) => offer.made + timeout,
            None => self.guessed_end(offer.made, self.guess(&offer.member)),
        }
    }

    fn guessed_end(&self, started: Time, guess: Duration) -> Time {
        if self.now < started + guess {
            started + guess
        } else {
            self.as_long_again(started)
        }
    }

    fn as_long_again(&self, since: Time) -> Time {
        self.now + self.now.duration_since(since)
    }
}
