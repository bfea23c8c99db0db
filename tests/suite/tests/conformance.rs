//! Recorded calls must get the replies that Mesos, or a literal model of the rules, gave them.

use std::fs;
use std::path::{Path, PathBuf};

use offerwheel::json::Session;
use serde_json::Value;

#[test]
fn fair_sharing_gives_the_offers_of_mesos() {
    play_family("drf", 6);
}

#[test]
fn quota_gives_the_offers_of_mesos() {
    play_family("quota", 6);
}

#[test]
fn reservations_and_volumes_give_the_offers_of_mesos() {
    play_family("reserve", 5);
}

#[test]
fn constraints_and_maintenance_give_the_offers_of_mesos() {
    play_family("select", 5);
}

#[test]
fn everything_together_gives_the_offers_of_mesos() {
    play_family("all", 5);
}

#[test]
fn nested_quota_follows_the_rules() {
    play_family("nested", 6);
}

#[test]
fn filters_are_replaced_and_capped_by_the_rules() {
    play_family("filters", 1);
}

#[test]
fn everything_with_nested_quota_follows_the_rules() {
    play_family("nested-all", 3);
}

fn play_family(family: &str, cases: usize) {
    for number in 1..=cases {
        play_case(&format!("{family}-{number}"));
    }
    let next = path(&format!("{family}-{}", cases + 1), "calls");
    assert!(!next.exists(), "{} is not played", next.display());
}

fn play_case(case: &str) {
    let read = |part| fs::read_to_string(path(case, part)).unwrap();
    let calls = read("calls");
    let replies = read("replies");
    let mut expected = replies.lines();
    let mut session = Session::new();
    for (line, call) in (1..).zip(calls.lines()) {
        let place = format!("{case}, line {line}: {call}");
        let reply = call.parse().and_then(|call| session.play(&call));
        let reply = reply.unwrap_or_else(|error| panic!("{place}\n{error}"));
        if let Err(error) = session.allocator().audit() {
            panic!("{place}\n{error}");
        }
        if !reply.is_empty() {
            let got = reply.to_string();
            let wanted = expected.next().expect(&place);
            assert!(
                agree(&got, wanted),
                "{place}\n   got {got}\nwanted {wanted}"
            );
        }
    }
    assert_eq!(expected.next(), None, "{case} has more replies than calls");
}

fn path(case: &str, part: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../conformance/{case}.{part}.jsonl"))
}

fn agree(got: &str, wanted: &str) -> bool {
    let [got, wanted] = [got, wanted].map(|line| line.parse::<Value>().unwrap());
    let has_inverse_offers = |reply: &Value| reply.get("inverse_offers").is_some();
    has_inverse_offers(&got) == has_inverse_offers(&wanted) && covers(&got, &wanted)
}

/// Whether `got` is `wanted`, but for further keys in its objects.
pub(crate) fn covers(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| got.get(key).is_some_and(|got| covers(got, wanted))),
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| covers(a, b))
        }
        _ => got == wanted,
    }
}
