//! Events about the tasks of frameworks that have no reader.
//!
//! An offer is void once its framework has gone away, so it can be dropped. The news that a task
//! has ended still matters when the framework comes back, so it is kept.

use std::collections::HashMap;

use offerwheel::FrameworkId;
use offerwheel::limits::MAX_UNREAD_TASK_EVENTS;

use super::backend::Backend;

pub(super) struct Backlog<B: Backend> {
    kept: HashMap<FrameworkId, Vec<B::Event>>,
}

impl<B: Backend> Backlog<B> {
    pub(super) fn new() -> Self {
        Self {
            kept: HashMap::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub(super) fn keep(&mut self, framework: FrameworkId, event: B::Event) {
        let kept = self.kept.entry(framework).or_default();
        if kept.len() >= MAX_UNREAD_TASK_EVENTS {
            // Dropping these is safe: `take` notices the gap, and tells the framework.
            *kept = Vec::new();
        }
        kept.push(event);
    }

    /// Takes the events with which a new stream begins.
    ///
    /// An event that went to an earlier stream, here or in another process, may never have been
    /// read. So the stream begins with "task events lost", unless the backlog has every event that
    /// the framework has ever had.
    pub(super) fn take(&mut self, backend: &B, framework: FrameworkId) -> Vec<B::Event> {
        let kept = self.kept.remove(&framework).unwrap_or_default();
        let view = backend.allocator().framework(framework);
        let in_doubt = view.filter(|view| view.task_events_polled() > kept.len() as u64);
        let lost = in_doubt.map(|view| B::task_events_lost(&view));
        lost.into_iter().chain(kept).collect()
    }

    pub(super) fn forget_removed(&mut self, backend: &B) {
        (self.kept).retain(|&framework, _| backend.is_active(framework).is_some());
        self.kept.shrink_to(4 * self.kept.len());
    }
}
