//! Events about the tasks of frameworks that have no reader.
//!
//! An offer is void once its framework has gone away, but a task's end is not.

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
            // `take` will find that these are missing.
            *kept = Vec::new();
        }
        kept.push(event);
    }

    /// What a new reader is to hear first.
    ///
    /// Nobody can tell whether an event arrived that went to an earlier reader, here or in another
    /// process. So unless all that the framework has ever had are here, it is told to look at its tasks.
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
