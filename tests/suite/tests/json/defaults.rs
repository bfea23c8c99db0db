//! What a site gets with no setting touched.

mod alternatives;
mod bookings;
mod devices;
mod fit;
mod holds;
mod packing;
mod pool;
mod resize;
mod sharing_faults;
mod tiers;
mod victims;
mod windows;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Driver;

/// A cluster whose one framework, `f`, makes requests and launches all that it is offered.
struct Site {
    driver: Driver,
    launched: usize,
    /// Each request as it was last set.
    requests: BTreeMap<String, Value>,
}

#[derive(Debug)]
struct Started {
    task: String,
    request: String,
    agent: String,
    gpus: Vec<String>,
    alternative: Option<u64>,
}

impl Site {
    fn new(roles: &[&str]) -> Self {
        let mut driver = Driver::new();
        driver.ok(
            json!({"call": "add_framework", "framework": "f", "roles": roles, "on_request": true}),
        );
        Self {
            driver,
            launched: 0,
            requests: BTreeMap::new(),
        }
    }

    #[track_caller]
    fn call(&mut self, name: &str, mut fields: Value) -> Value {
        fields["call"] = name.into();
        self.driver.ok(fields)
    }

    /// Checks that the call is refused and changes nothing, and gives the message.
    #[track_caller]
    fn refused(&mut self, name: &str, mut fields: Value) -> String {
        fields["call"] = name.into();
        let before = self.driver.0.save();
        let error = self
            .driver
            .0
            .play(&fields.to_string().parse().unwrap())
            .unwrap_err();
        assert!(self.driver.0.save() == before, "{error} changed something");
        error.to_string()
    }

    /// The agent is a rack of its own.
    #[track_caller]
    fn agent(&mut self, agent: &str, resources: &str, tasks: &[Value]) {
        let attributes = format!("rack:{agent}");
        self.call("add_agent", json!({"agent": agent, "resources": resources, "attributes": attributes, "tasks": tasks}));
    }

    #[track_caller]
    fn request(&mut self, role: &str, key: &str, resources: &str, mut more: Value) {
        more["framework"] = "f".into();
        more["role"] = role.into();
        more["request"] = key.into();
        more["resources"] = resources.into();
        self.requests.insert(key.into(), more.clone());
        self.call("request", more);
    }

    #[track_caller]
    fn cycle(&mut self, at: f64) -> Vec<Started> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut started = Vec::new();
        for offer in self.driver.allocate(at)["offers"].as_array().unwrap() {
            let fills = offer["fills"].as_array().unwrap().iter();
            let mut tasks = Vec::new();
            for (fill, at) in fills.flat_map(|fill| {
                (0..fill["count"].as_u64().unwrap()).map(move |at| (fill, at as usize))
            }) {
                let alternative = fill["alternative"].as_u64();
                let request = &self.requests[&text(&fill["request"])];
                let own = alternative
                    .and_then(|at| request["alternatives"][at as usize].get("resources"));
                let resources = own.unwrap_or(&request["resources"]);
                let gpus = fill["devices"][at]["gpus"].as_array().into_iter().flatten();
                self.launched += 1;
                let task = format!("t{}", self.launched);
                tasks.push(
                    json!({"task": task, "resources": resources, "request": fill["request"]}),
                );
                started.push(Started {
                    task,
                    request: text(&fill["request"]),
                    agent: text(&offer["agent"]),
                    gpus: gpus.map(text).collect(),
                    alternative,
                });
            }
            self.call("accept", json!({"offer": offer["offer"], "tasks": tasks}));
        }
        started
    }

    /// The requests whose tasks a cycle starts.
    #[track_caller]
    fn served(&mut self, at: f64) -> Vec<String> {
        let mut requests = Vec::from_iter(self.cycle(at).into_iter().map(|task| task.request));
        requests.sort();
        requests
    }

    #[track_caller]
    fn explain(&mut self, role: &str, key: &str) -> Value {
        self.call(
            "explain",
            json!({"framework": "f", "role": role, "request": key}),
        )["explain"]
            .take()
    }

    /// The tasks that reclaim names, and commits to.
    #[track_caller]
    fn victims(&mut self, at: f64) -> Vec<String> {
        let advice = self.call("reclaim", json!({"commit": true, "at": at}));
        let tasks = advice["reclaim"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| it["tasks"].as_array().unwrap());
        tasks
            .map(|task| task.as_str().unwrap().to_owned())
            .collect()
    }
}

#[test]
fn nothing_starts_on_an_agent_during_its_maintenance() {
    let mut site = Site::new(&["ml"]);
    site.agent("a", "gpus:8", &[]);
    site.call(
        "set_maintenance",
        json!({"agent": "a", "start": 100, "duration": 50}),
    );
    site.request("ml", "before", "gpus:1", json!({"count": 1}));
    assert_eq!(site.served(99.0), ["before"]);

    site.request("ml", "during", "gpus:1", json!({"count": 1}));
    assert!(site.served(100.0).is_empty());
    let wake = site.driver.0.allocator().next_wake();
    assert!(wake.is_some_and(|wake| wake.as_millis() <= 150_000));
    assert_eq!(site.served(150.0), ["during"]);
}

fn task(name: &str, role: &str, resources: &str) -> Value {
    json!({"task": name, "framework": "f", "role": role, "resources": resources})
}

#[test]
fn a_limit_holds_across_a_recovery_whichever_agent_is_last() {
    let mut site = Site::new(&["ml"]);
    site.call("set_quota", json!({"role": "ml", "limits": "gpus:8"}));
    site.call("recover", json!({"expected_agents": 10}));
    site.request("ml", "more", "gpus:8", json!({"count": 1}));
    for number in 0..9 {
        site.agent(&format!("a{number}"), "gpus:8", &[]);
        assert!(site.served(0.0).is_empty());
    }
    site.agent("last", "gpus:8", &[task("old", "ml", "gpus:8")]);
    assert!(site.served(0.0).is_empty());
}

#[test]
fn requests_wait_for_a_recovery_without_quota_until_it_times_out() {
    let mut site = Site::new(&["ml"]);
    site.call("recover", json!({"expected_agents": 2}));
    site.agent("a", "gpus:8", &[]);
    site.request("ml", "r", "gpus:8", json!({"count": 1}));
    assert!(site.served(599.0).is_empty());
    assert_eq!(site.served(600.0), ["r"]);
}

#[test]
fn a_broken_gang_gets_the_node_back_before_older_work() {
    let mut site = Site::new(&["ml"]);
    site.agent("a", "gpus:8", &[]);
    site.agent("b", "gpus:8", &[]);
    site.request("ml", "train", "gpus:8", json!({"count": 2, "gang": true}));
    assert_eq!(site.served(0.0), ["train", "train"]);

    site.request("ml", "filler", "gpus:8", json!({"count": 5}));
    site.call("remove_agent", json!({"agent": "b"}));
    site.request("ml", "train", "gpus:8", json!({"count": 1, "gang": true}));
    site.agent("b", "gpus:8", &[]);
    assert_eq!(site.served(1.0), ["train"]);
}

#[test]
fn one_jobs_extras_leave_room_for_anothers_minimum() {
    let mut site = Site::new(&["ml"]);
    for agent in ["a", "b", "c"] {
        site.agent(agent, "gpus:8", &[]);
    }
    for key in ["first", "second"] {
        site.request("ml", key, "gpus:8", json!({"count": 3, "min_count": 1}));
    }
    assert_eq!(site.served(0.0), ["first", "first", "second"]);
}

#[test]
fn a_replacement_goes_to_the_rack_of_the_replica_that_is_ending() {
    let spread = |count| json!({"count": count, "spread": {"attribute": "rack"}});
    for replica in 0..3 {
        let mut site = Site::new(&["db"]);
        for agent in ["a", "b", "c"] {
            site.agent(agent, "cpus:8", &[]);
        }
        site.request("db", "replicas", "cpus:1", spread(3));
        let old = site.cycle(0.0).remove(replica);
        site.call("set_ending", json!({"task": old.task, "ending": true}));
        site.request("db", "replicas", "cpus:1", spread(1));
        assert_eq!(site.cycle(1.0)[0].agent, old.agent);
    }
}

#[test]
fn a_guarantee_of_cpus_does_not_shield_gpus() {
    let mut site = Site::new(&["web", "ml"]);
    site.call(
        "set_quota",
        json!({"role": "web", "guarantees": "cpus:1", "lend": true}),
    );
    site.call(
        "set_quota",
        json!({"role": "ml", "guarantees": "gpus:8", "lend": true}),
    );
    site.agent(
        "a",
        "cpus:8;gpus:8",
        &[task("borrower", "web", "cpus:1;gpus:8")],
    );
    site.request("ml", "r", "gpus:8", json!({"count": 1}));
    let advice = site.call("reclaim", json!({}));
    assert_eq!(advice["reclaim"][0]["tasks"], json!(["borrower"]));
}

#[test]
fn explain_names_what_is_short_and_what_the_request_waits_for() {
    let mut site = Site::new(&["ml", "web"]);
    site.agent("a", "cpus:3;gpus:4", &[task("old", "web", "gpus:3")]);
    site.agent("b", "cpus:2", &[]);
    let why = |site: &mut Site, key: &str| {
        let question = json!({"framework": "f", "role": "ml", "request": key});
        site.call("explain", question)["explain"].take()
    };
    let short = |answer: Value| json!([answer["reason"], answer["resource"], answer["shortfall"]]);
    let says = |answer: Value, words| {
        assert!(
            answer["message"].as_str().unwrap().contains(words),
            "{answer}"
        );
    };

    site.request("ml", "typo", "cpus:1;gpu:1", json!({"count": 1}));
    assert_eq!(
        short(why(&mut site, "typo")),
        json!(["never_fits", "gpu", 1])
    );
    site.request("ml", "wide", "cpus:4", json!({"count": 2, "gang": true}));
    assert_eq!(
        short(why(&mut site, "wide")),
        json!(["never_fits", "cpus", 3])
    );
    site.request("ml", "full", "gpus:4", json!({"count": 1}));
    assert_eq!(
        short(why(&mut site, "full")),
        json!(["nothing_free", "gpus", 3])
    );
    says(why(&mut site, "full"), "for tasks to end");

    site.call(
        "add_framework",
        json!({"framework": "slow", "roles": ["ops"]}),
    );
    site.driver.allocate(0.0);
    site.request("ml", "small", "cpus:1", json!({"count": 1}));
    says(why(&mut site, "small"), "for slow to answer its offers");

    site.call(
        "set_quota",
        json!({"role": "ml", "guarantees": "gpus:4", "lend": true}),
    );
    site.call("reclaim", json!({"commit": true}));
    says(
        why(&mut site, "full"),
        "for the victims of a preemption to end",
    );
}

/// Commits to two victims for `ml`'s request, and has the first ask for its place back while the
/// second is still ending.
fn starts_though_a_victim_asks_again(mut site: Site, role: &str, resources: &str) {
    let advice = site.call("reclaim", json!({"commit": true}));
    assert_eq!(advice["reclaim"][0]["tasks"].as_array().unwrap().len(), 2);
    site.call("release", json!({"task": "first"}));
    site.request(role, "again", resources, json!({"count": 1}));
    site.cycle(1.0);
    site.call("release", json!({"task": "second"}));
    assert!(site.served(2.0).contains(&"urgent".into()));
}

#[test]
fn a_victim_does_not_get_its_place_back_while_another_frees_room_under_a_limit() {
    let mut site = Site::new(&["web", "ml"]);
    site.call("set_quota", json!({"role": "ml", "limits": "gpus:4"}));
    site.agent(
        "a",
        "gpus:4;ssd:100",
        &[task("first", "web", "gpus:1;ssd:1")],
    );
    site.agent(
        "b",
        "cpus:100;gpus:4",
        &[task("second", "ml", "cpus:1;gpus:4")],
    );
    site.agent("c", "gpus:8", &[task("large", "web", "gpus:8")]);
    site.request(
        "ml",
        "urgent",
        "gpus:4;ssd:1",
        json!({"count": 1, "priority": 1}),
    );
    starts_though_a_victim_asks_again(site, "web", "gpus:1;ssd:1");
}

#[test]
fn a_request_starts_though_a_victim_takes_back_the_headroom_that_it_left() {
    let mut site = Site::new(&["kept", "web", "ml"]);
    site.call("set_quota", json!({"role": "kept", "guarantees": "cpus:2"}));
    site.call(
        "set_quota",
        json!({"role": "ml", "guarantees": "gpus:1", "lend": true}),
    );
    site.call(
        "set_quota",
        json!({"role": "web", "guarantees": "cpus:2;mem:1", "lend": true}),
    );
    site.agent("a", "cpus:3;gpus:1", &[task("second", "kept", "cpus:3")]);
    site.agent("b", "cpus:2;mem:4", &[task("first", "web", "cpus:2;mem:2")]);
    site.request("ml", "urgent", "cpus:3;gpus:1", json!({"count": 1}));
    starts_though_a_victim_asks_again(site, "web", "cpus:2;mem:2");
}
