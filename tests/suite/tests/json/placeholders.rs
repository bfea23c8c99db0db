//! Tasks that come back before their framework does.

use offerwheel::ErrorKind::*;
use offerwheel::Stats;
use serde_json::json;

use super::{Driver, running};

/// Agent `a1` with four cpus, two of them in tasks `t1` and `t2` of the absent framework `web`.
fn with_orphans() -> Driver {
    let mut driver = Driver::new();
    let tasks = [
        running("t1", "web", "cpus:1"),
        running("t2", "web", "cpus:1"),
    ];
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4", "tasks": tasks}));
    driver
}

#[test]
fn their_resources_count_against_quota_at_once() {
    let mut driver = with_orphans();
    driver.ok(json!({"call": "set_quota", "role": "eng", "limits": "cpus:3"}));
    driver.ok(json!({"call": "add_framework", "framework": "ci", "roles": ["eng"]}));
    assert_eq!(driver.allocate(1.0)["offers"][0]["resources"], "cpus:1");
}

#[test]
fn adding_the_framework_takes_them_over_and_it_then_stays() {
    let mut driver = with_orphans();
    assert_eq!(driver.0.find_framework("web"), None);
    let add = json!({"call": "add_framework", "framework": "web", "roles": ["eng"]});
    driver.ok(add.clone());
    driver.refused(add, DuplicateFramework);
    assert_eq!(driver.allocate(1.0)["offers"][0]["framework"], "web");

    driver.ok(json!({"call": "release", "task": "t1"}));
    driver.ok(json!({"call": "release", "task": "t2"}));
    assert!(driver.0.find_framework("web").is_some());
}

#[test]
fn a_placeholder_leaves_with_its_last_task() {
    let mut driver = with_orphans();
    let mut add_task = running("t3", "web", "cpus:1");
    (add_task["call"], add_task["agent"]) = ("add_task".into(), "a1".into());
    driver.ok(add_task);
    for (task, frameworks) in [("t1", 1), ("t2", 1), ("t3", 0)] {
        driver.ok(json!({"call": "release", "task": task}));
        assert_eq!(driver.count("frameworks"), frameworks);
    }

    let mut driver = with_orphans();
    driver.ok(json!({"call": "remove_agent", "agent": "a1"}));
    assert_eq!(driver.0.allocator().stats(), Stats::default());
}

#[test]
fn a_placeholder_can_be_removed_but_not_activated() {
    let mut driver = with_orphans();
    driver.refused(
        json!({"call": "activate_framework", "framework": "web"}),
        UnknownFramework,
    );
    driver.ok(json!({"call": "remove_framework", "framework": "web"}));
    assert_eq!(driver.count("tasks"), 0);
}

#[test]
fn a_failed_call_makes_no_placeholder_and_keeps_none_alive() {
    let mut driver = with_orphans();
    let tasks = [
        running("t3", "web", "cpus:1"),
        running("t4", "db", "cpus:1"),
    ];
    let call = json!({"call": "add_agent", "agent": "a2", "resources": "cpus:1", "tasks": tasks});
    driver.refused(call, InsufficientResources);

    driver.ok(json!({"call": "release", "task": "t1"}));
    driver.ok(json!({"call": "release", "task": "t2"}));
    assert_eq!(driver.count("frameworks"), 0);
}
