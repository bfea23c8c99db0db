//! What a launch has started.

use std::sync::Arc;

use super::request::Origin;
use super::task::TaskRef;
use crate::value::{AgentId, DeviceIds, FrameworkId, Key, OfferId, Resources, TaskId};

/// A task that [`launch`](crate::Allocator::launch) has made, with all that it takes to start it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchedTask {
    pub(crate) task: TaskRef,
    pub(crate) offer: OfferId,
    pub(crate) origin: Arc<Origin>,
    pub(crate) devices: DeviceIds,
}

impl LaunchedTask {
    /// The id to [release](crate::Allocator::release) once the task has ended.
    pub fn id(&self) -> TaskId {
        self.task.id
    }

    /// The name that the allocator gave it, and gives to no other task.
    pub fn key(&self) -> &Key {
        &self.task.key
    }

    /// The agent to start it on.
    pub fn agent(&self) -> AgentId {
        self.task.agent
    }

    /// The framework that owns it.
    pub fn framework(&self) -> FrameworkId {
        self.task.framework
    }

    /// The offer that it came from.
    pub fn offer(&self) -> OfferId {
        self.offer
    }

    /// The key of the request that it answers.
    pub fn request(&self) -> &Key {
        &self.origin.request
    }

    /// The part's name, if the request has parts.
    pub fn part(&self) -> Option<&Key> {
        self.origin.part.as_ref()
    }

    /// Which of the request's [alternatives](crate::Request::alternatives) it got, counting from 0.
    pub fn alternative(&self) -> Option<usize> {
        self.origin.alternative.map(Into::into)
    }

    /// What it holds.
    pub fn resources(&self) -> &Resources {
        &self.origin.shape
    }

    /// The devices that it is on.
    pub fn devices(&self) -> &DeviceIds {
        &self.devices
    }
}

/// The names for the tasks of the offer with this number. No number is used twice, so no name is.
///
/// A log does not hold the names, so their form is fixed.
pub(crate) fn task_names(offer: u64) -> impl Iterator<Item = Key> {
    (0_u64..).map(move |at| format!("task-{offer}-{at}").into())
}
