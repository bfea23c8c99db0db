//! What a framework hears about its tasks.

use offerwheel::json::Session;
use offerwheel::limits::MAX_UNREAD_TASK_EVENTS;
use serde_json::{Value, json};

use super::{Driver, running};

/// Framework `web` fills agent `a1` with tasks `a1-0` and so on.
fn with_tasks(count: usize) -> Driver {
    let mut driver = Driver::new();
    driver.ok(
        json!({"call": "add_framework", "framework": "web", "roles": ["eng"], "on_request": true}),
    );
    add_agent(&mut driver, "a1", "web", count);
    driver
}

fn add_agent(driver: &mut Driver, agent: &str, owner: &str, count: usize) {
    let tasks = (0..count).map(|n| running(&format!("{agent}-{n}"), owner, "cpus:1"));
    driver.ok(json!({
        "call": "add_agent", "agent": agent, "resources": format!("cpus:{count}"),
        "tasks": Value::from_iter(tasks),
    }));
}

fn set_ending(task: &str, ending: bool) -> Value {
    json!({"call": "set_ending", "task": task, "ending": ending})
}

fn event(kind: &str, task: &str, reason: &str) -> Value {
    json!({"event": kind, "framework": "web", "task": task, "reason": reason})
}

/// What the next cycle reports, which a restore must not change.
fn heard(driver: &mut Driver) -> Value {
    driver.0 = Session::restore(&driver.0.save()).unwrap();
    driver.allocate(0.0)["task_events"].take()
}

#[test]
fn the_owner_of_a_victim_hears_why_and_then_that_it_has_ended() {
    let mut driver = with_tasks(1);
    driver.ok(
        json!({"call": "add_framework", "framework": "ops", "roles": ["ops"], "on_request": true}),
    );
    driver.ok(json!({"call": "set_quota", "role": "ops", "guarantees": "cpus:1", "lend": true}));
    driver.ok(json!({"call": "request", "framework": "ops", "role": "ops", "request": "r", "resources": "cpus:1", "count": 1}));
    driver.ok(json!({"call": "reclaim", "commit": true}));
    assert_eq!(
        heard(&mut driver),
        json!([event("task_ending", "a1-0", "guarantee")])
    );

    driver.ok(set_ending("a1-0", true));
    assert_eq!(heard(&mut driver), Value::Null);
    driver.ok(json!({"call": "release", "task": "a1-0"}));
    assert_eq!(
        heard(&mut driver),
        json!([event("task_ended", "a1-0", "released")])
    );
}

#[test]
fn an_owner_hears_of_a_removed_agent_but_not_of_its_own_release() {
    let mut driver = with_tasks(2);
    driver.ok(json!({"call": "release", "task": "a1-0"}));
    driver.ok(json!({"call": "remove_agent", "agent": "a1"}));
    assert_eq!(
        heard(&mut driver),
        json!([event("task_ended", "a1-1", "agent_removed")])
    );
}

#[test]
fn a_task_that_is_spared_before_its_owner_hears_is_never_mentioned() {
    let mut driver = with_tasks(2);
    for call in [
        set_ending("a1-0", true),
        set_ending("a1-1", true),
        set_ending("a1-0", false),
    ] {
        driver.ok(call);
    }
    assert_eq!(
        heard(&mut driver),
        json!([event("task_ending", "a1-1", "set_ending")])
    );
}

#[test]
fn unread_events_go_with_their_framework() {
    let mut driver = with_tasks(1);
    driver.ok(json!({"call": "remove_agent", "agent": "a1"}));
    driver.ok(json!({"call": "remove_framework", "framework": "web"}));
    driver.ok(json!({"call": "add_framework", "framework": "web", "roles": ["eng"]}));
    assert_eq!(heard(&mut driver), Value::Null);
}

#[test]
fn a_recovery_holds_no_event_back() {
    let mut driver = with_tasks(1);
    driver.ok(json!({"call": "set_quota", "role": "ops", "guarantees": "cpus:1"}));
    driver.ok(json!({"call": "recover", "expected_agents": 9}));
    driver.ok(json!({"call": "remove_agent", "agent": "a1"}));
    assert_eq!(driver.0.next_wake(), Some(driver.0.now()));
    assert_eq!(
        heard(&mut driver),
        json!([event("task_ended", "a1-0", "agent_removed")])
    );
    assert!(driver.0.next_wake() > Some(driver.0.now()));
}

#[test]
fn past_the_cap_one_event_takes_the_place_of_that_framework_s() {
    let mut driver = with_tasks(MAX_UNREAD_TASK_EVENTS);
    driver.ok(json!({"call": "remove_agent", "agent": "a1"}));
    let all = heard(&mut Driver(driver.0.clone()));
    assert_eq!(all.as_array().unwrap().len(), MAX_UNREAD_TASK_EVENTS);

    driver.ok(json!({"call": "add_framework", "framework": "db", "roles": ["eng"]}));
    for (agent, owner, count) in [("a2", "web", 2), ("a3", "db", 1)] {
        add_agent(&mut driver, agent, owner, count);
        driver.ok(json!({"call": "remove_agent", "agent": agent}));
    }
    assert_eq!(
        heard(&mut driver),
        json!([
            {"event": "task_events_lost", "framework": "web"},
            {"event": "task_ended", "framework": "db", "task": "a3-0", "reason": "agent_removed"},
        ])
    );

    add_agent(&mut driver, "a4", "web", 1);
    driver.ok(set_ending("a4-0", true));
    assert_eq!(
        heard(&mut driver),
        json!([event("task_ending", "a4-0", "set_ending")])
    );
}
