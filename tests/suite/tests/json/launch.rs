//! `launch`.

use offerwheel::ErrorKind::{IncompleteGang, InvalidArgument, InvalidCall, UnknownOffer};
use offerwheel::json::Session;
use serde_json::{Value, json};

use super::{Driver, running};

/// Agents `a1` and so on with two gpus each, and a cycle after a request `train` for tasks of two.
fn offered(agents: usize, fields: &Value) -> Driver {
    let mut driver = Driver::new();
    driver.ok(
        json!({"call": "add_framework", "framework": "f", "roles": ["ml"], "on_request": true}),
    );
    for agent in 1..=agents {
        driver.ok(json!({"call": "add_agent", "agent": format!("a{agent}"), "resources": "cpus:4;gpus:2"}));
    }
    driver.ok(request(fields));
    driver.allocate(0.0);
    driver
}

fn request(fields: &Value) -> Value {
    let mut call = json!({"call": "request", "framework": "f", "role": "ml", "request": "train", "resources": "gpus:2"});
    for (name, value) in fields.as_object().unwrap() {
        call[name] = value.clone();
    }
    call
}

fn launch(offers: &[u64]) -> Value {
    json!({"call": "launch", "offers": offers})
}

fn names(reply: &Value) -> Vec<&str> {
    let tasks = reply["tasks"].as_array().unwrap().iter();
    tasks.map(|task| task["task"].as_str().unwrap()).collect()
}

#[test]
fn the_reply_tells_of_each_task_s_part_alternative_and_devices() {
    let parts = json!([
        {"part": "head", "resources": "cpus:1", "count": 1},
        {"part": "worker", "resources": "gpus:1", "count": 2},
    ]);
    let mut driver = offered(1, &json!({"resources": null, "parts": parts}));
    let worker = |name, gpu| {
        json!({"task": name, "agent": "a1", "offer": 1, "request": "train", "part": "worker",
            "resources": "gpus:1", "devices": {"gpus": [gpu]}})
    };
    let head = json!({"task": "task-1-0", "agent": "a1", "offer": 1, "request": "train",
        "part": "head", "resources": "cpus:1"});
    assert_eq!(
        driver.ok(launch(&[1])),
        json!({"ok": true, "tasks": [head, worker("task-1-1", "0"), worker("task-1-2", "1")]})
    );

    let alternatives = json!([{"resources": "cpus:64"}, {"resources": "cpus:2"}]);
    driver.ok(request(&json!({"count": 1, "alternatives": alternatives})));
    driver.allocate(1.0);
    assert_eq!(
        driver.ok(launch(&[2]))["tasks"],
        json!([{"task": "task-2-0", "agent": "a1", "offer": 2, "request": "train",
            "alternative": 1, "resources": "cpus:2"}])
    );
}

#[test]
fn tasks_have_the_terms_of_their_request() {
    let terms =
        json!({"count": 2, "gang": true, "duration": 60, "priority": 7, "preemptible": false});
    let mut driver = offered(2, &terms);
    driver.ok(launch(&[2, 1]));
    let tasks = Vec::from_iter(driver.0.allocator().tasks());
    assert_eq!(tasks.len(), 2);
    for task in tasks {
        assert_eq!(task.duration().unwrap().as_secs(), 60);
        assert_eq!((task.priority(), task.is_preemptible()), (7, false));
        assert_eq!(task.group(), Some(&"train".into()));
    }
    assert_eq!(
        (driver.count("requests"), driver.count("filters")),
        (json!(0), json!(0))
    );
}

#[test]
fn a_gang_starts_whole_or_not_at_all() {
    let mut driver = offered(3, &json!({"count": 3, "gang": true}));
    assert_eq!(
        driver.refused(launch(&[1, 3]), IncompleteGang).to_string(),
        r#"request "train" is a gang, and the call leaves out 1 of its offers"#
    );

    driver.ok(json!({"call": "deactivate_agent", "agent": "a2"}));
    let error = driver.refused(launch(&[1, 2, 3]), UnknownOffer);
    assert_eq!(error.to_string(), "offers[1]: offer 2 is not outstanding");
    let error = driver.refused(launch(&[1, 3]), IncompleteGang);
    assert!(
        error.to_string().contains("short of 1 of its tasks"),
        "{error}"
    );

    driver.ok(json!({"call": "activate_agent", "agent": "a2"}));
    driver.allocate(1.0);
    assert_eq!(
        names(&driver.ok(launch(&[1, 3, 4]))),
        ["task-1-0", "task-3-0", "task-4-0"]
    );
}

#[test]
fn what_is_left_of_a_withdrawn_gang_does_not_start() {
    let mut driver = offered(2, &json!({"count": 2, "gang": true}));
    driver.ok(json!({"call": "decline", "offer": 1}));
    driver.ok(request(&json!({"count": 0, "gang": true})));
    driver.refused(launch(&[2]), IncompleteGang);
}

#[test]
fn an_elastic_gang_grows_only_once_its_minimum_has_started() {
    let mut driver = offered(2, &json!({"count": 3, "min_count": 2}));
    driver.ok(json!({"call": "add_agent", "agent": "a3", "resources": "gpus:2"}));
    driver.allocate(1.0);
    driver.refused(launch(&[3]), IncompleteGang);
    driver.refused(launch(&[1, 3]), IncompleteGang);
    driver.ok(launch(&[1, 2]));
    driver.ok(launch(&[3]));
    assert_eq!(driver.count("tasks"), 3);
}

#[test]
fn offers_for_single_tasks_start_one_by_one() {
    let mut driver = offered(2, &json!({"count": 2}));
    assert_eq!(names(&driver.ok(launch(&[2]))), ["task-2-0"]);
    assert_eq!(driver.count("offers"), 1);
}

#[test]
fn a_plain_offer_and_a_bad_list_are_refused() {
    let error = Driver::with_offer().refused(launch(&[1]), InvalidArgument);
    assert!(
        error.to_string().starts_with("offers[0]: a plain offer"),
        "{error}"
    );

    let mut driver = offered(1, &json!({"count": 1}));
    let error = driver.refused(launch(&[1, 1]), UnknownOffer);
    assert_eq!(error.to_string(), "offers[1]: offer 1 is named twice");
    driver.refused(json!({"call": "launch"}), InvalidCall);
    driver.refused(json!({"call": "launch", "offers": 1}), InvalidCall);
}

#[test]
fn launching_nothing_asks_for_no_cycle() {
    let mut driver = Driver::new();
    driver.allocate(0.0);
    assert_eq!(driver.ok(launch(&[])), json!({"ok": true, "tasks": []}));
    assert_eq!(driver.0.next_wake(), None);
}

#[test]
fn no_name_is_given_twice_or_taken_from_a_caller() {
    let mut driver = offered(1, &json!({"count": 2}));
    let mut own = running("task-1-0", "f", "cpus:1");
    (own["call"], own["agent"]) = ("add_task".into(), "a1".into());
    driver.ok(own);
    assert_eq!(names(&driver.ok(launch(&[1]))), ["task-1-1"]);

    driver.ok(json!({"call": "release", "task": "task-1-1"}));
    driver.0 = Session::restore(&driver.0.save()).unwrap();
    driver.allocate(1.0);
    assert_eq!(names(&driver.ok(launch(&[2]))), ["task-2-0"]);
}
