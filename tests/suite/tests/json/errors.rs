//! Calls that a session refuses. `Driver::refused` checks that each one changes nothing.

use offerwheel::ErrorKind::*;
use serde_json::json;

use super::{Driver, running};

#[test]
fn a_name_in_use_is_a_duplicate() {
    let mut driver = Driver::with_offer();
    let task = json!({"task": "t", "resources": "cpus:1"});
    driver.refused(
        json!({"call": "accept", "offer": 1, "tasks": [task, task]}),
        DuplicateTask,
    );
    driver.ok(json!({"call": "accept", "offer": 1, "tasks": [task]}));

    let tasks = [running("t", "web", "cpus:1")];
    let agent =
        |name| json!({"call": "add_agent", "agent": name, "resources": "cpus:4", "tasks": tasks});
    driver.refused(agent("a1"), DuplicateAgent);
    driver.refused(agent("a2"), DuplicateTask);
    let framework = json!({"call": "add_framework", "framework": "web", "roles": ["eng"]});
    driver.refused(framework, DuplicateFramework);
}

#[test]
fn a_task_name_is_free_again_however_the_task_ends() {
    let endings = [
        json!({"call": "release", "task": "t"}),
        json!({"call": "remove_agent", "agent": "a1"}),
        json!({"call": "remove_framework", "framework": "web"}),
    ];
    for ending in endings {
        let mut driver = Driver::with_offer();
        driver.ok(
            json!({"call": "accept", "offer": 1, "tasks": [{"task": "t", "resources": "cpus:1"}]}),
        );
        driver.ok(ending);
        driver.refused(json!({"call": "release", "task": "t"}), UnknownTask);
        let tasks = [running("t", "web", "cpus:1")];
        driver
            .ok(json!({"call": "add_agent", "agent": "a2", "resources": "cpus:1", "tasks": tasks}));
    }
}

#[test]
fn what_is_unknown_is_named_as_the_caller_named_it() {
    let mut driver = Driver::with_offer();
    let answer =
        json!({"call": "answer_inverse_offer", "agent": "a1", "framework": "web", "accept": true});
    let cases = [
        (
            json!({"call": "remove_agent", "agent": "a9"}),
            UnknownAgent,
            "a9",
        ),
        (
            json!({"call": "revive", "framework": "db"}),
            UnknownFramework,
            "db",
        ),
        (json!({"call": "decline", "offer": 77}), UnknownOffer, "77"),
        (json!({"call": "release", "task": "t9"}), UnknownTask, "t9"),
        (answer, UnknownInverseOffer, "web"),
    ];
    for (call, kind, name) in cases {
        let error = driver.refused(call, kind);
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn a_late_answer_does_not_touch_an_agent_of_the_same_name() {
    let mut driver = Driver::with_offer();
    driver.ok(json!({"call": "remove_agent", "agent": "a1"}));
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4"}));
    driver.allocate(1.0);
    driver.refused(json!({"call": "decline", "offer": 1}), UnknownOffer);
    driver.ok(json!({"call": "decline", "offer": 2}));
    driver.refused(json!({"call": "decline", "offer": 2}), UnknownOffer);
}

#[test]
fn a_role_that_the_framework_lacks_is_not_subscribed() {
    let mut driver = Driver::with_offer();
    for call in ["revive", "suppress"] {
        driver.refused(
            json!({"call": call, "framework": "web", "roles": ["ops"]}),
            NotSubscribed,
        );
    }
    let fields = [
        ("suppressed", json!(["ops"])),
        ("constraints", json!({"ops": []})),
        ("min_allocatable", json!({"ops": []})),
    ];
    for (field, value) in fields {
        let call =
            json!({"call": "update_framework", "framework": "web", "roles": ["eng"], field: value});
        driver.refused(call, NotSubscribed);
    }
}

#[test]
fn a_failed_accept_leaves_its_offer_and_its_task_names() {
    let mut driver = Driver::with_offer();
    let accept =
        |uses| json!({"call": "accept", "offer": 1, "tasks": [{"task": "t", "resources": uses}]});
    driver.refused(accept("cpus:5"), InsufficientResources);
    driver.refused(accept(""), InvalidResources);
    let operations = [json!({"op": "reserve", "resources": "cpus(ops):1"})];
    driver.refused(
        json!({"call": "accept", "offer": 1, "operations": operations}),
        InvalidOperation,
    );
    driver.ok(accept("cpus:4"));
}

#[test]
fn bad_values_are_refused_by_kind() {
    let mut driver = Driver::with_offer();
    let agent = |resources| json!({"call": "add_agent", "agent": "a2", "resources": resources});
    let weight = |weight| json!({"call": "set_weight", "role": "eng", "weight": weight});
    let cases = [
        (agent("ports:[9-1]"), InvalidResources),
        (agent("disk[mount=a]:1;disk[mount=a]:1"), InvalidResources),
        (agent("cpus:[1-2]"), TypeMismatch),
        (agent("cpus:1e15"), LimitExceeded),
        (weight(0.0), InvalidWeight),
        (weight(2e9), InvalidWeight),
        (
            json!({"call": "set_weight", "role": "a//b", "weight": 1}),
            InvalidRole,
        ),
        (
            json!({"call": "set_quota", "role": "r", "guarantees": "cpus:2", "limits": "cpus:1"}),
            InvalidQuota,
        ),
        (
            json!({"call": "set_maintenance", "agent": "a1", "start": 1, "duration": -1}),
            InvalidArgument,
        ),
        (
            json!({"call": "recover", "expected_agents": 1, "fraction": 1.5}),
            InvalidArgument,
        ),
        (json!({"call": "remove_agent", "agent": ""}), InvalidName),
    ];
    for (call, kind) in cases {
        driver.refused(call, kind);
    }
}

#[test]
fn begin_comes_first_or_not_at_all() {
    let begin = json!({"call": "begin", "version": 3});
    let mut driver = Driver::new();
    driver.refused(json!({"call": "decline", "offer": 1}), UnknownOffer);
    for bad in [
        json!({"call": "begin", "version": 0}),
        json!({"call": "begin", "version": 3, "first_offer": 0}),
    ] {
        driver.refused(bad, InvalidArgument);
    }
    driver.ok(begin.clone());
    driver.refused(begin.clone(), InvalidCall);
    Driver::with_offer().refused(begin, InvalidCall);
}
