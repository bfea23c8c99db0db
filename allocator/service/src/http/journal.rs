//! What the allocator has done, on its way to the disk.
//!
//! The allocator never waits for a sync. It appends what it did and goes on, and whoever would
//! show a client the result waits for its [`Ticket`] first. So one sync serves all who wait.
#![cfg_attr(not(feature = "raft"), expect(dead_code))]

use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, watch};

use super::idempotency::Answer;
use super::refusal::Refusal;
use crate::lock::lock;

/// One thing that the log holds.
pub(super) enum Entry {
    /// The saved session that a group begins with, or goes on from after an upgrade.
    Begin(Vec<u8>),
    /// A line of a recording: a call with its outcome.
    Call(String),
    Answer(Arc<Answer>),
    /// The text of the policy that the calls before this have applied.
    Policy(String),
    /// The leader's `Session::checksum` at this point, and the `json::VERSION` that it belongs to.
    Checksum {
        version: u64,
        value: u64,
    },
}

/// The end of the journal to which the allocator appends.
///
/// The default journal keeps nothing and never makes anyone wait. A service without a data
/// directory uses it.
#[derive(Clone, Default)]
pub(super) struct Journal(Option<Arc<JournalInner>>);

/// A position in the journal: the number of batches that must be synced before a reply may leave.
#[derive(Clone, Copy, Default)]
pub(super) struct Ticket(u64);

/// The end of the journal that writes to the log. Dropping it fails every wait for a ticket.
pub(super) struct Outlet {
    pub(super) batches: mpsc::UnboundedReceiver<Vec<Entry>>,
    /// How many batches have been synced.
    pub(super) synced: watch::Sender<u64>,
}

struct JournalInner {
    /// The channel needs no bound, since each request has one body and cycles keep their interval.
    batches: mpsc::UnboundedSender<Vec<Entry>>,
    latest: Mutex<Ticket>,
    synced: watch::Receiver<u64>,
}

impl Journal {
    pub(super) fn open() -> (Self, Outlet) {
        let (sender, batches) = mpsc::unbounded_channel();
        let synced = watch::Sender::new(0);
        let shared = JournalInner {
            batches: sender,
            latest: Mutex::default(),
            synced: synced.subscribe(),
        };
        (Self(Some(Arc::new(shared))), Outlet { batches, synced })
    }

    pub(super) fn is_kept(&self) -> bool {
        self.0.is_some()
    }

    /// Appends a batch, whose entries survive a crash together or not at all.
    ///
    /// An empty batch is useful too. Its ticket shows that what has been read so far is synced, and
    /// that no other leader has taken over.
    pub(super) fn append(&self, batch: Vec<Entry>) -> Ticket {
        self.0.as_ref().map_or_else(Ticket::default, |shared| {
            let mut latest = lock(&shared.latest);
            // If the outlet is gone, waiting for the ticket fails.
            let _ = shared.batches.send(batch);
            latest.0 += 1;
            *latest
        })
    }

    /// The ticket for all that has been appended.
    pub(super) fn latest(&self) -> Ticket {
        (self.0.as_ref()).map_or_else(Ticket::default, |shared| *lock(&shared.latest))
    }

    pub(super) async fn synced(&self, ticket: Ticket) -> Result<(), Refusal> {
        let Some(shared) = &self.0 else {
            return Ok(());
        };
        let mut synced = shared.synced.clone();
        let reached = synced.wait_for(|synced| *synced >= ticket.0).await;
        reached.map(drop).map_err(|_| Refusal::interrupted())
    }
}
