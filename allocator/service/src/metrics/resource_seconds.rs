//! Each role's resource-seconds, as counters that never fall.
//!
//! A scrape assumes that running tasks have gone on until now. That is a little too much if one has
//! ended and this member has yet to hear of it. Prometheus would take a later, lower value for a
//! restart from zero, and add the whole count again. So a counter keeps its highest value until the
//! true count passes it.

use std::collections::BTreeMap;

use offerwheel::{Role, Snapshot, Time};

/// The counters as the last scrape gave them.
#[derive(Debug, Default)]
pub(super) struct SecondsCounters(BTreeMap<Series, f64>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Series {
    pub(super) role: Role,
    pub(super) resource: String,
    /// When the count began. A role that has gone and come back starts a new series from zero.
    since: Time,
}

impl SecondsCounters {
    /// The counters that follow these. Those of roles that have gone are left out.
    pub(super) fn next(&self, snapshot: &Snapshot, now: Time) -> Self {
        let mut next = BTreeMap::new();
        for role in &snapshot.roles {
            for count in &role.resource_seconds {
                let series = Series {
                    role: role.role.clone(),
                    resource: count.name().to_owned(),
                    since: count.since(),
                };
                let given = self.0.get(&series).copied().unwrap_or(0.0);
                next.insert(series, count.at(now).max(given));
            }
        }
        Self(next)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Series, &f64)> {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use offerwheel::{Agent, Allocator, Framework, RunningTask, Task};

    use super::*;

    #[test]
    fn a_counter_falls_only_when_its_role_has_gone() {
        let mut allocator = Allocator::default();
        let metrics = allocator.metrics();
        let mut counters = SecondsCounters::default();
        let mut scrape = |at| {
            counters = counters.next(&metrics.snapshot(), Time::from_secs(at));
            Vec::from_iter(counters.iter().map(|(_, &count)| count))
        };
        let agent = Agent::new("a1", "gpus:2".parse().unwrap());
        let agent = allocator.add_agent(agent).unwrap();
        let framework = Framework::new("f").role("ml".parse().unwrap());
        let start = |allocator: &mut Allocator| {
            let framework = allocator.add_framework(framework.clone()).unwrap();
            let task = Task::new("t", "gpus:2".parse().unwrap());
            let task = RunningTask::new(framework, "ml".parse().unwrap(), task);
            (framework, allocator.add_task(agent, task).unwrap())
        };

        let (framework, task) = start(&mut allocator);
        assert_eq!(scrape(11), [22.0]);
        allocator.advance(Time::from_secs(10));
        allocator.release(task).unwrap();
        assert_eq!(scrape(12), [22.0]);

        allocator.remove_framework(framework).unwrap();
        start(&mut allocator);
        assert_eq!(scrape(13), [6.0]);
    }
}
