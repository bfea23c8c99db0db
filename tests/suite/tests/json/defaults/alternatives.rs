//! Requests that can be served in several ways.

use serde_json::{Value, json};

use super::{Site, task};

/// Four gpus in rack `new`, or else eight anywhere.
fn either(mut more: Value) -> Value {
    let new = json!([[{"attribute": "rack", "op": "equals", "value": "new"}]]);
    more["alternatives"] = json!([{"constraints": new}, {"resources": "gpus:8"}]);
    more
}

impl Site {
    fn alternatives(&mut self, at: f64) -> Vec<(String, u64)> {
        let started = self.cycle(at).into_iter();
        let mut all = Vec::from_iter(started.map(|task| (task.agent, task.alternative.unwrap())));
        all.sort();
        all
    }
}

#[test]
fn the_first_that_can_be_served_is_used_and_the_count_is_shared() {
    let mut site = Site::new(&["a"]);
    site.agent("new", "gpus:4", &[]);
    site.agent("old", "gpus:24", &[]);
    site.request("a", "job", "gpus:4", either(json!({"count": 2})));
    assert_eq!(site.driver.0.allocator().stats().requests, 1);
    let listed = site.call("list", json!({"what": "requests"}))["list"].take();
    assert_eq!(listed.as_array().unwrap().len(), 1);
    assert_eq!(listed[0]["alternatives"], either(json!({}))["alternatives"]);
    assert_eq!(
        site.alternatives(0.0),
        [("new".into(), 0), ("old".into(), 1)]
    );
    assert_eq!(site.driver.0.allocator().stats().requests, 0);
}

#[test]
fn a_gang_uses_one_even_when_it_is_mended() {
    let mut site = Site::new(&["a"]);
    site.agent("new", "gpus:4", &[]);
    site.agent("old", "gpus:16", &[]);
    site.request(
        "a",
        "job",
        "gpus:4",
        either(json!({"count": 2, "gang": true})),
    );
    assert_eq!(
        site.alternatives(0.0),
        [("old".into(), 1), ("old".into(), 1)]
    );
    site.call("release", json!({"task": "t1"}));
    site.request(
        "a",
        "job",
        "gpus:4",
        either(json!({"count": 1, "gang": true})),
    );
    assert_eq!(site.alternatives(0.0), [("old".into(), 1)]);
}

#[test]
fn a_hold_books_the_one_that_starts_first() {
    let mut site = Site::new(&["a", "z"]);
    for (agent, duration) in [("new", 500), ("old", 100)] {
        let mut old = task(agent, "z", "gpus:8");
        old["duration"] = duration.into();
        site.agent(agent, "gpus:8", &[old]);
    }
    site.request("a", "job", "gpus:4", either(json!({"count": 1})));
    assert_eq!(site.explain("a", "job")["expected_start"], 100);
    site.request(
        "a",
        "job",
        "gpus:4",
        either(json!({"count": 1, "hold": true})),
    );
    site.cycle(0.0);
    assert_eq!(
        site.call("list", json!({"what": "requests"}))["list"][0]["agents"],
        json!(["old"])
    );
    site.call("release", json!({"task": "old"}));
    assert_eq!(site.alternatives(100.0), [("old".into(), 1)]);
    assert_eq!(site.driver.0.allocator().stats().holds, 0);
}

#[test]
fn reclaim_clears_room_for_the_first_that_it_can() {
    for (is_preemptible, agent, alternative) in [(true, "new", 0), (false, "old", 1)] {
        let mut site = Site::new(&["a", "z"]);
        site.call(
            "set_quota",
            json!({"role": "a", "guarantees": "gpus:8", "lend": true}),
        );
        let mut new = task("new", "z", "gpus:8");
        new["preemptible"] = is_preemptible.into();
        site.agent("new", "gpus:8", &[new]);
        site.agent("old", "gpus:8", &[task("old", "z", "gpus:8")]);
        site.request("a", "job", "gpus:4", either(json!({"count": 1})));
        assert_eq!(site.victims(0.0), [agent]);
        site.call("release", json!({"task": agent}));
        assert_eq!(site.alternatives(0.0), [(agent.into(), alternative)]);
    }
}

#[test]
fn a_pinned_hold_replaces_the_hold_of_another_alternative() {
    let mut site = Site::new(&["a", "z"]);
    for (agent, duration) in [("new", 500), ("old", 100)] {
        let mut running = task(agent, "z", "gpus:8");
        running["duration"] = duration.into();
        site.agent(agent, "gpus:8", &[running]);
    }
    let more = either(json!({"count": 1, "hold": true}));
    site.request("a", "job", "gpus:4", more);
    site.cycle(0.0);
    assert_eq!(site.explain("a", "job")["expected_start"], 100);
    let quota = json!({"role": "a", "guarantees": "gpus:8", "lend": true});
    site.call("set_quota", quota);
    assert_eq!(site.victims(0.0), ["new"]);
    site.cycle(0.0);
    assert_eq!(site.driver.0.allocator().stats().holds, 1);
}

#[test]
fn the_expected_start_is_that_of_an_alternative_that_quota_will_allow() {
    let mut site = Site::new(&["a", "z"]);
    let mut running = task("running", "z", "cpus:2");
    running["duration"] = 100.into();
    site.agent("m", "cpus:8", &[running]);
    site.call("set_quota", json!({"role": "kept", "guarantees": "cpus:7"}));
    let more = json!({"count": 1, "alternatives": [{}, {"resources": "cpus:1"}]});
    site.request("a", "job", "cpus:2", more);
    assert_eq!(site.explain("a", "job")["expected_start"], 100);
}
