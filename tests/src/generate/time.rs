//! Durations, windows and the movements of the clock.

use std::time::Duration;

use offerwheel::limits::MAX_DURATION;
use offerwheel::{Quantities, Time, Window};

use super::feature::Feature::*;
use super::values::Author;

impl Author<'_> {
    /// Most requests and running tasks have one. They are few, so that ends often coincide.
    pub(super) fn duration(&self) -> Option<Duration> {
        if !self.has(Durations) || self.dice.one_in(6) {
            return None;
        }
        Some(if self.errs() {
            let too_long = MAX_DURATION + Duration::from_secs(1);
            self.dice.pick(&[Duration::ZERO, MAX_DURATION, too_long])
        } else {
            Duration::from_secs(self.dice.pick(&[10, 1, 2, 5, 5, 10, 20, 40, 100]))
        })
    }

    pub(super) fn window(&self, now: Time) -> Window {
        if let Some(start) = self.extreme(&[Time::MAX]) {
            return Window::new(start);
        }
        if !self.has(Durations) {
            return Window::new(Time::from_secs(self.dice.pick(&[0, 100])));
        }
        let seconds = |choices: &[u64]| Duration::from_secs(self.dice.pick(choices));
        let window = Window::new(now + seconds(&[5, 0, 10, 30]));
        if self.dice.one_in(4) {
            window
        } else {
            window.lasting(seconds(&[5, 1, 20, 0]))
        }
    }

    /// How many milliseconds the clock moves.
    pub(super) fn tick(&self) -> i64 {
        self.dice.pick(if self.has(Services) {
            &[60_000, 60_000, 30_000, 120_000, 1000, 59_999]
        } else {
            &[1000, 1000, 5000, 5000, 1, 999, 4000, 30_000, -2000]
        })
    }

    pub(super) fn past_use(&self) -> Quantities {
        self.parsed(if self.errs() {
            &["odd:1", "ports:1", "cpus:0"]
        } else if self.uses(Extremes, 6) {
            &["bytes:6e14"]
        } else {
            &["cpus:2", "cpus:1;mem:3", "gpus:0.001", ""]
        })
    }
}
