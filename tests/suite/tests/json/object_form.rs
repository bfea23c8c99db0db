//! Resources that are written as an object.

use offerwheel::ErrorKind::InvalidResources;
use offerwheel::json::{parse_quantities, parse_resources};
use serde_json::{Value, json};

use super::Driver;

#[test]
fn an_object_is_the_same_as_its_text() {
    let object = r#"{"gpus":8, "cpus(eng)":0.5, "mem":1e3, "ports":"[80-90]", "nics":"{a,b}"}"#;
    let text = "gpus:8;cpus(eng):0.5;mem:1000;ports:[80-90];nics:{a,b}";
    assert_eq!(parse_resources(object), Ok(text.parse().unwrap()));
    assert_eq!(parse_resources("{}"), parse_resources(""));
    assert_eq!(parse_quantities(r#"{"gpus":0}"#), "gpus:0".parse());
}

#[test]
fn calls_take_an_object_wherever_they_take_text() {
    let saved = |some: fn(&str, u64) -> Value| {
        let mut driver = Driver::new();
        let task =
            json!({"task": "t", "framework": "f", "role": "ml", "resources": some("gpus", 1)});
        for call in [
            json!({"call": "configure", "min_allocatable": [some("gpus", 1)], "usage_half_life": 9}),
            json!({"call": "set_pool", "resources": some("licences", 2)}),
            json!({"call": "set_quota", "role": "ml", "guarantees": some("gpus", 1), "limits": some("gpus", 7)}),
            json!({"call": "set_past_use", "role": "ml", "past_use": some("gpus", 3)}),
            json!({"call": "add_framework", "framework": "f", "roles": ["ml"], "on_request": true}),
            json!({"call": "add_agent", "agent": "a", "resources": some("gpus", 8), "tasks": [task]}),
            json!({"call": "resize", "task": "t", "resources": some("gpus", 2)}),
            json!({"call": "request", "framework": "f", "role": "ml", "request": "r", "resources": some("gpus", 4), "count": 1}),
            json!({"call": "allocate"}),
            json!({"call": "accept", "offer": 1, "tasks": [{"task": "u", "resources": some("gpus", 4), "request": "r"}]}),
        ] {
            driver.ok(call);
        }
        driver.0.save()
    };
    assert!(saved(|name, n| json!({name: n})) == saved(|name, n| json!(format!("{name}:{n}"))));
}

#[test]
fn a_bad_entry_is_named() {
    for bad in [
        json!(-1),
        json!(null),
        json!([1]),
        json!("many"),
        json!("1;mem:2"),
    ] {
        let call =
            json!({"call": "add_agent", "agent": "a", "resources": {"cpus": 1, "gpus": bad}});
        let error = Driver::new().refused(call, InvalidResources).to_string();
        assert!(error.starts_with("resources.gpus: "), "{error}");
    }
}
