//! Licences, and other amounts that belong to no agent.

use serde_json::{Value, json};

use super::Site;

const ONE: &str = "cpus:1;licence:1";

fn site_with_licences(count: u32) -> Site {
    let mut site = Site::new(&["a", "b"]);
    site.call("set_pool", json!({"resources": format!("licence:{count}")}));
    site.agent("n", "cpus:100", &[]);
    site
}

fn used(site: &mut Site) -> Value {
    site.call("pool", json!({}))["pool"]["used"].take()
}

#[test]
fn licences_are_shared_fairly_and_explained() {
    let mut site = site_with_licences(4);
    site.request("a", "a", ONE, json!({"count": 9}));
    site.request("b", "b", ONE, json!({"count": 9}));
    site.request("b", "huge", "cpus:1;licence:5", json!({"count": 1}));
    assert_eq!(site.served(0.0), ["a", "a", "b", "b"]);

    for (key, reason) in [("b", "pool"), ("huge", "never_fits")] {
        let why = site.explain("b", key);
        assert_eq!(
            (&why["reason"], &why["resource"], &why["shortfall"]),
            (&reason.into(), &"licence".into(), &1.into())
        );
    }
    site.call("release", json!({"task": "t1"}));
    assert_eq!(site.served(1.0), ["a"]);
}

#[test]
fn licences_count_in_limits_and_guarantees() {
    let mut site = site_with_licences(6);
    site.call(
        "set_quota",
        json!({"role": "b", "guarantees": "licence:2", "limits": "licence:3"}),
    );
    site.request("a", "a", ONE, json!({"count": 9}));
    assert_eq!(site.served(0.0).len(), 4);
    site.call("set_pool", json!({"resources": "licence:60"}));
    site.request("b", "b", ONE, json!({"count": 9}));
    assert_eq!(site.served(1.0).iter().filter(|it| *it == "b").count(), 3);
}

#[test]
fn a_hold_books_licences_and_short_tasks_use_them_until_then() {
    let mut site = site_with_licences(4);
    site.request("a", "first", ONE, json!({"count": 2, "duration": 100}));
    site.cycle(0.0);
    site.request(
        "b",
        "all",
        "cpus:1;licence:4",
        json!({"count": 1, "hold": true}),
    );
    site.request("a", "long", ONE, json!({"count": 9, "duration": 500}));
    site.request("a", "short", ONE, json!({"count": 1, "duration": 50}));
    assert_eq!(site.served(1.0), ["short"]);
    assert_eq!(site.explain("b", "all")["expected_start"], 100);

    for task in ["t1", "t2", "t3"] {
        site.call("release", json!({"task": task, "at": 100}));
    }
    assert_eq!(site.served(100.0), ["all"]);
}

#[test]
fn reclaim_frees_licences_on_any_agent() {
    let mut site = site_with_licences(4);
    site.request("a", "a", ONE, json!({"count": 9}));
    site.cycle(0.0);
    site.agent("m", "mem:8", &[]);
    site.request("b", "b", "mem:1;licence:2", json!({"count": 1}));
    let victims = site.victims(1.0);
    assert_eq!(victims.len(), 2);

    site.call("release", json!({"task": victims[0]}));
    assert!(site.served(2.0).is_empty());
    site.call("release", json!({"task": victims[1]}));
    assert_eq!(site.served(3.0), ["b"]);
}

#[test]
fn a_pool_that_shrinks_ends_no_task_but_takes_offers_back() {
    let mut site = site_with_licences(4);
    site.request("a", "a", ONE, json!({"count": 3}));
    site.cycle(0.0);
    site.request("a", "a", ONE, json!({"count": 3}));
    assert_eq!(site.driver.allocate(1.0)["offers"][0]["resources"], ONE);

    site.call("set_pool", json!({"resources": "licence:1"}));
    assert_eq!(
        (used(&mut site), site.driver.count("offers")),
        ("licence:3".into(), 0.into())
    );
    site.call("set_pool", json!({"resources": ""}));
    for task in ["t1", "t2", "t3"] {
        site.call("release", json!({"task": task}));
    }
    assert!(site.served(2.0).is_empty());
    assert_eq!(site.driver.count("resource_names"), 1);
}

#[test]
fn a_request_from_before_the_pool_is_served() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "cpus:100", &[]);
    site.request("a", "a", ONE, json!({"count": 2}));
    assert!(site.served(0.0).is_empty());
    site.call("set_pool", json!({"resources": "licence:1"}));
    assert_eq!(site.served(1.0), ["a"]);
}

#[test]
fn the_tasks_of_a_plain_offer_draw_on_the_pool() {
    let mut site = site_with_licences(2);
    site.call(
        "add_framework",
        json!({"framework": "plain", "roles": ["a"]}),
    );
    assert_eq!(
        site.driver.allocate(0.0)["offers"][0]["resources"],
        "cpus:100"
    );
    let accept = |count| {
        let task = |at| json!({"task": format!("p{at}"), "resources": ONE});
        json!({"offer": 1, "tasks": Vec::from_iter((0..count).map(task))})
    };
    assert!(
        site.refused("accept", accept(3))
            .contains("the pool has only 0 left")
    );
    site.call("accept", accept(2));
    assert_eq!(used(&mut site), "licence:2");
}

#[test]
fn a_name_is_in_the_pool_or_on_agents() {
    let mut site = site_with_licences(2);
    let only = json!({"framework": "f", "role": "a", "request": "r", "resources": "licence:1", "count": 1});
    for (call, fields, why) in [
        (
            "set_pool",
            json!({"resources": "cpus:1"}),
            "agent \"n\" has cpus",
        ),
        (
            "add_agent",
            json!({"agent": "m", "resources": "licence:1"}),
            "is in the pool",
        ),
        (
            "update_agent",
            json!({"agent": "n", "resources": ONE}),
            "is in the pool",
        ),
        ("request", only, "must need something of an agent"),
    ] {
        let error = site.refused(call, fields);
        assert!(error.contains(why), "{error}");
    }
}
