//! What is free on each agent, and on the active ones together.

use std::num::NonZeroU32;

use super::amounts::{Amounts, Tally};
use super::catalog::Catalog;
use super::{Allocation, Index};
use crate::spec::{Capabilities, Capability};
use crate::state::{AgentRecord, State};
use crate::store::{SideTable, SlotMap, Trim};
use crate::value::{AgentIx, Amount, DeviceAmounts, Lot, Resource, Resources};

#[derive(Clone, Debug, Default)]
pub(crate) struct Stocks {
    rows: SideTable<AgentIx, Stock>,
    /// What an agent's tasks hold beyond its total after that has shrunk, or beyond what a device
    /// can give.
    excess: SlotMap<AgentIx, Lot>,
    /// For each agent with a device that is down, the resources that are kept out of its free ones
    /// for that reason.
    out_of_order: SlotMap<AgentIx, Resources>,
    /// What is free on the active agents. Its firm part leaves out the tainted ones.
    supply: Tally,
    /// The firm part of the totals of the active agents that are not tainted.
    capacity: Amounts,
    /// The firm resources on each agent that are held by work that cannot be preempted.
    lasting_on: SlotMap<AgentIx, Amounts>,
    /// The sum of `lasting_on` over the agents that count in `capacity`.
    lasting: Amounts,
    /// How many active agents are tainted.
    tainted: usize,
}

/// All that a visit needs to know of an agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stock {
    /// What could be offered now. A shared volume is free even while tasks use it, unless it is on
    /// offer.
    pub(crate) free: Lot,
    /// How many offers and holds have part of the agent.
    pub(crate) loans: u32,
    /// The number of the last offer that the cycle under way has drafted here.
    pub(crate) last_draft: Option<NonZeroU32>,
    pub(crate) active: bool,
    pub(crate) is_tainted: bool,
    /// The capabilities that a framework needs to be offered any of the agent.
    pub(crate) needs: Capabilities,
}

impl Stock {
    /// Adds `free`, which is free on this agent, to `supply` as far as the agent counts there.
    #[inline]
    fn count_in(&self, supply: &mut Tally, free: &Tally) {
        match (self.active, self.is_tainted) {
            (true, false) => *supply += free,
            (true, true) => supply.all += &free.all,
            (false, _) => {}
        }
    }

    #[inline]
    fn count_out(&self, supply: &mut Tally, free: &Tally) {
        match (self.active, self.is_tainted) {
            (true, false) => *supply -= free,
            (true, true) => supply.all -= &free.all,
            (false, _) => {}
        }
    }
}

impl Stocks {
    #[inline]
    pub(crate) fn supply(&self) -> &Tally {
        &self.supply
    }

    pub(crate) fn capacity(&self) -> &Amounts {
        &self.capacity
    }

    pub(crate) fn lasting(&self) -> &Amounts {
        &self.lasting
    }

    pub(super) fn count_lasting(&mut self, agent: AgentIx, firm: &Amounts, added: bool) {
        let is_capacity = self[agent].active && !self[agent].is_tainted;
        let own = self.lasting_on.entry(agent).or_default();
        for sum in std::iter::once(&mut *own).chain(is_capacity.then_some(&mut self.lasting)) {
            match added {
                true => *sum += firm,
                false => *sum -= firm,
            }
        }
        if own.count() == 0 {
            self.lasting_on.remove(&agent);
            self.lasting_on.trim();
        }
    }

    #[inline]
    pub(crate) fn any_tainted(&self) -> bool {
        self.tainted > 0
    }

    /// What the agent's tasks hold beyond its total, if anything.
    #[inline]
    pub(crate) fn excess(&self, agent: AgentIx) -> Option<&Lot> {
        self.excess.get(&agent)
    }

    #[inline]
    pub(crate) fn last_draft_mut(&mut self, agent: AgentIx) -> &mut Option<NonZeroU32> {
        &mut self.rows.entry(agent).last_draft
    }

    /// Takes `what` from the free resources. `tally` must be its tally.
    #[inline(always)]
    pub(super) fn take(&mut self, what: Allocation<'_>, tally: &Tally) -> &mut Stock {
        let stock = self.rows.entry(what.agent);
        stock.free.resources.subtract(what.resources);
        stock.free.devices.subtract(what.devices);
        stock.count_out(&mut self.supply, tally);
        stock
    }

    /// Adds `resources` to what is free. `tally` must be their tally.
    #[inline(always)]
    pub(super) fn put(
        &mut self,
        agent: AgentIx,
        resources: &Resources,
        devices: &DeviceAmounts,
        tally: &Tally,
    ) -> &mut Stock {
        let stock = self.rows.entry(agent);
        stock.free.resources.add(resources);
        stock.free.devices.add(devices);
        stock.count_in(&mut self.supply, tally);
        stock
    }

    pub(super) fn set_aside(&mut self, agent: AgentIx, lot: &Lot, is_new_loan: bool) {
        let stock = self.rows.entry(agent);
        stock.free.subtract(lot);
        stock.loans += u32::from(is_new_loan);
    }

    pub(super) fn put_back(&mut self, agent: AgentIx, lot: &Lot) {
        let stock = self.rows.entry(agent);
        stock.free.add(lot);
        stock.loans -= 1;
    }

    pub(super) fn set_active(&mut self, agent: AgentIx, record: &AgentRecord, catalog: &Catalog) {
        self.set_counted(agent, record.total(), record.is_active(), catalog);
    }

    /// Removes an agent that has no resources left.
    pub(super) fn remove(&mut self, agent: AgentIx) {
        self.rows.take(agent);
        self.out_of_order.remove(&agent);
        self.out_of_order.trim();
    }

    /// Adds the agent to the cluster's sums if it becomes `active`, and subtracts it if it ceases
    /// to be.
    fn set_counted(&mut self, agent: AgentIx, total: &Resources, active: bool, catalog: &Catalog) {
        let stock = self.rows.entry(agent);
        if std::mem::replace(&mut stock.active, active) == active {
            return;
        }
        let free = catalog.tally(&stock.free.resources);
        let own_total = (!total.is_same(&stock.free.resources)).then(|| catalog.tally(total));
        let total = own_total.as_ref().unwrap_or(&free);
        match (active, stock.is_tainted) {
            (true, false) => {
                self.supply += &free;
                self.capacity += &total.firm;
                self.lasting_on
                    .get(&agent)
                    .inspect(|own| self.lasting += own);
            }
            (false, false) => {
                self.supply -= &free;
                self.capacity -= &total.firm;
                self.lasting_on
                    .get(&agent)
                    .inspect(|own| self.lasting -= own);
            }
            (true, true) => {
                self.supply.all += &free.all;
                self.tainted += 1;
            }
            (false, true) => {
                self.supply.all -= &free.all;
                self.tainted -= 1;
            }
        }
    }
}

/// An agent that has been removed has nothing, so a stale slot is safe to look up.
impl std::ops::Index<AgentIx> for Stocks {
    type Output = Stock;

    #[inline]
    fn index(&self, agent: AgentIx) -> &Stock {
        static NOTHING: Stock = Stock {
            free: Lot::EMPTY,
            loans: 0,
            last_draft: None,
            active: false,
            is_tainted: false,
            needs: Capabilities::NONE,
        };
        self.rows.get(agent).unwrap_or(&NOTHING)
    }
}

impl Index {
    /// Follows a total that has passed the catalog's check.
    pub(super) fn set_total(&mut self, state: &State, agent: AgentIx, old: &Resources) {
        let record = &state.agents[agent];
        let total = record.total();
        let changed = !record.total().is_same(old);
        // Add the new total before removing the old, so that names in both keep their columns.
        if changed {
            self.catalog.add_total(total);
            self.count_reservations(state, total, true);
        }
        let (free, excess) = free_and_excess(state, agent);
        if self.stocks[agent].active {
            self.stocks.set_counted(agent, old, false, &self.catalog);
        }
        *self.stocks.rows.entry(agent) = Stock {
            free,
            loans: state.offers.on_agent(agent).count() as u32,
            is_tainted: !record.taints().is_empty(),
            needs: needs_of(state, record),
            ..Stock::default()
        };
        self.stocks.set_active(agent, record, &self.catalog);
        if record.devices().is_some_and(|devices| devices.any_down()) {
            self.stocks.out_of_order.insert(agent, Resources::new());
            self.follow_down_devices(state, agent);
        } else if !self.stocks.out_of_order.is_empty() {
            self.stocks.out_of_order.remove(&agent);
            self.stocks.out_of_order.trim();
        }
        if !excess.is_empty() || self.stocks.excess(agent).is_some() {
            self.set_excess(agent, excess);
        }
        if changed {
            self.count_reservations(state, old, false);
            self.catalog.remove_total(old);
        }
    }

    /// Frees what an ended task held. `tally` must be its tally.
    #[inline]
    pub(super) fn free_task(&mut self, state: &State, task: Allocation<'_>, tally: &Tally) {
        if !self.stocks.excess.is_empty() && self.stocks.excess.contains_key(&task.agent) {
            self.free_task_on_shrunk_agent(state, task);
        } else if task.resources.has_tags() {
            self.stocks
                .put(task.agent, &task.resources.unshared(), task.devices, tally);
        } else {
            self.stocks
                .put(task.agent, task.resources, task.devices, tally);
        }
        self.follow_down_devices(state, task.agent);
    }

    /// Takes the resources of a task that was running already. The facts must have the task by now.
    pub(super) fn take_for_task(&mut self, state: &State, task: Allocation<'_>, tally: &Tally) {
        let resources = &task.resources.unshared();
        let free = &self.stocks[task.agent].free;
        match free.resources.contains(resources) && free.devices.contains(task.devices) {
            true => _ = self.stocks.take(Allocation { resources, ..task }, tally),
            false => self.set_total(state, task.agent, state.agents[task.agent].total()),
        }
    }

    /// Lowers the agent's free amounts to what its working devices have free.
    #[inline]
    pub(super) fn follow_down_devices(&mut self, state: &State, agent: AgentIx) {
        if !self.stocks.out_of_order.is_empty() {
            self.withhold_down_devices(state, agent);
        }
    }

    #[cold]
    fn withhold_down_devices(&mut self, state: &State, agent: AgentIx) {
        let stocks = &mut self.stocks;
        let (Some(withheld), Some(devices)) = (
            stocks.out_of_order.get_mut(&agent),
            state.agents[agent].devices(),
        ) else {
            return;
        };
        let stock = stocks.rows.entry(agent);
        stock.free.resources.add(withheld);
        stock.count_in(&mut stocks.supply, &self.catalog.tally(withheld));
        *withheld = devices.without_devices(&stock.free.resources, &stock.free.devices);
        stock.free.resources.subtract(withheld);
        stock.count_out(&mut stocks.supply, &self.catalog.tally(withheld));
    }

    /// Frees what an ended task held on an agent whose tasks hold more than its total. The excess
    /// is paid off first: with an excess of 2 cpus, a task of 3 frees only 1.
    #[cold]
    fn free_task_on_shrunk_agent(&mut self, state: &State, task: Allocation<'_>) {
        let agent = task.agent;
        let held = Lot {
            resources: task.resources.unshared(),
            devices: task.devices.clone(),
        };
        // The task may have blocked a mount disk of another size, which only a recount shows.
        if held.resources.iter().any(Resource::is_indivisible) {
            return self.set_total(state, agent, state.agents[agent].total());
        }
        let excess = &self.stocks.excess[&agent];
        let freed = held.saturating_sub(excess);
        let excess = excess.saturating_sub(&held);
        let tally = self.catalog.tally(&freed.resources);
        self.stocks
            .put(agent, &freed.resources, &freed.devices, &tally);
        self.set_excess(agent, excess);
    }

    /// Replaces the agent's excess. It keeps its names in the catalog, since no agent's total may
    /// have them any more.
    fn set_excess(&mut self, agent: AgentIx, excess: Lot) {
        for item in excess.resources.iter() {
            self.catalog.keep(item.key(), item.value_type());
        }
        let old = match excess.is_empty() {
            true => self.stocks.excess.remove(&agent),
            false => self.stocks.excess.insert(agent, excess),
        };
        for item in old.iter().flat_map(|old| old.resources.iter()) {
            self.catalog.release(item.key());
        }
        self.stocks.excess.trim();
    }
}

/// What the agent's offers and tasks leave free, and what the tasks hold beyond its total.
fn free_and_excess(state: &State, agent: AgentIx) -> (Lot, Lot) {
    let total = state.agents[agent].idle();
    let used = state.tasks.used_on(agent, |_| true);
    let mut free = state.left_on(agent, &used);
    for offer in state.offers.on_agent(agent) {
        free.subtract(&state.offers[offer].lot());
    }
    if used.is_empty() {
        return (free, used);
    }
    // Subtracting the intersection, and not the total, makes a mount disk of another size count as
    // excess.
    (free, used.saturating_sub(&used.intersection(total)))
}

fn needs_of(state: &State, agent: &AgentRecord) -> Capabilities {
    let has_gpus = state.config.filter_gpu_agents && agent.total().amount("gpus") > Amount::ZERO;
    let regions = state.config.region.as_deref().zip(agent.region());
    Capabilities::NONE.with(Capability::Gpu, has_gpus).with(
        Capability::Remote,
        regions.is_some_and(|(own, its)| own != its),
    )
}
