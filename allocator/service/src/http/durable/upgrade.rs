//! Records of format 1, which release 0.1 wrote.
//!
//! They hold calls and not outcomes, so only that release's engine can say what they came to. Every
//! member plays them with it, until the first new leader logs the result as a beginning.

use std::sync::Arc;

use offerwheel::Time;
use offerwheel_upgrade::OldSession;
use serde::Deserialize;

use super::record::Fault;
use crate::http::idempotency::{Answer, Answers, Identity};

/// A record is these, one after another, in postcard's wire format.
#[derive(Deserialize)]
enum OldEntry<'a> {
    Begin(&'a [u8]),
    Call(&'a str),
    Answer {
        key: &'a str,
        body_bytes: u64,
        body_checksum: u32,
        after: u64,
        through: u64,
        at_millis: u64,
        text: &'a str,
    },
}

/// Plays a record, or a snapshot, which is a record too.
pub(super) fn play(
    mut bytes: &[u8],
    session: &mut Option<OldSession>,
    answers: &mut Answers,
) -> Result<(), Fault> {
    while !bytes.is_empty() {
        let entry;
        (entry, bytes) = postcard::take_from_bytes(bytes)?;
        match entry {
            OldEntry::Begin(saved) => *session = Some(OldSession::restore(saved)?),
            OldEntry::Call(line) => {
                let session = session
                    .as_mut()
                    .ok_or("a call comes before the beginning")?;
                session.play(line)?;
                answers.expire(Time::from_millis(session.now_millis()));
            }
            OldEntry::Answer {
                key,
                body_bytes,
                body_checksum,
                after,
                through,
                at_millis,
                text,
            } => {
                answers.keep(Arc::new(Answer {
                    request: Identity {
                        token: "".into(),
                        key: key.into(),
                        body_bytes,
                        body_checksum,
                    },
                    after,
                    through,
                    at_millis,
                    text: text.into(),
                }));
            }
        }
    }
    Ok(())
}
