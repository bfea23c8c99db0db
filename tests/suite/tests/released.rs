//! What a release has saved opens whole in every later one.

use std::fs::File;
use std::io;
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use offerwheel::Allocator;
use offerwheel::json::Session;
use serde_json::Value;

use crate::conformance::covers;

/// How many of a state's calls list what is in it.
const LISTS: usize = 8;

/// The states that were saved in format 1.
pub(crate) static SAVED: LazyLock<Vec<Saved>> = LazyLock::new(|| {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../released/saved-1.json.gz");
    let text = io::read_to_string(GzDecoder::new(File::open(path).unwrap())).unwrap();
    let cases: Vec<Value> = serde_json::from_str(&text).unwrap();
    let saved = cases.iter().map(|case| {
        let bytes = |kind: &str| serde_json::from_value(case[kind].clone()).unwrap();
        let lines = |kind: &str| case[kind].as_array().unwrap().clone();
        Saved {
            session: bytes("session"),
            allocator: bytes("allocator"),
            calls: lines("calls"),
            replies: lines("replies"),
        }
    });
    saved.collect()
});

pub(crate) struct Saved {
    pub(crate) session: Vec<u8>,
    /// The allocator of that session.
    pub(crate) allocator: Vec<u8>,
    calls: Vec<Value>,
    replies: Vec<Value>,
}

#[test]
fn states_saved_in_format_1_open_whole_and_carry_on() {
    assert_eq!(SAVED.len(), 40);
    for (index, saved) in SAVED.iter().enumerate() {
        let mut session = Session::restore(&saved.session).unwrap();
        let allocator = Allocator::restore(&saved.allocator).unwrap();
        assert_eq!(allocator.audit(), Ok(()));
        assert!(allocator.save() == session.allocator().save());

        for (line, call) in saved.calls.iter().enumerate() {
            let reply = (call.to_string().parse()).and_then(|call| session.play(&call));
            assert_eq!(session.allocator().audit(), Ok(()), "state {index}: {call}");
            if line < LISTS {
                let got: Value = reply.unwrap().to_string().parse().unwrap();
                let wanted = &upgraded(saved.replies[line].clone());
                assert!(
                    covers(&got, wanted),
                    "state {index}: {call}\n   got {got}\nwanted {wanted}"
                );
            }
        }
    }
}

/// In format 1, `hold: false` was the default, and so it opens as unset.
fn upgraded(mut reply: Value) -> Value {
    let items = reply
        .get_mut("list")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for item in items.filter_map(Value::as_object_mut) {
        item.retain(|name, value| name != "hold" || *value == true);
    }
    reply
}
