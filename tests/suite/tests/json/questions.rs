//! A question changes nothing.

use offerwheel::{ErrorKind, Time};
use serde_json::{Value, json};

use super::{Driver, parse};

/// Those that an empty allocator can answer.
fn questions() -> [Value; 3] {
    ["stats", "maintenance", "reclaim"].map(|call| json!({"call": call}))
}

#[test]
fn a_question_does_not_end_the_time_for_begin() {
    for question in questions() {
        let mut driver = Driver::new();
        driver.ok(question);
        driver.ok(json!({"call": "begin", "version": 3}));
    }
}

#[test]
fn a_reclaim_that_commits_is_no_question() {
    let mut driver = Driver::new();
    driver.ok(json!({"call": "reclaim", "commit": true}));
    driver.refused(
        json!({"call": "begin", "version": 3}),
        ErrorKind::InvalidCall,
    );
}

#[test]
fn a_served_question_leaves_the_time_alone() {
    let Driver(mut session) = Driver::with_offer();
    let explain = json!({"call": "explain", "framework": "web", "role": "eng"});
    for question in questions().into_iter().chain([explain]) {
        session
            .serve(&parse(&question), Time::from_secs(9))
            .unwrap();
        assert_eq!(session.now(), Time::ZERO, "{question}");
    }
}

#[test]
fn a_call_without_a_time_happens_at_that_of_the_question_before() {
    let mut driver = Driver::with_offer();
    driver.ok(json!({"call": "stats", "at": 100}));
    driver.ok(json!({"call": "decline", "offer": 1, "refuse_seconds": 5}));
    for too_early in [101.0, 104.0] {
        assert_eq!(driver.allocate(too_early)["offers"], json!([]));
    }
    assert_eq!(driver.allocate(105.0)["offers"][0]["offer"], 2);
}
