//! Requests that are early, and the holds with which they book their time.

use super::holds::Hold;
use super::state::{Model, Request};
use crate::call::Member;

impl Model {
    /// Whether the member has a request that would want tasks, were it not early.
    pub(super) fn waits_for_its_time(&self, member: &Member) -> bool {
        (self.requests.iter()).any(|it| it.member == *member && it.is_early && self.wants(it) > 0)
    }

    /// Whether the request is early in this state, which may be older than its record.
    pub(super) fn is_early(&self, request: &Request) -> bool {
        request.spec.not_before > Some(self.last_cycle)
    }

    /// Whether the hold is sure to be a window, which began at its request's `not_before`.
    pub(super) fn is_window(&self, hold: &Hold) -> bool {
        hold.pins.is_none() && hold.earliest == hold.latest && self.may_be_window(hold)
    }

    pub(super) fn may_be_window(&self, hold: &Hold) -> bool {
        let not_before = self.request(hold.request).and_then(|it| it.spec.not_before);
        hold.pins.as_ref().is_none_or(Vec::is_empty)
            && not_before.is_some_and(|time| (hold.earliest..=hold.latest).contains(&time))
    }

    pub(super) fn has_window(&self, request: &Request) -> bool {
        self.hold(request).is_some_and(|hold| self.is_window(hold))
    }

    /// Whether the hold last booked exactly its request's `not_before`.
    pub(super) fn is_on_time(&self, hold: &Hold) -> bool {
        hold.start.is_some()
            && self
                .request(hold.request)
                .is_some_and(|it| it.spec.not_before == hold.start)
    }
}
