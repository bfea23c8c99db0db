//! What all requests share.

use std::panic;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::budget::Budget;
use super::host::Host;
use super::questions::Questions;
use super::refusal::Refusal;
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
    pub(super) budget: Budget,
    pub(super) questions: Questions,
    seats: Arc<Semaphore>,
    closed_at: OnceLock<Instant>,
}

impl Context {
    pub(super) fn new(
        host: Host,
        monitor: Monitor,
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
            seats: Arc::new(Semaphore::new(max_clients.min(Semaphore::MAX_PERMITS))),
            budget: Budget::default(),
            questions: Questions::new(),
            closed_at: OnceLock::new(),
        }
    }

    /// Admits a request that will wait on the allocator. Others need no seat, so they get
    /// through when every seat is taken.
    pub(super) fn take_seat(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        if self.closing.is_cancelled() {
            return Err(Refusal::stopping());
        }
        let seat = Arc::clone(&self.seats).try_acquire_owned();
        seat.map_err(|_| Refusal::busy("the service has as many clients as it allows"))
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
