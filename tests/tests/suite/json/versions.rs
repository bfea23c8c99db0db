//! Which rules a session runs.

use offerwheel::json::{Call, Session};
use offerwheel::{Config, ErrorKind, Fairness, Rules};
use serde_json::json;

use super::Driver;

/// Tells the rules from their `hdrf`, beside a subscription that no agent suits.
#[track_caller]
fn rules_of(mut driver: Driver) -> Rules {
    let arm = json!({"lab/side": [[{"attribute": "arch", "op": "equals", "value": "arm"}]]});
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:40"}));
    driver.ok(json!({"call": "add_framework", "framework": "side", "roles": ["lab/side"], "constraints": arm}));
    driver.ok(json!({"call": "add_framework", "framework": "f", "roles": ["lab/main", "shop"], "on_request": true}));
    for role in ["lab/main", "shop"] {
        driver.ok(json!({"call": "request", "framework": "f", "role": role, "request": "r", "resources": "cpus:1", "count": 60}));
    }
    match driver.allocate(0.0)["offers"][0]["resources"].as_str() {
        Some("cpus:39") => Rules::V1,
        Some("cpus:20") => Rules::V2,
        other => panic!("no version offers {other:?}"),
    }
}

fn configured(mut driver: Driver) -> Driver {
    driver.ok(json!({"call": "configure", "fairness": "hdrf"}));
    driver
}

fn with_config() -> Driver {
    Driver(Session::with_config(
        Config::default().fairness(Fairness::Hdrf),
    ))
}

#[test]
fn calls_without_begin_run_version_1() {
    assert_eq!(rules_of(configured(Driver::new())), Rules::V1);
    assert_eq!(rules_of(with_config()), Rules::V1);
}

#[test]
fn begin_selects_the_rules_however_the_rest_is_configured() {
    for (version, rules) in [(1, Rules::V1), (2, Rules::V2)] {
        let begun = |mut driver: Driver| {
            driver.ok(json!({"call": "begin", "version": version}));
            driver
        };
        assert_eq!(rules_of(configured(begun(Driver::new()))), rules);
        assert_eq!(rules_of(begun(with_config())), rules);
    }
}

#[test]
fn a_begin_that_fails_selects_nothing() {
    let mut driver = Driver::new();
    for call in [
        json!({"call": "begin", "version": 0}),
        json!({"call": "begin", "version": 2, "first_offer": 0}),
    ] {
        driver.refused(call, ErrorKind::InvalidArgument);
    }
    assert_eq!(rules_of(configured(driver)), Rules::V1);
}

#[test]
fn a_begin_that_names_no_rules_keeps_version_1_and_the_metrics() {
    let mut driver = with_config();
    let metrics = driver.0.metrics();
    driver.0.play(&Call::begin(7)).unwrap();
    assert_eq!(rules_of(driver), Rules::V1);
    assert_eq!(metrics.snapshot().stats.agents, 1);
}
