//! The way into the allocator's thread.

use offerwheel::{FrameworkId, Time};
use tokio::sync::{mpsc, oneshot};

use super::backend::Backend;
use super::mailbox::MailboxReader;
use super::worker::{Job, Worker};
use crate::error::{Error, Result};
use crate::metrics::Monitor;

/// Sends work to the allocator's thread, and waits for the result.
pub(crate) struct Queue<B: Backend> {
    jobs: mpsc::Sender<Job<B>>,
    monitor: Monitor,
}

impl<B: Backend> Queue<B> {
    pub(super) fn new(jobs: mpsc::Sender<Job<B>>, monitor: Monitor) -> Self {
        Self { jobs, monitor }
    }

    pub(crate) fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    /// Runs `work` on the allocator's thread. While it waits, the metrics count it as `calls`
    /// calls.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        calls: usize,
        work: impl FnOnce(&mut B, Time) -> T + Send + 'static,
    ) -> Result<T> {
        self.submit(calls, |worker| worker.call(work)).await
    }

    /// Opens the stream of the framework that `find` names.
    pub(crate) async fn subscribe(
        &self,
        find: impl FnOnce(&mut B) -> offerwheel::Result<FrameworkId> + Send + 'static,
    ) -> Result<offerwheel::Result<MailboxReader<B::Event>>> {
        self.submit(1, |worker| worker.subscribe(find)).await
    }

    async fn submit<T: Send + 'static>(
        &self,
        calls: usize,
        work: impl FnOnce(&mut Worker<B>) -> T + Send + 'static,
    ) -> Result<T> {
        let waiting = self.monitor.count_as_waiting(calls);
        let (reply, replied) = oneshot::channel();
        let job: Job<B> = Box::new(move |worker| {
            drop(waiting);
            // The caller may have stopped waiting.
            let _ = reply.send(work(worker));
        });
        self.jobs.send(job).await.map_err(|_| Error::Stopped)?;
        replied.await.map_err(|_| Error::Stopped)
    }
}

impl<B: Backend> Clone for Queue<B> {
    fn clone(&self) -> Self {
        Self::new(self.jobs.clone(), self.monitor.clone())
    }
}
