//! The allocator's thread, and the ways into and out of it.
//!
//! The typed driver and the HTTP service are this one engine over two [`Backend`]s.

mod backend;
mod backlog;
mod mailbox;
mod queue;
mod streams;
mod worker;

use std::{panic, thread};

use tokio::runtime;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub(crate) use backend::Backend;
pub(crate) use mailbox::MailboxReader;
pub(crate) use queue::Queue;
pub(crate) use worker::Pace;

use crate::clock::{Clock, unix_time};
use crate::error::{Error, Result};
use crate::limits::QUEUE_CAPACITY;
use crate::metrics::Monitor;
use worker::{Job, Worker};

/// A backend whose thread has yet to start.
pub(crate) struct Engine<B: Backend> {
    backend: B,
    clock: Clock,
    queue: Queue<B>,
    jobs: mpsc::Receiver<Job<B>>,
}

impl<B: Backend> Engine<B> {
    /// Starts the clock at the wall clock's time, or at the backend's if that is later.
    pub(crate) fn new(backend: B, monitor: Monitor) -> Self {
        let clock = Clock::starting_at(backend.now().max(unix_time()));
        Self::with_clock(backend, clock, monitor)
    }

    pub(crate) fn with_clock(backend: B, clock: Clock, monitor: Monitor) -> Self {
        let (sender, jobs) = mpsc::channel(QUEUE_CAPACITY);
        Self {
            backend,
            clock,
            queue: Queue::new(sender, monitor),
            jobs,
        }
    }

    pub(crate) fn queue(&self) -> Queue<B> {
        self.queue.clone()
    }

    /// Runs the thread until `shutdown` completes or this future is dropped.
    pub(crate) async fn run(self, pace: Pace, shutdown: impl Future<Output = ()>) -> Result<B> {
        let worker = Worker::new(self.backend, self.clock, pace, self.queue.monitor().clone());
        let stop = CancellationToken::new();
        let work = worker.run(self.jobs, stop.clone());
        let stop_on_drop = stop.drop_guard();

        // The sender is dropped when the thread ends, whether it returns or panics.
        let (alive, mut ended) = oneshot::channel::<()>();
        let thread = thread::Builder::new()
            .name("allocator".into())
            .spawn(move || {
                let _alive = alive;
                let runtime = runtime::Builder::new_current_thread().enable_time().build();
                runtime.map(|runtime| runtime.block_on(work))
            });
        let thread = thread.map_err(Error::Start)?;

        tokio::select! {
            _ = &mut ended => {}
            () = shutdown => {
                drop(stop_on_drop);
                let _ = ended.await;
            }
        }
        thread
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
            .map_err(Error::Start)
    }
}
