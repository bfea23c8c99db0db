//! A session gives the same replies and saves the same bytes if it is restored on the way, and if
//! it only plays the recording.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use offerwheel::json::{Call, Notice, Reply, Session};
use offerwheel::{Result, Time};
use offerwheel_tests::sequences::Generator;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::seeded::seeded;

#[test]
fn the_conformance_calls_do_not_tell_replicas_apart() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("conformance");
    let mut paths = Vec::from_iter(
        fs::read_dir(folder)
            .unwrap()
            .map(|file| file.unwrap().path()),
    );
    paths.retain(|path| path.to_string_lossy().ends_with(".calls.jsonl"));
    assert!(paths.len() > 30);
    for path in paths {
        let mut replicas = Replicas::default();
        for (number, line) in fs::read_to_string(path).unwrap().lines().enumerate() {
            replicas.serve(line.parse().unwrap());
            if number % 16 == 0 {
                replicas.compare_and_restore();
            }
        }
        replicas.compare_and_restore();
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn calls_in_any_order_do_not_tell_replicas_apart(bytes in prop::collection::vec(any::<u8>(), 4000)) {
        let (mut generator, mut replicas) = (Generator::new(&bytes), Replicas::default());
        replicas.serve(generator.begin());
        replicas.compare_and_restore();
        replicas.serve(generator.configure());
        while !generator.is_spent() {
            replicas.now += generator.pause();
            let call = generator.call();
            let is_registration = call["call"] == "add_agent" || call["call"] == "add_framework";
            generator.remember_offers(&replicas.serve(call.clone()));
            if is_registration {
                replicas.compare_and_restore();
                replicas.serve(call);
            }
        }
        replicas.compare_and_restore();
    }
}

#[derive(Default)]
struct Replicas {
    leader: Session,
    /// It is served the same calls.
    restored: Session,
    /// It plays the leader's recording.
    follower: Session,
    now: Time,
    /// What the leader's cycles have announced: offers by number, and inverse offers by agent and framework.
    announced: BTreeMap<String, String>,
    /// As input for `offerwheel replay --keep-going`.
    history: String,
}

impl Replicas {
    /// Returns the reply, or `null` for an error.
    fn serve(&mut self, mut call: Value) -> Value {
        if let Some(at) = call
            .as_object_mut()
            .unwrap()
            .remove("at")
            .and_then(|at| at.as_f64())
        {
            self.now = Time::from_millis((at * 1000.0).round() as u64);
        }
        let Ok(call) = call.to_string().parse::<Call>() else {
            return Value::Null;
        };
        self.history += &(call.recorded(self.now) + "\n");
        let shown = |reply: &Result<Reply>| {
            let reply = reply.as_ref().map_err(Clone::clone)?;
            Ok::<_, offerwheel::Error>((reply.changed(), reply.to_string()))
        };
        let (reply, other) = (
            self.leader.serve(&call, self.now),
            self.restored.serve(&call, self.now),
        );
        let wanted = shown(&reply);
        assert_eq!(
            shown(&other),
            wanted,
            "once restored, after\n{}",
            self.history
        );
        let Ok(reply) = reply else { return Value::Null };
        if reply.changed() {
            let line = call.recorded_with(&reply, self.leader.now());
            let played = self.follower.play(&line.parse().unwrap());
            assert_eq!(
                shown(&played),
                wanted,
                "when played, after\n{}",
                self.history
            );
        }
        let notices = reply.notices().iter().map(Notice::to_string);
        self.announced
            .extend(notices.map(|notice| (subject(&notice), notice)));
        reply.to_string().parse().unwrap()
    }

    fn compare_and_restore(&mut self) {
        let (bytes, history) = (self.leader.save(), &self.history);
        assert!(
            self.restored.save() == bytes,
            "a restored session saves other bytes after\n{history}"
        );
        assert!(
            self.follower.save() == bytes,
            "a recording saves other bytes after\n{history}"
        );
        self.restored =
            Session::restore(&bytes).unwrap_or_else(|error| panic!("{error}, after\n{history}"));
        self.check_outstanding();
    }

    fn check_outstanding(&self) {
        let allocator = self.restored.allocator();
        let outstanding = allocator
            .frameworks()
            .flat_map(|framework| self.restored.outstanding(framework.id()));
        let notices = Vec::from_iter(outstanding.map(|notice| notice.to_string()));
        assert_eq!(
            notices.len(),
            allocator.stats().offers + allocator.stats().inverse_offers
        );
        for notice in notices {
            assert_eq!(self.announced[&subject(&notice)], notice);
        }
    }
}

/// Tells a notice from all that can be outstanding beside it.
fn subject(notice: &str) -> String {
    let notice: Value = notice.parse().unwrap();
    json!(["event", "offer", "agent", "framework"].map(|key| &notice[key])).to_string()
}
