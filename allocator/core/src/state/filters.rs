//! The table that finds the offer filters.

use hashbrown::hash_map::Entry;
use offerwheel_timer::TimerId;
use smallvec::SmallVec;

use super::slots::MemberIx;
use super::timers::{Filter, Timer, Timers, audit_timers};
use crate::audit::{Audit, audit_eq};
use crate::spec::FilterEnd;
use crate::store::{SideTable, SlotMap, Trim};
use crate::value::limits::MAX_FILTERS_PER_AGENT;
use crate::value::{AgentIx, Resources, Time};

/// Finds the offer filters, which live on the wheel, by member and agent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filters {
    of_member: SideTable<MemberIx, MemberFilters>,
    len: usize,
    ended: [u64; FilterEnd::ALL.len()],
}

#[derive(Clone, Debug, Default, PartialEq)]
struct MemberFilters {
    /// The oldest filter on each agent. Nearly always it is the only one, so it is stored without a
    /// `Vec`.
    oldest: SlotMap<AgentIx, TimerSlot>,
    /// The other filters on each agent that has several, the oldest first.
    younger: SlotMap<AgentIx, Vec<TimerSlot>>,
}

/// The slot of a filter's timer, which is a third the size of its id. A filter leaves this table
/// when it leaves the wheel, so no stamp is needed to tell a stale slot.
type TimerSlot = u32;

/// One member's filters on one agent, the oldest first.
type Stack = SmallVec<[TimerSlot; 4]>;

impl Filters {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn ended(&self) -> [u64; FilterEnd::ALL.len()] {
        self.ended
    }

    pub(crate) fn member_has_any(&self, member: MemberIx) -> bool {
        self.of_member
            .get(member)
            .is_some_and(|own| !own.oldest.is_empty())
    }

    /// Whether one filter of `member` on `agent` contains all of `resources`.
    #[inline]
    pub(crate) fn refuses(
        &self,
        timers: &Timers,
        member: MemberIx,
        agent: AgentIx,
        resources: &Resources,
    ) -> bool {
        self.containing(timers, member, agent, resources)
            .next()
            .is_some()
    }

    /// When the last filter that [`refuses`](Self::refuses) this ends.
    pub(crate) fn refused_until(
        &self,
        timers: &Timers,
        member: MemberIx,
        agent: AgentIx,
        resources: &Resources,
    ) -> Option<Time> {
        let ends = self
            .containing(timers, member, agent, resources)
            .filter_map(|id| timers.deadline(id));
        ends.max().map(Time::from_millis)
    }

    /// Sets a filter that lasts until `end`. Returns how many older ones it replaced or evicted.
    #[inline(always)]
    pub(crate) fn set(&mut self, timers: &mut Timers, filter: Filter, end: u64) -> u64 {
        let agent = filter.agent;
        let member = filter.member;
        self.len += 1;
        if let Entry::Vacant(first) = self.of_member.entry(member).oldest.entry(agent) {
            first.insert(timers.insert(end, Timer::Filter(filter)).slot());
            return 0;
        }
        self.set_among_others(timers, filter, end)
    }

    /// Forgets a filter whose timer has expired. Returns true if it was the member's last one on
    /// its agent.
    #[inline]
    pub(crate) fn expire(&mut self, id: TimerId, filter: &Filter) -> bool {
        self.count_ended(FilterEnd::Expired, 1);
        let own = self.of_member.entry(filter.member);
        let is_last = own.younger.is_empty() || !own.younger.contains_key(&filter.agent);
        if is_last {
            own.oldest.remove(&filter.agent);
            own.oldest.trim();
        } else {
            let mut stack = own.take(filter.agent);
            stack.retain(|other| *other != id.slot());
            own.put(filter.agent, &stack);
        }
        is_last
    }

    /// Puts expired filters back on the wheel. Each keeps its place among its member's filters on
    /// that agent.
    pub(crate) fn put_back(&mut self, timers: &mut Timers, filters: Vec<(TimerId, u64, Filter)>) {
        // A filter may get the slot that another one had, so all places are found before any
        // changes.
        let places = Vec::from_iter(filters.iter().map(|(id, _, filter)| {
            let mut stack = self.stack(filter.member, filter.agent);
            stack
                .position(|slot| slot == id.slot())
                .expect("it is still in the index")
        }));
        for ((_, end, filter), place) in filters.into_iter().zip(places) {
            let own = self.of_member.entry(filter.member);
            let agent = filter.agent;
            let mut stack = own.take(agent);
            stack[place] = timers.insert(end, Timer::Filter(filter)).slot();
            own.put(agent, &stack);
        }
    }

    /// Ends all filters of `member`. Returns their number, and the agents that they were on.
    pub(crate) fn end_of_member(
        &mut self,
        timers: &mut Timers,
        member: MemberIx,
        cause: FilterEnd,
    ) -> (u64, Vec<AgentIx>) {
        let MemberFilters { oldest, younger } = self.of_member.take(member);
        let before = timers.len();
        let (agents, mut slots): (Vec<_>, Vec<_>) = oldest.into_iter().unzip();
        slots.extend(younger.into_values().flatten());
        // Each timer is a cache miss, and the misses overlap if the timers are handled in batches.
        // A batch is looked up, then cancelled, and only then dropped, since a drop is an atomic
        // operation that waits for the misses before it.
        let mut ids = Vec::new();
        let mut cancelled = Vec::new();
        for batch in slots.chunks(256) {
            ids.extend(batch.iter().map(|&slot| id_in(timers, slot)));
            cancelled.extend(ids.drain(..).map(|id| timers.cancel(id)));
            cancelled.clear();
        }
        (self.count_ended(cause, before - timers.len()), agents)
    }

    /// Ends the filters of `member` on an agent that has changed, and returns their number.
    pub(crate) fn end_on_agent(
        &mut self,
        timers: &mut Timers,
        member: MemberIx,
        agent: AgentIx,
    ) -> u64 {
        let own = self.of_member.entry(member);
        let stack = own.take(agent);
        own.oldest.trim();
        for &slot in &stack {
            timers.cancel(id_in(timers, slot));
        }
        self.count_ended(FilterEnd::AgentChanged, stack.len())
    }

    pub(crate) fn audit(&self, timers: &Timers) -> Audit {
        let slots = || {
            self.of_member.iter().flat_map(|(member, own)| {
                let agents = own.oldest.keys();
                agents.flat_map(move |&agent| {
                    self.stack(member, agent)
                        .map(move |slot| (member, agent, slot))
                })
            })
        };
        audit_eq!(self.len, slots().count(), "filters");
        for (member, agent, slot) in slots() {
            let owner = match timers.id_in(slot).and_then(|id| timers.get(id)) {
                Some(Timer::Filter(filter)) => Some((filter.member, filter.agent)),
                _ => None,
            };
            audit_eq!(
                owner,
                Some((member, agent)),
                "whose filter is in slot {slot}"
            );
        }
        let ids = slots().map(|(_, _, slot)| id_in(timers, slot));
        audit_timers(timers, ids, |timer| matches!(timer, Timer::Filter(_)))
    }

    /// Sets a filter on an agent where the member has some already. It replaces those that it
    /// covers and outlasts. If too many are left, it evicts the one that would end first.
    #[cold]
    fn set_among_others(&mut self, timers: &mut Timers, filter: Filter, end: u64) -> u64 {
        let agent = filter.agent;
        let member = filter.member;
        let mut stack = self.of_member.entry(member).take(agent);
        let before = stack.len();
        stack.retain(|&mut slot| {
            let id = id_in(timers, slot);
            let covered = timers.deadline(id) <= Some(end)
                && filter.resources.contains(resources_of(timers, id));
            if covered {
                timers.cancel(id);
            }
            !covered
        });
        let mut ended = self.count_ended(FilterEnd::Replaced, before - stack.len());

        let first_to_end =
            (0..stack.len()).min_by_key(|&at| timers.deadline(id_in(timers, stack[at])));
        if let Some(at) = first_to_end.filter(|_| stack.len() >= MAX_FILTERS_PER_AGENT) {
            timers.cancel(id_in(timers, stack.remove(at)));
            ended += self.count_ended(FilterEnd::Evicted, 1);
        }
        stack.push(timers.insert(end, Timer::Filter(filter)).slot());
        self.of_member.entry(member).put(agent, &stack);
        ended
    }

    fn containing(
        &self,
        timers: &Timers,
        member: MemberIx,
        agent: AgentIx,
        resources: &Resources,
    ) -> impl Iterator<Item = TimerId> {
        self.stack(member, agent)
            .map(|slot| id_in(timers, slot))
            .filter(move |&id| resources_of(timers, id).contains(resources))
    }

    fn stack(&self, member: MemberIx, agent: AgentIx) -> impl Iterator<Item = TimerSlot> {
        let own = self.of_member.get(member);
        let oldest = own.and_then(|own| own.oldest.get(&agent));
        let younger = own.and_then(|own| own.younger.get(&agent));
        oldest
            .into_iter()
            .chain(younger.into_iter().flatten())
            .copied()
    }

    #[inline]
    fn count_ended(&mut self, cause: FilterEnd, count: usize) -> u64 {
        self.len -= count;
        self.ended[cause as usize] += count as u64;
        count as u64
    }
}

#[cfg(feature = "json")]
impl Filters {
    /// The agents on which the member has filters, in no order.
    pub(crate) fn agents_of(&self, member: MemberIx) -> impl Iterator<Item = AgentIx> {
        let own = self.of_member.get(member).into_iter();
        own.flat_map(|own| own.oldest.keys().copied())
    }

    /// The member's filters on one agent, each with its end.
    pub(crate) fn on<'a>(
        &self,
        timers: &'a Timers,
        member: MemberIx,
        agent: AgentIx,
    ) -> impl Iterator<Item = (&'a Filter, u64)> {
        self.stack(member, agent).map(|slot| with_end(timers, slot))
    }
}

#[cfg(feature = "save")]
impl Filters {
    /// Every filter with its end: by member, then by agent, and then the oldest first.
    pub(crate) fn in_order<'a>(
        &'a self,
        timers: &'a Timers,
    ) -> impl Iterator<Item = (&'a Filter, u64)> {
        let slots = self.of_member.iter().flat_map(|(_, own)| {
            let mut oldest = Vec::from_iter(own.oldest.iter().map(|(&agent, &slot)| (agent, slot)));
            oldest.sort_unstable_by_key(|&(agent, _)| agent);
            oldest.into_iter().flat_map(|(agent, slot)| {
                let younger = own.younger.get(&agent).into_iter().flatten();
                [slot].into_iter().chain(younger.copied())
            })
        });
        slots.map(|slot| with_end(timers, slot))
    }

    pub(crate) fn restore_ended(&mut self, ended: [u64; FilterEnd::ALL.len()]) {
        self.ended = ended;
    }
}

impl MemberFilters {
    #[inline]
    fn take(&mut self, agent: AgentIx) -> Stack {
        let mut stack = Stack::new();
        if let Some(oldest) = self.oldest.remove(&agent) {
            stack.push(oldest);
        }
        if !self.younger.is_empty() {
            stack.extend(self.younger.remove(&agent).into_iter().flatten());
            self.younger.trim();
        }
        stack
    }

    fn put(&mut self, agent: AgentIx, stack: &[TimerSlot]) {
        let [oldest, younger @ ..] = stack else {
            return;
        };
        self.oldest.insert(agent, *oldest);
        if !younger.is_empty() {
            self.younger.insert(agent, younger.to_vec());
        }
    }
}

#[cfg(any(feature = "json", feature = "save"))]
fn with_end(timers: &Timers, slot: TimerSlot) -> (&Filter, u64) {
    let id = id_in(timers, slot);
    match timers.get(id).zip(timers.deadline(id)) {
        Some((Timer::Filter(filter), end)) => (filter, end),
        _ => unreachable!("the index holds only live filters"),
    }
}

#[inline]
fn id_in(timers: &Timers, slot: TimerSlot) -> TimerId {
    timers
        .id_in(slot)
        .expect("the index holds only live filters")
}

#[inline]
fn resources_of(timers: &Timers, id: TimerId) -> &Resources {
    match timers.get(id) {
        Some(Timer::Filter(filter)) => &filter.resources,
        _ => unreachable!("the index holds only live filters"),
    }
}
