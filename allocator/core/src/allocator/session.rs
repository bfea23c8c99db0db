//! What a session needs of its allocator beyond the public API.

use std::time::Duration;

use super::facade::Allocator;
use crate::change::{Cluster, Following, RecordedCycle};
use crate::cycle::Decision;
use crate::spec::{Advice, Config, Event};
use crate::state::State;
use crate::value::{Result, Time};

impl Allocator {
    pub(crate) fn set_clock(&mut self, now: Time) {
        self.cluster.set_clock(now);
    }

    /// The next event about offers. A session takes these after each call, to number offers and
    /// note rescinds.
    pub(crate) fn poll_offer_event(&mut self) -> Option<Event> {
        self.cluster.poll_offer_event()
    }

    /// The next event about tasks. A session leaves these in the allocator, which caps them, until
    /// a cycle reports them.
    pub(crate) fn poll_task_event(&mut self) -> Option<Event> {
        self.cluster.poll_task_event()
    }

    /// Starts over with `config`. No call may have changed the allocator yet.
    pub(crate) fn begin_with(&mut self, config: Config) {
        let now = self.now();
        self.cluster = Cluster::new(config);
        self.set_clock(now);
        // The metrics that were taken from it must follow the new cluster.
        self.rebuild_indexes();
    }

    /// Runs `call`, which may add frameworks with no roles, and must remove them again if it fails.
    /// They have then used up no id, and asked for no cycle.
    pub(crate) fn attempt<T>(&mut self, call: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mark = self.cluster.mark();
        call(self).inspect_err(|_| self.cluster.rewind(mark))
    }

    /// Runs a cycle, and shows `observe` what it decides, if it has anything to do.
    pub(crate) fn allocate_observed(&mut self, now: Time, observe: impl FnOnce(&State, &Decision)) {
        self.cluster.allocate(now, observe);
        self.publish();
    }

    pub(crate) fn allocate_as_recorded(
        &mut self,
        now: Time,
        cycle: Option<RecordedCycle>,
    ) -> Result<()> {
        self.cluster.allocate_as_recorded(now, cycle)?;
        self.publish();
        Ok(())
    }

    /// Commits to all of `advice` or to none. No two pieces may be for one request.
    pub(crate) fn commit_all(&mut self, advice: &[Advice], now: Time) -> Result<()> {
        self.change(|cluster| cluster.commit(advice, now))
    }

    /// Has calls go as a log says, until [`stop_following`](Self::stop_following).
    pub(crate) fn follow(&mut self, following: Following) {
        self.cluster.set_following(Some(following));
    }

    pub(crate) fn stop_following(&mut self, has_succeeded: bool) {
        if has_succeeded {
            self.cluster.catch_up_on_rescinds();
            self.publish();
        }
        self.cluster.set_following(None);
    }

    pub(crate) fn default_refusal(&self) -> Duration {
        self.cluster.default_refusal()
    }
}
