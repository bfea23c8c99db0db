//! The first release's example must keep the figures that the release gave it.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::Folder;

/// Lines put before the released policy, to select the rules that it ran under.
const POLICY_PREFIX: &str = "rules = 1\n";

#[test]
fn offers_give_the_released_figures() {
    compare("--style offers", "offers.json");
}

#[test]
fn requests_give_the_released_figures() {
    compare("--style requests", "requests.json");
}

#[test]
fn holds_give_the_released_figures() {
    compare("--hold", "hold.json");
}

#[test]
fn preemption_gives_the_released_figures() {
    compare("--preempt", "preempt.json");
}

#[test]
fn holds_with_preemption_give_the_released_figures() {
    compare("--hold --preempt", "hold-preempt.json");
}

fn compare(flags: &str, results: &str) {
    let policy = format!("{POLICY_PREFIX}{}", read("policy.toml"));
    let folder = Folder::with(&[
        ("jobs.csv", &read("jobs.csv")),
        ("nodes.csv", &read("nodes.csv")),
        ("policy.toml", &policy),
    ]);
    let inputs = "--jobs jobs.csv --nodes nodes.csv --policy policy.toml";
    let got = folder.json(&format!("{inputs} {flags}"));
    assert_covers(&got, &read(results).parse().unwrap(), results);
}

/// Asserts that `got` is `wanted`, but for further keys in its objects.
fn assert_covers(got: &Value, wanted: &Value, place: &str) {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => {
            for (key, wanted) in wanted {
                let place = format!("{place}/{key}");
                let got = got.get(key).unwrap_or_else(|| panic!("{place} is gone"));
                assert_covers(got, wanted, &place);
            }
        }
        (Value::Array(got), Value::Array(wanted)) if got.len() == wanted.len() => {
            for (index, (got, wanted)) in got.iter().zip(wanted).enumerate() {
                assert_covers(got, wanted, &format!("{place}/{index}"));
            }
        }
        _ => assert!(got == wanted, "{place}\n   got {got}\nwanted {wanted}"),
    }
}

fn read(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    fs::read_to_string(folder.join(name)).unwrap()
}
