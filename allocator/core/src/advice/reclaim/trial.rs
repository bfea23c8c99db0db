//! A cluster in which tasks can be ended and brought back, to see what that allows.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::cmp::Ordering;

use super::cover::Cover;
use super::free_tree::FreeTree;
use super::levels::{Holding, Holdings, Levels};
use super::ranking::Ranking;
use super::units::{UnitIx, Units};
use crate::index::{Amounts, Change, ClusterRef, Index, Ledger, Tally};
use crate::state::{MemberIx, State};
use crate::store::SlotMap;
use crate::value::{AgentIx, Lot, Slot};

/// A cluster to try evictions on. It shares the facts, and writes only to the look ahead's index
/// and its own rows.
pub(super) struct Trial<'a> {
    pub(super) state: &'a State,
    pub(super) index: &'a mut Index,
    pub(super) units: &'a Units<'a>,
    pub(super) ranking: Ranking,
    /// The quota figures with what the trial has placed, but with nothing ended.
    pub(super) claims: Ledger,
    /// The agents whose free resources have changed, once for each change.
    pub(super) touched: Vec<AgentIx>,
    /// How many agents and tasks have been examined.
    work: Cell<u64>,
    /// For each unit, how many evictions have ended it: its own, and those of units that it is a
    /// companion of.
    evictions: Vec<u32>,
    /// What the evicted units of each member held.
    lost: SlotMap<MemberIx, Holdings>,
    balances: SlotMap<AgentIx, AgentBalance>,
    free_tree: RefCell<FreeTree>,
    /// The free firm resources that guarantees count on. `None` if all of those are lent.
    supply: Option<Amounts>,
    /// This and the next field describe the cluster as the trial found it.
    levels: OnceCell<Levels>,
    cover: OnceCell<Cover>,
}

#[derive(Debug, Default)]
struct AgentBalance {
    freed: Lot,
    placed: Lot,
    free: Lot,
}

impl<'a> Trial<'a> {
    pub(super) fn new(state: &'a State, index: &'a mut Index, units: &'a Units<'a>) -> Self {
        Self {
            state,
            units,
            ranking: Ranking::new(index, units.members()),
            claims: index.ledger.clone(),
            touched: Vec::new(),
            work: Cell::new(0),
            evictions: vec![0; units.len()],
            lost: SlotMap::default(),
            balances: SlotMap::default(),
            free_tree: RefCell::new(FreeTree::new(ClusterRef { state, index })),
            supply: (!index.ledger.unlent_columns().is_empty())
                .then(|| index.stocks.supply().firm.clone()),
            levels: OnceCell::new(),
            cover: OnceCell::new(),
            index,
        }
    }

    pub(super) fn cluster(&self) -> ClusterRef<'_> {
        ClusterRef {
            state: self.state,
            index: self.index,
        }
    }

    pub(super) fn levels(&self) -> &Levels {
        self.levels
            .get_or_init(|| Levels::new(self.cluster(), self.units))
    }

    pub(super) fn cover(&self) -> &Cover {
        self.cover
            .get_or_init(|| Cover::new(self.cluster(), self.units, || self.levels()))
    }

    pub(super) fn count_work(&self, looks: usize) {
        self.work.set(self.work.get() + looks as u64);
    }

    pub(super) fn work(&self) -> u64 {
        self.work.get()
    }

    /// The order of victims: revocable ones, then by subscription, then the least senior.
    pub(super) fn compare(&self, one: UnitIx, other: UnitIx) -> Ordering {
        let one = &self.units[one];
        let other = &self.units[other];
        (other.is_revocable.cmp(&one.is_revocable))
            .then_with(|| self.ranking.compare(one.member, other.member))
            .then_with(|| other.seniority().cmp(&one.seniority()))
    }

    pub(super) fn is_evicted(&self, unit: UnitIx) -> bool {
        self.evictions[unit.key() as usize] > 0
    }

    /// What the member has lost of its tasks with at least `priority`.
    pub(super) fn lost(&self, member: MemberIx, priority: i32) -> Holding {
        self.lost
            .get(&member)
            .map(|lost| lost.from(priority))
            .unwrap_or_default()
    }

    pub(super) fn free(&self, agent: AgentIx) -> &Lot {
        self.balances
            .get(&agent)
            .map_or(&self.index.stocks[agent].free, |balance| &balance.free)
    }

    /// The tree of what is free. It is updated only here, since a search that is under way seldom
    /// needs it.
    pub(super) fn free_tree(&self) -> Ref<'_, FreeTree> {
        let outline = |agent| self.index.catalog.outline(&self.free(agent).resources);
        self.free_tree.borrow_mut().follow(&self.touched, outline);
        self.free_tree.borrow()
    }

    /// What the tasks of an agent that has shrunk must give up before anything comes free.
    pub(super) fn excess(&self, agent: AgentIx) -> Lot {
        let excess = self.index.stocks.excess(agent).cloned().unwrap_or_default();
        match self.balances.get(&agent).filter(|_| !excess.is_empty()) {
            Some(balance) => excess.saturating_sub(&balance.freed),
            None => excess,
        }
    }

    pub(super) fn supply(&self) -> &Amounts {
        self.supply
            .as_ref()
            .unwrap_or(&self.index.stocks.supply().firm)
    }

    /// Whether anything can be kept free for a guarantee.
    pub(super) fn keeps_headroom(&self) -> bool {
        self.supply.is_some()
    }

    /// Ends the unit and its companions.
    pub(super) fn evict(&mut self, unit: UnitIx) {
        for unit in self.units.with_companions(unit) {
            self.evictions[unit.key() as usize] += 1;
            if self.evictions[unit.key() as usize] == 1 {
                self.lost
                    .entry(self.units[unit].member)
                    .or_default()
                    .add(&self.units[unit]);
                self.charge(self.units[unit].member, &self.units[unit].tally, false);
                self.move_tasks(unit, Lot::add);
            }
        }
    }

    /// Undoes [`evict`](Self::evict). What that freed must still be free.
    pub(super) fn restore(&mut self, unit: UnitIx) {
        for unit in self.units.with_companions(unit) {
            self.evictions[unit.key() as usize] -= 1;
            if !self.is_evicted(unit) {
                self.lost
                    .entry(self.units[unit].member)
                    .or_default()
                    .remove(&self.units[unit]);
                self.charge(self.units[unit].member, &self.units[unit].tally, true);
                self.move_tasks(unit, Lot::subtract);
            }
        }
    }

    /// Brings `unit` back, if nothing is placed in what it freed and quota `is_kept`. Returns true if so.
    pub(super) fn spare(&mut self, unit: UnitIx, is_kept: impl FnOnce(&mut Self) -> bool) -> bool {
        if !self.can_restore(unit, Lot::contains) {
            return false;
        }
        self.restore(unit);
        let is_needless = is_kept(self);
        if !is_needless {
            self.evict(unit);
        }
        is_needless
    }

    /// Whether `unit` could come back if devices were plain amounts.
    pub(super) fn has_amounts_for(&self, unit: UnitIx) -> bool {
        self.can_restore(unit, |free, lot| free.resources.contains(&lot.resources))
    }

    fn can_restore(&self, unit: UnitIx, contains: impl Fn(&Lot, &Lot) -> bool) -> bool {
        let returning = self
            .units
            .with_companions(unit)
            .filter(|unit| self.evictions[unit.key() as usize] == 1);
        let mut still_freed = SlotMap::<AgentIx, Lot>::default();
        returning
            .flat_map(|unit| &self.units[unit].tasks)
            .all(|&task| {
                let task = &self.state.tasks[task];
                let balance = &self.balances[&task.agent];
                if balance.placed.is_empty() {
                    return true;
                }
                let lot = task.unshared();
                // This settles most cases, and copies nothing.
                let has_shrunk = self.index.stocks.excess(task.agent).is_some();
                (has_shrunk || contains(&balance.free, &lot)) && {
                    let freed = still_freed
                        .entry(task.agent)
                        .or_insert_with(|| balance.freed.clone());
                    freed.subtract(&lot);
                    contains(
                        &unplaced(self.cluster(), task.agent, freed),
                        &balance.placed,
                    )
                }
            })
    }

    /// Takes free resources, with no effect on shares or quota.
    pub(super) fn place(&mut self, agent: AgentIx, lot: &Lot) {
        self.change_balance(agent, |balance| balance.placed.add(lot));
    }

    pub(super) fn unplace(&mut self, agent: AgentIx, lot: &Lot) {
        self.change_balance(agent, |balance| balance.placed.subtract(lot));
    }

    /// Counts resources towards the member's share and quota, or takes them off again.
    pub(super) fn charge(&mut self, member: MemberIx, tally: &Tally, is_held: bool) {
        self.index.apply(
            self.state,
            Change::HoldingSupposed {
                member,
                tally,
                is_held,
            },
        );
        self.ranking.update(self.index, member);
    }

    fn move_tasks(&mut self, unit: UnitIx, change: fn(&mut Lot, &Lot)) {
        let tasks = &self.state.tasks;
        for run in self.units[unit]
            .tasks
            .chunk_by(|&a, &b| tasks[a].agent == tasks[b].agent)
        {
            self.change_balance(tasks[run[0]].agent, |balance| {
                for &task in run {
                    change(&mut balance.freed, &tasks[task].unshared());
                }
            });
        }
    }

    fn change_balance(&mut self, agent: AgentIx, change: impl FnOnce(&mut AgentBalance)) {
        let Index {
            stocks, catalog, ..
        } = &*self.index;
        let stock = &stocks[agent];
        let balance = self.balances.entry(agent).or_insert_with(|| AgentBalance {
            free: stock.free.clone(),
            ..AgentBalance::default()
        });
        change(balance);
        let cluster = ClusterRef {
            state: self.state,
            index: self.index,
        };
        let mut free = unplaced(cluster, agent, &balance.freed);
        free.subtract(&balance.placed);
        if let Some(supply) = self
            .supply
            .as_mut()
            .filter(|_| stock.active && !stock.is_tainted)
        {
            *supply += &catalog.tally(&free.resources).firm;
            *supply -= &catalog.tally(&balance.free.resources).firm;
        }

        balance.free = free;
        self.touched.push(agent);
    }
}

/// What the agent would have free with `freed`, if nothing were placed.
fn unplaced(ClusterRef { state, index }: ClusterRef<'_>, agent: AgentIx, freed: &Lot) -> Lot {
    let mut free = index.stocks[agent].free.clone();
    match index.stocks.excess(agent) {
        None => free.add(freed),
        Some(excess) => {
            free.add(&freed.saturating_sub(excess));
            // What a task had of a device that is down is of use to nobody.
            if let Some(devices) = state.agents[agent].devices().filter(|it| it.any_down()) {
                let lost = devices.without_devices(&free.resources, &free.devices);
                free.resources.subtract(&lost);
            }
        }
    }
    free
}
