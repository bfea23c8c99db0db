//! Events about tasks that nobody reads.

use offerwheel::json::Session;
use offerwheel::limits::MAX_UNREAD_TASK_EVENTS;
use offerwheel::{Agent, Allocator, Event, Framework, FrameworkId, RunningTask, Task, Time};
use serde_json::json;

use crate::heap::Meter;
use crate::stage::name;

const CAP: u64 = MAX_UNREAD_TASK_EVENTS as u64;

pub(crate) fn a_scheduler_that_never_polls_leaves_nothing() {
    let mut allocator = Allocator::default();
    let deaf = allocator.add_framework(Framework::new("deaf")).unwrap();
    end_tasks(&mut allocator, deaf, 0);
    let before = Meter::Counter.live();
    (1..=CAP / 4).for_each(|round| end_tasks(&mut allocator, deaf, round));
    assert!(Meter::Counter.live() <= before, "events outlive the cap");
    Meter::Counter.assert_flat(200, |round| end_tasks(&mut allocator, deaf, round));
    assert_eq!(allocator.poll_event(), Some(Event::TaskEventsLost(deaf)));
    assert_eq!(allocator.poll_event(), None);
}

pub(crate) fn events_go_with_ever_new_frameworks() {
    let mut allocator = Allocator::default();
    Meter::Counter.assert_flat(200, |round| {
        let framework = Framework::new(name("web", round));
        let framework = allocator.add_framework(framework).unwrap();
        end_tasks(&mut allocator, framework, round);
        assert!(allocator.poll_event().is_some());
        allocator.remove_framework(framework).unwrap();
    });
}

pub(crate) fn a_session_that_never_runs_a_cycle_keeps_few_events() {
    let mut session = Session::new();
    let mut serve = |call: serde_json::Value| {
        let call = call.to_string().parse().unwrap();
        session.serve(&call, Time::ZERO).unwrap();
    };
    serve(json!({"call": "add_framework", "framework": "deaf", "roles": ["eng"]}));
    let mut lose_tasks = |round: u64| {
        let task = |n| json!({"task": name("task", 64 * round + n), "framework": "deaf", "role": "eng", "resources": "cpus:1"});
        let tasks = Vec::from_iter((0..64).map(task));
        serve(json!({"call": "add_agent", "agent": "a", "resources": "cpus:64", "tasks": tasks}));
        serve(json!({"call": "remove_agent", "agent": "a"}));
    };
    (0..=CAP / 64).for_each(&mut lose_tasks);
    Meter::Counter.assert_flat(16, lose_tasks);
}

/// Makes four events: two tasks are set ending, one is released, and the other goes with its agent.
fn end_tasks(allocator: &mut Allocator, owner: FrameworkId, round: u64) {
    let agent = Agent::new("node", "cpus:2".parse().unwrap());
    let agent = allocator.add_agent(agent).unwrap();
    let [released, _] = ["released", "lost"].map(|kind| {
        let task = Task::new(name(kind, round), "cpus:1".parse().unwrap());
        let task = RunningTask::new(owner, "eng".parse().unwrap(), task);
        let task = allocator.add_task(agent, task).unwrap();
        allocator.set_ending(task, true).unwrap();
        task
    });
    allocator.release(released).unwrap();
    allocator.remove_agent(agent).unwrap();
}
