//! Calls that a release answered must get the same replies from every later one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use offerwheel::Allocator;
use offerwheel::json::{Session, error_line};
use serde_json::{Value, json};

/// Keys whose absence says something, so a reply may not gain them.
const MAY_BE_ABSENT: [&str; 6] = [
    "error",
    "fills",
    "gang_size",
    "inverse_offers",
    "inverse_rescinded",
    "rescinded",
];

/// The states that were saved in format 1.
pub(crate) static SAVED: LazyLock<Vec<Saved>> = LazyLock::new(|| {
    let saved = unpack("saved-1.json.gz").into_iter().map(|case| {
        let bytes = |kind: &str| serde_json::from_value(case[kind].clone()).unwrap();
        Saved {
            session: bytes("session"),
            allocator: bytes("allocator"),
            case,
        }
    });
    saved.collect()
});

pub(crate) struct Saved {
    pub(crate) session: Vec<u8>,
    /// The allocator of that session.
    pub(crate) allocator: Vec<u8>,
    case: Value,
}

#[test]
fn states_saved_in_format_1_open_whole_and_carry_on() {
    assert_eq!(SAVED.len(), 40);
    for (index, saved) in SAVED.iter().enumerate() {
        let session = Session::restore(&saved.session).unwrap();
        let allocator = Allocator::restore(&saved.allocator).unwrap();
        assert_eq!(allocator.audit(), Ok(()));
        assert!(allocator.save() == session.allocator().save());
        replay_case(session, &format!("saved-1.json.gz[{index}]"), &saved.case);
    }
}

#[test]
fn random_calls_get_the_released_replies() {
    replay_cases("cases.json.gz", 160);
}

/// Only these have so many agents that searches step over chunks, and shortlists run out.
#[test]
fn random_calls_in_large_full_clusters_get_the_released_replies() {
    replay_cases("large.json.gz", 8);
}

#[test]
fn a_recording_of_plain_offers_replays_as_released() {
    replay_recording("offers");
}

#[test]
fn a_recording_of_withdrawn_inverse_offers_replays_as_released() {
    replay_recording("maintenance");
}

#[test]
fn a_recording_of_requests_gangs_and_holds_replays_as_released() {
    replay_recording("requests");
}

#[test]
fn a_recording_of_reclaim_under_hdrf_replays_as_released() {
    replay_recording("reclaim");
}

#[test]
fn a_reply_may_only_gain_keys_and_reword_messages() {
    let released = json!({"offers": [{"offer": 1}], "message": "old"});
    let allowed = json!({"offers": [{"offer": 1, "new": 2}], "message": "new"});
    assert!(agrees(&allowed, &released));
    for changed in [
        json!({"offers": [{"offer": 2}], "message": "old"}),
        json!({"offers": [{"offer": 1}, {"offer": 2}], "message": "old"}),
        json!({"offers": [{"offer": 1, "fills": []}], "message": "old"}),
        json!({"offers": [{"offer": 1}], "message": "old", "rescinded": [1]}),
        json!({"offers": [{"offer": 1}]}),
    ] {
        assert!(!agrees(&changed, &released), "{changed}");
    }
}

fn replay_cases(name: &str, count: usize) {
    let cases = unpack(name);
    assert_eq!(cases.len(), count);
    for (index, case) in cases.iter().enumerate() {
        replay_case(Session::new(), &format!("{name}[{index}]"), case);
    }
}

pub(crate) fn unpack(name: &str) -> Vec<Value> {
    let file = GzDecoder::new(File::open(path(name)).unwrap());
    serde_json::from_str(&io::read_to_string(file).unwrap()).unwrap()
}

fn replay_case(session: Session, name: &str, case: &Value) {
    let [calls, replies] = ["calls", "replies"].map(|part| case[part].as_array().unwrap());
    replay(session, name, calls.iter().map(Value::to_string), replies);
}

fn replay_recording(name: &str) {
    let read = |part| fs::read_to_string(path(&format!("{name}.{part}.jsonl"))).unwrap();
    let (calls, replies) = (read("calls"), read("replies"));
    let replies: Vec<Value> = replies.lines().map(|it| it.parse().unwrap()).collect();
    replay(
        Session::new(),
        &format!("{name}.calls.jsonl"),
        calls.lines(),
        &replies,
    );
}

/// Plays the calls as `offerwheel replay --keep-going` does, and checks each line it would print.
fn replay(
    mut session: Session,
    case: &str,
    calls: impl Iterator<Item = impl AsRef<str>>,
    released: &[Value],
) {
    let mut released = released.iter();
    for (line, call) in (1..).zip(calls) {
        let call = call.as_ref();
        let got = match call.parse().and_then(|call| session.play(&call)) {
            Ok(reply) if reply.is_empty() => continue,
            Ok(reply) => reply.to_string(),
            Err(error) => error_line(line, &error),
        };
        let got: Value = got.parse().unwrap();
        let wanted = released.next().unwrap_or(&Value::Null);
        assert!(
            agrees(&got, wanted),
            "{case}, line {line}: {call}\n   got {got}\nwanted {wanted}"
        );
    }
    if let Some(wanted) = released.next() {
        panic!("{case}, after the last line\n   got nothing\nwanted {wanted}");
    }
}

/// Whether `got` is `wanted`, but for new keys and the wording of messages.
fn agrees(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => {
            let is_gained = |key| got.contains_key(key) && !wanted.contains_key(key);
            let is_kept = |(key, wanted): (&String, &Value)| match got.get(key) {
                Some(got) if key == "message" => got.is_string(),
                Some(got) => agrees(got, wanted),
                None => false,
            };
            wanted.iter().all(is_kept) && !MAY_BE_ABSENT.into_iter().any(is_gained)
        }
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| agrees(a, b))
        }
        _ => got == wanted,
    }
}

fn path(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("released");
    folder.join(name)
}
