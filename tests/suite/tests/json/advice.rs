//! Commits, as a recording holds them.

use offerwheel::ErrorKind::{InvalidArgument, StaleAdvice, UnknownTask};
use offerwheel::Time;
use serde_json::{Value, json};

use super::{Driver, parse, running};

/// Four tasks fill an agent, and `web` asks for one of their cpus.
fn contested() -> Driver {
    let mut driver = Driver::new();
    let tasks = ["t1", "t2", "t3", "t4"].map(|task| running(task, "batch", "cpus:1"));
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4", "tasks": tasks}));
    driver.ok(
        json!({"call": "add_framework", "framework": "web", "roles": ["ops"], "on_request": true}),
    );
    driver.ok(json!({"call": "request", "framework": "web", "role": "ops", "request": "r", "resources": "cpus:1", "count": 1}));
    driver
}

fn item(task: &str) -> Value {
    json!({"framework": "web", "role": "ops", "request": "r", "agent": "a1", "tasks": [task], "count": 1, "reason": "fairness"})
}

fn commit(advice: Value) -> Value {
    json!({"call": "reclaim", "commit": true, "outcome": {"advice": advice}})
}

fn recorded(call: &Value) -> (Value, Value) {
    let call = parse(call);
    let at = Time::from_secs(7);
    let reply = contested().0.serve(&call, at).unwrap();
    (
        call.recorded_with(&reply, at).parse().unwrap(),
        reply.to_string().parse().unwrap(),
    )
}

#[test]
fn a_recording_has_the_victims_and_replays_to_the_same_reply() {
    let one = json!({"call": "commit", "framework": "web", "role": "ops", "request": "r"});
    for call in [json!({"call": "reclaim", "commit": true}), one] {
        let (line, reply) = recorded(&call);
        assert_eq!(line["outcome"]["advice"], json!([item("t4")]));
        assert_eq!(contested().ok(line), reply);
    }
}

#[test]
fn a_recording_replays_with_victims_that_would_not_be_chosen_today() {
    let mut driver = contested();
    driver.ok(commit(json!([item("t1")])));
    assert_eq!(
        driver.ok(json!({"call": "reclaim"})),
        json!({"reclaim": []})
    );
    driver.ok(json!({"call": "release", "task": "t1"}));
    assert_eq!(driver.allocate(1.0)["offers"][0]["framework"], "web");
}

#[test]
fn recorded_advice_is_committed_whole_or_not_at_all() {
    let mut driver = contested();
    let mut unasked = item("t2");
    unasked["request"] = "other".into();
    for (advice, kind) in [
        (json!([item("t1"), unasked]), InvalidArgument),
        (json!([item("t1"), item("t2")]), StaleAdvice),
        (json!([item("t9")]), UnknownTask),
    ] {
        driver.refused(commit(advice), kind);
    }
    assert!(driver.0.allocator().tasks().all(|task| !task.is_ending()));
}
