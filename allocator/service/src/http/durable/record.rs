//! Entries as the log and the snapshot hold them: format 2 of the data directory.
//!
//! A record is its entries, one after another. Each is a head and a body, and each of those has its
//! length before it as a varint. The head is JSON, and names the kind of entry and its fields. The
//! body is the entry's bulk, which needs no escaping.
//!
//! A reader ignores fields that it does not know, so a later release may add those that are safe to
//! ignore. Any other change needs a new [`FORMAT`].

use std::borrow::Cow;
use std::error::Error;
use std::iter;
use std::sync::Arc;

use offerwheel_raft::Record;
use serde::{Deserialize, Serialize};

use crate::http::idempotency::{Answer, Identity};
use crate::http::journal::Entry;

/// The format that this release writes.
pub(super) const FORMAT: u8 = 2;

/// Why a record cannot be read or played.
pub(super) type Fault = Box<dyn Error + Send + Sync>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Head<'a> {
    Begin {},
    Call {},
    Answer {
        /// The token's name is stored, and never its secret.
        #[serde(default, skip_serializing_if = "str::is_empty")]
        token: Cow<'a, str>,
        key: Cow<'a, str>,
        body_bytes: u64,
        body_checksum: u32,
        after: u64,
        through: u64,
        at_millis: u64,
    },
    Policy {},
    Checksum {
        version: u64,
        value: u64,
    },
}

/// A record that entries are being added to.
#[derive(Default)]
pub(super) struct Draft {
    bytes: Vec<u8>,
    /// A buffer into which each head is written first, to learn its length.
    head: Vec<u8>,
}

impl Draft {
    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn add(&mut self, entries: &[Entry]) {
        for entry in entries {
            let (head, body) = split(entry);
            self.head.clear();
            serde_json::to_writer(&mut self.head, &head).expect("a vector has room");
            for part in [&self.head, body] {
                let mut varint = [0; 10];
                let length = postcard::to_slice(&part.len(), &mut varint);
                (self.bytes).extend_from_slice(length.expect("ten bytes hold any length"));
                self.bytes.extend_from_slice(part);
            }
        }
    }

    pub(super) fn finish(self) -> Record {
        Record {
            format: FORMAT,
            bytes: self.bytes.into(),
        }
    }
}

pub(super) fn encode(entries: &[Entry]) -> Record {
    let mut draft = Draft::default();
    draft.add(entries);
    draft.finish()
}

/// Reads the entries of a record. The caller must stop at the first error.
pub(super) fn decode(mut bytes: &[u8]) -> impl Iterator<Item = Result<Entry, Fault>> {
    iter::from_fn(move || {
        (!bytes.is_empty()).then(|| {
            let ((head, body), rest) = postcard::take_from_bytes(bytes)?;
            bytes = rest;
            join(serde_json::from_slice(head)?, body)
        })
    })
}

fn split(entry: &Entry) -> (Head<'_>, &[u8]) {
    match entry {
        Entry::Begin(saved) => (Head::Begin {}, saved),
        Entry::Call(line) => (Head::Call {}, line.as_bytes()),
        Entry::Answer(answer) => {
            let head = Head::Answer {
                token: Cow::Borrowed(&answer.request.token),
                key: Cow::Borrowed(&answer.request.key),
                body_bytes: answer.request.body_bytes,
                body_checksum: answer.request.body_checksum,
                after: answer.after,
                through: answer.through,
                at_millis: answer.at_millis,
            };
            (head, answer.text.as_bytes())
        }
        Entry::Policy(text) => (Head::Policy {}, text.as_bytes()),
        &Entry::Checksum { version, value } => (Head::Checksum { version, value }, &[]),
    }
}

fn join(head: Head<'_>, body: &[u8]) -> Result<Entry, Fault> {
    Ok(match head {
        Head::Begin {} => Entry::Begin(body.into()),
        Head::Call {} => Entry::Call(str::from_utf8(body)?.into()),
        Head::Answer {
            token,
            key,
            body_bytes,
            body_checksum,
            after,
            through,
            at_millis,
        } => Entry::Answer(Arc::new(Answer {
            request: Identity {
                token: token.into(),
                key: key.into(),
                body_bytes,
                body_checksum,
            },
            after,
            through,
            at_millis,
            text: str::from_utf8(body)?.into(),
        })),
        Head::Policy {} => Entry::Policy(str::from_utf8(body)?.into()),
        Head::Checksum { version, value } => Entry::Checksum { version, value },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every kind of entry as it is stored. Later releases must go on reading these bytes.
    const STORED: [(&str, &str); 5] = [
        (r#"{"begin":{}}"#, "saved"),
        (r#"{"call":{}}"#, "a line"),
        (
            r#"{"answer":{"token":"web","key":"\"k","body_bytes":1,"body_checksum":2,"after":3,"through":4,"at_millis":5}}"#,
            "replies",
        ),
        (r#"{"policy":{}}"#, "calls"),
        (
            r#"{"checksum":{"version":3,"value":18446744073709551615}}"#,
            "",
        ),
    ];

    fn stored(edit_head: impl Fn(&str) -> String) -> Vec<u8> {
        let entry = |(head, body)| postcard::to_allocvec(&(edit_head(head), body)).unwrap();
        STORED.map(entry).concat()
    }

    fn written_again(bytes: &[u8]) -> Result<Vec<u8>, Fault> {
        let entries: Vec<_> = decode(bytes).collect::<Result<_, _>>()?;
        Ok(encode(&entries).bytes.into())
    }

    #[test]
    fn entries_may_gain_fields_but_not_kinds() {
        let today = stored(str::to_owned);
        assert_eq!(written_again(&today).unwrap(), today);

        let later = stored(|head| {
            head.replace("{}}", r#"{"new":[1]}}"#)
                .replace("5}}", r#"5,"new":0}}"#)
        });
        assert_ne!(later, today);
        assert_eq!(written_again(&later).unwrap(), today);

        assert!(written_again(&stored(|head| head.replace("policy", "other"))).is_err());
        assert!(written_again(&today[..today.len() - 1]).is_err());
    }
}
