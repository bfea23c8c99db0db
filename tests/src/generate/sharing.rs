//! Licences, later starts and new sizes for tasks.

use std::time::Duration;

use offerwheel::{AgentView, Quantities, Resources, Time};

use super::feature::Feature::{Extremes, LaterStarts, Pool};
use super::values::Author;

impl Author<'_> {
    pub(super) fn pool(&self) -> Quantities {
        self.parsed(if self.errs() {
            &["cpus:1", "odd:1", "ports:1", "seat:1"]
        } else if self.uses(Extremes, 6) {
            &["lic:6e14", "bytes:6e14"]
        } else {
            &[
                "lic:2;seat:1",
                "lic:3;seat:2",
                "lic:4;seat:1",
                "lic:6;seat:2",
                "lic:2",
                "lic:0;seat:1",
                "",
            ]
        })
    }

    /// `resources`, with some of the pool one time in `odds`.
    pub(super) fn licensed(&self, resources: Resources, odds: usize) -> Resources {
        if !self.uses(Pool, odds) {
            return resources;
        }
        let more = self.extreme(&["lic:4e14"]).unwrap_or_else(|| {
            self.dice
                .pick(&["lic:1", "lic:1", "lic:2", "lic:0.5", "seat:1"])
        });
        resources
            .checked_add(&self.parse(more))
            .unwrap_or(resources)
    }

    pub(super) fn not_before(&self, now: Time) -> Option<Time> {
        self.uses(LaterStarts, 3).then(|| {
            let wait = Duration::from_secs(self.dice.pick(&[5, 10, 10, 1, 20, 40, 0, 100_000]));
            self.extreme(&[Time::ZERO, Time::MAX]).unwrap_or(now + wait)
        })
    }

    /// A new size for a task that has `old` on `agent`.
    pub(super) fn new_size(&self, old: &Resources, agent: &AgentView<'_>) -> Option<Resources> {
        match self.dice.below(8) {
            0 | 1 => Some(self.part(old)),
            2 => Some(self.shape()),
            3 => Some(self.licensed(old.clone(), 1)),
            4 => Some(self.licensed(self.part(agent.total()), 3)),
            _ => old.checked_add(&self.part(&agent.free())).ok(),
        }
    }
}
