//! Requests for a later time, and the windows that they book.

use serde_json::{Value, json};

use super::Site;

const DAY: f64 = 86_400.0;
const WEEK: f64 = 7.0 * DAY;

fn window(at: f64) -> Value {
    json!({"count": 1, "hold": true, "not_before": at, "duration": DAY})
}

fn one_agent() -> Site {
    let mut site = Site::new(&["course", "lab"]);
    site.agent("n", "gpus:8", &[]);
    site
}

/// What `explain` gives as the cause of a delay, and as the start.
fn outlook(site: &mut Site, key: &str) -> (Option<String>, Option<f64>) {
    let why = site.explain("course", key);
    assert_eq!(why["reason"], "not_before");
    (
        why["cause"].as_str().map(Into::into),
        why["expected_start"].as_f64(),
    )
}

#[test]
fn a_request_waits_for_its_time_and_asks_for_a_cycle_then() {
    let mut site = one_agent();
    site.request(
        "course",
        "later",
        "gpus:8",
        json!({"count": 1, "not_before": 60}),
    );
    assert!(site.served(0.0).is_empty());
    assert_eq!(
        site.driver.0.next_wake(),
        Some(offerwheel::Time::from_secs(60))
    );
    assert_eq!(site.explain("course", "later")["until"], 60);
    assert_eq!(site.served(60.0), ["later"]);
}

#[test]
fn only_a_duration_that_ends_in_time_lets_a_task_into_a_window() {
    let mut site = one_agent();
    site.request("course", "class", "gpus:8", window(WEEK));
    site.request("lab", "guess", "gpus:2", json!({"count": 1}));
    site.request(
        "lab",
        "long",
        "gpus:2",
        json!({"count": 1, "duration": WEEK + 1.0}),
    );
    site.request(
        "lab",
        "short",
        "gpus:2",
        json!({"count": 1, "duration": WEEK}),
    );
    assert_eq!(site.served(0.0), ["short"]);
    assert_eq!(outlook(&mut site, "class"), (None, Some(WEEK)));

    // The others have holds of their own by now.
    assert!(site.served(2.0 * DAY).is_empty());
    site.call("release", json!({"task": "t1", "at": WEEK}));
    assert_eq!(site.served(WEEK), ["class"]);
}

#[test]
fn a_window_does_not_pass_on_nor_time_out_before_it_is_due() {
    let mut site = one_agent();
    site.call("configure", json!({"hold_timeout": DAY}));
    site.request("course", "class", "gpus:8", window(WEEK));
    site.cycle(0.0);
    site.request(
        "course",
        "urgent",
        "gpus:8",
        json!({"count": 1, "priority": 9, "duration": 2.0 * WEEK}),
    );
    assert!(site.served(3.0 * DAY).is_empty());
    assert_eq!(site.served(WEEK), ["class"]);
}

#[test]
fn a_hold_does_not_pass_to_a_request_that_is_not_due() {
    let mut site = Site::new(&["course"]);
    let busy = json!({"task": "busy", "framework": "f", "role": "course", "resources": "gpus:4", "duration": 60});
    site.agent("n", "gpus:8", &[busy]);
    site.request("course", "now", "gpus:8", json!({"count": 1, "hold": true}));
    site.request(
        "course",
        "later",
        "gpus:8",
        json!({"count": 1, "priority": 9, "not_before": WEEK}),
    );
    site.cycle(0.0);
    site.call("release", json!({"task": "busy", "at": 60}));
    assert_eq!(site.served(60.0), ["now"]);
}

#[test]
fn windows_under_one_limit_may_be_booked_in_any_order() {
    let mut site = one_agent();
    site.agent("other", "gpus:8", &[]);
    site.call("set_quota", json!({"role": "course", "limits": "gpus:8"}));
    for (key, at) in [("second", 2.0 * WEEK), ("first", WEEK), ("clash", WEEK)] {
        site.request("course", key, "gpus:8", window(at));
        site.cycle(0.0);
    }
    assert_eq!(outlook(&mut site, "first"), (None, Some(WEEK)));
    assert_eq!(outlook(&mut site, "second"), (None, Some(2.0 * WEEK)));
    assert_eq!(
        outlook(&mut site, "clash"),
        (Some("held".into()), Some(WEEK + DAY))
    );
}

#[test]
fn a_window_moves_when_its_agent_would_make_it_late() {
    let mut site = one_agent();
    site.request("course", "class", "gpus:8", window(WEEK));
    site.cycle(0.0);
    site.agent("other", "gpus:8", &[]);
    site.cycle(1.0);
    site.call(
        "set_maintenance",
        json!({"agent": "n", "start": WEEK, "duration": DAY}),
    );
    site.cycle(2.0);
    assert_eq!(
        site.explain("course", "class")["booked_agents"],
        json!(["other"])
    );
}

#[test]
fn explain_says_why_a_time_cannot_be_kept() {
    type Obstacle = fn(&mut Site) -> Value;
    let running: Obstacle = |site| {
        let task = json!({"agent": "n", "task": "t", "framework": "f", "role": "lab", "resources": "gpus:1", "duration": 2.0 * WEEK});
        site.call("add_task", task)
    };
    let cases: [(&str, Option<f64>, Obstacle); 5] = [
        ("nothing_free", Some(2.0 * WEEK), running),
        ("maintenance", Some(WEEK + DAY), |site| {
            site.call(
                "set_maintenance",
                json!({"agent": "n", "start": WEEK, "duration": DAY}),
            )
        }),
        ("limit", None, |site| {
            site.call("set_quota", json!({"role": "course", "limits": "gpus:4"}))
        }),
        ("headroom", None, |site| {
            site.call("set_quota", json!({"role": "lab", "guarantees": "gpus:4"}))
        }),
        ("never_fits", None, |site| {
            site.call("update_agent", json!({"agent": "n", "resources": "gpus:4"}))
        }),
    ];
    for (cause, start, obstacle) in cases {
        let mut site = one_agent();
        obstacle(&mut site);
        site.request("course", "class", "gpus:8", window(WEEK));
        assert_eq!(outlook(&mut site, "class"), (Some(cause.into()), start));
        let why = site.explain("course", "class")["message"].to_string();
        assert!(why.contains("cannot be kept"), "{why}");
    }
}
