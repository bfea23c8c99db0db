//! The backend of the HTTP service: a JSON session, recorded if asked.

use std::collections::VecDeque;
use std::io::Write;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use offerwheel::json::{Call, Notice, Reply, Session, VERSION};
use offerwheel::{Allocator, ErrorKind, FrameworkId, FrameworkView, Time};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::access::{Caller, TeamStreams};
use super::exchange::Exchange;
use super::idempotency::Answers;
use super::journal::{Entry, Journal, Ticket};
use super::policy::{StartPolicy, default_config};
use super::questions::{self, Asking};
use super::recorder::Recorder;
use super::refusal::Refusal;
use crate::engine::Backend;
use crate::error::{Error, Result};
use crate::limits::DEFAULT_OFFER_TIMEOUT;
use crate::metrics::Monitor;

/// The least time from one checksum in the journal to the next.
const CHECKSUM_INTERVAL: Duration = Duration::from_secs(1);

/// The time between checksums is also at least this many times what one takes, since that visits
/// the whole state.
const CHECKSUM_REST: u32 = 100;

/// A JSON session, with all that the service keeps beside it.
///
/// Every change goes through [`Self::note`], the service's own too, so that the journal and the
/// recording miss nothing.
pub(super) struct ServedSession {
    session: Session,
    answers: Answers,
    recorder: Recorder,
    journal: Journal,
    /// What the batch under way has to add to the journal.
    entries: Vec<Entry>,
    checksum_due: Instant,
    monitor: Monitor,
    undelivered: VecDeque<Notice>,
    team_streams: TeamStreams,
    /// Once this is cancelled, a stream that ends leaves its framework active, since another
    /// process will take it over.
    handing_over: CancellationToken,
}

impl ServedSession {
    /// Starts a run whose state is in memory only.
    ///
    /// Offers are numbered from `run`, which is the time in microseconds. No earlier run has made
    /// an offer every microsecond, so no number is used twice.
    pub(super) fn begin(
        run: u64,
        recording: Option<Box<dyn Write + Send>>,
        monitor: Monitor,
    ) -> Self {
        let (answers, journal, never) = Default::default();
        let session = Session::with_config(default_config());
        let mut this = Self::resume(session, answers, journal, monitor.clone(), never);
        this.recorder = Recorder::new(recording, monitor);
        this.serve_own(&Call::begin(run), Time::ZERO);
        this
    }

    /// Continues from a session that the log has built.
    pub(super) fn resume(
        mut session: Session,
        answers: Answers,
        journal: Journal,
        monitor: Monitor,
        handing_over: CancellationToken,
    ) -> Self {
        session.set_default_offer_timeout(DEFAULT_OFFER_TIMEOUT);
        monitor.follow(session.metrics());
        Self {
            session,
            answers,
            recorder: Recorder::new(None, monitor.clone()),
            journal,
            entries: Vec::new(),
            checksum_due: Instant::now(),
            monitor,
            undelivered: VecDeque::new(),
            team_streams: TeamStreams::default(),
            handing_over,
        }
    }

    /// Makes all the calls of `policy` or none. The entry that says so goes into the same batch.
    pub(super) fn apply_policy(
        &mut self,
        policy: &StartPolicy,
        now: Time,
    ) -> offerwheel::Result<()> {
        policy.try_on(self.session.clone(), now)?;
        for call in policy.calls() {
            let reply = self.serve(call, now).expect("a copy has taken the call");
            self.undelivered.extend(reply.into_notices());
        }
        self.entries.push(Entry::Policy(policy.text()));
        self.end_batch();
        Ok(())
    }

    /// Finds the framework whose stream `caller` asks for. `lost` is cancelled if the caller's team
    /// later ceases to own it.
    pub(super) fn find_stream(
        &mut self,
        caller: &Caller,
        name: &str,
        lost: CancellationToken,
    ) -> offerwheel::Result<FrameworkId> {
        let framework = self.session.find_framework(name).ok_or_else(|| {
            let message = format!("framework {name:?} is not registered; send add_framework first");
            offerwheel::Error::new(ErrorKind::UnknownFramework, message)
        })?;
        if let Some(team) = caller.team() {
            if !self.session.is_owned_by(framework, team) {
                let message = format!("framework {name:?} is not within {team}");
                return Err(offerwheel::Error::new(ErrorKind::Forbidden, message));
            }
            self.team_streams.watch(framework, team, lost);
        }
        Ok(framework)
    }

    pub(super) fn save(&self) -> Vec<u8> {
        self.session.save()
    }

    /// The session, for questions only: a change would miss the journal and the recording.
    pub(super) fn for_questions(&mut self) -> &mut Session {
        &mut self.session
    }

    /// Answers the next lines of a client's body. The replies may leave once the ticket is synced.
    pub(super) fn serve_batch(
        &mut self,
        exchange: &mut Exchange,
        asking: &mut Asking,
        now: Time,
    ) -> Result<Ticket, Refusal> {
        self.answers.expire(now);
        if let Some(request) = &exchange.identity
            && let Some(answer) = self.answers.find(request, exchange.answered)?
        {
            exchange.repeat(answer);
            return Ok(self.end_batch());
        }
        let caller = Arc::clone(&exchange.caller);
        let answered = exchange.answer(|permitted| {
            let call = permitted.call();
            if questions::takes_turns(call) {
                return asking.ask(&mut self.session, &caller, permitted, now);
            }
            let reply = caller.serve(&mut self.session, permitted, now);
            let reply = reply.inspect(|reply| self.note(call, reply, now));
            (self.undelivered).extend(reply.iter().flat_map(Reply::notices).cloned());
            Some(reply)
        });
        (self.monitor).record_calls(answered.succeeded, answered.failed);
        if let Some(answer) = exchange.to_keep(&answered, now).map(Arc::new) {
            self.answers.keep(Arc::clone(&answer));
            self.entries.push(Entry::Answer(answer));
        }
        Ok(self.end_batch())
    }

    pub(super) fn finish(self) -> Result<()> {
        self.recorder.finish().map_err(Error::Recording)
    }

    fn serve_own(&mut self, call: &Call, now: Time) {
        match self.serve(call, now) {
            Ok(reply) => self.undelivered.extend(reply.into_notices()),
            Err(error) => {
                tracing::error!(call = call.name(), ?error, "the service's own call failed");
            }
        }
        self.end_batch();
    }

    fn serve(&mut self, call: &Call, now: Time) -> offerwheel::Result<Reply> {
        let reply = self.session.serve(call, now)?;
        self.note(call, &reply, now);
        Ok(reply)
    }

    /// Logs and records a call that has succeeded, and ends a stream whose team has lost its
    /// framework.
    fn note(&mut self, call: &Call, reply: &Reply, now: Time) {
        if call.name() == "update_framework"
            && let Some(framework) = call
                .framework()
                .and_then(|it| self.session.find_framework(it))
        {
            self.team_streams.recheck(&self.session, framework);
        }
        if reply.changed() && (self.recorder.is_recording() || self.journal.is_kept()) {
            let line = call.recorded_with(reply, now);
            self.recorder.write(&line);
            self.entries.push(Entry::Call(line));
        }
    }

    fn end_batch(&mut self) -> Ticket {
        self.recorder.flush();
        if self.journal.is_kept() && !self.entries.is_empty() {
            self.add_checksum_if_due();
        }
        self.journal.append(mem::take(&mut self.entries))
    }

    fn add_checksum_if_due(&mut self) {
        let started = Instant::now();
        if started >= self.checksum_due {
            let value = self.session.checksum();
            self.entries.push(Entry::Checksum {
                version: VERSION,
                value,
            });
            self.checksum_due = started + CHECKSUM_INTERVAL.max(started.elapsed() * CHECKSUM_REST);
        }
    }
}

impl Backend for ServedSession {
    type Event = Notice;

    fn allocator(&self) -> &Allocator {
        self.session.allocator()
    }

    fn now(&self) -> Time {
        self.session.now().max(self.answers.latest())
    }

    fn next_wake(&self) -> Option<Time> {
        self.session.next_wake()
    }

    fn allocate(&mut self, now: Time) {
        self.serve_own(&Call::allocate(), now);
    }

    fn set_active(&mut self, framework: FrameworkId, active: bool, now: Time) {
        if !active && self.handing_over.is_cancelled() {
            return;
        }
        let Some(view) = self.allocator().framework(framework) else {
            return;
        };
        let call = if active {
            "activate_framework"
        } else {
            "deactivate_framework"
        };
        let line = json!({"call": call, "framework": view.name()}).to_string();
        self.serve_own(
            &line.parse().expect("a registered name makes a valid call"),
            now,
        );
    }

    fn inherited(&self) -> Vec<FrameworkId> {
        let frameworks = self.allocator().frameworks();
        let active = frameworks.filter(|framework| framework.is_active());
        active.map(|framework| framework.id()).collect()
    }

    fn outstanding(&self, framework: FrameworkId) -> Vec<Notice> {
        self.session.outstanding(framework)
    }

    fn poll_event(&mut self) -> Option<(FrameworkId, Notice)> {
        while let Some(notice) = self.undelivered.pop_front() {
            if let Some(framework) = notice
                .framework()
                .and_then(|name| self.session.find_framework(name))
            {
                return Some((framework, notice));
            }
        }
        self.undelivered.shrink_to_fit();
        None
    }

    fn is_about_tasks(notice: &Notice) -> bool {
        notice.is_about_tasks()
    }

    fn task_events_lost(framework: &FrameworkView<'_>) -> Notice {
        Notice::task_events_lost(framework.name())
    }
}
