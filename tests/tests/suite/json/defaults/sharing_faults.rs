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
