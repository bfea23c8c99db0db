//! What calls answer, and how they keep time.

use offerwheel::ErrorKind::StaleAdvice;
use offerwheel::Time;
use offerwheel::limits::MAX_REFUSAL;
use serde_json::{Value, json};

use super::{Driver, parse, running};

#[test]
fn offers_are_numbered_by_agent_framework_and_role() {
    let mut driver = Driver::new();
    for agent in ["b", "a2", "a10"] {
        let resources = "cpus(x):1;cpus(y):1;cpus(z):1";
        driver.ok(json!({"call": "add_agent", "agent": agent, "resources": resources}));
    }
    driver.ok(json!({"call": "add_framework", "framework": "g", "roles": ["x"]}));
    driver.ok(json!({"call": "add_framework", "framework": "f", "roles": ["z", "y"]}));

    let reply = driver.allocate(0.0);
    let brief = |offer: &Value| {
        json!([
            offer["offer"],
            offer["agent"],
            offer["framework"],
            offer["role"]
        ])
    };
    let offers: Vec<_> = reply["offers"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect();
    let first = json!([
        [1, "a10", "f", "y"],
        [2, "a10", "f", "z"],
        [3, "a10", "g", "x"],
        [4, "a2", "f", "y"]
    ]);
    assert_eq!(json!(offers[..4]), first);
    assert_eq!(offers[8], json!([9, "b", "g", "x"]));
}

#[test]
fn a_rescind_is_reported_by_the_next_cycle_and_only_then() {
    let mut driver = Driver::with_offer();
    driver.ok(json!({"call": "remove_framework", "framework": "web"}));
    assert_eq!(
        driver.allocate(1.0),
        json!({"offers": [], "rescinded": [1]})
    );
    assert_eq!(driver.allocate(2.0), json!({"offers": []}));
}

#[test]
fn an_offer_that_times_out_is_reported_by_the_cycle_that_finds_it() {
    let mut driver = Driver::new();
    driver.ok(json!({"call": "configure", "offer_timeout": 10}));
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4"}));
    driver.ok(json!({"call": "add_framework", "framework": "web", "roles": ["eng"]}));
    driver.allocate(0.0);
    assert_eq!(
        driver.allocate(10.0),
        json!({"offers": [], "rescinded": [1]})
    );
}

#[test]
fn time_never_runs_back_and_any_call_can_move_it() {
    let mut driver = Driver::new();
    for (at, millis) in [
        (json!(0.1 + 0.2), 300),
        (json!(7), 7000),
        (json!(2), 7000),
        (json!(-1), 7000),
    ] {
        driver.ok(json!({"call": "stats", "at": at}));
        assert_eq!(driver.0.now(), Time::from_millis(millis));
    }
    let tasks = [running("t", "web", "cpus:1")];
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:1", "tasks": tasks}));
    let task = driver.0.allocator().tasks().next().unwrap();
    assert_eq!(task.started(), Time::from_secs(7));
}

#[test]
fn a_refusal_is_rounded_up_to_a_millisecond_and_cut_to_a_year() {
    let year = u64::try_from(MAX_REFUSAL.as_millis()).unwrap();
    let cases = [
        (json!(null), Some(5000)),
        (json!(0), None),
        (json!(1e-12), Some(1)),
        (json!(0.0010001), Some(2)),
        (json!(4.001), Some(4001)),
        (json!(31_535_999.123), Some(31_535_999_123)),
        (json!(1e18), Some(year)),
    ];
    for (seconds, millis) in cases {
        let mut driver = Driver::with_offer();
        driver.ok(json!({"call": "decline", "offer": 1, "refuse_seconds": seconds}));
        let filter = driver.0.allocator().filters().next();
        assert_eq!(
            filter.map(|filter| filter.ends().as_millis()),
            millis,
            "{seconds}"
        );
    }
}

#[test]
fn an_empty_list_of_roles_means_none_and_no_list_means_all() {
    let mut driver = Driver::with_offer();
    driver.ok(json!({"call": "decline", "offer": 1}));
    driver.ok(json!({"call": "revive", "framework": "web", "roles": []}));
    assert_eq!(driver.count("filters"), 1);
    driver.ok(json!({"call": "revive", "framework": "web"}));
    assert_eq!(driver.count("filters"), 0);
}

#[test]
fn answers_to_inverse_offers_can_be_read_back() {
    let mut driver = Driver::with_offer();
    driver.ok(json!({"call": "set_maintenance", "agent": "a1", "start": 60.5, "duration": 30}));
    let inverse = json!([{"agent": "a1", "framework": "web", "start": 60.5, "duration": 30}]);
    assert_eq!(driver.allocate(1.0)["inverse_offers"], inverse);

    driver.ok(
        json!({"call": "answer_inverse_offer", "agent": "a1", "framework": "web", "accept": false}),
    );
    let answers = [json!({"framework": "web", "accept": false})];
    let report = json!({"maintenance": [{"agent": "a1", "start": 60.5, "duration": 30, "answers": answers}]});
    assert_eq!(driver.ok(json!({"call": "maintenance"})), report);
    assert_eq!(
        driver.ok(json!({"call": "maintenance", "agent": "a1"})),
        report
    );
}

#[test]
fn an_inverse_rescind_names_an_agent_that_is_gone() {
    let mut driver = Driver::with_offer();
    driver.ok(json!({"call": "set_maintenance", "agent": "a1", "start": 60}));
    driver.allocate(1.0);
    driver.ok(json!({"call": "remove_agent", "agent": "a1"}));
    let gone = json!([{"agent": "a1", "framework": "web"}]);
    assert_eq!(driver.allocate(2.0)["inverse_rescinded"], gone);
}

#[test]
fn explain_gives_one_reason_or_a_count_of_each() {
    let mut driver = Driver::with_offer();
    driver.ok(json!({"call": "decline", "offer": 1, "refuse_seconds": 3.5}));
    let one =
        driver.ok(json!({"call": "explain", "framework": "web", "role": "eng", "agent": "a1"}));
    assert_eq!(one["explain"]["reason"], "filtered");
    assert_eq!(one["explain"]["until"], 3.5);

    driver.ok(json!({"call": "add_agent", "agent": "a2", "resources": "cpus:1"}));
    let all = driver.ok(json!({"call": "explain", "framework": "web", "role": "eng"}));
    assert_eq!(
        all["explain"]["agents"],
        json!({"filtered": 1, "eligible": 1})
    );
}

/// `batch` fills both cpus of `a1`, and `web` asks for one.
fn with_unmet_request() -> Driver {
    let mut driver = Driver::new();
    let task = |name, started| json!({"task": name, "framework": "batch", "role": "ops", "resources": "cpus:1", "started": started});
    let tasks = [task("new", 2), task("old", 1)];
    driver.ok(
        json!({"call": "add_agent", "agent": "a1", "resources": "cpus:2", "tasks": tasks, "at": 5}),
    );
    driver.ok(
        json!({"call": "add_framework", "framework": "web", "roles": ["eng"], "on_request": true}),
    );
    driver.ok(json!({"call": "request", "framework": "web", "role": "eng", "request": "r", "resources": "cpus:1", "count": 1}));
    driver
}

#[test]
fn committed_advice_is_not_given_again_and_its_room_goes_to_the_request() {
    let advice = json!({"reclaim": [{"framework": "web", "role": "eng", "request": "r", "agent": "a1", "tasks": ["new"], "count": 1, "reason": "fairness"}]});
    let commits = [
        json!({"call": "reclaim", "commit": true}),
        json!({"call": "commit", "framework": "web", "role": "eng", "request": "r", "tasks": ["new"]}),
    ];
    for commit in commits {
        let mut driver = with_unmet_request();
        assert_eq!(driver.ok(json!({"call": "reclaim"})), advice);
        assert_eq!(driver.ok(commit), advice);
        assert_eq!(
            driver.ok(json!({"call": "reclaim"})),
            json!({"reclaim": []})
        );

        driver.ok(json!({"call": "release", "task": "new"}));
        let fills = json!([{"request": "r", "count": 1}]);
        assert_eq!(driver.allocate(6.0)["offers"][0]["fills"], fills);
    }
}

#[test]
fn a_commit_to_other_tasks_than_the_advice_names_is_stale() {
    let mut driver = with_unmet_request();
    let commit = |request, tasks| json!({"call": "commit", "framework": "web", "role": "eng", "request": request, "tasks": tasks});
    driver.refused(commit("r", ["old"]), StaleAdvice);
    driver.refused(commit("other", ["new"]), StaleAdvice);
}

#[test]
fn a_name_cannot_break_a_line_or_steer_a_terminal() {
    let name = "é\n\u{1b}[2J\u{7f}\u{85}\u{9b}\u{2028}\u{202e}";
    let mut driver = Driver::new();
    driver.ok(json!({"call": "add_agent", "agent": name, "resources": "cpus:1"}));
    driver.ok(json!({"call": "add_framework", "framework": "web", "roles": ["eng"]}));
    let reply = driver
        .0
        .play(&parse(&json!({"call": "allocate"})))
        .unwrap()
        .to_string();
    assert!(
        reply.contains(r#""é\n\u001b[2J\u007f\u0085\u009b\u2028\u202e""#),
        "{reply}"
    );
}
