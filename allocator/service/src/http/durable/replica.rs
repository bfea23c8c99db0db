//! The state that every member builds by playing the log.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use offerwheel::json::{Session, VERSION};
use offerwheel_raft::{Machine, Record};
use tokio_util::sync::CancellationToken;

use super::record::{self, FORMAT, Fault};
use crate::http::idempotency::Answers;
use crate::http::journal::Entry;
use crate::lock::lock;
use crate::metrics::Monitor;

/// The error for a log of format 1, in a build without the old engine.
pub(super) const NEEDS_UPGRADE: &str = "it holds a log of offerwheel 0.1, and this build lacks the \
    `upgrade` feature; serve it once from a build that has it, and stop that cleanly";

/// One member's copy of the state. Clones share it.
///
/// Every method but [`divergence`](Self::divergence) takes a lock, and may wait while a record is
/// played.
#[derive(Clone)]
pub(super) struct Replica(Arc<ReplicaInner>);

struct ReplicaInner {
    state: Mutex<Replicated>,
    monitor: Monitor,
    divergence: OnceLock<String>,
    /// Cancelled when a divergence is found.
    halt: CancellationToken,
}

#[derive(Default)]
struct Replicated {
    /// It is `None` until a leader has logged a `Begin` entry in today's format.
    session: Option<Session>,
    /// The state that records of format 1 have built, until that entry replaces it.
    #[cfg(feature = "upgrade")]
    old_session: Option<offerwheel_upgrade::OldSession>,
    answers: Answers,
    /// The text of the policy that was last applied.
    policy: String,
    /// While this is set, the metrics come from the leader's own copy, which is ahead.
    is_leading: bool,
}

impl Replica {
    pub(super) fn new(monitor: Monitor, halt: CancellationToken) -> Self {
        Self(Arc::new(ReplicaInner {
            state: Mutex::default(),
            monitor,
            divergence: OnceLock::new(),
            halt,
        }))
    }

    /// Saves the session. The flag is false if the state is still release 0.1's, and needs a
    /// `Begin` entry.
    pub(super) fn saved_session(&self) -> Option<(Vec<u8>, bool)> {
        let state = self.state();
        #[cfg(feature = "upgrade")]
        if let Some(old) = &state.old_session {
            return Some((old.save(), false));
        }
        Some((state.session.as_ref()?.save(), true))
    }

    /// Runs `look` on the session, which it must not change.
    pub(super) fn look<T>(&self, look: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.state().session.as_mut().map(look)
    }

    pub(super) fn answers(&self) -> Answers {
        self.state().answers.clone()
    }

    pub(super) fn policy(&self) -> String {
        self.state().policy.clone()
    }

    /// How this replica was found to differ from the leader's state, if it was.
    pub(super) fn divergence(&self) -> Option<&str> {
        self.0.divergence.get().map(String::as_str)
    }

    pub(super) fn set_leading(&self, is_leading: bool) {
        let mut state = self.state();
        state.is_leading = is_leading;
        self.show_metrics(&mut state);
    }

    fn state(&self) -> MutexGuard<'_, Replicated> {
        lock(&self.0.state)
    }

    fn play(&self, state: &mut Replicated, record: &Record) -> Result<(), Fault> {
        match record.format {
            FORMAT => record::decode(&record.bytes).try_for_each(|entry| self.take(state, entry?)),
            _ if state.session.is_some() => Err("a record of format 1 follows the upgrade".into()),
            #[cfg(feature = "upgrade")]
            _ => super::upgrade::play(&record.bytes, &mut state.old_session, &mut state.answers),
            #[cfg(not(feature = "upgrade"))]
            _ => Err(NEEDS_UPGRADE.into()),
        }
    }

    fn take(&self, state: &mut Replicated, entry: Entry) -> Result<(), Fault> {
        match entry {
            Entry::Begin(saved) => {
                let session = state.session.insert(Session::restore(&saved)?);
                // The time may have been set back.
                state.answers.set_back(session.now());
                #[cfg(feature = "upgrade")]
                drop(state.old_session.take());
                self.show_metrics(state);
            }
            Entry::Call(line) => {
                let session = state.begun()?;
                session.play(&line.parse()?)?;
                let now = session.now();
                state.answers.expire(now);
            }
            Entry::Answer(answer) => state.answers.keep(answer),
            Entry::Policy(text) => state.policy = text,
            Entry::Checksum {
                version: VERSION,
                value,
            } => self.compare(state.begun()?.checksum(), value),
            // Another version's checksum covers other facts, so it cannot be compared.
            Entry::Checksum { .. } => {}
        }
        Ok(())
    }

    /// Stops this member from serving if the checksums differ. The log is still played to its end,
    /// so that a backup has all of it.
    fn compare(&self, own: u64, logged: u64) {
        if own == logged || self.divergence().is_some() {
            return;
        }
        let why = self.0.divergence.get_or_init(|| {
            format!("its state differs from the leader's: its checksum is {own:016x}, and the log has {logged:016x}")
        });
        tracing::error!("this node stops serving, since {why}");
        self.0.monitor.record_divergence();
        self.0.halt.cancel();
    }

    fn show_metrics(&self, state: &mut Replicated) {
        if let Some(session) = state.session.as_mut().filter(|_| !state.is_leading) {
            self.0.monitor.follow(session.metrics());
        }
    }
}

impl Machine for Replica {
    fn format(&self) -> u8 {
        FORMAT
    }

    fn apply(&mut self, record: &Record) -> io::Result<()> {
        self.play(&mut self.state(), record).map_err(unplayable)
    }

    /// A snapshot is the record that would bring an empty replica to this state.
    ///
    /// There is none before the first `Begin` entry, so that the files of release 0.1 stay until
    /// the upgrade is committed. There is none after a divergence either, so that a restart finds
    /// the divergence again.
    fn save(&self) -> Option<Record> {
        let state = self.state();
        let session = state
            .session
            .as_ref()
            .filter(|_| self.divergence().is_none())?;
        let mut entries = vec![
            Entry::Begin(session.save()),
            Entry::Policy(state.policy.clone()),
        ];
        entries.extend(state.answers.iter().cloned().map(Entry::Answer));
        drop(state);
        Some(record::encode(&entries))
    }

    fn restore(&mut self, saved: &Record) -> io::Result<()> {
        let mut state = self.state();
        *state = Replicated {
            is_leading: state.is_leading,
            ..Replicated::default()
        };
        self.play(&mut state, saved).map_err(unplayable)
    }
}

impl Replicated {
    fn begun(&mut self) -> Result<&mut Session, &'static str> {
        (self.session.as_mut()).ok_or("an entry comes before the beginning")
    }
}

fn unplayable(why: Fault) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("cannot play the log: {why}"),
    )
}

#[cfg(all(test, feature = "upgrade"))]
mod tests {
    use offerwheel_upgrade::OldSession;

    use super::*;
    use crate::http::idempotency::Identity;

    #[test]
    fn an_upgrade_keeps_the_replies_and_takes_no_snapshot_before_it_is_logged() {
        let request = Identity::new("".into(), "key".into(), b"body");
        // Each begins with the number of its kind.
        let begin = (0_u8, OldSession::new().save());
        let call = (
            1_u8,
            r#"{"call":"add_agent","agent":"a1","resources":"cpus:1","at":1}"#,
        );
        let answer = (
            2_u8,
            "key",
            4_u64,
            request.body_checksum,
            0_u64,
            1_u64,
            1000_u64,
            "done",
        );
        let bytes = postcard::to_allocvec(&(begin, call, answer))
            .unwrap()
            .into();
        let old = Record { format: 1, bytes };
        let new_replica = || {
            Replica::new(
                Monitor::new(Session::new().metrics()),
                CancellationToken::new(),
            )
        };

        let mut replica = new_replica();
        replica.apply(&old).unwrap();
        assert_eq!(replica.save(), None);
        let (saved, has_begun) = replica.saved_session().unwrap();
        assert!(!has_begun);
        replica
            .apply(&record::encode(&[Entry::Begin(saved)]))
            .unwrap();
        assert!(replica.apply(&old).is_err());

        let mut restarted = new_replica();
        restarted.restore(&replica.save().unwrap()).unwrap();
        assert_eq!(restarted.look(|it| it.allocator().stats().agents), Some(1));
        let answers = restarted.answers();
        let kept = answers.find(&request, 0).ok().flatten().unwrap();
        assert_eq!(
            (kept.through, kept.at_millis, &*kept.text),
            (1, 1000, "done")
        );
    }
}
