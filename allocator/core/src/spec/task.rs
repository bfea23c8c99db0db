use std::time::Duration;

use crate::value::{
    AgentId, DeviceIds, FrameworkId, Key, Resources, Result, Role, Span, TaskId, Time, bail,
};

/// Work that holds resources until it is [released](crate::Allocator::release).
///
/// See [`Allocator::accept`](crate::Allocator::accept) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Task {
    pub(crate) key: Key,
    pub(crate) resources: Resources,
    pub(crate) preemptible: Option<bool>,
    pub(crate) group: Option<Key>,
    pub(crate) request: Option<Key>,
    pub(crate) part: Option<Key>,
    pub(crate) priority: Option<i32>,
    pub(crate) duration: Option<Span>,
    /// This is boxed, as most tasks name no devices.
    pub(crate) devices: Option<Box<DeviceIds>>,
}

impl Task {
    /// A task with a key of the caller's, which comes back wherever the task is named and need
    /// not be unique.
    pub fn new(key: impl Into<Key>, resources: Resources) -> Self {
        Self {
            key: key.into(),
            resources,
            preemptible: None,
            group: None,
            request: None,
            part: None,
            priority: None,
            duration: None,
            devices: None,
        }
    }

    /// Whether [`reclaim`](crate::Allocator::reclaim) may name it, as it may by default.
    pub fn preemptible(self, preemptible: bool) -> Self {
        Self {
            preemptible: Some(preemptible),
            ..self
        }
    }

    /// Ties it to the framework's other tasks in `group`: reclaim names all of them or none. The
    /// tasks that a gang cannot do without have its key as their group by default.
    pub fn group(self, group: impl Into<Key>) -> Self {
        Self {
            group: Some(group.into()),
            ..self
        }
    }

    /// The request that it answers. Needed only if its offer fills several. A [`RunningTask`] that
    /// names it counts towards that request's minimum and its domains.
    pub fn request(self, request: impl Into<Key>) -> Self {
        Self {
            request: Some(request.into()),
            ..self
        }
    }

    /// The [part](crate::Part) that it answers. Needed only if its offer fills several.
    pub fn part(self, part: impl Into<Key>) -> Self {
        Self {
            part: Some(part.into()),
            ..self
        }
    }

    /// Sets its priority. By default it has its request's, or else 0.
    pub fn priority(self, priority: i32) -> Self {
        Self {
            priority: Some(priority),
            ..self
        }
    }

    /// The longest that it is expected to run, in place of its request's
    /// [`duration`](crate::Request::duration).
    pub fn duration(self, duration: Duration) -> Self {
        Self {
            duration: Some(duration.into()),
            ..self
        }
    }

    /// The devices that it uses. Left out, they are the next of its [`Fill`](crate::Fill), or the
    /// allocator picks them. [`TaskView::devices`](crate::TaskView::devices) tells which.
    pub fn devices(self, devices: DeviceIds) -> Self {
        Self {
            devices: (!devices.is_empty()).then(|| Box::new(devices)),
            ..self
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.key.check()?;
        self.group
            .iter()
            .chain(&self.request)
            .chain(&self.part)
            .try_for_each(Key::check)?;
        if self.resources.is_empty() {
            bail!(InvalidResources, "task {:?} has no resources", self.key);
        }
        self.duration.into_iter().try_for_each(Span::check)
    }
}

/// A task that was launched before the allocator knew of it.
///
/// See [`Allocator::add_task`](crate::Allocator::add_task) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct RunningTask {
    pub(crate) framework: FrameworkId,
    pub(crate) role: Role,
    pub(crate) task: Task,
    pub(crate) started: Option<Time>,
}

impl RunningTask {
    /// A task of `framework` that counts towards `role`, whether or not it still subscribes to it.
    pub fn new(framework: FrameworkId, role: Role, task: Task) -> Self {
        Self {
            framework,
            role,
            task,
            started: None,
        }
    }

    /// Sets when it started, which is now by default. Its duration and its age for reclaim count
    /// from then.
    pub fn started(self, started: Time) -> Self {
        Self {
            started: Some(started),
            ..self
        }
    }
}

/// A task's names. They stay readable after it has gone.
///
/// See [`Allocator::remove_agent`](crate::Allocator::remove_agent) for an example.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskRef {
    pub(crate) id: TaskId,
    pub(crate) key: Key,
    pub(crate) agent: AgentId,
    pub(crate) framework: FrameworkId,
}

impl TaskRef {
    /// The allocator's id for it.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// The caller's key for it.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Its agent.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// Its framework.
    pub fn framework(&self) -> FrameworkId {
        self.framework
    }
}
