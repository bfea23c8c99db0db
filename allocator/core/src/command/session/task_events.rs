//! What frameworks are to hear about their tasks, as notices.

use std::iter;

use super::frameworks;
use crate::command::{NoticeKind, TaskNotice};
use crate::{Allocator, Event, TaskEvent};

/// Takes all events about tasks since the last cycle.
pub(super) fn take(allocator: &mut Allocator) -> Vec<NoticeKind> {
    let events = Vec::from_iter(iter::from_fn(|| allocator.poll_task_event()));
    let notices = events.iter().filter_map(|event| notice(allocator, event));
    notices.collect()
}

/// The notice for an event, or `None` if it is not about the tasks of a known framework.
fn notice(allocator: &Allocator, event: &Event) -> Option<NoticeKind> {
    let framework = frameworks::name_of(allocator, event.framework())?;
    let named = |event: &TaskEvent, framework| TaskNotice {
        framework,
        task: event.task().key().clone(),
        reason: event.reason(),
    };
    Some(match event {
        Event::TaskEnding(event) => NoticeKind::TaskEnding(named(event, framework)),
        Event::TaskEnded(event) => NoticeKind::TaskEnded(named(event, framework)),
        Event::TaskEventsLost(_) => NoticeKind::TaskEventsLost { framework },
        _ => return None,
    })
}
