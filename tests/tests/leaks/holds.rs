//! What is learned for holds, while one stands for good and all around it comes and goes.

use std::time::Duration;

use offerwheel::{
    Accept, Agent, Config, Framework, FrameworkId, Request, Role, RunningTask, Task, TaskId, Time,
};

use crate::heap::Meter;
use crate::stage::{Stage, name, parse};

const SECOND: Duration = Duration::from_secs(1);

/// A hold for all of the one agent, which a task without an end in sight keeps waiting.
struct Standing {
    stage: Stage,
    blocker: TaskId,
}

/// Each round, a new subscription earns a short guess, is backfilled on it, and outruns a promise.
pub(crate) fn run_times_and_bars_of_ever_new_subscriptions_leave_nothing() {
    let mut standing = Standing::new();
    Meter::Counter.assert_flat(4000, |round| {
        let role = parse(&name("team", round));
        let guest = add_asker(&mut standing.stage, &name("guest", round), &role);
        standing.teach(guest, &role);
        standing.promise_in(10 * SECOND);

        let stage = &mut standing.stage;
        let request = Request::new("small", parse("cpus:1"), 1);
        stage
            .allocator
            .request(guest, &role, request.clone())
            .unwrap();
        let offer = stage.offers().pop().expect("it is backfilled");
        let accept = Accept::new().launch(offer.fills()[0].task(0));
        stage
            .allocator
            .accept(offer.id(), accept, stage.now)
            .unwrap();

        standing.stage.now += 20 * SECOND;
        standing.promise_in(10 * SECOND);
        let stage = &mut standing.stage;
        stage.allocator.request(guest, &role, request).unwrap();
        assert!(stage.offers().is_empty(), "it is barred");
        stage.allocator.remove_framework(guest).unwrap();
    });
    standing.assert_stands();
}

pub(crate) fn run_times_in_ever_new_roles_of_one_framework_leave_nothing() {
    let mut standing = Standing::new();
    let guest = add_asker(&mut standing.stage, "guest", &parse("first"));
    Meter::Counter.assert_flat(4000, |round| {
        let role: Role = parse(&name("team", round));
        let moved = Framework::new("guest").role(role.clone()).on_request(true);
        standing
            .stage
            .allocator
            .update_framework(guest, moved)
            .unwrap();
        standing.teach(guest, &role);
        standing.teach(guest, &parse(&name("never-subscribed", round)));
        standing.stage.offers();
    });
    standing.assert_stands();
}

/// A hold looks at the agents that changed since the last cycle, however long ago that was.
pub(crate) fn agents_that_come_and_go_beside_a_hold_leave_nothing() {
    for cycles in [true, false] {
        let mut standing = Standing::new();
        Meter::Counter.assert_flat(4000, |round| {
            let stage = &mut standing.stage;
            let agent = Agent::new(name("node", round), parse("cpus:4"));
            let agent = stage.allocator.add_agent(agent).unwrap();
            if cycles {
                stage.offers();
            }
            stage.allocator.remove_agent(agent).unwrap();
        });
        standing.assert_stands();
    }
}

impl Standing {
    fn new() -> Self {
        let mut stage = Stage::new(Config::default());
        let agent = stage.add_agents(0..1)[0];
        let role: Role = parse("large");
        let holder = add_asker(&mut stage, "holder", &role);
        let task = Task::new("blocker", parse("cpus:1")).duration(SECOND);
        let task = RunningTask::new(holder, role.clone(), task);
        let blocker = stage.allocator.add_task(agent, task).unwrap();
        let request = Request::new("large", parse("cpus:8"), 1).hold(true);
        stage.allocator.request(holder, &role, request).unwrap();
        stage.offers();
        Self { stage, blocker }
    }

    /// Runs a task for a second.
    fn teach(&mut self, framework: FrameworkId, role: &Role) {
        let Stage { allocator, now, .. } = &mut self.stage;
        let agent = allocator.task(self.blocker).unwrap().agent();
        let task = RunningTask::new(framework, role.clone(), Task::new(0, parse("cpus:1")));
        let task = allocator.add_task(agent, task.started(*now)).unwrap();
        *now += SECOND;
        allocator.advance(*now);
        allocator.release(task).unwrap();
    }

    /// Makes the hold book a start that is `wait` from now.
    fn promise_in(&mut self, wait: Duration) {
        let duration = (self.stage.now + wait).duration_since(Time::ZERO);
        (self
            .stage
            .allocator
            .set_duration(self.blocker, Some(duration)))
        .unwrap();
        self.stage.offers();
    }

    fn assert_stands(&self) {
        assert_eq!(self.stage.allocator.stats().holds, 1);
    }
}

fn add_asker(stage: &mut Stage, name: &str, role: &Role) -> FrameworkId {
    let framework = Framework::new(name).role(role.clone()).on_request(true);
    stage.allocator.add_framework(framework).unwrap()
}
