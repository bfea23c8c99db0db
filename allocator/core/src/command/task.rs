//! Tasks as calls describe them.

use std::time::Duration;

use crate::{DeviceIds, Key, Resources, Role, Task, Time};

/// A task that is already running when the allocator hears of it.
#[derive(Clone, Debug)]
pub(crate) struct ArrivingTask {
    pub(crate) framework: String,
    pub(crate) role: Role,
    pub(crate) started: Option<Time>,
    pub(crate) task: NamedTask,
}

#[derive(Clone, Debug)]
pub(crate) struct NamedTask {
    pub(crate) name: Key,
    pub(crate) resources: Resources,
    pub(crate) preemptible: Option<bool>,
    pub(crate) group: Option<Key>,
    pub(crate) request: Option<Key>,
    pub(crate) part: Option<Key>,
    pub(crate) priority: Option<i32>,
    pub(crate) duration: Option<Duration>,
    pub(crate) devices: DeviceIds,
}

impl NamedTask {
    pub(crate) fn to_task(&self) -> Task {
        let task = Task::new(self.name.clone(), self.resources.clone());
        let task = self.preemptible.into_iter().fold(task, Task::preemptible);
        let task = task.devices(self.devices.clone());
        let task = self.group.iter().fold(task, Task::group);
        let task = self.request.iter().fold(task, Task::request);
        let task = self.part.iter().fold(task, Task::part);
        let task = self.duration.into_iter().fold(task, Task::duration);
        self.priority.into_iter().fold(task, Task::priority)
    }
}
