//! Single gpus.

use serde_json::{Value, json};

use super::{Site, task};

fn on(gpus: &[&str], name: &str, resources: &str) -> Value {
    let mut task = task(name, "z", resources);
    task["devices"] = json!({"gpus": gpus});
    task
}

fn islands(islands: &str) -> Value {
    let device = |(id, island)| json!({"id": id, "attributes": format!("island:{island}")});
    json!({"gpus": Vec::from_iter(islands.chars().enumerate().map(device))})
}

impl Site {
    /// The gpus of each task that a cycle starts.
    fn gpus(&mut self, at: f64) -> Vec<String> {
        self.cycle(at)
            .iter()
            .map(|task| task.gpus.join("+"))
            .collect()
    }

    fn list(&mut self, what: &str) -> Value {
        self.call("list", json!({"what": what}))["list"].take()
    }
}

#[test]
fn a_fraction_lies_on_one_gpu_and_takes_the_tightest() {
    let mut site = Site::new(&["a"]);
    site.agent("n", "gpus:3", &[]);
    site.request("a", "most", "gpus:0.6", json!({"count": 2}));
    assert_eq!(site.gpus(0.0), ["0", "1"]);
    site.request("a", "mixed", "gpus:1.3", json!({"count": 1}));
    assert_eq!(site.gpus(0.0), ["2+0"]);
    site.request("a", "half", "gpus:0.5", json!({"count": 1}));
    assert!(site.gpus(0.0).is_empty());
    assert_eq!(site.explain("a", "half")["resource"], "gpus");

    site.call("configure", json!({"device_names": []}));
    assert_eq!(site.served(0.0), ["half"]);
}

#[test]
fn a_whole_gpu_is_not_made_of_two_halves_and_reclaim_knows_it() {
    let mut site = Site::new(&["a", "z"]);
    site.call(
        "set_quota",
        json!({"role": "a", "guarantees": "gpus:1", "lend": true}),
    );
    site.agent(
        "n",
        "gpus:2",
        &[on(&["0"], "t0x", "gpus:0.5"), on(&["1"], "t1x", "gpus:0.5")],
    );
    site.request("a", "whole", "gpus:1", json!({"count": 1}));
    assert!(site.gpus(0.0).is_empty());
    let [victim] = &site.victims(0.0)[..] else {
        panic!("one victim is enough")
    };
    site.call("release", json!({"task": victim}));
    assert_eq!(site.gpus(0.0), [&victim[1..2]]);
}

#[test]
fn linked_gpus_stay_together() {
    let mut site = Site::new(&["a", "z"]);
    let tasks = [on(&["5"], "old", "gpus:1")];
    site.call("add_agent", json!({"agent": "n", "resources": "gpus:8", "devices": islands("aaaabbbb"), "tasks": tasks}));
    site.request("a", "pair", "gpus:2", json!({"count": 1}));
    assert_eq!(site.gpus(0.0), ["4+6"]);
    let linked = json!({"count": 1, "devices": {"gpus": {"same": "island"}}});
    site.request("a", "five", "gpus:5", linked.clone());
    site.request("a", "four", "gpus:4", linked);
    assert_eq!(site.gpus(0.0), ["0+1+2+3"]);
    assert_eq!(site.explain("a", "five")["reason"], "never_fits");
}

#[test]
fn slices_take_fractions_and_never_add_up_to_a_unit() {
    let mut site = Site::new(&["a"]);
    let slices = ["s0", "s1"].map(|id| json!({"id": id, "size": 0.5}));
    site.call(
        "add_agent",
        json!({"agent": "n", "resources": "gpus:1", "devices": {"gpus": slices}}),
    );
    site.request("a", "whole", "gpus:1", json!({"count": 1}));
    site.request("a", "halves", "gpus:0.5", json!({"count": 9}));
    assert_eq!(site.gpus(0.0), ["s0", "s1"]);
}

#[test]
fn a_gpu_that_is_down_is_not_free_and_its_task_stays() {
    let mut site = Site::new(&["a", "z"]);
    site.agent("n", "gpus:3", &[on(&["0"], "old", "gpus:1")]);
    let mut devices = islands("aaa");
    (0..2).for_each(|at| devices["gpus"][at]["down"] = true.into());
    site.call("update_agent", json!({"agent": "n", "devices": devices}));
    assert_eq!(site.list("tasks")[0]["devices"], json!({"gpus": ["0"]}));
    assert_eq!(site.list("agents")[0]["free"], "gpus:1");
    site.call("release", json!({"task": "old"}));
    assert_eq!(site.list("agents")[0]["free"], "gpus:1");
    site.request("a", "any", "gpus:1", json!({"count": 9}));
    assert_eq!(site.gpus(0.0), ["2"]);
    site.call(
        "update_agent",
        json!({"agent": "n", "devices": {"gpus": []}}),
    );
    assert_eq!(site.gpus(0.0), ["0", "1"]);
}

#[test]
fn a_booking_spares_the_gpus_that_it_will_not_need() {
    let mut site = Site::new(&["a", "b", "z"]);
    let mut old = on(&["2", "3"], "old", "gpus:2");
    old["duration"] = 100.into();
    site.agent("n", "gpus:4", &[old]);
    site.request("a", "held", "gpus:3", json!({"count": 1, "hold": true}));
    site.request("b", "long", "gpus:1", json!({"count": 2, "duration": 1000}));
    assert_eq!(site.gpus(0.0), ["1"]);
    site.request("b", "short", "gpus:1", json!({"count": 1, "duration": 100}));
    assert_eq!(site.gpus(0.0), ["0"]);
}

#[test]
fn a_plain_offer_lists_its_gpus_and_cannot_be_accepted_across_them() {
    let mut site = Site::new(&["z"]);
    site.agent("n", "gpus:2", &[on(&["1"], "old", "gpus:0.2")]);
    site.call(
        "add_framework",
        json!({"framework": "plain", "roles": ["p"]}),
    );
    let offer = site.driver.allocate(0.0)["offers"][0].take();
    assert_eq!(
        offer["devices"],
        json!({"gpus": [{"id": "0", "free": 1}, {"id": "1", "free": 0.8}]})
    );

    let accept = |tasks: Value| json!({"offer": offer["offer"], "tasks": tasks});
    let of = |name: &str, resources: &str| json!({"task": name, "resources": resources});
    let three = ["a", "b", "c"].map(|name| of(name, "gpus:0.6"));
    assert!(
        site.refused("accept", accept(json!(three)))
            .contains("no device in the offer has the room")
    );
    let named = json!([{"task": "a", "resources": "gpus:1", "devices": {"gpus": ["1"]}}]);
    assert!(site.refused("accept", accept(named)).contains("gpus:{1}"));
    let reply = site.call(
        "accept",
        accept(json!([of("a", "gpus:0.8"), of("b", "gpus:1")])),
    );
    assert_eq!(
        reply["devices"],
        json!({"a": {"gpus": ["1"]}, "b": {"gpus": ["0"]}})
    );
}

#[test]
fn running_tasks_that_fit_the_total_but_not_the_gpus_are_taken() {
    let mut site = Site::new(&["a", "z"]);
    site.agent(
        "n",
        "gpus:2",
        &["x", "y", "z"].map(|name| task(name, "z", "gpus:0.6")),
    );
    site.request("a", "half", "gpus:0.5", json!({"count": 1}));
    site.call("release", json!({"task": "z"}));
    assert!(site.gpus(0.0).is_empty());
    site.call("release", json!({"task": "y"}));
    assert_eq!(site.gpus(0.0), ["1"]);
}

#[test]
fn a_wrong_list_names_the_device_and_changes_nothing() {
    let mut site = Site::new(&["z"]);
    site.agent("n", "gpus:2", &[]);
    let wrong = [
        (
            json!({"gpus": [{"id": "x"}, {"id": "x"}]}),
            "\"x\" of gpus is listed twice",
        ),
        (
            json!({"gpus": [{"id": "x", "size": 2}]}),
            "\"x\" of gpus has the size 2",
        ),
        (
            json!({"gpus": [{"id": "x"}, {"id": "y", "size": 0}]}),
            "\"y\" of gpus has the size 0",
        ),
        (
            json!({"gpus": [{"id": "x"}]}),
            "up to \"x\", add up to 1, but the agent has 2",
        ),
        (
            json!({"gpu": [{"id": "x"}]}),
            "\"gpu\" is not in the setting device_names",
        ),
    ];
    for (devices, words) in wrong {
        let update = site.refused("update_agent", json!({"agent": "n", "devices": devices}));
        let add = site.refused(
            "add_agent",
            json!({"agent": "m", "resources": "gpus:2", "devices": devices}),
        );
        assert!(
            update.contains(words) && add.contains(words),
            "{update}; {add}"
        );
    }
    for (gpus, words) in [(&["7"][..], "no device \"7\""), (&["0", "1"], "needs 1")] {
        let mut task = on(gpus, "t", "gpus:1");
        task["agent"] = "n".into();
        assert!(site.refused("add_task", task).contains(words));
    }
}
