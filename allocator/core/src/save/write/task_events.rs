//! Records of what frameworks have yet to hear about their tasks.

use std::collections::BTreeSet;

use crate::save::record;
use crate::spec::{EndReason, TaskEvent};
use crate::state::{TaskEvents, Unread};
use crate::value::Slot;

pub(super) fn task_events(
    TaskEvents { unread, polled }: &TaskEvents,
) -> Vec<record::TaskEvents<'_>> {
    let frameworks = BTreeSet::from_iter(unread.keys().chain(polled.keys()));
    let records = frameworks.into_iter().map(|framework| record::TaskEvents {
        framework: framework.0.slot.key(),
        polled: polled.get(framework).copied().unwrap_or(0),
        unread: match unread.get(framework) {
            None => Some(Vec::new()),
            Some(Unread::Events(events)) => Some(events.iter().map(event).collect()),
            Some(Unread::Lost) => None,
        },
    });
    records.collect()
}

fn event(TaskEvent { task, reason }: &TaskEvent) -> record::TaskEvent<'_> {
    record::TaskEvent {
        task: task.id.0.into(),
        key: (&task.key).into(),
        agent: task.agent.0.into(),
        reason: match *reason {
            EndReason::Reclaimed(reason) => record::EndReason::Reclaimed(reason.into()),
            EndReason::SetEnding => record::EndReason::SetEnding,
            EndReason::Released => record::EndReason::Released,
            EndReason::AgentRemoved => record::EndReason::AgentRemoved,
        },
    }
}
