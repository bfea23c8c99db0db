//! Accepting an offer, and what comes of it.

use std::time::Duration;

use smallvec::SmallVec;

use super::task::Task;
use crate::value::limits::DEFAULT_REFUSAL;
use crate::value::{Key, Operation, Resources, TaskId};

/// What to do with an offer: its operations in order, then its tasks. The rest goes back.
///
/// See [`Allocator::accept`](crate::Allocator::accept) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Accept {
    pub(crate) operations: Vec<Operation>,
    pub(crate) tasks: SmallVec<[Task; 1]>,
    pub(crate) refuse_rest: Duration,
}

impl Accept {
    /// An answer with no tasks or operations yet.
    pub fn new() -> Self {
        Self {
            operations: Vec::new(),
            tasks: SmallVec::new(),
            refuse_rest: DEFAULT_REFUSAL,
        }
    }

    /// Short for [`launch`](Self::launch) of a plain [`Task`].
    pub fn task(self, key: impl Into<Key>, resources: Resources) -> Self {
        self.launch(Task::new(key, resources))
    }

    /// Adds a task.
    pub fn launch(mut self, task: Task) -> Self {
        self.tasks.push(task);
        self
    }

    /// Launches each of `tasks`.
    pub fn launch_all(mut self, tasks: impl IntoIterator<Item = Task>) -> Self {
        self.tasks.extend(tasks);
        self
    }

    /// Adds an operation.
    pub fn operation(mut self, operation: Operation) -> Self {
        self.operations.push(operation);
        self
    }

    /// How long the rest is not offered to this subscription again: 5 seconds by default.
    pub fn refuse_rest(self, refuse_rest: Duration) -> Self {
        Self {
            refuse_rest,
            ..self
        }
    }
}

impl Default for Accept {
    fn default() -> Self {
        Self::new()
    }
}

/// The result of an [`accept`](crate::Allocator::accept).
///
/// See [`Allocator::accept`](crate::Allocator::accept) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launched(pub(crate) SmallVec<[TaskId; 2]>);

impl Launched {
    /// The new tasks, in the order that they were given.
    pub fn tasks(&self) -> &[TaskId] {
        &self.0
    }
}
