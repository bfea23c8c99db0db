//! `configure` and `config`.

use offerwheel::ErrorKind::{InvalidArgument, InvalidCall, LimitExceeded};
use offerwheel::json::{Call, Session};
use offerwheel::limits::MAX_NAMES;
use offerwheel::{Config, Fairness};
use serde_json::{Value, json};

use super::{Driver, running};

fn configure(mut fields: Value) -> Value {
    fields["call"] = "configure".into();
    fields
}

fn config(driver: &mut Driver) -> Value {
    driver.ok(json!({"call": "config"}))["config"].take()
}

/// Every setting, and none at its default.
fn unusual() -> Value {
    json!({
        "agent_order": "pack", "seed": 7, "min_allocatable": ["cpus:1"], "fairness": "drf",
        "fairness_exclude": ["gpus"], "filter_gpu_agents": true, "region": "home",
        "offer_timeout": 10, "hold_timeout": 20, "avoid_unused": ["gpus"], "max_holds": 2,
        "backfill_order": "shortest", "usage_half_life": 30, "reclaim_for": ["guarantee"],
        "min_runtime": 40, "hold_after": 50, "hold_grace": 60, "ending_timeout": 70,
        "device_names": ["fpgas"], "topology": ["rack"],
    })
}

#[test]
fn each_setting_changes_alone_and_null_gives_its_default() {
    let defaults = config(&mut Driver::new());
    let mut driver = Driver::with_offer();
    driver.ok(configure(unusual()));
    assert_eq!(config(&mut driver), unusual());
    for (name, value) in unusual().as_object().unwrap() {
        assert_ne!(defaults[name], *value, "{name}");
        let mut wanted = unusual();
        wanted[name] = defaults[name].clone();
        driver.ok(configure(json!({name: null})));
        assert_eq!(config(&mut driver), wanted);
        driver.ok(configure(json!({name: value})));
        assert_eq!(config(&mut driver), unusual());
    }
}

#[test]
fn what_config_replies_configures_another_session_alike() {
    let off = json!({
        "offer_timeout": false, "hold_timeout": false, "hold_after": false, "ending_timeout": false,
    });
    for (first, second) in [
        (json!({}), unusual()),
        (unusual(), off.clone()),
        (off, json!({})),
    ] {
        let mut source = Driver::new();
        source.ok(configure(first));
        let mut copy = Driver::new();
        copy.ok(configure(second));
        copy.ok(configure(config(&mut source)));
        assert_eq!(copy.0.allocator().config(), source.0.allocator().config());
    }
}

#[test]
fn a_refused_setting_changes_nothing_and_is_named() {
    let mut driver = Driver::with_offer();
    let before = driver.0.save();
    for (name, value, kind) in [
        ("offer_timeout", json!(-1), InvalidArgument),
        ("hold_timeout", json!(true), InvalidCall),
        ("max_holds", json!("two"), InvalidCall),
        (
            "avoid_unused",
            json!(vec!["x"; MAX_NAMES + 1]),
            LimitExceeded,
        ),
        ("speed", json!(1), InvalidCall),
    ] {
        let mut call = configure(unusual());
        call[name] = value;
        let message = driver.refused(call, kind).to_string();
        assert!(message.contains(name), "{message}");
        assert!(driver.0.save() == before, "{name}");
    }
}

#[test]
fn a_timeout_applies_to_an_offer_that_is_already_out() {
    let mut driver = Driver::with_offer();
    driver.ok(configure(json!({"offer_timeout": 10, "at": 5})));
    assert_eq!(driver.allocate(9.999), json!({"offers": []}));
    assert_eq!(driver.allocate(10.0)["rescinded"], json!([1]));

    driver.ok(configure(json!({"offer_timeout": false})));
    assert_eq!(driver.allocate(1e6)["rescinded"], Value::Null);
    assert_eq!(driver.count("offers"), 1);
}

#[test]
fn a_timeout_applies_to_a_hold_that_already_stands() {
    let mut driver = Driver::new();
    let tasks = [running("t", "db", "cpus:2")];
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4", "tasks": tasks}));
    driver.ok(
        json!({"call": "add_framework", "framework": "web", "roles": ["eng"], "on_request": true}),
    );
    driver.ok(
        json!({"call": "request", "framework": "web", "role": "eng", "request": "r",
        "resources": "cpus:4", "count": 1, "hold": true}),
    );
    let holding_since = |driver: &mut Driver, at| {
        driver.allocate(at);
        driver.ok(json!({"call": "list", "what": "holds"}))["list"][0]["holding_since"].clone()
    };
    assert_eq!(holding_since(&mut driver, 0.0), 0);
    driver.ok(configure(json!({"hold_timeout": false, "max_holds": 0})));
    assert_eq!(holding_since(&mut driver, 1e6), 0);
    driver.ok(configure(json!({"hold_timeout": 60})));
    assert_eq!(holding_since(&mut driver, 1e6), Value::Null);
}

#[test]
fn a_minimum_size_may_count_the_ports_that_agents_already_have() {
    let mut driver = Driver::new();
    driver.ok(json!({"call": "add_framework", "framework": "web", "roles": ["eng"]}));
    driver.ok(json!({"call": "add_agent", "agent": "few", "resources": "ports:[1-1]"}));
    driver.ok(json!({"call": "add_agent", "agent": "many", "resources": "ports:[1-2]"}));
    driver.ok(configure(json!({"min_allocatable": ["ports:2"]})));
    assert_eq!(driver.allocate(0.0)["offers"][0]["agent"], "many");
}

#[test]
fn a_session_keeps_the_settings_and_the_metrics_that_it_was_given() {
    let mut driver = Driver(Session::with_config(
        Config::default().fairness(Fairness::Drf),
    ));
    let metrics = driver.0.metrics();
    driver.0.play(&Call::begin(7)).unwrap();
    driver.ok(configure(json!({"seed": 7})));
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4"}));
    driver.allocate(0.0);
    assert_eq!(config(&mut driver)["fairness"], "drf");
    assert_eq!(metrics.snapshot().stats.agents, 1);
}

/// The first version of the rules would offer the disk again.
#[test]
fn calls_get_the_same_rules_with_any_begin_or_none() {
    for version in [None, Some(1), Some(2), Some(3)] {
        let mut driver = Driver::new();
        if let Some(version) = version {
            driver.ok(json!({"call": "begin", "version": version}));
        }
        let disk = "disk[mount=/m]:100";
        driver.ok(json!({"call": "add_framework", "framework": "f", "roles": ["eng"]}));
        driver.ok(json!({"call": "add_agent", "agent": "n", "resources": disk, "tasks": [running("t", "f", disk)]}));
        driver.ok(
            json!({"call": "update_agent", "agent": "n", "resources": "disk(eng)[mount=/m]:100"}),
        );
        assert_eq!(driver.allocate(0.0)["offers"], json!([]), "{version:?}");
    }
}
