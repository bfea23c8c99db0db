//! The head of a role's queue.
//!
//! A cycle tries every open request. So only the first few of a role's requests are open, and the
//! rest are deferred.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::limits::MAX_OPEN_REQUESTS;

/// A request's place in its role's queue. The least goes first.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Ticket {
    pub(super) priority: Reverse<i32>,
    /// The request's key. Keys count up, so an older request goes first.
    pub(super) key: u64,
    pub(super) kind: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct RoleQueue {
    open: BTreeSet<Ticket>,
    deferred: BTreeSet<Ticket>,
}

impl RoleQueue {
    /// Defers a ticket. If it belongs before an open one and there is no room, that one is deferred
    /// too, and returned.
    pub(super) fn push(&mut self, ticket: Ticket) -> Option<Ticket> {
        self.deferred.insert(ticket);
        if self.open.len() < MAX_OPEN_REQUESTS || self.open.last() < Some(&ticket) {
            return None;
        }
        let last = self.open.pop_last()?;
        self.deferred.insert(last);
        Some(last)
    }

    /// Opens the first deferred ticket, if there is a place for it.
    pub(super) fn open_next(&mut self) -> Option<Ticket> {
        if self.open.len() == MAX_OPEN_REQUESTS {
            return None;
        }
        let first = self.deferred.pop_first()?;
        self.open.insert(first);
        Some(first)
    }

    pub(super) fn is_open(&self, ticket: Ticket) -> bool {
        self.open.contains(&ticket)
    }

    pub(super) fn close(&mut self, ticket: Ticket) {
        self.open.remove(&ticket);
    }
}
