//! A running task that grows or shrinks in place.

use super::Cluster;
use super::growth::Growth;
use crate::index::{Amounts, Change};
use crate::state::{RunTime, TaskRecord};
use crate::value::{
    Amount, DeviceAmounts, Lot, Resource, Resources, Result, Split, TaskIx, bail, quoted,
};

impl Cluster {
    pub(crate) fn resize(&mut self, task: TaskIx, resources: &Resources) -> Result<()> {
        let record = &self.state.tasks[task];
        let split = self.split_resized(record, resources)?;
        let devices = self.place_resized(record, &split.local)?;
        self.check_resized(record, &split, &devices)?;

        let old = self.state.tasks.resize(task, split, devices);
        let new = self.state.tasks[task].clone();
        // The new resources are counted before the old are dropped, so that a name in both keeps
        // its column.
        for (task, added) in [(&new, true), (&old, false)] {
            let what = task.into();
            self.tell(Change::PoolHeld { task, added });
            self.tell(if added {
                Change::Charged(what)
            } else {
                Change::Refunded(what)
            });
            if !task.details.preemptible {
                self.tell(Change::Lasting { what, added });
            }
            self.count_use(task.member, task.whole(), added);
        }
        self.set_total(new.agent, self.state.agents[new.agent].total().clone());
        Ok(())
    }

    /// Divides a task's new `resources` between its agent and the pool. A name that it holds
    /// already stays on the same side, even if the pool has changed.
    fn split_resized(&self, task: &TaskRecord, resources: &Resources) -> Result<Split> {
        let key = &task.details.key;
        if resources.is_empty() {
            bail!(InvalidResources, "task {key:?} would have no resources");
        }
        if resources.filtered(Resource::is_shared) != task.resources.filtered(Resource::is_shared) {
            bail!(
                InvalidTask,
                "task {key:?} must keep the shared volumes that it has, and can take no others"
            );
        }
        let split = Split::new(resources, |name| {
            task.pooled().is_some_and(|pooled| pooled.size_of(name) > 0)
                || self.state.pool.thousandths(name).is_some() && task.resources.size_of(name) == 0
        });
        split.check("task", key).map(|()| split)
    }

    /// Checks that its agent has `local` for the task, and gives the devices that it would be on.
    fn place_resized(&self, task: &TaskRecord, local: &Resources) -> Result<DeviceAmounts> {
        let key = &task.details.key;
        let agent = &self.state.agents[task.agent];
        let name = quoted(agent.name());
        let free = &self.index.stocks[task.agent].free;
        let mut most = task.unshared();
        most.add(free);
        if !most.resources.contains(&local.unshared()) {
            bail!(
                InsufficientResources,
                "task {key:?} would need {local:?}, but what it has and what is free on agent {name} come to {:?}",
                most.resources
            );
        }
        let Some(table) = agent.devices() else {
            return Ok(DeviceAmounts::NONE);
        };
        let devices = (self.recorded_devices(Some(table), key, local))
            .or_else(|| table.resize(&task.devices, &free.devices, &task.resources, local));
        let Some(devices) = devices.filter(|devices| most.devices.contains(devices)) else {
            bail!(
                InsufficientResources,
                "task {key:?} has no room for {local:?} on its own devices of agent {name}, or on idle ones like them"
            );
        };
        Ok(devices)
    }

    /// Checks that a new task of its role could have what it grows by.
    fn check_resized(
        &self,
        task: &TaskRecord,
        split: &Split,
        devices: &DeviceAmounts,
    ) -> Result<()> {
        let state = &self.state;
        let key = &task.details.key;
        let new = Lot {
            resources: split.local.unshared(),
            devices: devices.clone(),
        };
        let growth = Growth {
            task: key,
            member: task.member,
            agent: task.agent,
            local: new.saturating_sub(&task.lot()),
            pooled: split
                .pooled
                .saturating_sub(task.pooled().unwrap_or(&Resources::new())),
            run: RunTime::rest_of(task, state.now, state.expected_end(task, state.now)),
        };
        if self.is_following() || growth.local.is_empty() && growth.pooled.is_empty() {
            return Ok(());
        }

        let agent = &state.agents[task.agent];
        let role = &state.frameworks[task.member].role;
        let capabilities = state.frameworks.owner(task.member).capabilities;
        if !agent.is_active() {
            bail!(
                InsufficientResources,
                "task {key:?} cannot grow, as agent {} is deactivated",
                quoted(agent.name())
            );
        }
        let closed = growth
            .local
            .resources
            .filtered(|item| !item.is_open_to(role) || !capabilities.can_use(item));
        if !closed.is_empty() {
            bail!(
                InsufficientResources,
                "task {key:?} cannot take {closed:?}: that is not open to {role}, or its framework lacks a capability"
            );
        }
        self.check_growth(std::slice::from_ref(&growth), state.now)?;
        match task.details.preemptible {
            true => Ok(()),
            false => self.check_growth_borrows_nothing(&growth),
        }
    }

    fn check_growth_borrows_nothing(&self, growth: &Growth<'_>) -> Result<()> {
        let index = &self.index;
        let firm = growth.firm(index);
        let none = Amounts::default();
        let in_supply = if index.stocks[growth.agent].is_tainted {
            &none
        } else {
            &firm
        };
        if let Some(loan) = index.loan_to(index.members[growth.member].role, &firm, in_supply) {
            bail!(
                QuotaExceeded,
                "task {:?} is not preemptible, and would keep {} {} of a guarantee that is only lent",
                growth.task,
                Amount::from_thousandths(loan.amount),
                loan.name
            );
        }
        Ok(())
    }
}
