//! The memory that one caller's requests in progress take: their bodies, parsed calls and replies.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Bytes;

use super::refusal::Refusal;
use crate::limits::MAX_BUFFERED_BYTES;

#[derive(Clone, Default)]
pub(super) struct Budget(Arc<AtomicUsize>);

/// Bytes that count against the budget until this is dropped.
pub(super) struct Charge {
    budget: Budget,
    bytes: usize,
}

/// Replies that count against the budget for as long as the server holds them.
struct Tracked {
    text: String,
    _charge: Charge,
}

impl Budget {
    /// Opens a charge of zero bytes, which can then [grow](Charge::grow).
    pub(super) fn open(&self) -> Charge {
        let budget = self.clone();
        Charge { budget, bytes: 0 }
    }

    /// Charges for replies until they have been sent. This cannot be refused, since the calls have
    /// already been made.
    pub(super) fn track(&self, text: String) -> Bytes {
        let mut charge = self.open();
        charge.bytes = text.len();
        self.0.fetch_add(charge.bytes, Relaxed);
        Bytes::from_owner(Tracked {
            text,
            _charge: charge,
        })
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0.load(Relaxed) >= MAX_BUFFERED_BYTES
    }
}

impl Charge {
    /// Charges for `bytes` more, or refuses at once. Waiting for room could deadlock two requests
    /// that each hold half of the budget.
    pub(super) fn grow(&mut self, bytes: usize) -> Result<(), Refusal> {
        let within_limit = |used: usize| Some(used + bytes).filter(|it| *it <= MAX_BUFFERED_BYTES);
        (self.budget.0.fetch_update(Relaxed, Relaxed, within_limit))
            .map_err(|_| Refusal::busy("too many large requests are in progress"))?;
        self.bytes += bytes;
        Ok(())
    }
}

impl AsRef<[u8]> for Tracked {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.bytes, Relaxed);
    }
}
