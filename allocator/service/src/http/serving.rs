//! How a request reaches the allocator that runs in this process.

use offerwheel::Time;

use super::journal::Journal;
use super::refusal::Refusal;
use super::session::ServedSession;
use crate::engine::Queue;

/// A handle to a running allocator, and to the journal that it writes.
#[derive(Clone)]
pub(super) struct Serving {
    pub(super) queue: Queue<ServedSession>,
    pub(super) journal: Journal,
}

/// A saved session.
pub(super) struct Backup {
    pub(super) saved: Vec<u8>,
    /// Whether it is sure to have every call that was acknowledged before it was asked for.
    pub(super) is_current: bool,
}

impl Serving {
    /// Runs `work` on the allocator's thread. It counts as `calls` calls while it waits.
    pub(super) async fn call<T: Send + 'static>(
        &self,
        calls: usize,
        work: impl FnOnce(&mut ServedSession, Time) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let done = self.queue.call(calls, work).await;
        done.map_err(|_| self.has_stopped())
    }

    /// Waits until all that has been read so far is stored, and this member is known to have led.
    /// Only then may it be shown to a client.
    pub(super) async fn confirm(&self) -> Result<(), Refusal> {
        self.journal.synced(self.journal.append(Vec::new())).await
    }

    pub(super) async fn backup(&self) -> Result<Backup, Refusal> {
        let saved = self.call(1, |session, _| session.save()).await?;
        self.confirm().await?;
        Ok(Backup {
            saved,
            is_current: true,
        })
    }

    pub(super) fn has_stopped(&self) -> Refusal {
        match self.journal.is_kept() {
            true => Refusal::interrupted(),
            false => Refusal::stopping(),
        }
    }
}
