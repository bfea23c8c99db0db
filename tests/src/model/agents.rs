//! The calls about agents, the tasks that arrive with them, and recovery.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use offerwheel::{Attributes, EndReason, ErrorKind, FilterEnd, Resource, Resources, Time, Window};

use super::devices::named_need;
use super::state::{Agent, Model, Recovery, Task};
use super::time::{at_least_a_tick, check_duration};
use super::{Outcome, require, require_names};
use crate::call::{AgentSpec, DeviceSpec, RunningSpec, TaskSpec};
use crate::fact::Fact;
use crate::items::{is_divisible, less, only, owner, shares};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ValueType {
    Scalar,
    Ranges,
    Set,
}

impl Model {
    pub(super) fn add_agent(&mut self, spec: &AgentSpec) -> Outcome {
        require(
            !self.agents.contains_key(&spec.name),
            ErrorKind::DuplicateAgent,
        )?;
        self.check_total(&spec.resources)?;
        require_names(&spec.taints)?;
        if spec.overcommitted {
            (spec.tasks.iter())
                .try_for_each(|running| self.check_types(&running.task.resources))?;
            let tasks = spec.tasks.iter().map(|running| &running.task.resources);
            let mut types = BTreeMap::new();
            let mut items = tasks.chain([&spec.resources]).flat_map(Resources::iter);
            require(
                items.all(|item| {
                    *types.entry(item.name()).or_insert(value_type(item)) == value_type(item)
                }),
                ErrorKind::TypeMismatch,
            )?;
        }
        let mut left = spec.resources.clone();
        for (index, running) in spec.tasks.iter().enumerate() {
            self.known_framework(&running.member.framework)?;
            left = if spec.overcommitted {
                // No total is large enough for two tasks that use one port or one mount disk.
                let whole = only(&running.task.resources, |item| !is_divisible(item));
                let is_apart = |other: &RunningSpec| less(&whole, &other.task.resources) == whole;
                require(
                    spec.tasks[..index].iter().all(is_apart),
                    ErrorKind::InsufficientResources,
                )?;
                take_reserved(&left, &self.checked_on_its_agent(&running.task)?)?
            } else {
                take(&left, &self.checked_on_its_agent(&running.task)?)?
            };
        }

        let listed = self.check_list(spec.devices.as_deref(), &[], &spec.resources)?;
        let devices = self.devices_of(&spec.resources, &listed);
        for running in &spec.tasks {
            named_need(&running.task, &devices)?;
        }

        let agent = Agent {
            listed,
            total: spec.resources.clone(),
            attributes: spec.attributes.clone(),
            region: spec.region.clone(),
            taints: spec.taints.iter().cloned().collect(),
            active: true,
            window: None,
            answers: BTreeMap::new(),
        };
        self.agents.insert(spec.name.clone(), agent);
        for running in &spec.tasks {
            self.push_running(&spec.name, running);
        }
        self.lay_running(&spec.name);
        self.rescind_overdrawn();
        for member in BTreeSet::from_iter(spec.tasks.iter().map(|running| &running.member)) {
            self.grant(member);
        }
        Ok(())
    }

    pub(super) fn add_task(&mut self, agent: &str, running: &RunningSpec) -> Outcome {
        let total = self.known_agent(agent)?.total.clone();
        self.known_framework(&running.member.framework)?;
        let unused = self
            .tasks_on(agent)
            .fold(total, |left, t| less(&left, &t.spec.resources));
        let local = self.checked_on_its_agent(&running.task)?;
        take(&unused, &local)?;

        let room = self.device_room(agent);
        let need = named_need(&running.task, &room.devices)?;
        if !self.free(agent).contains(&local.resources) || !room.can_lay(&[need]) {
            self.rescind(|offer| offer.agent == agent);
        }
        self.push_running(agent, running);
        self.lay_running(agent);
        self.rescind_overdrawn();
        Ok(())
    }

    pub(super) fn update_agent(
        &mut self,
        name: &str,
        resources: Option<&Resources>,
        attributes: Option<&Attributes>,
        taints: Option<&[String]>,
        devices: Option<&[DeviceSpec]>,
    ) -> Outcome {
        let old = self.known_agent(name)?.clone();
        require_names(taints.unwrap_or_default())?;
        let total = resources.unwrap_or(&old.total);
        let listed = self.check_list(devices, &old.listed, total)?;
        if *total != old.total || listed != old.listed {
            self.check_total(total)?;
            (self.tasks_on(name))
                .try_fold(total.clone(), |left, task| take_reserved(&left, &task.spec))?;
            self.known_agent(name)?.total = total.clone();
            self.known_agent(name)?.listed = listed;
            self.rescind(|offer| offer.agent == name);
            self.lay_running(name);
        }
        if let Some(attributes) = attributes.filter(|new| **new != old.attributes) {
            self.known_agent(name)?.attributes = attributes.clone();
            self.end_filters(FilterEnd::AgentChanged, |filter| filter.agent == name);
            self.inverse_filters.retain(|filter| filter.agent != name);
        }
        let taints = taints.map(|names| names.iter().cloned().collect());
        if let Some(taints) = taints.filter(|new| *new != old.taints) {
            self.known_agent(name)?.taints = taints;
            self.rescind(|offer| offer.agent == name);
        }
        Ok(())
    }

    pub(super) fn remove_agent(&mut self, name: &str) -> Outcome {
        self.agents.remove(name).ok_or(ErrorKind::UnknownAgent)?;
        self.rescind(|offer| offer.agent == name);
        self.end_filters(FilterEnd::AgentChanged, |filter| filter.agent == name);
        self.end_inverse_offers(|agent, _| agent == name);
        for task in self.tasks.extract_if(.., |task| task.agent == name) {
            let event = task.event(EndReason::AgentRemoved);
            self.task_events.push(Fact::TaskEnded(event));
        }
        // A later agent of the same name is another agent.
        for hold in &mut self.holds {
            if hold.agents.remove(name) {
                hold.lots.clear();
            }
        }
        for pins in self.holds.iter_mut().filter_map(|hold| hold.pins.as_mut()) {
            pins.retain(|pin| pin.agent != name);
        }
        Ok(())
    }

    pub(super) fn set_agent_active(&mut self, name: &str, active: bool) -> Outcome {
        self.known_agent(name)?.active = active;
        if !active {
            self.rescind(|offer| offer.agent == name);
        }
        Ok(())
    }

    pub(super) fn set_window(&mut self, name: &str, window: Option<Window>) -> Outcome {
        let agent = self.known_agent(name)?;
        agent.window = window;
        agent.answers.clear();
        self.rescind(|offer| offer.agent == name);
        self.end_inverse_offers(|agent, _| agent == name);
        Ok(())
    }

    pub(super) fn recover(
        &mut self,
        expected: usize,
        fraction: f64,
        timeout: Duration,
        now: Time,
    ) -> Outcome {
        require((0.0..=1.0).contains(&fraction), ErrorKind::InvalidArgument)?;
        self.now = now;
        self.recovery = Some(Recovery {
            expected,
            fraction,
            ends: now + timeout,
        });
        Ok(())
    }

    pub(super) fn known_agent(&mut self, name: &str) -> Outcome<&mut Agent> {
        self.agents.get_mut(name).ok_or(ErrorKind::UnknownAgent)
    }

    pub(super) fn tasks_on(&self, agent: &str) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(move |task| task.agent == agent)
    }

    /// The type of each resource name that an agent, a task, a quota, the pool or past use has.
    pub(super) fn value_types(&self) -> BTreeMap<&str, ValueType> {
        let in_tasks = self
            .tasks
            .iter()
            .flat_map(|task| task.spec.resources.iter().chain(task.pooled.iter()));
        let items = self.cluster_items().chain(in_tasks);
        let in_quotas = (self.quotas.values())
            .flat_map(|quota| quota.guarantees.iter().chain(quota.limits.iter()))
            .chain(self.pool.iter())
            .map(|(name, _)| (name, ValueType::Scalar));
        items
            .map(|item| (item.name(), value_type(item)))
            .chain(in_quotas)
            .chain((self.past_use_figures()).map(|(_, name, _)| (name, ValueType::Scalar)))
            .collect()
    }

    fn check_types(&self, resources: &Resources) -> Outcome {
        let types = self.value_types();
        let agrees = |item: &Resource| {
            types
                .get(item.name())
                .is_none_or(|t| *t == value_type(item))
        };
        require(resources.iter().all(agrees), ErrorKind::TypeMismatch)
    }

    fn check_total(&self, total: &Resources) -> Outcome {
        self.check_types(total)?;
        require(
            total.iter().all(|item| !self.is_pooled(item.name())),
            ErrorKind::InvalidResources,
        )
    }

    pub(super) fn checked_on_its_agent(&self, task: &TaskSpec) -> Outcome<TaskSpec> {
        require(!task.resources.is_empty(), ErrorKind::InvalidResources)?;
        check_duration(task.duration)?;
        let local = self.on_its_agent(task);
        require(!local.resources.is_empty(), ErrorKind::InvalidResources)?;
        Ok(local)
    }

    fn push_running(&mut self, agent: &str, running: &RunningSpec) {
        self.tasks.push(Task {
            agent: agent.to_owned(),
            member: running.member.clone(),
            spec: remembered(self.on_its_agent(&running.task)),
            pooled: self.split(&running.task.resources).pooled,
            started: running.started.unwrap_or(self.now),
            guess: self.guess(&running.member),
            shield: Duration::ZERO,
            ending_since: None,
            devices: shares(&running.task.devices, &running.task.resources),
            alternative: None,
        });
    }
}

/// The task as the allocator remembers it. It drops the part of a task that names no request.
pub(super) fn remembered(task: TaskSpec) -> TaskSpec {
    TaskSpec {
        part: task.request.and(task.part),
        duration: task.duration.map(at_least_a_tick),
        ..task
    }
}

/// What is left of `pool` once `task` runs in it.
pub(super) fn take(pool: &Resources, task: &TaskSpec) -> Outcome<Resources> {
    require(
        pool.contains(&task.resources),
        ErrorKind::InsufficientResources,
    )?;
    Ok(less(pool, &task.resources))
}

/// Like `take`, for an agent whose tasks may exceed its total. What the task has reserved must
/// still be there.
fn take_reserved(pool: &Resources, task: &TaskSpec) -> Outcome<Resources> {
    let reserved = only(&task.resources, |item| owner(item).is_some());
    require(pool.contains(&reserved), ErrorKind::InsufficientResources)?;
    Ok(less(pool, &reserved))
}

fn value_type(item: &Resource) -> ValueType {
    match (item.as_ranges(), item.as_set()) {
        (Some(_), _) => ValueType::Ranges,
        (_, Some(_)) => ValueType::Set,
        _ => ValueType::Scalar,
    }
}
