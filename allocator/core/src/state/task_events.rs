//! What frameworks have yet to hear about their tasks.

use std::collections::{BTreeMap, VecDeque};

use super::frameworks::Frameworks;
use crate::audit::{Audit, audit_eq};
use crate::spec::{EndReason, Event, TaskEvent, TaskRef};
use crate::store::Trim;
use crate::value::limits::MAX_UNREAD_TASK_EVENTS;
use crate::value::{FrameworkId, TaskId};

/// The events about tasks, by framework. A framework has no entry until it has had an event.
#[derive(Clone, Debug, Default)]
pub(crate) struct TaskEvents {
    pub(crate) unread: BTreeMap<FrameworkId, Unread>,
    /// How many events each framework has been given.
    pub(crate) polled: BTreeMap<FrameworkId, u64>,
}

#[derive(Clone, Debug)]
pub(crate) enum Unread {
    /// At least one event, the oldest first.
    Events(VecDeque<TaskEvent>),
    /// There were too many events. The framework will look at its tasks instead, so later ones are
    /// dropped too.
    Lost,
}

impl TaskEvents {
    pub(crate) fn any_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    pub(crate) fn push(&mut self, task: TaskRef, reason: EndReason) {
        let unread = self.unread.entry(task.framework);
        match unread.or_insert(Unread::Events(VecDeque::new())) {
            Unread::Events(events) if events.len() < MAX_UNREAD_TASK_EVENTS => {
                events.push_back(TaskEvent { task, reason });
            }
            unread => *unread = Unread::Lost,
        }
    }

    /// Takes back the event that a task is ending, unless it has been polled.
    pub(crate) fn retract(&mut self, framework: FrameworkId, task: TaskId) {
        if let Some(Unread::Events(events)) = self.unread.get_mut(&framework) {
            events.retain(|event| event.task.id != task);
            if events.is_empty() {
                remove(&mut self.unread, framework);
            }
        }
    }

    #[inline]
    pub(crate) fn poll(&mut self) -> Option<Event> {
        self.any_unread().then(|| self.take_first())?
    }

    fn take_first(&mut self) -> Option<Event> {
        let (&framework, unread) = self.unread.iter_mut().next()?;
        let (event, is_last) = match unread {
            Unread::Lost => (Event::TaskEventsLost(framework), true),
            Unread::Events(events) => {
                let event = events.pop_front()?;
                events.trim();
                match event.reason.has_ended() {
                    true => (Event::TaskEnded(event), events.is_empty()),
                    false => (Event::TaskEnding(event), events.is_empty()),
                }
            }
        };
        if is_last {
            remove(&mut self.unread, framework);
        }
        *self.polled.entry(framework).or_default() += 1;
        Some(event)
    }

    pub(crate) fn forget_framework(&mut self, framework: FrameworkId) {
        remove(&mut self.unread, framework);
        remove(&mut self.polled, framework);
    }

    pub(crate) fn audit(&self, frameworks: &Frameworks) -> Audit {
        let mut known = self.unread.keys().chain(self.polled.keys());
        audit_eq!(
            known.find(|&&framework| frameworks.slot(framework).is_none()),
            None,
            "a removed framework with task events"
        );
        for (&framework, unread) in &self.unread {
            if let Unread::Events(events) = unread {
                let is_sound = (1..=MAX_UNREAD_TASK_EVENTS).contains(&events.len())
                    && events.iter().all(|it| it.task.framework == framework);
                audit_eq!(is_sound, true, "whether task events are in order");
            }
        }
        Ok(())
    }
}

/// Removes the framework's entry, and frees the node that an emptied map would keep.
fn remove<T>(table: &mut BTreeMap<FrameworkId, T>, framework: FrameworkId) {
    table.remove(&framework);
    if table.is_empty() {
        *table = BTreeMap::new();
    }
}
