//! The loop on the allocator's thread: calls, cycles when they are due, and sleep.

use std::future;
use std::time::{Duration, Instant};

use offerwheel::{FrameworkId, Time};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::backend::Backend;
use super::mailbox::MailboxReader;
use super::streams::Streams;
use crate::clock::{Clock, LONGEST_WAIT};
use crate::limits::{DEFAULT_CLIENT_TIMEOUT, DEFAULT_CYCLE_INTERVAL};
use crate::metrics::Monitor;

pub(super) type Job<B> = Box<dyn FnOnce(&mut Worker<B>) + Send>;

/// How often the engine may run cycles, and how long it waits for clients.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pace {
    pub(crate) cycle_interval: Duration,
    pub(crate) client_timeout: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            cycle_interval: DEFAULT_CYCLE_INTERVAL,
            client_timeout: DEFAULT_CLIENT_TIMEOUT,
        }
    }
}

/// The state of the allocator's thread.
pub(super) struct Worker<B: Backend> {
    backend: B,
    streams: Streams<B>,
    clock: Clock,
    monitor: Monitor,
    cycle_interval: Duration,
    /// The earliest start of the next cycle, which is one interval after the end of the last.
    rested: Instant,
    cycle_due: Option<Instant>,
}

impl<B: Backend> Worker<B> {
    pub(super) fn new(backend: B, clock: Clock, pace: Pace, monitor: Monitor) -> Self {
        Self {
            clock,
            streams: Streams::new(backend.inherited(), pace.client_timeout, monitor.clone()),
            backend,
            monitor,
            cycle_interval: pace.cycle_interval.min(LONGEST_WAIT),
            rested: Instant::now(),
            cycle_due: None,
        }
    }

    pub(super) async fn run(
        mut self,
        mut jobs: mpsc::Receiver<Job<B>>,
        stop: CancellationToken,
    ) -> B {
        loop {
            // This runs on every turn, so that a busy queue cannot keep cycles from running.
            self.do_what_is_due();
            let wake = self
                .cycle_due
                .into_iter()
                .chain(self.streams.check_due())
                .min();
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                hangup = self.streams.next_hangup() => {
                    self.streams.hang_up(&mut self.backend, hangup, self.clock.now());
                }
                Some(job) = jobs.recv() => {
                    job(&mut self);
                    self.streams.check_soon();
                }
                () = sleep_until(wake) => {}
            }
        }
        jobs.close();
        while let Some(job) = jobs.recv().await {
            job(&mut self);
        }
        self.streams.end_all(&mut self.backend, self.clock.now());
        self.backend
    }

    pub(super) fn call<T>(&mut self, work: impl FnOnce(&mut B, Time) -> T) -> T {
        work(&mut self.backend, self.clock.now())
    }

    pub(super) fn subscribe(
        &mut self,
        find: impl FnOnce(&mut B) -> offerwheel::Result<FrameworkId>,
    ) -> offerwheel::Result<MailboxReader<B::Event>> {
        let framework = find(&mut self.backend)?;
        let stream = (self.streams).open(&mut self.backend, framework, self.clock.now());
        stream.ok_or_else(|| {
            let message = format!("framework {framework} is not known");
            offerwheel::Error::new(offerwheel::ErrorKind::UnknownFramework, message)
        })
    }

    fn do_what_is_due(&mut self) {
        if self
            .streams
            .check_due()
            .is_some_and(|due| due <= Instant::now())
        {
            self.streams.check(&mut self.backend, self.clock.now());
        }
        self.plan_cycle();
        if let Some(due) = self.cycle_due.take_if(|due| *due <= Instant::now()) {
            self.run_cycle(due);
        }
        self.streams.deliver(&mut self.backend, self.clock.now());
        self.plan_cycle();
    }

    fn plan_cycle(&mut self) {
        // A cycle that is overdue keeps the time at which it fell due, to measure its delay from.
        let now = Instant::now();
        let earliest = self
            .cycle_due
            .map_or(now, |due| due.min(now))
            .max(self.rested);
        let wake = self.backend.next_wake();
        self.cycle_due = wake.map(|wake| self.clock.instant_of(wake).max(earliest));
    }

    fn run_cycle(&mut self, due: Instant) {
        let started = Instant::now();
        self.backend.allocate(self.clock.now());
        let ended = Instant::now();
        self.monitor.record_cycle(started - due, ended - started);
        self.rested = ended + self.cycle_interval;
    }
}

async fn sleep_until(wake: Option<Instant>) {
    match wake {
        Some(wake) => tokio::time::sleep_until(wake.into()).await,
        None => future::pending().await,
    }
}
