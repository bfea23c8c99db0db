//! Agents coming, changing and going.

use std::collections::BTreeSet;

use super::Cluster;
use super::devices::lay_running;
use crate::index::Change;
use crate::spec::{Agent, AgentUpdate, EndReason, RunningTask, TaskRef};
use crate::value::limits::MAX_TASKS_PER_ACCEPT;
use crate::value::{
    AgentId, AgentIx, DeviceAmounts, Devices, Resource, Resources, Result, bail, check_length,
    check_name, ensure_at_most, quoted,
};

impl Cluster {
    pub(crate) fn add_agent(&mut self, agent: Agent) -> Result<AgentId> {
        let enlarged = self.check_new_agent(&agent)?;
        let table = self.plan_devices(&agent.devices, &agent.devices, &agent.resources)?;
        let laid = match &agent.tasks[..] {
            [] => Vec::new(),
            tasks => self.lay_tasks(table.as_deref(), tasks)?,
        };
        let Agent {
            name,
            resources,
            attributes,
            region,
            tasks,
            taints,
            mut devices,
            ..
        } = agent;
        let agent = self.state.agents.insert(name, attributes, region);
        self.tell(Change::AgentAdded(agent));
        if table.is_some() {
            devices.retain(|_, list| !list.is_empty());
            self.state.agents.set_devices(agent, devices, table);
        }
        if !taints.is_empty() {
            self.state.agents.set_taints(agent, taints);
        }
        // An overcommitted agent comes in with enough for its tasks, and then shrinks.
        let (first, last) = match enlarged {
            Some(enlarged) => (enlarged, Some(resources)),
            None => (resources, None),
        };
        self.set_total(agent, first);

        if !tasks.is_empty() {
            let mut granted = BTreeSet::new();
            for (task, devices) in tasks.into_iter().zip(laid) {
                let grants = u64::from(granted.insert((task.framework, task.role.clone())));
                self.adopt_task(agent, task, devices, grants);
            }
            self.rescind_overdrawn();
        }
        if let Some(total) = last {
            self.set_total(agent, total);
        }
        if self
            .state
            .recovery
            .is_some_and(|(recovery, _)| recovery.is_met_by(self.state.agents.len()))
        {
            self.end_recovery();
        }
        Ok(self.state.agents.id(agent))
    }

    /// The devices of each task that a new agent brings.
    fn lay_tasks(
        &self,
        table: Option<&Devices>,
        tasks: &[RunningTask],
    ) -> Result<Vec<DeviceAmounts>> {
        let named = tasks.iter().map(|RunningTask { task, .. }| {
            Ok((&task.resources, self.named_devices(table, task)?))
        });
        let idle = Devices::idle_of(table);
        Ok(lay_running(table, idle, named.collect::<Result<_>>()?))
    }

    pub(crate) fn update_agent(&mut self, agent: AgentIx, update: AgentUpdate) -> Result<()> {
        if let Some(taints) = &update.taints {
            taints.check("taint")?;
        }
        let record = &self.state.agents[agent];
        let total = update.resources.unwrap_or_else(|| record.total().clone());
        let mut lists = record.device_lists().clone();
        lists.extend(update.devices.clone());
        lists.retain(|_, list| !list.is_empty());
        let devices = self.plan_devices(&update.devices, &lists, &total)?;
        if total != *record.total() || lists != *record.device_lists() {
            self.check_new_total(agent, &total)?;
            self.rescind_offers_on(agent);
            self.replace_devices(agent, lists, devices);
            self.set_total(agent, total);
        }
        if let Some(attributes) = update
            .attributes
            .filter(|new| new != self.state.agents[agent].attributes())
        {
            self.state.agents.set_attributes(agent, attributes);
            self.tell(Change::AttributesSet(agent));
            self.end_filters_on(agent);
            self.state
                .maintenance
                .unfilter_agent(&mut self.state.timers, agent);
        }
        if let Some(taints) = update
            .taints
            .filter(|new| new != self.state.agents[agent].taints())
        {
            self.rescind_by_rule(self.state.offers.on_agent(agent).collect());
            self.state.agents.set_taints(agent, taints);
            self.tell(Change::TaintsSet(agent));
        }
        Ok(())
    }

    pub(crate) fn remove_agent(&mut self, agent: AgentIx) -> Vec<TaskRef> {
        // This is no rule's choice, so it happens even if a log does not name the offers.
        self.rescind_offers_on(agent);
        self.set_window(agent, None);
        self.end_filters_on(agent);
        let tasks = Vec::from_iter(self.state.tasks.on_agent(agent));
        let end = |task| self.release_and_announce(task, EndReason::AgentRemoved);
        let ended = tasks.into_iter().map(end).collect();
        self.state
            .agents
            .set_devices(agent, Default::default(), None);
        self.set_total(agent, Resources::new());

        debug_assert!(
            self.state.offers.on_agent(agent).next().is_none(),
            "its offers have been rescinded"
        );
        self.state.offers.forget_agent(agent);
        self.state.tasks.forget_agent(agent);
        self.tell(Change::AgentRemoved(agent));
        self.state.holds.forget_agent(agent);
        self.state.agents.remove(agent);
        if self.state.agents.len() == 0 {
            self.state.mix = Default::default();
        }
        ended
    }

    pub(crate) fn set_agent_active(&mut self, agent: AgentIx, active: bool) {
        if !active {
            self.rescind_offers_on(agent);
        }
        self.state.agents.set_active(agent, active);
        self.tell(Change::ActivitySet(agent));
    }

    /// Gives `agent` a total that the catalog has checked. Each reserved item keeps its role.
    pub(super) fn set_total(&mut self, agent: AgentIx, total: Resources) {
        // The new roles are retained before the old are released, so that a role in both keeps its
        // slot.
        for owner in total.iter().filter_map(Resource::owner) {
            self.retain_role(owner);
        }
        let old = self.state.agents.set_total(agent, total);
        self.tell(Change::TotalSet { agent, old: &old });
        for owner in old.iter().filter_map(Resource::owner) {
            let role = self.state.roles.find(owner);
            self.release_role(role.expect("a reservation keeps its role"));
        }
    }

    fn end_filters_on(&mut self, agent: AgentIx) {
        for member in Vec::from_iter(self.index.filtered_by(agent).iter()) {
            let count = (self.state.filters).end_on_agent(&mut self.state.timers, member, agent);
            self.tell(Change::FiltersEnded {
                member,
                agents: &[agent],
                count,
                were_last: true,
            });
        }
    }

    /// Checks an agent that is to be added. If it is overcommitted, this returns a larger total
    /// that its tasks fit.
    fn check_new_agent(&self, agent: &Agent) -> Result<Option<Resources>> {
        agent.taints.check("taint")?;
        check_name(&agent.name, "agent's name")?;
        agent
            .region
            .as_deref()
            .map_or(Ok(()), |region| check_length(region, "region"))?;
        if self.state.agents.find(&agent.name).is_some() {
            bail!(
                DuplicateAgent,
                "there is already an agent named {}",
                quoted(&agent.name)
            );
        }
        self.index.catalog.check_total(
            &Resources::new(),
            &agent.resources,
            self.index.tree.held_in_all(),
        )?;
        self.check_none_pooled(&agent.name, &agent.resources)?;
        ensure_at_most(agent.tasks.len(), MAX_TASKS_PER_ACCEPT, "tasks in one call")?;
        if agent.tasks.is_empty() {
            return Ok(None);
        }
        self.check_pooled_sums(&agent.tasks)?;
        let enlarged = agent
            .overcommitted
            .then(|| self.enlarge(agent))
            .transpose()?;
        let mut left = enlarged.as_ref().unwrap_or(&agent.resources).clone();
        for running in &agent.tasks {
            self.check_running_task(running, &agent.name, &left)?;
            left.subtract(&running.task.resources.unshared());
        }
        Ok(enlarged)
    }

    /// The agent's total, with its unreserved resources raised to cover its tasks.
    fn enlarge(&self, agent: &Agent) -> Result<Resources> {
        // A mount disk has one size, so the first task to use it decides that.
        let is_mounted = |item: &Resource, used: &Resources| {
            let root = item.mount_root();
            root.is_some() && used.iter().any(|other| other.mount_root() == root)
        };
        let mut used = Resources::new();
        for running in &agent.tasks {
            let is_new = |item: &Resource| item.owner().is_none() && !is_mounted(item, &used);
            let local = self.state.split(&running.task.resources).local;
            used = used.checked_add(&local.filtered(is_new))?;
        }
        let rest = agent.resources.filtered(|item| !is_mounted(item, &used));
        let enlarged = rest.checked_add(&used.saturating_sub(&used.intersection(&rest)))?;
        (self.index.catalog).check_total(
            &Resources::new(),
            &enlarged,
            self.index.tree.held_in_all(),
        )?;
        Ok(enlarged)
    }

    fn check_new_total(&self, agent: AgentIx, total: &Resources) -> Result<()> {
        let record = &self.state.agents[agent];
        self.index
            .catalog
            .check_total(record.total(), total, self.index.tree.held_in_all())?;
        self.check_none_pooled(record.name(), total)?;
        let mut reserved = Resources::new();
        for task in self.state.tasks.on_agent(agent) {
            reserved.add(
                &self.state.tasks[task]
                    .resources
                    .filtered(|item| item.owner().is_some()),
            );
        }
        if !total.contains(&reserved) {
            let name = quoted(record.name());
            bail!(
                InsufficientResources,
                "tasks on agent {name} hold {reserved}, which its new total must keep"
            );
        }
        Ok(())
    }
}
