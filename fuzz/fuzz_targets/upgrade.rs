//! Any text as a recording of release 0.1. Whatever state its engine comes to must open in today's.
#![no_main]

use std::collections::BTreeMap;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use offerwheel::json::Session;
use offerwheel_fuzz::mutate_lines;
use offerwheel_tests::nonsense::restore_and_use;
use offerwheel_upgrade::OldSession;
use serde_json::Value;

const LIST_TASKS: &str = r#"{"call":"list","what":"tasks"}"#;

fuzz_target!(|bytes: &[u8]| {
    let mut old = OldSession::new();
    for line in String::from_utf8_lossy(bytes).lines() {
        drop(old.play(line));
    }
    let saved = old.save();
    restore_and_use(&saved).expect("what 0.1 saves opens");

    let mut new = Session::restore(&saved).unwrap();
    let before = old.play(LIST_TASKS).unwrap().unwrap();
    let after = new.play(&LIST_TASKS.parse().unwrap()).unwrap();
    assert_eq!(tasks(&after.to_string()), tasks(&before));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_lines(data, size, max_size, seed)
});

/// Whose each listed task is, where it runs and what it has, by its name.
fn tasks(reply: &str) -> BTreeMap<String, [Value; 4]> {
    let reply: Value = reply.parse().unwrap();
    let facts =
        |task: &Value| ["framework", "role", "agent", "resources"].map(|it| task[it].clone());
    let listed = reply["list"].as_array().unwrap().iter();
    listed
        .map(|task| (task["task"].to_string(), facts(task)))
        .collect()
}
