//! A framework that does not answer its offers.

use offerwheel::json::Session;
use serde_json::json;

use super::Driver;

fn is_unresponsive(driver: &Driver) -> bool {
    let restored = Session::restore(&driver.0.save()).unwrap();
    let mut frameworks = restored.allocator().frameworks();
    frameworks.any(|framework| framework.is_unresponsive())
}

#[test]
fn it_is_unresponsive_once_its_second_chance_has_timed_out_and_until_it_answers() {
    for answer in [
        json!({"call": "decline", "offer": 4}),
        json!({"call": "accept", "offer": 4, "tasks": [{"task": "t", "resources": "cpus:1"}]}),
        json!({"call": "deactivate_framework", "framework": "web"}),
        json!({"call": "remove_framework", "framework": "web"}),
    ] {
        let mut driver = Driver::with_offer();
        driver.ok(json!({"call": "configure", "offer_timeout": 60}));
        driver.ok(json!({"call": "add_agent", "agent": "a2", "resources": "cpus:4"}));
        // Offers 1 and 2 time out at 60 and 70, and their agents are offered again at 70 and 80.
        for at in [10.0, 60.0, 70.0, 80.0] {
            driver.allocate(at);
            assert!(!is_unresponsive(&driver), "at {at}");
        }
        driver.allocate(130.0);
        assert!(is_unresponsive(&driver));
        driver.ok(answer);
        assert!(!is_unresponsive(&driver));
    }
}

#[test]
fn those_who_wait_are_told_who_has_the_offers() {
    let request = |framework: &str| json!({"call": "request", "framework": framework, "role": "ml", "request": "r", "resources": "gpus:8", "count": 1});
    let add = |framework: &str, on_request: bool| json!({"call": "add_framework", "framework": framework, "roles": ["ml"], "on_request": on_request});
    for hung_makes_requests in [false, true] {
        let mut driver = Driver::new();
        driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "gpus:8"}));
        driver.ok(add("hung", hung_makes_requests));
        if hung_makes_requests {
            driver.ok(request("hung"));
        }
        driver.allocate(0.0);
        for call in [add("plain", false), add("jobs", true), request("jobs")] {
            driver.ok(call);
        }
        for (mut question, expected) in [
            (
                json!({"framework": "jobs", "request": "r"}),
                "it waits for hung to answer its offers",
            ),
            (
                json!({"framework": "jobs", "agent": "a1"}),
                "hung has yet to answer an offer of it",
            ),
            (
                json!({"framework": "plain", "agent": "a1"}),
                "hung has yet to answer an offer of it",
            ),
            (
                json!({"framework": "plain"}),
                "hung has yet to answer offers of 1",
            ),
        ] {
            question["call"] = "explain".into();
            question["role"] = "ml".into();
            let answer = driver.ok(question).to_string();
            assert!(answer.contains(expected), "{answer}");
        }
    }
}
