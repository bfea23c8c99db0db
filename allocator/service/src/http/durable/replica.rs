//! The state that the log has come to, on every member.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use offerwheel::json::{Call, Session};
use offerwheel_raft::Machine;

use crate::http::idempotency::{Answer, Answers};
use crate::http::journal::Entry;
use crate::metrics::Monitor;

/// Its methods can wait for as long as a cycle takes.
#[derive(Clone)]
pub(super) struct Replica(Arc<Mutex<State>>);

struct State {
    /// `None` until the first leader has begun it.
    session: Option<Session>,
    answers: Answers,
    /// The text of the policy that was last applied.
    policy: String,
    monitor: Monitor,
    /// The leader's metrics are those of its own copy, which is ahead.
    is_monitored: bool,
}

/// Adds entries to a record, which is no more than its entries one after another.
pub(super) fn encode(entries: &[Entry], record: Vec<u8>) -> Vec<u8> {
    entries.iter().fold(record, |record, entry| {
        postcard::to_extend(entry, record).expect("a vector has room")
    })
}

impl Replica {
    pub(super) fn new(monitor: Monitor) -> Self {
        Self(Arc::new(Mutex::new(State {
            session: None,
            answers: Answers::default(),
            policy: String::new(),
            monitor,
            is_monitored: true,
        })))
    }

    pub(super) fn saved_session(&self) -> Option<Vec<u8>> {
        self.look(|session| session.save())
    }

    /// For questions only.
    pub(super) fn look<T>(&self, look: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.state().session.as_mut().map(look)
    }

    pub(super) fn answers(&self) -> Answers {
        self.state().answers.clone()
    }

    pub(super) fn policy(&self) -> String {
        self.state().policy.clone()
    }

    pub(super) fn set_monitored(&self, is_monitored: bool) {
        let mut state = self.state();
        state.is_monitored = is_monitored;
        state.show_metrics();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Machine for Replica {
    fn apply(&mut self, mut record: &[u8]) -> io::Result<()> {
        let mut state = self.state();
        while !record.is_empty() {
            let entry;
            (entry, record) = postcard::take_from_bytes(record).map_err(unplayable)?;
            match entry {
                Entry::Begin(saved) => state.begin(&saved)?,
                Entry::Call(line) => state.play(&line)?,
                Entry::Answer(answer) => state.answers.keep(answer),
                Entry::Policy(text) => state.policy = text,
            }
        }
        Ok(())
    }

    /// A snapshot is the record that would bring an empty replica to this state.
    fn save(&self) -> Vec<u8> {
        let begin = self.saved_session().map(Entry::Begin);
        let state = self.state();
        let answers = state.answers.iter().map(Arc::<Answer>::clone);
        let mut entries = Vec::from_iter(begin.into_iter().chain(answers.map(Entry::Answer)));
        entries.push(Entry::Policy(state.policy.clone()));
        drop(state);
        encode(&entries, Vec::new())
    }

    fn restore(&mut self, saved: &[u8]) -> io::Result<()> {
        self.state().answers = Answers::default();
        self.apply(saved)
    }
}

impl State {
    fn begin(&mut self, saved: &[u8]) -> io::Result<()> {
        self.session = Some(Session::restore(saved).map_err(unplayable)?);
        self.show_metrics();
        Ok(())
    }

    fn play(&mut self, line: &str) -> io::Result<()> {
        let session = self.session.as_mut();
        let session = session.ok_or_else(|| unplayable("a call comes before the beginning"))?;
        let call: Call = line.parse().map_err(unplayable)?;
        session.play(&call).map_err(unplayable)?;
        self.answers.expire(session.now());
        Ok(())
    }

    fn show_metrics(&mut self) {
        if let Some(session) = self.session.as_mut().filter(|_| self.is_monitored) {
            self.monitor.follow(session.metrics());
        }
    }
}

fn unplayable(why: impl std::fmt::Display) -> io::Error {
    let message = format!("cannot play the log, which a later release may have written: {why}");
    io::Error::new(io::ErrorKind::InvalidData, message)
}
