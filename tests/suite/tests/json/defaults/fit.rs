//! Tasks that the plain amounts have room for, and the devices do not.

use serde_json::json;

use super::{Site, task};

#[test]
fn each_task_of_a_gpu_and_more_than_a_half_takes_two() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "gpus:5", &[]);
    site.request("a", "r", "gpus:1.6", json!({"count": 3}));
    assert_eq!(site.served(0.0), ["r", "r"]);
}

#[test]
fn a_choice_among_devices_is_not_met_by_a_plain_amount() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "gpus:4", &[]);
    let linked = json!({"count": 1, "devices": {"gpus": {"same": "island"}}});
    site.request("a", "linked", "gpus:2", linked);
    site.request("a", "any", "gpus:2", json!({"count": 1}));
    site.call("configure", json!({"device_names": []}));
    assert_eq!(site.served(0.0), ["any"]);
}

#[test]
fn reclaim_clears_the_gpu_that_the_request_can_use() {
    let mut site = Site::new(&["a", "z"]);
    site.call(
        "set_quota",
        json!({"role": "a", "guarantees": "gpus:1", "lend": true}),
    );
    let gpus = json!([{"id": "0"}, {"id": "1", "attributes": "island:a"}, {"id": "2"}]);
    let tasks = ["0", "1", "2"].map(|id| {
        let mut task = task(&format!("on{id}"), "z", "gpus:0.5");
        task["devices"] = json!({"gpus": [id]});
        task
    });
    site.call(
        "add_agent",
        json!({"agent": "n", "resources": "gpus:3", "devices": {"gpus": gpus}, "tasks": tasks}),
    );
    let linked = json!({"count": 1, "devices": {"gpus": {"same": "island"}}});
    site.request("a", "linked", "gpus:1", linked);
    assert!(site.served(0.0).is_empty());
    assert_eq!(site.victims(0.0), ["on1"]);
}
