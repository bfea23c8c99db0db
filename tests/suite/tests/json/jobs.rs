//! The fields and calls for priority, parts, domains and taints. The manual's samples have more.

use offerwheel::ErrorKind::*;
use offerwheel::limits::{MAX_NAMES, MAX_PARTS};
use offerwheel::{TaskView, Time};
use serde_json::{Value, json};

use super::{Driver, parse, running};

/// Agents `a1` and `a2` with four cpus each, and framework `web` that makes requests in `eng`.
fn cluster() -> Driver {
    let mut driver = Driver::new();
    for (agent, rack) in [("a1", "rack:r1"), ("a2", "rack:r2")] {
        driver.ok(
            json!({"call": "add_agent", "agent": agent, "resources": "cpus:4", "attributes": rack}),
        );
    }
    driver.ok(
        json!({"call": "add_framework", "framework": "web", "roles": ["eng"], "on_request": true}),
    );
    driver
}

/// The cluster, with a gang on offer as offers 1 and 2.
fn with_gang() -> Driver {
    let mut driver = cluster();
    driver.ok(request(
        json!({"resources": "cpus:4", "count": 2, "gang": true}),
    ));
    assert_eq!(agents_offered(&mut driver), ["a1", "a2"]);
    driver
}

fn with(mut object: Value, fields: Value) -> Value {
    for (field, value) in fields.as_object().unwrap() {
        object[field] = value.clone();
    }
    object
}

fn request(fields: Value) -> Value {
    with(
        json!({"call": "request", "framework": "web", "role": "eng", "request": "r"}),
        fields,
    )
}

fn one_cpu(fields: Value) -> Value {
    with(request(json!({"resources": "cpus:1", "count": 1})), fields)
}

fn part(name: &str, fields: Value) -> Value {
    with(
        json!({"part": name, "resources": "cpus:1", "count": 1}),
        fields,
    )
}

fn new_agent(fields: Value) -> Value {
    with(
        json!({"call": "add_agent", "agent": "a3", "resources": "cpus:4"}),
        fields,
    )
}

fn launch(offer: u64, task: &str, resources: &str) -> Value {
    json!({"offer": offer, "tasks": [{"task": task, "resources": resources}]})
}

fn explain(fields: Value) -> Value {
    with(
        json!({"call": "explain", "framework": "web", "role": "eng"}),
        fields,
    )
}

fn agents_offered(driver: &mut Driver) -> Vec<Value> {
    let reply = driver.allocate(0.0);
    let offers = reply["offers"].as_array().unwrap();
    offers.iter().map(|offer| offer["agent"].clone()).collect()
}

fn task<'a>(driver: &'a Driver, name: &str) -> TaskView<'a> {
    let mut tasks = driver.0.allocator().tasks();
    tasks
        .find(|task| task.key().as_text() == Some(name))
        .unwrap()
}

#[test]
fn a_bad_value_is_refused_with_its_place() {
    let good = part("p", json!({}));
    let parts = |fields| with(request(json!({"parts": [good]})), fields);
    let second = |fields| request(json!({"parts": [good, part("q", fields)]}));
    let policy = |terms| json!({"call": "set_policy", "roles": {"eng": terms}});
    let names = vec!["x"; MAX_NAMES + 1];
    #[rustfmt::skip]
    let cases = [
        (parts(json!({"resources": "cpus:1"})), InvalidCall, r#"resources: cannot stand beside "parts""#),
        (parts(json!({"count": 1})), InvalidCall, r#"count: cannot stand beside "parts""#),
        (parts(json!({"min_count": 1})), InvalidCall, r#"min_count: cannot stand beside "parts""#),
        (parts(json!({"parts": []})), InvalidArgument, r#"request "r" has no parts"#),
        (parts(json!({"parts": vec![&good; MAX_PARTS + 1]})), LimitExceeded, "parts: "),
        (second(json!({"part": "p"})), InvalidArgument, r#"request "r" has the part "p" twice"#),
        (second(json!({"count": -1})), InvalidArgument, "parts[1].count: "),
        (second(json!({"gang": true})), InvalidCall, "parts[1]: unknown field"),
        (one_cpu(json!({"min_count": 0})), InvalidArgument, "min_count: "),
        (one_cpu(json!({"priority": 1.5})), InvalidArgument, "priority: "),
        (one_cpu(json!({"priority": 1_u64 << 31})), InvalidArgument, "priority: "),
        (one_cpu(json!({"priority": "high"})), InvalidCall, "priority: "),
        (one_cpu(json!({"within": ""})), InvalidName, "within: "),
        (one_cpu(json!({"near": "rack"})), InvalidCall, "near: expected a list"),
        (one_cpu(json!({"near": names})), LimitExceeded, "near: "),
        (one_cpu(json!({"spread": {}})), InvalidCall, "spread: missing field"),
        (one_cpu(json!({"spread": {"attribute": "rack", "at_most": 0}})), InvalidArgument, "spread.at_most: "),
        (one_cpu(json!({"tolerates": ["x", ""]})), InvalidName, "tolerates[1]: "),
        (new_agent(json!({"taints": names})), LimitExceeded, "taints: "),
        (explain(json!({"agent": "a1", "request": "r"})), InvalidCall, r#"agent: cannot stand beside "request""#),
        (policy(json!({"limit": "cpus:1"})), InvalidCall, "roles.eng: unknown field"),
        (policy(json!({"limits": "cpus:x"})), InvalidResources, "roles.eng.limits: "),
        (json!({"call": "set_policy", "roles": {"a//b": {}}}), InvalidRole, "roles.a//b: "),
        (json!({"call": "accept_all", "accepts": [{"offer": 1}, {}]}), InvalidCall, "accepts[1]: missing field"),
    ];
    let mut driver = cluster();
    for (call, kind, start) in cases {
        let message = driver.refused(call, kind).to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn accept_all_takes_every_offer_or_none() {
    let mut driver = with_gang();
    driver.ok(new_agent(
        json!({"tasks": [running("old", "web", "cpus:1")]}),
    ));
    let both =
        |second| json!({"call": "accept_all", "accepts": [launch(1, "t1", "cpus:4"), second]});
    for (second, kind) in [
        (launch(9, "t2", "cpus:4"), UnknownOffer),
        (launch(1, "t2", "cpus:4"), UnknownOffer),
        (launch(2, "t1", "cpus:4"), DuplicateTask),
        (launch(2, "old", "cpus:4"), DuplicateTask),
    ] {
        let message = driver.refused(both(second), kind).to_string();
        assert!(message.starts_with("accepts[1]: "), "{message}");
    }

    driver.refused(both(launch(2, "t2", "cpus:5")), InsufficientResources);

    driver.ok(both(launch(2, "t2", "cpus:4")));
    for (offer, name, agent) in [(1, "t1", "a1"), (2, "t2", "a2")] {
        let agent = driver.0.allocator().find_agent(agent).unwrap();
        driver.refused(json!({"call": "decline", "offer": offer}), UnknownOffer);
        driver.ok(json!({"call": "release", "task": name}));
        assert_eq!(
            driver.0.allocator().agent(agent).unwrap().tasks().count(),
            0
        );
    }
}

#[test]
fn a_task_names_its_part_and_inherits_priority_unless_it_has_its_own() {
    let mut driver = cluster();
    let in_r2 = json!({"constraints": [[{"attribute": "rack", "op": "equals", "value": "r2"}]]});
    let spare = json!({"resources": "cpus:9", "min_count": 0});
    let parts = [
        part("p", in_r2.clone()),
        part("q", in_r2),
        part("spare", spare),
    ];
    driver.ok(request(json!({"parts": parts, "priority": -7})));
    assert_eq!(agents_offered(&mut driver), ["a2"]);

    driver.refused(
        with(launch(1, "t1", "cpus:1"), json!({"call": "accept"})),
        InvalidTask,
    );
    driver.ok(json!({"call": "accept", "offer": 1, "tasks": [
        {"task": "t1", "resources": "cpus:1", "part": "q"},
        {"task": "t2", "resources": "cpus:1", "part": "p", "priority": 0},
    ]}));
    for (name, part, priority) in [("t1", "q", -7), ("t2", "p", 0)] {
        let task = task(&driver, name);
        assert_eq!(
            (task.part(), task.priority()),
            (Some(&part.into()), priority)
        );
    }
}

#[test]
fn a_running_task_draws_its_request_to_its_rack() {
    for agent in ["a1", "a2"] {
        let mut driver = cluster();
        let more = json!({"call": "add_task", "agent": agent, "request": "r", "priority": 3});
        driver.ok(with(running("t", "web", "cpus:1"), more));
        driver.ok(one_cpu(
            json!({"resources": "cpus:3", "count": 2, "within": "rack"}),
        ));
        assert_eq!(agents_offered(&mut driver), [agent]);
        assert_eq!(task(&driver, "t").priority(), 3);
    }
}

#[test]
fn an_update_sets_taints_and_tolerations() {
    let mut driver = cluster();
    for (agent, taint) in [("a1", "x"), ("a2", "y")] {
        driver.ok(json!({"call": "update_agent", "agent": agent, "taints": [taint]}));
    }
    driver.ok(json!({"call": "update_framework", "framework": "web", "roles": ["eng"], "tolerates": ["y"]}));
    assert_eq!(agents_offered(&mut driver), ["a2"]);
}

#[test]
fn set_policy_replaces_every_weight_and_quota() {
    let mut driver = cluster();
    driver.ok(json!({"call": "set_quota", "role": "ops", "guarantees": "cpus:8"}));
    let roles = json!({"*": {"weight": 2}, "eng": {"limits": "cpus:4"}, "lab": {"guarantees": "cpus:8", "lend": true}});
    driver.ok(json!({"call": "set_policy", "roles": roles}));
    driver.refused(
        json!({"call": "set_policy", "roles": {"eng": {"weight": 0}}}),
        InvalidWeight,
    );
    driver.ok(request(json!({"resources": "cpus:4", "count": 2})));
    assert_eq!(agents_offered(&mut driver).len(), 1);
}

#[test]
fn a_retry_must_repeat_the_new_fields_of_an_agent_and_its_tasks() {
    let Driver(mut session) = cluster();
    let mut serve = |call: Value| {
        let outcome = session.serve(&parse(&call), Time::ZERO);
        outcome
            .map(|reply| reply.changed())
            .map_err(|error| error.kind())
    };
    let agent = |fields| {
        with(
            new_agent(json!({"taints": ["x", "y"], "overcommitted": true})),
            fields,
        )
    };
    let with_task = |fields| agent(json!({"tasks": [with(running("t", "web", "cpus:5"), fields)]}));
    let first = with_task(json!({}));
    assert_eq!(serve(first.clone()), Ok(true));

    let respelled = with(
        with_task(json!({"priority": 0})),
        json!({"taints": ["y", "x", "y"]}),
    );
    assert_eq!(serve(respelled), Ok(false));
    for other in [
        with(first.clone(), json!({"taints": ["x"]})),
        with(first, json!({"overcommitted": false})),
        with_task(json!({"priority": 1})),
        with_task(json!({"request": "r"})),
        with_task(json!({"part": "p"})),
    ] {
        assert_eq!(serve(other.clone()), Err(DuplicateAgent), "{other}");
    }

    serve(json!({"call": "update_agent", "agent": "a3", "taints": ["z"]})).unwrap();
    assert_eq!(serve(agent(json!({}))), Err(DuplicateAgent));
    assert_eq!(serve(agent(json!({"taints": ["z"]}))), Ok(false));
}

#[test]
fn explaining_a_request_is_a_question_about_its_framework() {
    let Driver(mut session) = with_gang();
    let call = parse(&explain(json!({"request": "other"})));
    let reply = session.serve(&call, Time::from_secs(9)).unwrap();
    assert!(
        reply.to_string().contains(r#""reason":"no_requests""#),
        "{reply}"
    );
    assert_eq!((reply.changed(), session.now()), (false, Time::ZERO));
    assert_eq!(call.framework(), Some("web"));
}

#[test]
fn what_one_accept_gives_back_is_room_for_the_operations_of_the_next() {
    let mut driver = Driver::new();
    driver.ok(json!({"call": "configure", "agent_order": "name"}));
    driver.ok(json!({"call": "set_quota", "role": "eng/web", "limits": "cpus:1"}));
    driver.ok(json!({"call": "add_framework", "framework": "web", "roles": ["eng/web"]}));
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:1"}));
    driver.ok(json!({"call": "add_agent", "agent": "a2", "resources": "cpus(eng):1"}));
    driver.allocate(0.0);
    let refine =
        json!({"offer": 2, "operations": [{"op": "reserve", "resources": "cpus(eng,eng/web):1"}]});
    let leave = json!({"offer": 1});
    driver.refused(
        json!({"call": "accept_all", "accepts": [refine, leave]}),
        offerwheel::ErrorKind::QuotaExceeded,
    );
    driver.ok(json!({"call": "accept_all", "accepts": [leave, refine]}));
}

#[test]
fn tasks_under_alternatives_of_one_shape_all_count_against_their_request() {
    let mut driver = cluster();
    let gpus =
        json!([{"id": "0", "attributes": "model:old"}, {"id": "1", "attributes": "model:new"}]);
    driver.ok(json!({"call": "add_agent", "agent": "g", "resources": "gpus:2", "devices": {"gpus": gpus}}));
    let new = json!([[{"attribute": "model", "op": "equals", "value": "new"}]]);
    driver.ok(json!({
        "call": "request", "framework": "web", "role": "eng", "request": "job",
        "resources": "gpus:1", "count": 2,
        "alternatives": [{"devices": {"gpus": {"constraints": new}}}, {}],
    }));
    driver.allocate(0.0);
    let tasks = ["t1", "t2"].map(|task| json!({"task": task, "resources": "gpus:1"}));
    let reply = driver.ok(json!({"call": "accept", "offer": 1, "tasks": tasks}));
    assert_eq!(
        reply["devices"],
        json!({"t1": {"gpus": ["1"]}, "t2": {"gpus": ["0"]}})
    );
    assert_eq!(driver.count("requests"), 0);
}

#[test]
fn a_duration_is_checked_even_if_every_alternative_has_another() {
    let mut driver = cluster();
    let request = json!({
        "call": "request", "framework": "web", "role": "eng", "request": "job",
        "resources": "cpus:1", "count": 1, "duration": 4e9, "alternatives": [{"duration": 60}],
    });
    driver.refused(request, LimitExceeded);
}
