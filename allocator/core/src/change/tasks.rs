//! Tasks that arrive already running, and the end of any task.

use std::sync::Arc;

use super::Cluster;
use super::devices::{any_of, lay_running};
use crate::index::{Change, Placed};
use crate::spec::{EndReason, Origin, RunningTask, TaskRef};
use crate::state::Birth;
use crate::value::{AgentIx, DeviceAmounts, Resources, Result, Span, TaskId, TaskIx, bail, quoted};

impl Cluster {
    pub(crate) fn add_task(&mut self, agent: AgentIx, running: RunningTask) -> Result<TaskId> {
        let record = &self.state.agents[agent];
        let free = &self.index.stocks[agent].free;
        let shape = &self.state.split(&running.task.resources).local;
        self.check_pooled_sums(std::slice::from_ref(&running))?;
        let left = if free.resources.contains(shape) {
            free.clone()
        } else {
            self.state.unused_on(agent)
        };
        self.check_running_task(&running, record.name(), &left.resources)?;
        let table = record.devices().cloned();
        let named = self.named_devices(table.as_deref(), &running.task)?;
        let has_devices = match (&named, &table) {
            (Some(named), _) => free.devices.contains(named),
            (None, Some(table)) => {
                any_of(table, shape).count_on_devices(&free.devices, |_| true) > 0
            }
            (None, None) => true,
        };
        // A running task is a fact and an offer only a promise, so the offer gives way.
        if !has_devices || !free.resources.contains(&shape.unshared()) {
            self.rescind_offers_on(agent);
        }
        let free = self.index.stocks[agent].free.devices.clone();
        let devices = lay_running(table.as_deref(), free, vec![(shape, named)]).remove(0);
        self.state.maintenance.recheck(agent);
        let task = self.adopt_task(agent, running, devices, 0);
        if self.state.tasks[task.0.slot].pooled().is_some() {
            self.rescind_overdrawn();
        }
        Ok(task)
    }

    /// Ends a task that its owner has released, and learns its run time. A victim's run time is not
    /// learned, and its owner is told, since someone else may have stopped it.
    #[inline]
    pub(crate) fn finish(&mut self, task: TaskIx) -> TaskRef {
        let record = &self.state.tasks[task];
        if record.details.is_ending() {
            return self.release_and_announce(task, EndReason::Released);
        }
        let run = Span::between(record.details.started, self.state.now);
        self.state.frameworks.learn_run(record.member, run);
        self.release(task)
    }

    pub(super) fn release_and_announce(&mut self, task: TaskIx, reason: EndReason) -> TaskRef {
        let ended = self.release(task);
        self.state.task_events.push(ended.clone(), reason);
        ended
    }

    /// Ends a task, and frees what it held.
    #[inline]
    pub(crate) fn release(&mut self, task: TaskIx) -> TaskRef {
        let id = self.state.tasks.id(task);
        let gone = self.state.tasks.remove(task);
        self.count_use(gone.member, gone.whole(), false);
        self.tell(Change::PoolHeld {
            task: &gone,
            added: false,
        });
        let what = (&gone).into();
        if !gone.details.preemptible {
            self.tell(Change::Lasting { what, added: false });
        }
        self.tell(Change::TaskEnded(what));
        if let Some(placed) = Placed::of_task(&gone) {
            self.tell(Change::Unplaced(placed));
        }
        let framework = self.state.frameworks[gone.member].framework;
        self.prune(gone.member);
        TaskRef {
            id,
            key: gone.details.key,
            agent: self.state.agents.id(gone.agent),
            framework,
        }
    }

    /// Marks the task as ending for `reason`, and tells its owner once. `None` spares it.
    pub(crate) fn set_ending(&mut self, task: TaskIx, reason: Option<EndReason>) {
        let named = self.state.describe_task(task);
        match (self.state.tasks[task].details.is_ending(), reason) {
            (false, Some(reason)) => self.state.task_events.push(named, reason),
            (true, None) => self.state.task_events.retract(named.framework, named.id),
            _ => {}
        }
        if let Some(placed) = Placed::of_task(&self.state.tasks[task]) {
            self.index.apply(&self.state, Change::Unplaced(placed));
        }
        self.state
            .tasks
            .set_ending(task, reason.map(|_| self.state.now));
        self.state.holds.note_change(self.state.tasks[task].agent);
        if let Some(placed) = Placed::of_task(&self.state.tasks[task]) {
            self.index.apply(&self.state, Change::Placed(placed));
            self.follow_tie(task);
        }
    }

    /// Updates the task's request. A gang's running task rules out its other alternatives, which
    /// ends any hold for those.
    #[inline]
    fn follow_tie(&mut self, task: TaskIx) {
        let task = &self.state.tasks[task];
        let origin = task
            .details
            .origin
            .as_ref()
            .filter(|origin| origin.alternative.is_some());
        if let Some(request) =
            origin.and_then(|origin| self.state.requests.find(task.member, &origin.request))
        {
            self.follow_demand(request);
        }
    }

    pub(crate) fn set_duration(&mut self, task: TaskIx, duration: Option<Span>) -> Result<()> {
        duration.into_iter().try_for_each(Span::check)?;
        self.state.tasks.set_duration(task, duration);
        self.state.holds.note_change(self.state.tasks[task].agent);
        Ok(())
    }

    /// Checks a running task that arrives on the agent named `agent`, where `left` is unused.
    pub(super) fn check_running_task(
        &self,
        running: &RunningTask,
        agent: &str,
        left: &Resources,
    ) -> Result<()> {
        let task = &running.task;
        self.state.frameworks.resolve(running.framework)?;
        task.check()?;
        let split = self.state.split(&task.resources);
        split.check("task", &task.key)?;
        if !left.contains(&split.local) {
            let key = &task.key;
            let needs = &split.local;
            let agent = quoted(agent);
            bail!(
                InsufficientResources,
                "task {key:?} needs {needs:?}, but agent {agent} has only {left:?} left"
            );
        }
        Ok(())
    }

    /// Adds a task that has been checked, and fits what the others leave of the total.
    pub(super) fn adopt_task(
        &mut self,
        agent: AgentIx,
        running: RunningTask,
        devices: DeviceAmounts,
        grants: u64,
    ) -> TaskId {
        let member = self.join(running.framework.0.slot, &running.role);
        let started = running.started.unwrap_or(self.state.now);
        let task = running.task;
        let split = self.state.split(&task.resources);
        let origin = task.request.clone().map(|request| Origin {
            request,
            part: task.part.clone(),
            priority: 0,
            duration: None,
            preemptible: true,
            alternative: None,
            shape: task.resources.clone(),
            split: split.clone(),
        });
        let birth = Birth {
            split,
            started,
            devices,
            origin: origin.map(Arc::new),
            guess: self.state.frameworks[member].runs.longest(),
            shield: None,
        };
        let id = self.state.tasks.insert(agent, member, task, birth);
        self.state.frameworks.grant(member, grants);
        let what = (&self.state.tasks[id.0.slot]).into();
        self.index
            .apply(&self.state, Change::TaskAdded { what, grants });
        self.follow_new_task(id.0.slot);
        id
    }

    /// Counts a new task towards its request, its role's quota, and past use.
    #[inline]
    pub(super) fn follow_new_task(&mut self, task: TaskIx) {
        let record = &self.state.tasks[task];
        if let Some(placed) = Placed::of_task(record) {
            self.index.apply(&self.state, Change::Placed(placed));
        }
        self.index.apply(
            &self.state,
            Change::PoolHeld {
                task: record,
                added: true,
            },
        );
        if !record.details.preemptible {
            let what = record.into();
            self.index
                .apply(&self.state, Change::Lasting { what, added: true });
        }
        self.count_use(record.member, &record.whole().clone(), true);
    }
}
