//! No stream leaves a scheduler believing in a task that is a victim, or gone.

use offerwheel::limits::MAX_UNREAD_TASK_EVENTS;
use offerwheel_service::{DataDir, Service};
use serde_json::{Value, json};

use crate::eventually;
use crate::server::{Server, add_agent, add_requester, next_offer, request};

/// Starts one task of `web` on a new agent, and returns its name.
fn launch(server: &Server, events: &mut impl Iterator<Item = Value>, agent: &str) -> Value {
    server.calls(&[add_agent(agent), request("web", "r", "cpus:4", 1)]);
    let offers = [next_offer(events)["offer"].take()];
    server.calls(&[json!({"call": "launch", "offers": offers})])[0]["tasks"][0]["task"].take()
}

fn remove_agent(agent: &str) -> Value {
    json!({"call": "remove_agent", "agent": agent})
}

fn ended(task: &Value) -> Option<Value> {
    Some(
        json!({"event": "task_ended", "framework": "web", "task": task, "reason": "agent_removed"}),
    )
}

fn lost() -> Option<Value> {
    Some(json!({"event": "task_events_lost", "framework": "web"}))
}

#[test]
fn a_stream_tells_of_a_task_that_is_ending_and_has_ended() {
    let server = Server::start(Service::new());
    server.calls(&[add_requester("web")]);
    let mut events = server.events("web");
    let task = launch(&server, &mut events, "a1");
    server.calls(&[
        json!({"call": "set_ending", "task": task, "ending": true}),
        remove_agent("a1"),
    ]);
    assert_eq!(
        events.next().unwrap(),
        json!({"event": "task_ending", "framework": "web", "task": task, "reason": "set_ending"})
    );
    assert_eq!(events.next(), ended(&task));

    // The service cannot know that the old stream was read.
    assert_eq!(server.events("web").next(), lost());
}

#[test]
fn what_happens_between_two_streams_waits_for_the_second() {
    let server = Server::start(Service::new());
    server.calls(&[add_requester("web")]);
    let task = launch(&server, &mut server.events("web"), "a1");
    eventually(|| server.metric("streams") == 0.0);
    server.calls(&[remove_agent("a1"), json!({"call": "allocate"})]);
    assert_eq!(server.events("web").next(), ended(&task));
}

#[test]
fn a_framework_without_a_stream_has_only_so_many_events_kept() {
    let server = Server::start(Service::new());
    server.calls(&[add_requester("web")]);
    for (agent, count) in [("a1", MAX_UNREAD_TASK_EVENTS), ("a2", 1)] {
        let task = |n| json!({"task": format!("{agent}-{n}"), "framework": "web", "role": "web", "resources": "cpus:1"});
        let tasks = Vec::from_iter((0..count).map(task));
        server.calls(&[
            json!({"call": "add_agent", "agent": agent, "resources": "cpus:9999", "tasks": tasks}),
            remove_agent(agent),
            json!({"call": "allocate"}),
        ]);
    }
    let mut events = server.events("web");
    assert_eq!(events.next(), lost());
    assert_eq!(events.next(), ended(&json!("a2-0")));
}

#[test]
fn a_process_that_takes_over_owns_up_to_events_that_the_last_one_had() {
    let folder = tempfile::tempdir().unwrap();
    let durable = || Service::new().data_dir(DataDir::open(folder.path()).unwrap());
    let server = Server::start(durable());
    server.calls(&[add_requester("web")]);
    let mut events = server.events("web");
    let first = launch(&server, &mut events, "a1");
    server.calls(&[remove_agent("a1"), json!({"call": "allocate"})]);
    server.stop().unwrap();

    let server = Server::start(durable());
    let mut events = server.events("web");
    assert_eq!(events.next(), lost());
    assert_ne!(launch(&server, &mut events, "a2"), first);
}
