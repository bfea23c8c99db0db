//! Where windows and tiers meet the rest of the rules.

use serde_json::json;

use super::{Site, task};

#[test]
fn a_window_ends_when_its_request_no_longer_names_its_time() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "gpus:2", &[task("old", "a", "gpus:2")]);
    site.request(
        "a",
        "job",
        "gpus:2",
        json!({"count": 1, "hold": true, "not_before": 1000}),
    );
    assert!(site.served(0.0).is_empty());
    assert_eq!(site.driver.0.allocator().stats().holds, 1);

    site.request("a", "job", "gpus:2", json!({"count": 1}));
    assert_eq!(site.driver.0.allocator().stats().holds, 0);
}

#[test]
fn a_window_that_guarantees_leave_no_room_for_does_not_blame_other_holds() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "cpus:4", &[task("old", "a", "cpus:1")]);
    site.call("set_quota", json!({"role": "a", "guarantees": "cpus:1"}));
    site.call("set_quota", json!({"role": "b", "guarantees": "cpus:7"}));
    site.request(
        "a",
        "job",
        "cpus:1",
        json!({"count": 1, "hold": true, "not_before": 60}),
    );
    assert_eq!(site.explain("a", "job")["cause"], "headroom");
}

#[test]
fn a_hold_that_passes_to_a_request_at_its_not_before_is_a_window_at_once() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "gpus:2", &[task("old", "a", "gpus:2")]);
    site.request("a", "low", "gpus:2", json!({"count": 1, "hold": true}));
    assert!(site.served(10.0).is_empty());

    site.request(
        "a",
        "high",
        "gpus:2",
        json!({"count": 1, "priority": 1, "not_before": 10}),
    );
    assert!(site.served(10.0).is_empty());
    assert_eq!(site.driver.0.allocator().stats().holds, 2);
}

#[test]
fn explain_names_the_same_higher_tier_whatever_the_shares() {
    let mut site = Site::new(&["a", "b", "low"]);
    site.call(
        "set_policy",
        json!({"roles": {"a": {"tier": 1}, "b": {"tier": 1}}}),
    );
    site.agent("n", "gpus:1", &[task("old", "a", "gpus:1")]);
    for role in ["a", "b", "low"] {
        site.request(role, role, "gpus:1", json!({"count": 1}));
    }
    assert!(site.served(0.0).is_empty());
    let message = site.explain("low", "low")["message"].to_string();
    assert!(message.contains("a is of a higher tier"), "{message}");
}

#[test]
fn a_guarantee_above_the_pool_does_not_open_what_a_window_has_booked() {
    let mut site = Site::new(&["a"]);
    site.call("set_pool", json!({"resources": "licence:2"}));
    site.call("set_quota", json!({"role": "a", "guarantees": "licence:3"}));
    site.agent("n", "cpus:8", &[task("old", "a", "cpus:1")]);
    site.request(
        "a",
        "job",
        "cpus:1;licence:2",
        json!({"count": 1, "hold": true, "not_before": 60}),
    );
    site.request(
        "a",
        "long",
        "cpus:1;licence:1",
        json!({"count": 1, "duration": 61}),
    );
    site.request(
        "a",
        "short",
        "cpus:1;licence:1",
        json!({"count": 1, "duration": 59}),
    );
    assert_eq!(site.served(0.0), ["short"]);

    let refusal = site.refused(
        "resize",
        json!({"task": "old", "resources": "cpus:1;licence:1"}),
    );
    assert!(refusal.contains("is booked"), "{refusal}");
}

#[test]
fn a_late_window_moves_once_a_guarantee_no_longer_keeps_it_back() {
    let mut site = Site::new(&["a"]);
    let until = |name, seconds| {
        let mut task = task(name, "a", "gpus:2");
        task["duration"] = json!(seconds);
        task
    };
    site.agent("n2", "gpus:2", &[until("soon", 50)]);
    site.agent("n1", "gpus:2", &[until("long", 1000)]);
    site.call("set_quota", json!({"role": "b", "guarantees": "gpus:2"}));
    site.request(
        "a",
        "job",
        "gpus:2",
        json!({"count": 1, "hold": true, "not_before": 60}),
    );
    assert!(site.served(0.0).is_empty());
    assert_eq!(site.explain("a", "job")["expected_start"], 1000);

    site.call("set_policy", json!({"roles": {}}));
    assert!(site.served(1.0).is_empty());
    let why = site.explain("a", "job");
    assert_eq!(why["expected_start"], 60);
    assert_eq!(why["booked_agents"], json!(["n2"]));
}

#[test]
fn a_victim_is_spared_if_the_tasks_can_take_other_gpus() {
    let mut site = Site::new(&["high", "low"]);
    site.call("set_policy", json!({"roles": {"high": {"tier": 1}}}));
    site.agent(
        "n",
        "gpus:3",
        &[
            task("large", "low", "gpus:1.5"),
            task("small", "low", "gpus:0.3"),
        ],
    );
    site.request("high", "job", "gpus:0.5", json!({"count": 4, "gang": true}));
    assert_eq!(site.victims(3600.0), ["large"]);

    site.call("release", json!({"task": "large"}));
    assert_eq!(site.served(3600.0), ["job"; 4]);
}

#[test]
fn an_accept_draws_on_the_pool_for_as_long_as_its_request_says() {
    let mut site = Site::new(&["a"]);
    site.call("set_pool", json!({"resources": "licence:1"}));
    site.agent("n", "cpus:8", &[]);
    site.request(
        "a",
        "job",
        "cpus:1;licence:1",
        json!({"count": 1, "hold": true, "not_before": 60}),
    );
    site.request("a", "short", "cpus:1", json!({"count": 1, "duration": 30}));
    let offer = site.driver.allocate(0.0)["offers"][0]["offer"].take();

    let long = json!({"task": "t", "resources": "cpus:1;licence:1", "duration": 61});
    site.refused("accept", json!({"offer": offer, "tasks": [long]}));
    let short = json!({"task": "t", "resources": "cpus:1;licence:1"});
    site.call("accept", json!({"offer": offer, "tasks": [short]}));
}

#[test]
fn a_window_of_unlike_fractions_stands_when_others_take_the_rest() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "cpus:4;gpus:3", &[]);
    let parts = json!([
        {"part": "small", "resources": "cpus:4;gpus:0.3", "count": 1},
        {"part": "large", "resources": "gpus:0.6", "count": 3},
    ]);
    let request = json!({"framework": "f", "role": "a", "request": "job", "parts": parts, "hold": true, "not_before": 60});
    site.call("request", request);
    site.request("a", "rest", "gpus:0.1", json!({"count": 30}));
    assert_eq!(site.served(0.0).len(), 9);
    assert!(site.served(1.0).is_empty());
    assert_eq!(site.explain("a", "job")["expected_start"], 60);
}

#[test]
fn a_victim_on_a_gpu_that_is_down_makes_no_headroom() {
    let mut site = Site::new(&["high", "low"]);
    let roles = json!({"high": {"tier": 1}, "idle": {"guarantees": "gpus:1"}});
    site.call("set_policy", json!({"roles": roles}));
    let mut stuck = task("stuck", "low", "gpus:1");
    stuck["devices"] = json!({"gpus": ["0"]});
    let devices = json!({"gpus": [{"id": "0", "down": true}, {"id": "1"}]});
    site.call(
        "add_agent",
        json!({"agent": "n", "resources": "gpus:2", "devices": devices, "tasks": [stuck]}),
    );
    site.request("high", "job", "gpus:1", json!({"count": 1}));
    assert!(site.served(0.0).is_empty());
    assert!(site.victims(3600.0).is_empty());
}

#[test]
fn a_pinned_hold_that_is_not_preemptible_borrows_no_guarantee() {
    let mut site = Site::new(&["high", "low"]);
    site.call("set_policy", json!({"roles": {"high": {"tier": 1}}}));
    site.agent("n", "gpus:2", &[task("old", "low", "gpus:2")]);
    site.request(
        "high",
        "job",
        "gpus:2",
        json!({"count": 1, "preemptible": false}),
    );
    assert_eq!(site.victims(3600.0), ["old"]);

    site.call(
        "set_quota",
        json!({"role": "idle", "guarantees": "gpus:1", "lend": true}),
    );
    site.call("release", json!({"task": "old"}));
    assert!(site.served(3600.0).is_empty());
}
