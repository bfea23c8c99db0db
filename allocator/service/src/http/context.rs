//! What all requests share.

use std::panic;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::host::Host;
use super::refusal::Refusal;
use crate::limits::MAX_BUFFERED_BYTES;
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
    seats: Arc<Semaphore>,
    buffer_space: Arc<Semaphore>,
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
            buffer_space: Arc::new(Semaphore::new(MAX_BUFFERED_BYTES)),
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

    /// Refuses at once, since bodies that each waited for more space could wait for one another.
    pub(super) fn take_buffer_space(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Refusal> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        let space = Arc::clone(&self.buffer_space).try_acquire_many_owned(bytes);
        space.map_err(|_| Refusal::busy("too many large requests are in progress"))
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
