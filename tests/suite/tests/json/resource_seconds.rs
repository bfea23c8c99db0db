//! What each role's tasks have held, multiplied by how long.

use offerwheel::json::Session;
use serde_json::{Value, json};

use super::Driver;

/// The counts of the first role, which the metrics and a restored copy must agree on.
fn counts(driver: &mut Driver, at: u64) -> Value {
    let call = json!({"call": "list", "what": "roles", "at": at});
    let listed = driver.ok(call.clone())["list"][0]["resource_seconds"].take();
    let mut restored = Driver(Session::restore(&driver.0.save()).unwrap());
    assert_eq!(restored.ok(call)["list"][0]["resource_seconds"], listed);
    let published = driver.0.metrics().snapshot().roles.remove(0);
    let role = driver.0.allocator().role(&published.role).unwrap();
    assert_eq!(published.resource_seconds, role.resource_seconds());
    listed
}

fn add_task(name: &str, role: &str, resources: &str, at: u64) -> Value {
    json!({
        "call": "add_task", "agent": "a", "task": name, "framework": "f", "role": role,
        "resources": resources, "at": at,
    })
}

#[test]
fn a_role_counts_the_tasks_of_its_subtree_and_keeps_those_of_children_that_have_gone() {
    let mut driver = Driver::new();
    driver.ok(json!({"call": "add_agent", "agent": "a", "resources": "gpus:8"}));
    driver.ok(json!({"call": "add_framework", "framework": "f", "roles": ["ml"]}));
    driver.allocate(0.0);
    assert_eq!(counts(&mut driver, 100), Value::Null);

    let tasks = json!([{"task": "own", "resources": "gpus:2"}]);
    driver.ok(json!({"call": "accept", "offer": 1, "tasks": tasks}));
    assert_eq!(counts(&mut driver, 110), json!({"gpus": 20.0}));
    driver.ok(add_task("child", "ml/vision", "gpus:0.5", 110));
    driver.ok(json!({"call": "configure", "usage_half_life": 60}));
    driver.ok(json!({"call": "configure", "usage_half_life": false}));
    driver.ok(json!({"call": "resize", "task": "own", "resources": "gpus:4", "at": 120}));
    driver.ok(json!({"call": "release", "task": "child", "at": 130}));
    driver.ok(json!({"call": "remove_agent", "agent": "a", "at": 140}));
    assert_eq!(driver.count("roles"), 1);
    assert_eq!(
        counts(&mut driver, 999),
        json!({"gpus": 2.0 * 20.0 + 4.0 * 20.0 + 0.5 * 20.0})
    );
}

#[test]
fn names_that_have_left_the_cluster_do_not_pile_up() {
    let mut driver = Driver::new();
    driver.ok(json!({"call": "add_framework", "framework": "f", "roles": ["ml"]}));
    for at in 0..10 {
        let resources = format!("cpus:1;kind{at}:1");
        driver.ok(json!({"call": "add_agent", "agent": "a", "resources": resources}));
        driver.ok(add_task("t", "ml", &resources, at));
        driver.ok(json!({"call": "remove_agent", "agent": "a", "at": at + 1}));
    }
    assert_eq!(counts(&mut driver, 10), json!({"cpus": 10.0, "kind9": 1.0}));
}
