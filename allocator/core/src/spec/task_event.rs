//! The events that say that a task is to end, or has ended.

use std::fmt;

use super::advice::ReclaimReason;
use super::task::TaskRef;

/// The task that an [`Event`](crate::Event) is about, and why.
///
/// See [`Allocator::set_ending`](crate::Allocator::set_ending) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskEvent {
    pub(crate) task: TaskRef,
    pub(crate) reason: EndReason,
}

impl TaskEvent {
    /// The task. It may have gone, and its agent too.
    pub fn task(&self) -> &TaskRef {
        &self.task
    }

    /// Why it is ending, or has ended.
    pub fn reason(&self) -> EndReason {
        self.reason
    }
}

/// Why a task is ending, or has ended. It prints as its [code](Self::code).
///
/// See [`Allocator::set_ending`](crate::Allocator::set_ending) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EndReason {
    /// It is ending as a victim of advice that was [committed](crate::Allocator::commit) to.
    Reclaimed(ReclaimReason),
    /// It is ending because [`set_ending`](crate::Allocator::set_ending) said so.
    SetEnding,
    /// It was ending, and has been [released](crate::Allocator::release).
    Released,
    /// It has ended with its [agent](crate::Allocator::remove_agent).
    AgentRemoved,
}

impl EndReason {
    /// Its name in JSON, such as `agent_removed`. A victim's is that of its [`ReclaimReason`].
    pub fn code(self) -> &'static str {
        match self {
            Self::Reclaimed(reason) => reason.code(),
            Self::SetEnding => "set_ending",
            Self::Released => "released",
            Self::AgentRemoved => "agent_removed",
        }
    }

    /// Whether the task has gone already, as opposed to being asked to end.
    pub(crate) fn has_ended(self) -> bool {
        match self {
            Self::Reclaimed(_) | Self::SetEnding => false,
            Self::Released | Self::AgentRemoved => true,
        }
    }
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}
