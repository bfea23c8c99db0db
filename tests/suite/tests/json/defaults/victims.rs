//! Whom reclaim may name, and what happens while victims end.

use serde_json::json;

use super::{Site, task};

/// Role `a` is guaranteed so much, and lends it.
fn lending(guarantee: &str) -> Site {
    let mut site = Site::new(&["a", "b"]);
    site.call(
        "set_quota",
        json!({"role": "a", "guarantees": guarantee, "lend": true}),
    );
    site
}

#[test]
fn a_gang_that_the_cluster_drained_for_runs_as_long_as_it_held() {
    let mut site = Site::new(&["big", "small", "z"]);
    site.agent("h1", "gpus:8", &[task("old", "z", "gpus:8")]);
    site.agent("h2", "gpus:8", &[task("older", "z", "gpus:8")]);
    site.request("big", "large", "gpus:8", json!({"count": 2, "hold": true}));
    site.cycle(0.0);
    site.call("release", json!({"task": "old", "at": 1000}));
    assert_eq!(site.served(1000.0), ["large"]);
    site.call("release", json!({"task": "older", "at": 1500}));
    assert_eq!(site.served(1500.0), ["large"]);

    // The second task's hold began at 1,000.
    site.request("small", "small", "gpus:1", json!({"count": 1}));
    assert!(site.victims(1999.0).is_empty());
    assert_eq!(site.victims(2000.0).len(), 1);
}

#[test]
fn an_urgent_job_passes_its_teams_job_that_waits_for_victims() {
    let mut site = lending("cpus:3");
    site.agent("a", "cpus:3", &[task("borrower", "b", "cpus:3")]);
    site.request("a", "low", "cpus:3", json!({"count": 1, "priority": 1}));
    assert_eq!(site.victims(0.0), ["borrower"]);
    site.request("a", "high", "cpus:3", json!({"count": 1, "priority": 9}));
    site.cycle(0.0);
    site.call("release", json!({"task": "borrower"}));
    assert_eq!(site.served(0.0), ["high"]);
}

/// It would borrow the room, which could be reclaimed from it, and then for the other job again.
#[test]
fn an_urgent_job_does_not_take_room_that_the_guarantee_would_not_cover_for_it() {
    for shape in ["mem:1", "cpus:4;mem:1"] {
        let mut site = lending("cpus:3");
        site.agent(
            "a",
            "cpus:4;mem:1",
            &[task("borrower", "b", "cpus:4;mem:1")],
        );
        site.request("a", "low", "cpus:3;mem:1", json!({"count": 1}));
        assert_eq!(site.victims(0.0), ["borrower"]);
        site.request("a", "high", shape, json!({"count": 1, "priority": 9}));
        site.call("release", json!({"task": "borrower"}));
        assert_eq!(site.served(0.0), ["low"], "{shape}");
    }
}

#[test]
fn a_gang_that_waits_for_a_stuck_victim_takes_an_agent_that_comes_free() {
    let mut site = lending("gpus:16");
    site.agent("a", "gpus:8", &[task("stuck", "b", "gpus:8")]);
    site.agent("b", "gpus:8", &[task("gone", "b", "gpus:8")]);
    site.request("a", "gang", "gpus:8", json!({"count": 2, "gang": true}));
    assert_eq!(site.victims(0.0).len(), 2);
    site.call("release", json!({"task": "gone"}));
    site.agent("spare", "gpus:8", &[]);
    assert_eq!(site.served(60.0), ["gang", "gang"]);
}

#[test]
fn a_victim_that_never_ends_is_given_up_on_and_not_named_again() {
    let mut site = lending("gpus:8");
    site.agent("a", "gpus:8", &[task("one", "b", "gpus:8")]);
    site.agent("b", "gpus:8", &[task("other", "b", "gpus:8")]);
    site.request("a", "job", "gpus:8", json!({"count": 1}));
    let first = site.victims(0.0);
    site.cycle(0.0);
    assert_eq!(
        site.driver.0.allocator().next_wake().unwrap().as_millis(),
        3_600_000
    );
    assert!(site.victims(3599.0).is_empty());
    let second = site.victims(3600.0);
    assert!(first.len() == 1 && second.len() == 1 && first != second);
    assert!(site.victims(7200.0).is_empty());
}

#[test]
fn what_cannot_be_preempted_cannot_borrow_a_guarantee() {
    let mut site = lending("gpus:8");
    site.agent("a", "gpus:16", &[task("borrower", "b", "gpus:8")]);
    // Half of the cluster is promised to nobody, however much else is running.
    site.request(
        "b",
        "lasting",
        "gpus:8",
        json!({"count": 2, "preemptible": false}),
    );
    assert_eq!(site.served(0.0), ["lasting"]);
    site.call("release", json!({"task": "borrower"}));
    assert!(site.served(0.0).is_empty());
    assert_eq!(site.explain("b", "lasting")["reason"], "headroom");

    site.request("b", "sly", "gpus:8", json!({"count": 1}));
    let offer = site.driver.allocate(0.0)["offers"][0]["offer"].take();
    let tasks = json!([{"task": "t", "resources": "gpus:8", "preemptible": false}]);
    let call = json!({"call": "accept", "offer": offer, "tasks": tasks}).to_string();
    let error = site.driver.0.play(&call.parse().unwrap()).unwrap_err();
    assert_eq!(error.kind(), offerwheel::ErrorKind::QuotaExceeded);

    site.call("decline", json!({"offer": offer, "refuse_seconds": 60}));
    site.request(
        "a",
        "own",
        "gpus:8",
        json!({"count": 1, "preemptible": false}),
    );
    assert_eq!(site.served(0.0), ["own"]);
}

#[test]
fn nor_can_it_take_the_room_that_a_guarantee_has_under_a_limit() {
    let mut site = Site::new(&["dept/a", "dept/b"]);
    site.call("set_quota", json!({"role": "dept", "limits": "gpus:4"}));
    site.call(
        "set_quota",
        json!({"role": "dept/a", "guarantees": "gpus:3", "lend": true}),
    );
    site.agent("a", "gpus:100", &[]);
    site.request(
        "dept/b",
        "lasting",
        "gpus:1",
        json!({"count": 9, "preemptible": false}),
    );
    assert_eq!(site.served(0.0), ["lasting"]);
    assert_eq!(site.explain("dept/b", "lasting")["reason"], "limit");
}

/// A request counts on two free units and on one victim's two. Another task then begins to end,
/// and is slow about it.
#[test]
fn a_request_does_not_wait_for_a_task_that_began_to_end_after_its_commit() {
    for name in ["cpus", "gpus"] {
        for (each, count, is_reclaimed) in [(4, 1, true), (4, 1, false), (2, 2, false)] {
            let mut site = Site::new(&["a", "b", "c"]);
            let guarantee = format!("{name}:4");
            site.call(
                "set_quota",
                json!({"role": "a", "guarantees": guarantee, "lend": true}),
            );
            let two = format!("{name}:2");
            let tasks = ["stays", "slow", "victim"].map(|it| task(it, "b", &two));
            site.agent("h", &format!("{name}:8"), &tasks);
            let shape = format!("{name}:{each}");
            site.request("a", "first", &shape, json!({"count": count, "gang": true}));
            assert_eq!(site.victims(0.0), ["victim"]);

            site.request("c", "second", &two, json!({"count": 1}));
            if is_reclaimed {
                assert_eq!(site.victims(0.0), ["slow"]);
            } else {
                site.call("set_ending", json!({"task": "slow", "ending": true}));
            }
            assert!(site.served(0.0).is_empty());
            site.call("release", json!({"task": "victim"}));
            assert_eq!(site.served(0.0), vec!["first"; count]);
            site.call("release", json!({"task": "slow"}));
            assert_eq!(site.served(0.0), ["second"]);
        }
    }
}
