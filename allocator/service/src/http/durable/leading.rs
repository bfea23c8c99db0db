//! Running the member, and an allocator whenever it leads.

use std::sync::Arc;
use std::{io, panic};

use offerwheel::Time;
use offerwheel::json::{Call, Session};
use offerwheel_raft::{Deposed, Leadership, Member};
use tokio::task::{JoinError, spawn_blocking};
use tokio_util::sync::CancellationToken;

use super::data_dir::DataDir;
use super::node::Node;
use super::record::{Draft, encode};
use super::transport::HttpTransport;
use crate::engine::{Backend, Engine, Pace};
use crate::error::{Error, Result};
use crate::http::access::Token;
use crate::http::journal::{Entry, Journal, Outlet};
use crate::http::policy::{StartPolicy, default_config};
use crate::http::serving::Serving;
use crate::http::session::ServedSession;
use crate::metrics::Monitor;

/// Once a record is this large, further batches go into the next one.
const RECORD_BYTES: usize = 1 << 20;

/// What a member needs to serve as the leader, each time that it is elected.
pub(in crate::http) struct Leading {
    pub(in crate::http) node: Arc<Node>,
    pub(in crate::http) policy: StartPolicy,
    pub(in crate::http) pace: Pace,
    pub(in crate::http) token: Option<Token>,
    pub(in crate::http) monitor: Monitor,
    pub(in crate::http) closing: CancellationToken,
}

impl Leading {
    /// Runs until `stop` is cancelled or this future is dropped.
    pub(in crate::http) async fn run(
        self,
        directory: DataDir,
        stop: CancellationToken,
    ) -> Result<()> {
        // A follower should not learn that its policy is bad only when it has to lead.
        self.policy.try_on(Session::new(), Time::ZERO)?;
        let _stop_on_drop = stop.clone().drop_guard();
        let node = Arc::clone(&self.node);
        // A task of its own closes the directory even if this future is dropped.
        let outcome = joined(tokio::spawn(Arc::new(self).run_member(directory)).await)?;
        let Some(why) = node.replica.divergence() else {
            return outcome;
        };
        // The member has left its group. The process stays, to say why and to give a backup.
        stop.cancelled().await;
        Err(Error::DataDir(io::Error::new(
            io::ErrorKind::InvalidData,
            why,
        )))
    }

    async fn run_member(self: Arc<Self>, directory: DataDir) -> Result<()> {
        let halt = &self.node.halt;
        let transport = HttpTransport::new(
            self.node.id,
            self.node.wire.clone(),
            self.token.as_ref(),
            Arc::clone(&self.node.clocks),
        );
        let monitor = self.monitor.clone();
        let on_sync = move |time| monitor.record_sync(time);
        let started = Member::start(
            directory.store,
            self.node.replica.clone(),
            transport,
            on_sync,
        );
        let member = started.await.map_err(Error::DataDir)?;
        self.node.member.get_or_init(|| member.clone());
        self.monitor.follow_member(member.clone());

        let mut backup = directory.backup;
        let mut outcome = Ok(());
        while outcome.is_ok()
            && let Some(elected) = halt.run_until_cancelled(member.lead()).await
        {
            match elected {
                Ok(leadership) => outcome = self.lead(leadership, &mut backup).await,
                Err(error) => {
                    tracing::error!(%error, "calls are refused until this node is restarted");
                    halt.cancelled().await;
                }
            }
        }
        outcome.and(member.stop().await.map_err(Error::DataDir))
    }

    /// Serves from a copy of the replica until the leadership is lost.
    async fn lead(
        self: &Arc<Self>,
        mut leadership: Leadership,
        backup: &mut Option<Vec<u8>>,
    ) -> Result<()> {
        let this = Arc::clone(self);
        let seed = backup.clone();
        let requests = self.node.clocks.take_requests();
        let (mut session, mut begin) =
            joined(spawn_blocking(move || this.copy_session(seed)).await)??;
        if !requests.is_empty() {
            let to = self.node.clocks.agreed();
            (session, begin) = joined(spawn_blocking(move || set_back(&session, to)).await)??;
        }
        let begins = begin.is_some();
        if let Some(begin) = begin {
            let Ok(()) = leadership.append(encode(&[begin])).await else {
                return Ok(());
            };
        }
        *backup = None;

        let (journal, outlet) = Journal::open();
        let this = Arc::clone(self);
        let kept = journal.clone();
        let session = spawn_blocking(move || {
            this.node.replica.set_leading(true);
            let mut answers = this.node.replica.answers();
            let closing = this.closing.clone();
            // The replica does the same when it applies the `Begin` entry, but it may not have come
            // to that yet.
            if begins {
                answers.set_back(session.now());
            }

            let mut session =
                ServedSession::resume(session, answers, kept, this.monitor.clone(), closing);
            let clock = this.node.clocks.start(session.now());
            this.apply_policy(&mut session, clock.now());
            (session, clock)
        });
        let (session, clock) = joined(session.await)?;
        let engine = Engine::with_clock(session, clock, self.monitor.clone());
        let queue = engine.queue();
        (self.node.serving).send_replace(Some(Serving { queue, journal }));
        tracing::info!("this node leads");
        for request in requests {
            let _ = request.send(());
        }
        let deposed = async {
            // To set the time, the leader drops its copy as if it were deposed, and then leads
            // again.
            let syncing = async {
                tokio::select! {
                    synced = sync(outlet, leadership) => synced,
                    () = self.node.clocks.watch(clock) => Ok(()),
                }
            };
            if let Some(Err(Deposed)) = self.node.halt.run_until_cancelled(syncing).await {
                tracing::warn!("this node no longer leads");
            }
            self.node.serving.send_replace(None);
        };
        let session = engine.run(self.pace, deposed).await?;

        let replica = self.node.replica.clone();
        let step_down = move || {
            replica.set_leading(false);
            drop(session);
        };
        joined(spawn_blocking(step_down).await)
    }

    /// Copies the replica's session.
    ///
    /// The first leader has none to copy. It makes one from what release 0.1 left, from a backup or
    /// from nothing, and also returns the entry that logs it.
    fn copy_session(&self, backup: Option<Vec<u8>>) -> Result<(Session, Option<Entry>)> {
        let stored = match self.node.replica.saved_session() {
            Some((saved, true)) => return Ok((Session::restore(&saved)?, None)),
            Some((saved, false)) => {
                tracing::info!("upgrading the state that offerwheel 0.1 stored");
                Some(saved)
            }
            None => backup,
        };
        let session = match stored {
            Some(saved) => Session::restore(&saved).inspect(mention_defaults)?,
            None => {
                let run = self
                    .node
                    .run()
                    .expect("a leader has applied the first entry");
                let mut session = Session::with_config(default_config());
                session.play(&Call::begin(run))?;
                session
            }
        };
        let begin = Entry::Begin(session.save());
        Ok((session, Some(begin)))
    }

    /// Applies this member's policy, unless it is empty or is the one that was last applied.
    fn apply_policy(&self, session: &mut ServedSession, now: Time) {
        let text = self.policy.text();
        if text.is_empty() || text == self.node.replica.policy() {
            return;
        }
        // A refused policy is only logged. Otherwise it would stop each new leader in turn.
        match session.apply_policy(&self.policy, now) {
            Ok(()) => tracing::info!("this node's policy is new to the log, and is applied"),
            Err(error) => tracing::error!(%error, "this node's policy is refused whole"),
        }
    }
}

/// Sets the session's time back to `to` if it is later, and returns the entry that logs the result.
fn set_back(session: &Session, to: Time) -> Result<(Session, Option<Entry>)> {
    tracing::info!("the service's time is set to the clock's");
    let session = session.set_back(to)?;
    let begin = Entry::Begin(session.save());
    Ok((session, Some(begin)))
}

/// Logs the call that gives today's defaults. They are not applied, since a save does not tell
/// which settings were chosen and which were the defaults of its release.
fn mention_defaults(session: &Session) {
    let defaults = default_config();
    if *session.allocator().config() != defaults {
        let line = Call::configure(&defaults);
        tracing::info!("the stored settings are kept; this call gives today's defaults: {line}");
    }
}

/// Appends the journal to the log, one record at a time. Batches that arrive during a write share
/// the next record.
async fn sync(mut outlet: Outlet, mut leadership: Leadership) -> Result<(), Deposed> {
    loop {
        let first = tokio::select! {
            Some(batch) = outlet.batches.recv() => batch,
            () = leadership.lost() => return Err(Deposed),
        };
        let mut record = Draft::default();
        record.add(&first);
        let mut batches = 1;
        while record.len() < RECORD_BYTES
            && let Ok(batch) = outlet.batches.try_recv()
        {
            record.add(&batch);
            batches += 1;
        }
        match record.len() {
            0 => leadership.confirm().await?,
            _ => leadership.append(record.finish()).await?,
        }
        outlet.synced.send_modify(|synced| *synced += batches);
    }
}

fn joined<T>(ended: Result<T, JoinError>) -> Result<T> {
    ended.map_err(|failure| match failure.try_into_panic() {
        Ok(cause) => panic::resume_unwind(cause),
        Err(_) => Error::Stopped,
    })
}
