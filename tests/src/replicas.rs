//! Three sessions that must never be told apart.

use std::collections::BTreeMap;
use std::mem;

use offerwheel::json::{Call, Notice, Reply, Session};
use offerwheel::{Result, Stats, Time};
use serde_json::{Value, json};

use crate::client::Client;
use crate::generate::Generator;

/// A session, one that is restored on the way, and one that only plays the recording.
///
/// Its methods panic where these differ. With `PRINT_CALLS` set, it prints each call as input for
/// `offerwheel replay --keep-going`.
#[derive(Debug, Default)]
pub struct Replicas {
    leader: Session,
    /// It is served the same calls, and so always decides for itself.
    restored: Session,
    follower: Session,
    /// What the leader's cycles have announced: offers by number, and inverse offers by agent and framework.
    announced: BTreeMap<String, String>,
}

impl Replicas {
    /// Serves a whole run, with restores and changes of leader in it. Nothing may be left after it.
    pub fn run(generator: Generator<'_>) {
        let mut replicas = Self::default();
        replicas.serve(
            &json!({"call": "begin", "version": 3, "first_offer": 1}),
            Time::ZERO,
        );
        let mut client = Client::new(generator, &replicas.leader);
        while let Some((call, now)) = client.next(&replicas.leader) {
            replicas.serve(&call, now);
            let roll = crc32fast::hash(format!("{call}{now:?}").as_bytes());
            if roll.is_multiple_of(8) {
                replicas.compare_and_restore();
            }
            if roll.is_multiple_of(101) {
                replicas.check_set_back();
            }
            if roll.is_multiple_of(21) {
                mem::swap(&mut replicas.leader, &mut replicas.follower);
            }
            // A client may register again, if it has missed the reply.
            if call["call"] == "add_agent" || call["call"] == "add_framework" {
                replicas.serve(&call, now);
            }
        }
        replicas.compare_and_restore();
        assert_eq!(replicas.leader.allocator().stats(), Stats::default());
    }

    /// Serves a call, which may fail.
    pub fn serve(&mut self, call: &Value, now: Time) {
        if std::env::var_os("PRINT_CALLS").is_some() {
            let mut timed = call.clone();
            timed["at"] = now.as_secs_f64().into();
            println!("{timed}");
        }
        let Ok(parsed) = call.to_string().parse::<Call>() else {
            return;
        };
        let reply = self.leader.serve(&parsed, now);
        let wanted = shown(&reply);
        let other = self.restored.serve(&parsed, now);
        assert_eq!(shown(&other), wanted, "once restored: {call}");
        if let Some(reply) = reply.ok().filter(Reply::changed) {
            let line = parsed.recorded_with(&reply, self.leader.now());
            let played = line.parse().and_then(|line| self.follower.play(&line));
            assert_eq!(shown(&played), wanted, "when played: {line}");
            let notices = reply.notices().iter().map(Notice::to_string);
            self.announced
                .extend(notices.map(|notice| (subject(&notice), notice)));
        }
        for session in [&self.leader, &self.follower] {
            assert_eq!(session.allocator().audit(), Ok(()), "after {call}");
        }
        assert_eq!(
            self.follower.checksum(),
            self.leader.checksum(),
            "after {call}"
        );
        assert!(
            self.follower.save() == self.leader.save(),
            "a follower saves other bytes after {call}"
        );
    }

    /// Compares what the sessions save, and restores one of them from that.
    pub fn compare_and_restore(&mut self) {
        let bytes = self.leader.save();
        assert!(
            self.restored.save() == bytes,
            "a restored session saves other bytes"
        );
        self.restored = Session::restore(&bytes).expect("it was just saved");
        assert_eq!(self.restored.checksum(), self.leader.checksum());
        self.check_outstanding();
    }

    fn check_set_back(&self) {
        let mut ahead = self.leader.clone();
        let now = ahead.now();
        // Two cycles end every timer that is overdue, which could otherwise go back past zero.
        for _ in 0..2 {
            ahead.serve(&Call::allocate(), now).expect("it is a cycle");
        }
        let to = Time::from_millis(now.as_millis() / 2);
        let mut earlier = ahead.set_back(to).expect("it can be set back");
        assert_eq!(earlier.now(), to);
        assert_eq!(earlier.allocator().stats(), ahead.allocator().stats());
        earlier.serve(&Call::allocate(), to).expect("it is a cycle");
        assert_eq!(earlier.allocator().audit(), Ok(()), "once set back");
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

/// A key that no other outstanding notice has.
fn subject(notice: &str) -> String {
    let notice: Value = notice.parse().unwrap();
    json!(["event", "offer", "agent", "framework"].map(|key| &notice[key])).to_string()
}

fn shown(reply: &Result<Reply>) -> Result<(bool, String)> {
    let reply = reply.as_ref().map_err(Clone::clone)?;
    Ok((reply.changed(), reply.to_string()))
}
