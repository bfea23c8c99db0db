//! What all requests share.

use std::time::Duration;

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
            questions: Questions::new(client_timeout, closing.clone()),
            host,
            monitor,
            client_timeout,
            closing,
            tasks: TaskTracker::new(),
            callers,
            max_clients,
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
}
