//! Tiers, and requests that promise to end nothing.

use serde_json::{Value, json};

use super::Site;

fn tasks(role: &str, resources: &str, count: usize) -> Vec<Value> {
    let task = |at| json!({"task": format!("{role}-{at}"), "framework": "f", "role": role, "resources": resources});
    (0..count).map(task).collect()
}

fn count(all: &[String], prefix: &str) -> usize {
    all.iter().filter(|it| it.starts_with(prefix)).count()
}

fn site_with(roles: &[&str], policy: Value) -> Site {
    let mut site = Site::new(roles);
    site.call("set_policy", json!({"roles": policy}));
    site
}

#[test]
fn a_higher_tier_goes_first_whatever_the_shares() {
    let policy = json!({"prod": {"tier": 1}, "spare": {"tier": -1}});
    let mut site = site_with(&["prod", "lab", "spare"], policy);
    site.agent("n", "gpus:8", &tasks("prod", "gpus:4", 1));
    for (role, count) in [("spare", 9), ("lab", 1), ("prod", 2)] {
        site.request(role, role, "gpus:1", json!({"count": count}));
    }
    assert_eq!(site.served(0.0), ["lab", "prod", "prod", "spare"]);

    site.request("prod", "prod", "gpus:1", json!({"count": 1}));
    let why = site.explain("spare", "spare")["message"].to_string();
    assert!(why.contains("prod is of a higher tier"), "{why}");
}

#[test]
fn a_tier_wins_nothing_from_another_department() {
    let roles = ["ads", "eng/dev", "eng/prod"];
    let mut site = site_with(&roles, json!({"eng/prod": {"tier": 1}}));
    site.agent("n", "gpus:8", &[]);
    for role in roles {
        site.request(role, role, "gpus:1", json!({"count": 99}));
    }
    let served = site.served(0.0);
    assert_eq!(roles.map(|role| count(&served, role)), [4, 0, 4]);
}

#[test]
fn another_department_reclaims_its_share_from_a_high_tier() {
    let mut site = site_with(
        &["ads", "eng/dev", "eng/prod"],
        json!({"eng/prod": {"tier": 1}}),
    );
    site.agent(
        "n",
        "gpus:8",
        &[
            tasks("eng/prod", "gpus:1", 7),
            tasks("eng/dev", "gpus:1", 1),
        ]
        .concat(),
    );
    site.request("ads", "ads", "gpus:1", json!({"count": 8}));
    let victims = site.victims(0.0);
    assert_eq!(
        (count(&victims, "eng/dev"), count(&victims, "eng/prod")),
        (1, 3)
    );
}

#[test]
fn a_higher_tier_takes_all_that_no_guarantee_covers() {
    let policy = json!({"prod": {"tier": 1}, "lab": {"guarantees": "gpus:2", "lend": true}});
    let mut site = site_with(&["prod", "lab"], policy);
    site.agent(
        "n",
        "gpus:16",
        &[tasks("prod", "gpus:8", 1), tasks("lab", "gpus:1", 8)].concat(),
    );
    site.request("prod", "more", "gpus:1", json!({"count": 8}));
    assert_eq!(
        site.call("reclaim", json!({}))["reclaim"][0]["reason"],
        "priority"
    );
    assert_eq!(site.victims(0.0).len(), 6);
}

#[test]
fn a_guarantee_over_both_covers_the_higher_tier_first() {
    let policy = json!({"eng": {"guarantees": "gpus:8"}, "eng/prod": {"tier": 1}});
    let mut site = site_with(&["eng/prod", "eng/dev"], policy);
    site.agent("n", "gpus:8", &tasks("eng/dev", "gpus:1", 8));
    site.request("eng/prod", "all", "gpus:1", json!({"count": 8}));
    assert_eq!(site.victims(0.0).len(), 8);
}

#[test]
fn a_lower_tier_takes_from_a_higher_one_only_for_a_guarantee() {
    let mut site = site_with(&["prod", "lab"], json!({"prod": {"tier": 1}}));
    site.agent("n", "gpus:8", &tasks("prod", "gpus:1", 8));
    site.request("lab", "some", "gpus:1", json!({"count": 4}));
    assert!(site.victims(0.0).is_empty());

    site.call("set_quota", json!({"role": "lab", "guarantees": "gpus:2"}));
    assert_eq!(site.victims(0.0).len(), 2);
}

#[test]
fn a_scavenger_is_taken_from_before_a_peer() {
    let mut site = site_with(&["a", "b", "spare"], json!({"spare": {"tier": -1}}));
    site.agent(
        "n",
        "gpus:8",
        &[tasks("b", "gpus:1", 6), tasks("spare", "gpus:2", 1)].concat(),
    );
    site.request("a", "one", "gpus:1", json!({"count": 1}));
    assert_eq!(site.victims(0.0), ["spare-0"]);
}

#[test]
fn no_hold_begins_ahead_of_a_higher_tier() {
    let mut site = site_with(&["prod", "lab"], json!({"prod": {"tier": 1}}));
    site.agent("n", "gpus:8", &tasks("prod", "gpus:6", 1));
    site.request("prod", "first", "gpus:4", json!({"count": 1}));
    site.request("lab", "second", "gpus:8", json!({"count": 1, "hold": true}));
    site.cycle(0.0);
    assert_eq!(site.driver.count("holds"), 0);
}

#[test]
fn a_request_can_promise_to_end_nothing() {
    let mut site = Site::new(&["a", "b"]);
    site.agent("n", "gpus:8", &tasks("a", "gpus:2", 4));
    site.request(
        "b",
        "sweep",
        "gpus:2",
        json!({"count": 5000, "may_preempt": false}),
    );
    assert!(site.victims(0.0).is_empty());

    // An equal request behind it keeps its rights.
    site.request("b", "urgent", "gpus:2", json!({"count": 1}));
    assert_eq!(site.victims(0.0).len(), 1);
}

#[test]
fn reclaim_takes_what_a_lower_tier_has_booked_and_not_what_a_peer_has() {
    for (holder, served) in [("spare", &["urgent"][..]), ("lab", &[])] {
        let mut site = site_with(&["prod", "lab", "spare"], json!({"spare": {"tier": -1}}));
        site.agent("n", "gpus:8", &[]);
        site.request(
            holder,
            "later",
            "gpus:8",
            json!({"count": 1, "hold": true, "not_before": 1e6}),
        );
        site.cycle(0.0);
        site.request("prod", "urgent", "gpus:1", json!({"count": 1}));
        assert!(site.served(1.0).is_empty());

        assert!(site.victims(1.0).is_empty());
        assert_eq!(site.served(2.0), served);
    }
}
