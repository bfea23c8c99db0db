use std::ops::Deref;
use std::sync::Arc;

use super::allocations::{AllocationRecord, Allocations};
use super::slots::MemberIx;
use crate::audit::{Audit, audit_eq};
use crate::spec::{Origin, Task};
#[cfg(feature = "save")]
use crate::store::Contents;
use crate::value::{
    AgentIx, DeviceAmounts, Key, Lot, Resources, Result, Span, Split, TaskId, TaskIx, Time, bail,
};

pub(crate) type TaskRecord = AllocationRecord<TaskIx, TaskDetails>;

/// The running tasks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tasks {
    allocations: Allocations<TaskIx, TaskDetails>,
    ending: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct TaskDetails {
    pub(crate) key: Key,
    pub(crate) started: Time,
    pub(crate) duration: Option<Span>,
    /// The longest past run of its subscription when it started, if there was any.
    pub(crate) guess: Option<Span>,
    /// How long a hold waited for this task. Fairness does not end the task until it has run as
    /// long.
    pub(crate) shield: Option<Span>,
    /// This is boxed, as most tasks have no group.
    pub(crate) group: Option<Box<Key>>,
    pub(crate) origin: Option<Arc<Origin>>,
    /// What it holds of the pool, or `None` if all that it holds is on its agent.
    pub(crate) pooled: Option<Box<Pooled>>,
    pub(crate) priority: i32,
    pub(crate) preemptible: bool,
    /// When the caller promised to end it.
    pub(crate) ending_since: Option<Time>,
}

/// What a task holds of the pool.
#[derive(Clone, Debug)]
pub(crate) struct Pooled {
    part: Resources,
    /// `part`, plus what the task holds of its agent.
    whole: Resources,
}

impl Pooled {
    #[inline]
    pub(crate) fn of(split: &Split) -> Option<Box<Self>> {
        (!split.pooled.is_empty()).then(|| {
            let mut whole = split.local.clone();
            whole.add(&split.pooled);
            Box::new(Self {
                part: split.pooled.clone(),
                whole,
            })
        })
    }
}

impl TaskRecord {
    /// What it holds of the pool, if anything. Its `resources` are what it holds of its agent.
    #[inline]
    pub(crate) fn pooled(&self) -> Option<&Resources> {
        self.details.pooled.as_ref().map(|pooled| &pooled.part)
    }

    /// All that it holds, of its agent and of the pool.
    #[inline]
    pub(crate) fn whole(&self) -> &Resources {
        self.details
            .pooled
            .as_ref()
            .map_or(&self.resources, |pooled| &pooled.whole)
    }
}

impl TaskDetails {
    #[inline]
    pub(crate) fn is_ending(&self) -> bool {
        self.ending_since.is_some()
    }
}

/// What the allocator adds to the caller's description of a new task.
pub(crate) struct Birth {
    pub(crate) split: Split,
    pub(crate) started: Time,
    pub(crate) devices: DeviceAmounts,
    pub(crate) origin: Option<Arc<Origin>>,
    pub(crate) guess: Option<Span>,
    pub(crate) shield: Option<Span>,
}

impl Tasks {
    #[inline]
    pub(crate) fn id(&self, task: TaskIx) -> TaskId {
        TaskId(self.handle(task))
    }

    #[inline]
    pub(crate) fn resolve(&self, id: TaskId) -> Result<TaskIx> {
        let Some(task) = self.slot(id.0) else {
            bail!(UnknownTask, "{id} is not running")
        };
        Ok(task)
    }

    pub(crate) fn any_ending(&self) -> bool {
        self.ending > 0
    }

    /// What the agent's tasks keep from others. Only the tasks that `counts` accepts are included.
    pub(crate) fn used_on(&self, agent: AgentIx, counts: impl Fn(TaskIx) -> bool) -> Lot {
        let mut used = Lot::EMPTY;
        for task in self.on_agent(agent).filter(|&task| counts(task)) {
            used.add(&self[task].unshared());
        }
        used
    }

    #[inline]
    pub(crate) fn insert(
        &mut self,
        agent: AgentIx,
        member: MemberIx,
        task: Task,
        Birth {
            split,
            started,
            devices,
            origin,
            guess,
            shield,
        }: Birth,
    ) -> TaskId {
        let Task {
            key,
            preemptible,
            group,
            priority,
            duration,
            ..
        } = task;
        let details = TaskDetails {
            key,
            started,
            duration: duration.or(origin.as_ref().and_then(|origin| origin.duration)),
            group: group.map(Box::new),
            priority: priority
                .or(origin.as_ref().map(|origin| origin.priority))
                .unwrap_or(0),
            preemptible: preemptible
                .unwrap_or(origin.as_ref().is_none_or(|origin| origin.preemptible)),
            origin,
            pooled: Pooled::of(&split),
            guess,
            shield,
            ending_since: None,
        };
        TaskId(self.allocations.insert(
            agent,
            member,
            Lot {
                resources: split.local,
                devices,
            },
            details,
        ))
    }

    #[inline]
    pub(crate) fn remove(&mut self, task: TaskIx) -> TaskRecord {
        let record = self.allocations.remove(task);
        self.ending -= usize::from(record.details.is_ending());
        record
    }

    /// Marks the task as ending, or with `None` spares it. A task that is ending already keeps its
    /// time.
    pub(crate) fn set_ending(&mut self, task: TaskIx, since: Option<Time>) {
        let own = &mut self.allocations[task].details.ending_since;
        self.ending = self.ending + usize::from(since.is_some()) - usize::from(own.is_some());
        *own = since.map(|since| own.unwrap_or(since));
    }

    pub(crate) fn set_duration(&mut self, task: TaskIx, duration: Option<Span>) {
        self.allocations[task].details.duration = duration;
    }

    pub(crate) fn set_devices(&mut self, task: TaskIx, devices: DeviceAmounts) {
        self.allocations[task].devices = devices;
    }

    /// Changes what the task holds, and returns its record as it was before.
    pub(crate) fn resize(
        &mut self,
        task: TaskIx,
        split: Split,
        devices: DeviceAmounts,
    ) -> TaskRecord {
        let record = &mut self.allocations[task];
        let old = record.clone();
        record.details.pooled = Pooled::of(&split);
        record.resources = split.local;
        record.devices = devices;
        old
    }

    pub(crate) fn forget_agent(&mut self, agent: AgentIx) {
        self.allocations.forget_agent(agent);
    }

    pub(crate) fn forget_member(&mut self, member: MemberIx) {
        self.allocations.forget_member(member);
    }

    pub(crate) fn audit(&self) -> Audit {
        audit_eq!(
            self.ending,
            self.iter()
                .filter(|(_, task)| task.details.is_ending())
                .count(),
            "ending tasks"
        );
        self.allocations.audit("tasks")
    }
}

impl Deref for Tasks {
    type Target = Allocations<TaskIx, TaskDetails>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.allocations
    }
}

#[cfg(feature = "save")]
impl Tasks {
    /// Rebuilds the table from a save. Returns `None` if a slot is used twice.
    pub(crate) fn restore(contents: Contents<TaskRecord>) -> Option<Self> {
        let ending = contents
            .1
            .iter()
            .filter(|(_, task)| task.details.is_ending());
        Some(Self {
            ending: ending.count(),
            allocations: Allocations::restore(contents)?,
        })
    }
}
