//! Where `least_waste` puts tasks. Each case runs under several seeds, so that no shuffle decides it.

use std::collections::BTreeMap;

use offerwheel::json::Session;
use serde_json::{Value, json};

use super::{Site, Started, task};

fn for_each_seed(roles: &[&str], check: impl Fn(Site)) {
    for seed in 0..8 {
        let mut site = Site::new(roles);
        site.call("configure", json!({"seed": seed}));
        check(site);
    }
}

fn equals(attribute: &str, value: &str) -> Value {
    json!([[{"attribute": attribute, "op": "equals", "value": value}]])
}

fn by_agent(started: &[Started]) -> Vec<(&str, usize)> {
    let mut counts = BTreeMap::new();
    for task in started {
        *counts.entry(task.agent.as_str()).or_default() += 1;
    }
    counts.into_iter().collect()
}

impl Site {
    fn agent_with(&mut self, agent: &str, resources: &str, attributes: &str) {
        self.call(
            "add_agent",
            json!({"agent": agent, "resources": resources, "attributes": attributes}),
        );
    }

    /// Asks for one task, and runs a cycle that must start it.
    #[track_caller]
    fn start_one(&mut self, resources: &str, mut more: Value) -> Started {
        more["count"] = 1.into();
        self.request("ml", "one", resources, more);
        self.cycle(0.0).pop().expect("a place for the task")
    }

    /// Has such tasks come and go.
    fn teach(&mut self, resources: &str, more: &Value) {
        for _ in 0..8 {
            let started = self.start_one(resources, more.clone());
            self.call("release", json!({"task": started.task}));
        }
    }
}

#[test]
fn small_jobs_leave_whole_agents_with_devices_or_without() {
    for name in ["gpus", "cpus"] {
        for_each_seed(&["ml"], |mut site| {
            (0..40).for_each(|number| site.agent(&format!("a{number}"), &format!("{name}:8"), &[]));
            (0..16).for_each(|_| drop(site.start_one(&format!("{name}:1"), json!({}))));
            site.request("ml", "large", &format!("{name}:8"), json!({"count": 40}));
            assert_eq!(site.cycle(0.0).len(), 38);
        });
    }
}

#[test]
fn a_gang_of_small_tasks_fills_the_agents_that_are_in_use() {
    for_each_seed(&["ml"], |mut site| {
        (0..20).for_each(|number| site.agent(&format!("idle{number}"), "gpus:8", &[]));
        site.agent("a", "gpus:8", &[task("on-a", "ml", "gpus:5")]);
        site.agent("b", "gpus:8", &[task("on-b", "ml", "gpus:5")]);
        site.request("ml", "gang", "gpus:1", json!({"count": 6, "gang": true}));
        assert_eq!(by_agent(&site.cycle(0.0)), [("a", 3), ("b", 3)]);
    });
}

#[test]
fn small_jobs_go_to_the_rack_that_is_in_use_whichever_that_is() {
    for in_use in 0..3 {
        for_each_seed(&["ml"], |mut site| {
            site.call("configure", json!({"topology": ["rack"]}));
            for number in 0..9 {
                site.agent_with(
                    &format!("a{number}"),
                    "gpus:4",
                    &format!("rack:r{}", number % 3),
                );
            }
            site.start_one(
                "gpus:4",
                json!({"constraints": equals("rack", &format!("r{in_use}"))}),
            );
            (0..8).for_each(|_| drop(site.start_one("gpus:1", json!({}))));
            for key in ["first", "second"] {
                site.request(
                    "ml",
                    key,
                    "gpus:4",
                    json!({"count": 3, "gang": true, "within": "rack"}),
                );
            }
            assert_eq!(site.cycle(0.0).len(), 6);
        });
    }
}

#[test]
fn cpu_jobs_keep_off_gpu_agents_until_there_are_no_others() {
    for_each_seed(&["ml"], |mut site| {
        site.agent("cpu", "cpus:64", &[]);
        site.agent("gpu", "cpus:64;gpus:8", &[task("old", "ml", "cpus:8")]);
        site.request("ml", "etl", "cpus:16", json!({"count": 5}));
        assert_eq!(by_agent(&site.cycle(0.0)), [("cpu", 4), ("gpu", 1)]);
    });
}

#[test]
fn avoid_unused_outweighs_a_tighter_fit_however_many_there_are() {
    for_each_seed(&["ml"], |mut site| {
        site.call("configure", json!({"avoid_unused": ["ssd"]}));
        for number in 0..40 {
            let old = task(
                &format!("old{number}"),
                "ml",
                &format!("cpus:{}", number + 1),
            );
            site.agent(&format!("a{number}"), "cpus:64;ssd:1", &[old]);
        }
        site.agent("plain", "cpus:64", &[]);
        assert_eq!(site.start_one("cpus:1", json!({})).agent, "plain");
    });
}

#[test]
fn a_team_fills_its_own_tainted_agents_first() {
    for_each_seed(&["ml"], |mut site| {
        site.agent("shared", "cpus:16", &[task("old", "ml", "cpus:8")]);
        site.call(
            "add_agent",
            json!({"agent": "own", "resources": "cpus:16", "taints": ["ml"]}),
        );
        assert_eq!(
            site.start_one("cpus:1", json!({"tolerates": ["ml"]})).agent,
            "own"
        );
        assert_eq!(site.start_one("cpus:1", json!({})).agent, "shared");
    });
}

#[test]
fn headroom_is_left_where_its_team_can_use_it() {
    for_each_seed(&["ml"], |mut site| {
        site.call(
            "set_quota",
            json!({"role": "web", "guarantees": "cpus:160"}),
        );
        site.call(
            "add_framework",
            json!({"framework": "web", "roles": ["web"], "on_request": true, "constraints": {"web": equals("pool", "x")}}),
        );
        for number in 0..20 {
            site.agent_with(&format!("x{number}"), "cpus:8", "pool:x");
            site.agent_with(&format!("y{number}"), "cpus:8", "pool:y");
        }
        site.request("ml", "all", "cpus:1", json!({"count": 999}));
        let started = site.cycle(0.0);
        assert_eq!(started.len(), 160);
        assert!(started.iter().all(|task| task.agent.starts_with('y')));
    });
}

#[test]
fn a_task_that_can_go_anywhere_leaves_the_model_that_others_ask_for_even_after_a_restore() {
    for (wanted, other) in [("old", "new"), ("new", "old")] {
        for_each_seed(&["ml"], |mut site| {
            for model in [wanted, other] {
                site.agent_with(model, "gpus:8", &format!("model:{model}"));
            }
            site.teach("gpus:1", &json!({"constraints": equals("model", wanted)}));
            site.driver.0 = Session::restore(&site.driver.0.save()).unwrap();
            assert_eq!(site.start_one("gpus:1", json!({})).agent, other);
        });
    }
}

#[test]
fn a_task_that_needs_many_cpus_does_not_strand_the_gpus_beside_them() {
    for_each_seed(&["ml"], |mut site| {
        site.agent(
            "tight",
            "cpus:32;gpus:4",
            &[task("old", "ml", "cpus:8;gpus:1")],
        );
        site.agent("roomy", "cpus:96;gpus:4", &[]);
        site.teach("cpus:8;gpus:1", &json!({}));
        assert_eq!(site.start_one("cpus:24;gpus:1", json!({})).agent, "roomy");
    });
}

#[test]
fn the_mix_stays_small_however_many_kinds_are_asked_for() {
    let mut site = Site::new(&["ml"]);
    site.agent("a", "cpus:1", &[]);
    let mut sizes = Vec::new();
    for number in 1_000..3_000 {
        let constraints = equals("host", &format!("h{number}"));
        for count in [2, 0] {
            site.request(
                "ml",
                "r",
                "cpus:1",
                json!({"count": count, "constraints": constraints}),
            );
        }
        if number % 1_000 == 999 {
            sizes.push(site.driver.0.save().len());
        }
    }
    assert!(sizes[1] <= sizes[0] + sizes[0] / 10, "{sizes:?}");
}

#[test]
fn a_job_with_parts_starts_once_its_workers_and_then_its_launcher_have_room() {
    let mut site = Site::new(&["ml"]);
    site.agent("cpu", "cpus:4", &[task("on-cpu", "ml", "cpus:4")]);
    site.agent("gpu", "gpus:8", &[task("on-gpu", "ml", "gpus:8")]);
    let parts = json!([
        {"part": "launcher", "resources": "cpus:4", "count": 1},
        {"part": "worker", "resources": "gpus:8", "count": 1},
    ]);
    site.call(
        "request",
        json!({"framework": "f", "role": "ml", "request": "job", "parts": parts}),
    );
    for task in ["on-gpu", "on-cpu"] {
        assert_eq!(site.driver.allocate(0.0)["offers"], json!([]));
        site.call("release", json!({"task": task}));
    }
    assert_eq!(
        site.driver.allocate(0.0)["offers"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}
