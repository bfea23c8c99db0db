//! What all requests share.

use std::panic;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::access::{Caller, Callers, Seat};
use super::host::Host;
use super::questions::Questions;
use super::refusal::Refusal;
use crate::limits::SPARE_CONNECTIONS;
use crate::metrics::Monitor;

pub(super) const JSON_LINES: &str = "application/x-ndjson";

pub(super) struct Context {
    pub(super) host: Host,
    pub(super) monitor: Monitor,
    pub(super) client_timeout: Duration,
    /// Cancelled when the shutdown begins.
    pub(super) closing: CancellationToken,
    /// What the shutdown waits for.
    pub(super) tasks: TaskTracker,
    pub(super) callers: Callers,
    pub(super) questions: Questions,
    /// How many requests each caller may have in progress.
    max_clients: usize,
    closed_at: OnceLock<Instant>,
}

impl Context {
    pub(super) fn new(
        host: Host,
        monitor: Monitor,
        callers: Callers,
        client_timeout: Duration,
        max_clients: usize,
        closing: CancellationToken,
    ) -> Self {
        Self {
            host,
            monitor,
            client_timeout,
            closing,
            tasks: TaskTracker::new(),
            callers,
            max_clients,
            questions: Questions::new(),
            closed_at: OnceLock::new(),
        }
    }

    /// Admits a request that will wait for the allocator. Other requests, such as scrapes, need no
    /// seat, so they get through when every seat is taken.
    pub(super) fn take_seat(&self, caller: &Caller) -> Result<Seat, Refusal> {
        if self.closing.is_cancelled() {
            return Err(Refusal::stopping());
        }
        let seat = caller.take_seat(self.max_clients);
        seat.ok_or_else(|| Refusal::busy("this token has as many clients as the service allows"))
    }

    /// There is a connection for every seat of every caller, so one caller cannot keep the others
    /// out.
    pub(super) fn max_connections(&self) -> usize {
        let seats = self.max_clients.saturating_mul(self.callers.count());
        seats.saturating_add(SPARE_CONNECTIONS)
    }

    /// Waits for the shutdown, and says when it was first noticed.
    pub(super) async fn closed_at(&self) -> Instant {
        self.closing.cancelled().await;
        *self.closed_at.get_or_init(Instant::now)
    }
}

/// Runs slow work off the threads that answer requests. It must never wait for the allocator,
/// or a stuck allocator would use up the pool that scrapes need.
pub(super) async fn offload<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|failure| match failure.try_into_panic() {
            Ok(cause) => panic::resume_unwind(cause),
            Err(_) => Refusal::stopping(),
        })
}
