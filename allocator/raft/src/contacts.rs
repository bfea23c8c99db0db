//! The outcome of the latest messages to each other member.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use crate::lock::lock;

/// How well another member works with this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// It answers.
    Ok,
    /// It answers, and lacks entries that were committed a while ago. Only the leader knows.
    Behind,
    /// It did not answer the latest message.
    Silent,
    /// It answers, but refuses this member's messages.
    Refused,
}

impl Condition {
    /// Every condition.
    pub const ALL: [Self; 4] = [Self::Ok, Self::Behind, Self::Silent, Self::Refused];

    /// The word for it in logs, metrics and replies.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Behind => "behind",
            Self::Silent => "silent",
            Self::Refused => "refused",
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Contacts(Arc<Mutex<BTreeMap<u64, Contact>>>);

#[derive(Clone, Default)]
pub(crate) struct Contact {
    /// When the latest exchange ended.
    pub(crate) tried: Option<Instant>,
    /// When the latest successful exchange ended.
    pub(crate) heard: Option<Instant>,
    /// What went wrong with the latest exchange, if it failed.
    failure: Option<(Condition, String)>,
    /// The format that the member named in its latest answer.
    pub(crate) format: Option<u8>,
    /// Whether that answer came from another group. Silence does not undo this, since that group
    /// may be serving behind a partition.
    pub(crate) is_foreign: bool,
    pub(crate) is_behind: bool,
}

impl Contacts {
    pub(crate) fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, Contact>> {
        lock(&self.0)
    }

    pub(crate) fn get(&self, id: u64) -> Contact {
        self.lock().get(&id).cloned().unwrap_or_default()
    }

    pub(crate) fn update(&self, id: u64, change: impl FnOnce(&mut Contact)) {
        change(self.lock().entry(id).or_default());
    }
}

impl Contact {
    /// A member's contact with itself.
    pub(crate) fn own(format: u8) -> Self {
        Self {
            heard: Some(Instant::now()),
            format: Some(format),
            ..Self::default()
        }
    }

    pub(crate) fn note(&mut self, failure: Option<&io::Error>) {
        self.tried = Some(Instant::now());
        self.failure = failure.map(|why| match is_refusal(why) {
            true => (Condition::Refused, why.to_string()),
            false => (Condition::Silent, why.to_string()),
        });
        if failure.is_none() {
            self.heard = self.tried;
        }
    }

    /// The member's condition, with the reason if it is not `Ok`.
    pub(crate) fn condition(&self) -> (Condition, Option<&str>) {
        match &self.failure {
            Some((condition, why)) => (*condition, Some(why)),
            None if self.heard.is_none() => (Condition::Silent, Some("it has yet to answer")),
            None if self.is_behind => (Condition::Behind, Some("it is catching up with the log")),
            None => (Condition::Ok, None),
        }
    }
}

/// Makes the error for a member that answers, but will not or cannot do as it is asked.
pub(crate) fn refusal(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, why.into())
}

pub(crate) fn is_refusal(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
}
