//! What frameworks have yet to hear about their tasks, from its records.

use super::values::key;
use super::{count, framework_at};
use crate::save::record;
use crate::spec::{EndReason, TaskRef};
use crate::state::{State, Unread};
use crate::value::{AgentId, Result, TaskId};

pub(super) fn task_events(state: &mut State, record: record::TaskEvents<'_>) -> Result<()> {
    let framework = state.frameworks.id(framework_at(state, record.framework)?);
    let events = &mut state.task_events;
    if record.polled > 0 {
        events.polled.insert(framework, count(record.polled)?);
    }
    let Some(unread) = record.unread else {
        events.unread.insert(framework, Unread::Lost);
        return Ok(());
    };
    for event in unread {
        let task = TaskRef {
            id: TaskId(event.task.handle()?),
            key: key(event.key)?,
            agent: AgentId(event.agent.handle()?),
            framework,
        };
        let reason = match event.reason {
            record::EndReason::Reclaimed(reason) => EndReason::Reclaimed(reason.into()),
            record::EndReason::SetEnding => EndReason::SetEnding,
            record::EndReason::Released => EndReason::Released,
            record::EndReason::AgentRemoved => EndReason::AgentRemoved,
        };
        events.push(task, reason);
    }
    Ok(())
}
