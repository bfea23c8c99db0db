//! Tasks that grow and shrink in place.

use serde_json::{Value, json};

use super::Site;

fn running(task: &str, resources: &str) -> Value {
    json!({"task": task, "framework": "f", "role": "a", "resources": resources})
}

fn on_gpus(task: &str, resources: &str, ids: &[&str]) -> Value {
    let mut task = running(task, resources);
    task["devices"] = json!({"gpus": ids});
    task
}

fn to(resources: &str) -> Value {
    json!({"task": "t", "resources": resources})
}

#[track_caller]
fn assert_refused(site: &mut Site, resources: &str, why: &str) {
    let error = site.refused("resize", to(resources));
    assert!(error.contains(why), "{error}");
}

#[test]
fn a_task_is_resized_whole_or_not_at_all() {
    let mut site = Site::new(&["a", "b"]);
    site.call("set_pool", json!({"resources": "licence:1"}));
    site.call("set_quota", json!({"role": "a", "limits": "cpus:4"}));
    site.call("set_quota", json!({"role": "b", "guarantees": "mem:4"}));
    site.agent("n", "cpus:8;mem:8", &[running("t", "cpus:2;mem:2")]);
    site.call("resize", to("cpus:4;mem:1;licence:1"));

    assert_refused(&mut site, "cpus:6;mem:1", "only 0 more cpus");
    assert_refused(&mut site, "cpus:1;mem:5", "only 3 more mem");
    assert_refused(&mut site, "cpus:1;mem:9", "come to");
    assert_refused(&mut site, "cpus:1;licence:2", "the pool has only 0 left");
    assert_refused(&mut site, "licence:1", "something of an agent");
    let tasks = site.call("list", json!({"what": "tasks"}));
    assert_eq!(tasks["list"][0]["resources"], "cpus:4;licence:1;mem:1");
}

#[test]
fn what_a_task_gives_up_is_offered_and_what_is_on_offer_stays() {
    let mut site = Site::new(&["a", "b"]);
    site.agent("n", "cpus:8", &[running("t", "cpus:8")]);
    site.request("b", "next", "cpus:4", json!({"count": 1}));
    assert!(site.served(0.0).is_empty());
    site.call("resize", to("cpus:4"));
    assert_eq!(
        site.driver.allocate(1.0)["offers"][0]["resources"],
        "cpus:4"
    );
    assert_refused(&mut site, "cpus:5", "come to");
}

#[test]
fn a_task_grows_into_a_booking_only_if_it_ends_in_time() {
    let mut site = Site::new(&["a", "b"]);
    site.agent("n", "cpus:8", &[running("t", "cpus:2")]);
    site.call("set_duration", json!({"task": "t", "duration": 2000}));
    site.request(
        "b",
        "class",
        "cpus:6",
        json!({"count": 1, "hold": true, "not_before": 1000}),
    );
    site.cycle(0.0);
    assert_refused(&mut site, "cpus:3", "is booked");

    site.call("set_duration", json!({"task": "t", "duration": 1000}));
    site.call("resize", to("cpus:8"));
}

#[test]
fn a_task_never_leaves_one_device_for_another() {
    let mut site = Site::new(&["a"]);
    site.agent(
        "n",
        "gpus:4",
        &[
            on_gpus("t", "gpus:0.25", &["2"]),
            on_gpus("other", "gpus:0.5", &["2"]),
        ],
    );
    let resize = |site: &mut Site, resources| {
        site.call("resize", to(resources))["devices"]["t"]["gpus"].take()
    };
    assert_eq!(resize(&mut site, "gpus:0.5"), json!(["2"]));
    assert_refused(&mut site, "gpus:0.75", "on its own devices");
    assert_refused(&mut site, "gpus:1", "on its own devices");
    assert_eq!(resize(&mut site, "gpus:2.5"), json!(["0", "1", "2"]));
    assert_eq!(resize(&mut site, "gpus:1.25"), json!(["0", "2"]));
    assert_eq!(resize(&mut site, "gpus:0.75"), json!(["0"]));
}

#[test]
fn further_devices_are_like_its_own() {
    let mut site = Site::new(&["a"]);
    let gpu = |id, model| json!({"id": id, "attributes": format!("model:{model}")});
    let devices = json!({"gpus": [gpu("x", "old"), gpu("y", "new"), gpu("z", "new")]});
    let task = on_gpus("t", "gpus:1", &["y"]);
    site.call(
        "add_agent",
        json!({"agent": "n", "resources": "gpus:3", "devices": devices, "tasks": [task]}),
    );
    assert_eq!(
        site.call("resize", to("gpus:2"))["devices"]["t"]["gpus"],
        json!(["y", "z"])
    );
    assert_refused(&mut site, "gpus:3", "idle ones like them");
}

#[test]
fn a_task_can_shrink_on_an_overcommitted_agent() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "cpus:8;gpus:2", &[running("t", "cpus:8;gpus:2")]);
    site.call("update_agent", json!({"agent": "n", "resources": "cpus:4"}));
    site.call("resize", to("cpus:6;gpus:1"));
    assert_refused(&mut site, "cpus:7;gpus:1", "come to");
    site.call("resize", to("cpus:3"));
    assert_eq!(
        site.call("list", json!({"what": "agents"}))["list"][0]["free"],
        "cpus:1"
    );
}
