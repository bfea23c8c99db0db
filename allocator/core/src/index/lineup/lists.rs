//! The sorted lists of agents that a cycle goes through, and how agents wake and park.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::cohorts::Cohorts;
use super::ladder::Ladder;
use super::shuffle::{pass_start, ring_position};
use crate::index::amounts::Outline;
use crate::index::catalog::Catalog;
use crate::index::pass::Pass;
use crate::index::stocks::{Stock, Stocks};
use crate::spec::AgentOrder;
use crate::state::{Agents, MemberIx, State};
use crate::store::{PairBits, SideTable, SortedList, Trim};
use crate::value::{AgentIx, Name, is_enough};

/// A sorted list of agents. Each chunk may have a summary, an outline that covers what any of its
/// agents has free unless that agent has woken since.
pub(super) type Seats = SortedList<Seat, Outline>;

/// Which agents a cycle has to look at, and in what order.
///
/// An agent that had nothing for anyone is *parked* until a change to that agent wakes it. A change
/// elsewhere, such as a new framework, wakes no agent. It makes cycles search a wider [`Scope`]
/// instead, for as long as the cause lasts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lineup {
    pub(super) order: AgentOrder,
    seed: u64,
    pub(super) ladder: Option<Box<Ladder>>,
    pub(super) places: SideTable<AgentIx, AgentRow>,
    /// The agents that have changed since the last cycle began.
    pub(super) woken: Vec<AgentIx>,
    /// The lists of each [`Scope`].
    pub(super) lists: [Seats; 3],
    /// The agents of [`Scope::Open`], grouped by the values of their attributes.
    pub(super) cohorts: Cohorts,
    /// Whether any list may have a summary. Only requests make summaries, so plain offers need not
    /// drop any.
    pub(super) is_summarized: bool,
    /// The members that wait for plain offers.
    offer_subscribers: PairBits<MemberIx>,
    /// The members that wait for plain offers and have not been tried on the parked agents yet.
    newcomers: BTreeSet<MemberIx>,
    /// Whether any member has ever taken requests or had minimum sizes of its own. Until then, an
    /// agent with less than the allocator's minimum sizes counts as having nothing free.
    includes_below_minimum: bool,
    /// The position on the ring at which the pass under way starts.
    pub(super) start: u64,
    pub(super) scratch: Vec<Seat>,
}

/// A set of agents that a cycle can search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scope {
    /// The agents that were woken before the cycle under way began, and have something free.
    Awake,
    /// The agents that are parked only because quota cut what they could offer.
    QuotaCut,
    /// All agents that have something free, and some that have run out since they were last awake.
    Open,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct AgentRow {
    pub(super) position: u64,
    /// The last pass that visited the agent. Only `spread` needs it, since there an agent moves
    /// during a pass and could be met twice.
    visited_in: u64,
    /// Its index in [`Lineup::woken`], while it is there.
    pub(super) woken_at: Option<u32>,

    pub(super) listed: [bool; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Seat {
    pub(super) position: u64,
    pub(super) agent: AgentIx,
}

pub(super) const SCOPES: [Scope; 3] = [Scope::Awake, Scope::QuotaCut, Scope::Open];

impl Lineup {
    pub(crate) fn new(order: AgentOrder, seed: u64) -> Self {
        Self {
            order,
            seed,
            ..Self::default()
        }
    }

    /// Whether an agent moves in the order as soon as it is given a task.
    #[inline]
    pub(crate) fn spreads(&self) -> bool {
        self.order == AgentOrder::Spread
    }

    #[inline]
    pub(crate) fn is_in(&self, agent: AgentIx, scope: Scope) -> bool {
        self.places
            .get(agent)
            .is_some_and(|place| place.listed[scope as usize])
    }

    #[inline]
    pub(crate) fn len(&self, scope: Scope) -> usize {
        self.lists[scope as usize].len()
    }

    #[inline]
    pub(crate) fn newcomers(&self) -> &BTreeSet<MemberIx> {
        &self.newcomers
    }

    pub(crate) fn offer_subscribers(&self) -> &PairBits<MemberIx> {
        &self.offer_subscribers
    }

    pub(crate) fn include_below_minimum(&mut self, agents: &Agents) {
        if !std::mem::replace(&mut self.includes_below_minimum, true) {
            agents.iter().for_each(|(agent, _)| self.wake(agent));
        }
    }

    /// Notes whether `member` waits for plain offers. If it does, it counts as a newcomer again.
    pub(crate) fn set_offer_subscriber(&mut self, member: MemberIx, takes_offers: bool) {
        if takes_offers {
            self.offer_subscribers.insert(member, false);
            self.newcomers.insert(member);
        } else {
            self.offer_subscribers.remove(member);
            self.newcomers.remove(&member);
        }
    }

    pub(crate) fn clear_newcomers(&mut self) {
        self.newcomers.clear();
    }

    pub(crate) fn add(&mut self, agent: AgentIx, agents: &Agents) {
        let name = agents[agent].name();
        self.places.entry(agent).position = match self.order {
            AgentOrder::LeastWaste | AgentOrder::Shuffled => ring_position(self.seed, name),
            AgentOrder::Name => Name::sort_prefix(name),
            AgentOrder::Pack | AgentOrder::Spread => 0,
        };
        self.cohorts.join(agent, agents[agent].attributes());
    }

    /// Moves the agent to the cohorts of its new attributes. The caller must wake it, so that it is
    /// listed again.
    pub(crate) fn regroup(&mut self, agent: AgentIx, agents: &Agents) {
        self.set_listed(agent, Scope::Open, false, agents);
        self.review_domain_of(agent);
        self.cohorts.join(agent, agents[agent].attributes());
    }

    pub(crate) fn remove(&mut self, agent: AgentIx, agents: &Agents) {
        SCOPES
            .into_iter()
            .for_each(|scope| self.set_listed(agent, scope, false, agents));
        self.review_domain_of(agent);
        if let Some(ladder) = &mut self.ladder {
            ladder.remove(agent, agents.len() - 1);
        }
        self.cohorts.leave(agent);
        if let Some(at) = self.places.take(agent).woken_at {
            self.woken.swap_remove(at as usize);
            if let Some(&moved) = self.woken.get(at as usize) {
                self.places.entry(moved).woken_at = Some(at);
            }
        }
        if self.woken.capacity().max(self.scratch.capacity()) > 4 * agents.len() {
            self.woken.trim();
            self.scratch.trim();
            self.lists[Scope::Awake as usize] = SortedList::default();
        }
    }

    /// Makes the next cycle look at `agent`.
    #[inline]
    pub(crate) fn wake(&mut self, agent: AgentIx) {
        let place = self.places.entry(agent);

        if place.woken_at.is_none() {
            place.woken_at = Some(self.woken.len() as u32);
            self.woken.push(agent);
        }
    }

    /// The agents that have changed since the last cycle began.
    pub(crate) fn woken(&self) -> &[AgentIx] {
        &self.woken
    }

    pub(crate) fn iter(&self, scope: Scope) -> impl Iterator<Item = AgentIx> {
        self.lists[scope as usize].iter().map(|seat| seat.agent)
    }

    pub(crate) fn wake_quota_cut(&mut self) {
        for seat in std::mem::take(&mut self.lists[Scope::QuotaCut as usize]).iter() {
            self.places.entry(seat.agent).listed[Scope::QuotaCut as usize] = false;
            self.wake(seat.agent);
        }
    }

    /// Updates the order after a cycle has taken resources from `agent`.
    #[inline(always)]
    pub(crate) fn after_taking(
        &mut self,
        agent: AgentIx,
        agents: &Agents,
        stocks: &Stocks,
        catalog: &Catalog,
    ) {
        self.cohorts.touch(agent);
        match self.order {
            AgentOrder::LeastWaste => {
                if let Some(ladder) = &mut self.ladder {
                    ladder.after_taking(agent, catalog.outline(&stocks[agent].free.resources));
                }
            }
            AgentOrder::Shuffled | AgentOrder::Name => {}
            AgentOrder::Pack => self.wake(agent),
            AgentOrder::Spread => self.reposition(agent, agents, stocks),
        }
    }

    /// Makes the woken agents the awake ones.
    ///
    /// If the cycle `sweeps` [`Scope::Open`], they join that list now. Otherwise they join it when
    /// the cycle ends, by which time most are full again and need not join at all.
    pub(crate) fn begin_cycle(
        &mut self,
        state: &State,
        stocks: &Stocks,
        catalog: &Catalog,
        sweeps: bool,
    ) {
        let agents = &state.agents;
        let domains = self.climb(state, stocks, catalog);
        for at in 0..self.woken.len() {
            let agent = self.woken[at];
            self.cohorts.touch(agent);
            let is_open = self.is_open(state, &stocks[agent]);
            if !is_open {
                self.set_listed(agent, Scope::QuotaCut, false, agents);
            } else if matches!(self.order, AgentOrder::Pack | AgentOrder::Spread) {
                self.reposition(agent, agents, stocks);
            }
            if self.is_summarized && !self.has_ladder() && is_open && self.is_in(agent, Scope::Open)
            {
                self.forget_summaries_of(agent, agents);
            }
            if sweeps || !is_open {
                self.set_listed(agent, Scope::Open, is_open, agents);
            }
            let place = self.places.entry(agent);
            (place.woken_at, place.listed[Scope::Awake as usize]) = (None, is_open);
            if is_open {
                self.scratch.push(Seat {
                    position: place.position,
                    agent,
                });
            }
        }
        self.woken.clear();
        // Agents tend to wake in the order that they were offered, and this sort finds such runs.
        self.scratch.sort_by(|a, b| compare(a, b, agents));
        self.lists[Scope::Awake as usize].refill(&self.scratch);
        if self.has_ladder() {
            self.review_domains(domains, agents);
            self.wake_on_ladder(agents);
        }
        self.scratch.clear();
    }

    pub(crate) fn begin_pass(&mut self, cycle: u64, pass: Pass) {
        if matches!(self.order, AgentOrder::LeastWaste | AgentOrder::Shuffled) {
            self.start = pass_start(self.seed, cycle, pass as u64);
        }
    }

    /// Parks the awake agents.
    pub(crate) fn end_cycle(&mut self, state: &State, stocks: &Stocks) {
        let agents = &state.agents;
        let mut awake = std::mem::take(&mut self.lists[Scope::Awake as usize]);
        for &Seat { agent, .. } in awake.iter() {
            self.places.entry(agent).listed[Scope::Awake as usize] = false;
            if !self.is_in(agent, Scope::Open) && self.is_open(state, &stocks[agent]) {
                self.set_listed(agent, Scope::Open, true, agents);
            }
        }
        awake.clear();
        self.lists[Scope::Awake as usize] = awake;
        if let Some(ladder) = &mut self.ladder {
            ladder.awake.clear();
        }
    }

    #[inline]
    pub(crate) fn set_quota_cut(&mut self, agent: AgentIx, quota_cut: bool, agents: &Agents) {
        self.set_listed(agent, Scope::QuotaCut, quota_cut, agents);
    }

    /// Returns true if `pass` has not visited `agent` before.
    #[inline]
    pub(crate) fn first_visit(&mut self, agent: AgentIx, pass: u64) -> bool {
        !self.spreads() || std::mem::replace(&mut self.places.entry(agent).visited_in, pass) != pass
    }

    /// Drops all summaries. It must be called when the columns of outlines have changed.
    pub(crate) fn forget_summaries(&mut self, agents: &Agents) {
        // The ladder's summaries are dropped as each stale agent is moved to its rung.
        self.mark_all_stale(agents);
        if std::mem::take(&mut self.is_summarized) {
            self.lists.iter_mut().for_each(Seats::forget_summaries);
            self.cohorts.forget_summaries();
        }
    }

    fn forget_summaries_of(&mut self, agent: AgentIx, agents: &Agents) {
        let seat = self.seat(agent);
        let is_before = |other: &Seat| compare(other, &seat, agents).is_lt();
        self.lists[Scope::Open as usize].forget_summary(is_before);
        self.cohorts
            .for_each_list(agent, |list| list.forget_summary(is_before));
    }

    #[inline]
    pub(super) fn seat(&self, agent: AgentIx) -> Seat {
        let position = self.places.get(agent).map_or(0, |place| place.position);
        Seat { position, agent }
    }

    /// Whether the agent has anything to give.
    #[inline]
    pub(super) fn is_open(&self, state: &State, stock: &Stock) -> bool {
        let minimums = match self.includes_below_minimum {
            true => &[],
            false => &state.config.min_allocatable[..],
        };
        stock.active && is_enough(&stock.free.resources, minimums)
    }

    /// Moves `agent` to where its load puts it.
    fn reposition(&mut self, agent: AgentIx, agents: &Agents, stocks: &Stocks) {
        let load = agents[agent]
            .total()
            .load_with(&stocks[agent].free.resources)
            .to_bits();
        let position = if self.order == AgentOrder::Pack {
            !load
        } else {
            load
        };
        let place = self.places.entry(agent);
        if place.position == position {
            return;
        }
        let listed = place.listed;
        SCOPES
            .into_iter()
            .for_each(|scope| self.set_listed(agent, scope, false, agents));
        self.places.entry(agent).position = position;
        SCOPES
            .into_iter()
            .for_each(|scope| self.set_listed(agent, scope, listed[scope as usize], agents));
    }

    #[inline]
    fn set_listed(&mut self, agent: AgentIx, scope: Scope, listed: bool, agents: &Agents) {
        let place = self.places.entry(agent);
        if std::mem::replace(&mut place.listed[scope as usize], listed) != listed {
            let seat = Seat {
                position: place.position,
                agent,
            };
            self.change_list(seat, scope, listed, agents);
        }
    }

    fn change_list(&mut self, seat: Seat, scope: Scope, listed: bool, agents: &Agents) {
        let change = |list: &mut Seats, seat: Seat| {
            let is_before = |other: &Seat| compare(other, &seat, agents).is_lt();
            if listed {
                list.insert(seat, is_before);
            } else {
                list.remove(is_before);
            }
        };
        change(&mut self.lists[scope as usize], seat);
        if scope == Scope::Open {
            let seat = self.seat_for_requests(seat.agent);
            if let Some(ladder) = &mut self.ladder {
                change(&mut ladder.open, seat);
            }
            self.cohorts.touch(seat.agent);
            self.cohorts
                .for_each_list(seat.agent, |list| change(list, seat));
        }
    }
}

#[inline]
pub(super) fn compare(a: &Seat, b: &Seat, agents: &Agents) -> Ordering {
    #[inline(never)]
    fn by_name(a: &Seat, b: &Seat, agents: &Agents) -> Ordering {
        agents[a.agent].name().cmp(agents[b.agent].name())
    }
    match a.position.cmp(&b.position) {
        Ordering::Equal if a.agent != b.agent => by_name(a, b, agents),
        order => order,
    }
}
