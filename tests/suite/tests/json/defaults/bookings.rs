//! Whose booking goes first, and whose guesses a hold still trusts.

use offerwheel::json::Session;
use serde_json::{Value, json};

use super::{Site, task};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;

fn timed(name: &str, resources: &str, duration: f64) -> Value {
    let mut task = task(name, "z", resources);
    task["duration"] = duration.into();
    task
}

fn one() -> Value {
    json!({"count": 1})
}

/// `older` holds the only agent from the first hour on, and then `class` books it for the third.
fn hold_and_window(length_of_hold: f64) -> Site {
    let mut site = Site::new(&["a", "course", "z"]);
    site.agent("n", "gpus:8", &[timed("old", "gpus:4", HOUR)]);
    let hold = json!({"count": 1, "hold": true, "duration": length_of_hold});
    site.request("a", "older", "gpus:8", hold);
    site.cycle(0.0);
    let window = json!({"count": 1, "hold": true, "not_before": 3.0 * HOUR, "duration": DAY});
    site.request("course", "class", "gpus:8", window);
    site.cycle(1.0);
    site
}

/// The hours at which `older` and `class` are to start.
fn starts(site: &mut Site) -> [f64; 2] {
    [("a", "older"), ("course", "class")]
        .map(|(role, key)| site.explain(role, key)["expected_start"].as_f64().unwrap() / HOUR)
}

#[test]
fn an_older_hold_that_slips_goes_behind_a_window() {
    let mut site = hold_and_window(HOUR);
    assert_eq!(starts(&mut site), [1.0, 3.0]);
    site.call(
        "set_duration",
        json!({"task": "old", "duration": 2.5 * HOUR}),
    );
    site.cycle(2.0);
    assert_eq!(starts(&mut site), [27.0, 3.0]);
}

#[test]
fn a_late_window_stays_behind_an_older_hold() {
    let mut site = hold_and_window(4.0 * HOUR);
    site.call(
        "set_duration",
        json!({"task": "old", "duration": 0.5 * HOUR}),
    );
    site.cycle(2.0);
    assert_eq!(starts(&mut site), [0.5, 4.5]);
}

#[test]
fn holds_that_begin_by_themselves_book_an_eighth_of_the_agents_in_a_day() {
    let mut site = Site::new(&["a", "b", "c", "urgent", "z"]);
    for agent in (0..16).map(|number| format!("n{number}")) {
        site.agent(&agent, "gpus:8", &[timed(&agent, "gpus:4", 9.0 * DAY)]);
    }
    site.request("a", "pair", "gpus:8", json!({"count": 2, "gang": true}));
    site.cycle(0.0);
    site.request("b", "single", "gpus:8", one());
    site.cycle(HOUR);
    let holds_at = |site: &mut Site, at| {
        site.cycle(at);
        site.driver.0.allocator().stats().holds
    };
    assert_eq!(holds_at(&mut site, DAY), 1);
    assert_eq!(holds_at(&mut site, 2.0 * DAY - 1.0), 1);

    // A hold that was asked for does not count.
    let asked = json!({"count": 2, "gang": true, "hold": true});
    site.request("urgent", "asked", "gpus:8", asked);
    assert_eq!(holds_at(&mut site, 2.0 * DAY - 1.0), 2);
    assert_eq!(holds_at(&mut site, 2.0 * DAY), 3);
}

const GUESSERS: [&str; 3] = ["b", "c", "earlier"];

/// All three teams are guessed to run for an hour, and each has a task that runs on. The hold began
/// in the second hour, after the task of `earlier`, and was promised the tenth, which it is now.
fn hold_delayed_by_guesses() -> Site {
    let mut site = Site::new(&["a", "b", "c", "earlier", "z"]);
    site.agent("n", "cpus:16", &[timed("old", "cpus:4", 10.0 * HOUR)]);
    for role in GUESSERS {
        site.request(role, role, "cpus:1", one());
    }
    for started in site.cycle(0.0) {
        site.call("release", json!({"task": started.task, "at": HOUR}));
    }
    site.request("earlier", "earlier", "cpus:1", one());
    assert_eq!(site.served(HOUR), ["earlier"]);
    site.request("a", "large", "cpus:16", json!({"count": 1, "hold": true}));
    site.cycle(2.0 * HOUR);
    for role in ["b", "c"] {
        site.request(role, role, "cpus:1", one());
    }
    assert_eq!(site.served(2.0 * HOUR), ["b", "c"]);
    site.call("release", json!({"task": "old", "at": 10.0 * HOUR}));
    site.cycle(10.0 * HOUR);
    site
}

#[test]
fn guesses_that_have_delayed_a_hold_are_not_trusted_for_as_long_as_it_has_stood() {
    let mut site = hold_delayed_by_guesses();
    for role in GUESSERS {
        site.request(role, role, "cpus:1", one());
    }
    assert_eq!(site.served(11.0 * HOUR), ["earlier"]);
    assert!(site.served(18.0 * HOUR - 1.0).is_empty());
    assert_eq!(site.served(18.0 * HOUR), ["b", "c"]);
}

#[test]
fn a_hold_forgets_only_the_subscription_that_has_gone() {
    let mut site = hold_delayed_by_guesses();
    let tasks = site.call("list", json!({"what": "tasks", "role": "b"}));
    site.call("release", json!({"task": tasks["list"][0]["task"]}));
    let roles = ["a", "c", "earlier", "z"];
    site.call(
        "update_framework",
        json!({"framework": "f", "roles": roles, "on_request": true}),
    );
    site.driver.0 = Session::restore(&site.driver.0.save()).unwrap();

    site.request("c", "c", "cpus:1", one());
    assert!(site.served(11.0 * HOUR).is_empty());
}

#[test]
fn the_shortest_backfill_first_only_within_a_tier() {
    let mut site = Site::new(&["low", "prod", "z"]);
    site.call("configure", json!({"backfill_order": "shortest"}));
    site.call("set_policy", json!({"roles": {"prod": {"tier": 1}}}));
    site.agent("n", "gpus:8", &[timed("old", "gpus:4", DAY)]);
    site.request("prod", "large", "gpus:8", json!({"count": 1, "hold": true}));
    site.cycle(0.0);
    for (role, key, hours) in [
        ("prod", "long", 3.0),
        ("prod", "short", 2.0),
        ("low", "shortest", 1.0),
    ] {
        site.request(
            role,
            key,
            "gpus:4",
            json!({"count": 1, "duration": hours * HOUR}),
        );
    }
    assert_eq!(site.served(1.0), ["short"]);
}

/// `large` has booked `first` for the first hour, as `second` is busy for a day.
fn hold_on_the_first_of_two_agents() -> Site {
    let mut site = Site::new(&["a", "z"]);
    site.agent("first", "gpus:8", &[timed("late", "gpus:4", HOUR)]);
    site.agent("second", "gpus:8", &[timed("long", "gpus:4", DAY)]);
    site.request("a", "large", "gpus:8", json!({"count": 1, "hold": true}));
    site.cycle(0.0);
    site
}

#[test]
fn a_hold_moves_to_an_agent_whose_task_will_end_sooner() {
    let mut site = hold_on_the_first_of_two_agents();
    site.call("set_duration", json!({"task": "long", "duration": 60}));
    site.cycle(1.0);
    assert_eq!(site.explain("a", "large")["expected_start"], 60);
}

#[test]
fn a_hold_whose_start_was_missed_moves_only_to_start_at_once() {
    let mut site = hold_on_the_first_of_two_agents();
    site.cycle(2.0 * HOUR);
    site.call(
        "set_duration",
        json!({"task": "long", "duration": 2.5 * HOUR}),
    );
    site.cycle(2.0 * HOUR + 1.0);
    assert_eq!(
        site.explain("a", "large")["booked_agents"],
        json!(["first"])
    );
    site.call("release", json!({"task": "long"}));
    assert_eq!(site.served(2.0 * HOUR + 2.0), ["large"]);
}

/// The hold has what is free on `n`, so two of the four free gpus of `spare` stay for the guarantee.
#[test]
fn what_is_set_aside_for_a_hold_is_no_headroom_for_a_guarantee() {
    let mut site = Site::new(&["a", "b", "z"]);
    site.call("set_quota", json!({"role": "idle", "guarantees": "gpus:2"}));
    site.agent("n", "gpus:8", &[timed("old", "gpus:4", HOUR)]);
    site.agent("spare", "gpus:6", &[timed("other", "gpus:2", HOUR)]);
    site.request("a", "large", "gpus:8", json!({"count": 1, "hold": true}));
    site.cycle(0.0);
    site.request("b", "long", "gpus:1", json!({"count": 9, "duration": DAY}));
    assert_eq!(site.served(1.0), ["long", "long"]);
}
