use std::time::Duration;

use crate::state::TaskRecord;
use crate::value::{AgentId, DeviceIds, FrameworkId, Key, Resources, Role, TaskId, TaskIx, Time};

view! {
    /// A running task.
    ///
    /// See [`Allocator::add_task`](crate::Allocator::add_task) for an example.
    TaskView(TaskIx): key, role, resources
}

impl<'a> TaskView<'a> {
    /// The allocator's id for it.
    pub fn id(&self) -> TaskId {
        self.cluster.state.tasks.id(self.slot)
    }

    /// The caller's key for it.
    pub fn key(&self) -> &'a Key {
        &self.record().details.key
    }

    /// The agent that it runs on.
    pub fn agent(&self) -> AgentId {
        self.cluster.state.agents.id(self.record().agent)
    }

    /// The framework that owns it.
    pub fn framework(&self) -> FrameworkId {
        self.cluster.state.frameworks[self.record().member].framework
    }

    /// The role that it counts towards.
    pub fn role(&self) -> &'a Role {
        &self.cluster.state.frameworks[self.record().member].role
    }

    /// What it holds.
    pub fn resources(&self) -> &'a Resources {
        self.record().whole()
    }

    /// The devices that it is on.
    pub fn devices(&self) -> DeviceIds {
        self.cluster.state.device_ids(self.slot)
    }

    /// When it started.
    pub fn started(&self) -> Time {
        self.record().details.started
    }

    /// The longest that it is expected to run.
    pub fn duration(&self) -> Option<Duration> {
        self.record().details.duration.map(Into::into)
    }

    /// Whether reclaim may name it.
    pub fn is_preemptible(&self) -> bool {
        self.record().details.preemptible
    }

    /// The group that it ends with.
    pub fn group(&self) -> Option<&'a Key> {
        self.record().details.group.as_deref()
    }

    /// The key of the request that it was launched for.
    pub fn request(&self) -> Option<&'a Key> {
        self.record()
            .details
            .origin
            .as_ref()
            .map(|origin| &origin.request)
    }

    /// The part of its request that it was launched for.
    pub fn part(&self) -> Option<&'a Key> {
        self.record().details.origin.as_ref()?.part.as_ref()
    }

    /// Its own priority, or else its request's.
    pub fn priority(&self) -> i32 {
        self.record().details.priority
    }

    /// Whether advice that names it has been [committed](crate::Allocator::commit) to, or it has
    /// been [set ending](crate::Allocator::set_ending).
    pub fn is_ending(&self) -> bool {
        self.record().details.is_ending()
    }

    fn record(&self) -> &'a TaskRecord {
        &self.cluster.state.tasks[self.slot]
    }
}
