use hashbrown::hash_map::Entry;
use offerwheel_timer::TimerId;
use smallvec::SmallVec;

use super::frameworks::MemberIx;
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
    /// Nearly always a member has one filter on an agent, so that case is kept small.
    oldest: SlotMap<AgentIx, TimerId>,
    younger: SlotMap<AgentIx, Vec<TimerId>>,
}

/// One member's filters on one agent, the oldest first.
type Stack = SmallVec<[TimerId; 2]>;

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

    /// Sets a filter, and returns how many older ones ended for it.
    #[inline]
    pub(crate) fn set(&mut self, timers: &mut Timers, filter: Filter, end: u64) -> u64 {
        let (agent, member) = (filter.agent, filter.member);
        self.len += 1;
        if let Entry::Vacant(first) = self.of_member.entry(member).oldest.entry(agent) {
            first.insert(timers.insert(end, Timer::Filter(filter)));
            return 0;
        }
        self.set_among_others(timers, filter, end)
    }

    /// Forgets a filter that the wheel has given up. Returns true if it was the member's last one
    /// on its agent.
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
            stack.retain(|other| *other != id);
            own.put(filter.agent, &stack);
        }
        is_last
    }

    /// Follows a filter that went back on the wheel under another id.
    pub(crate) fn renumber(
        &mut self,
        member: MemberIx,
        agent: AgentIx,
        old: TimerId,
        new: TimerId,
    ) {
        let own = self.of_member.entry(member);
        let ids = own
            .oldest
            .get_mut(&agent)
            .into_iter()
            .chain(own.younger.get_mut(&agent).into_iter().flatten());
        ids.filter(|id| **id == old).for_each(|id| *id = new);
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
        // Dropping a filter is an atomic operation, which would wait for each cancel's cache misses.
        let mut cancelled = SmallVec::<[_; 32]>::new();
        let mut agents = Vec::with_capacity(oldest.len());
        for (agent, id) in oldest {
            agents.push(agent);
            if cancelled.len() == cancelled.inline_size() {
                cancelled.clear();
            }
            cancelled.push(timers.cancel(id));
        }
        for &id in younger.values().flatten() {
            timers.cancel(id);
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
        for &id in &stack {
            timers.cancel(id);
        }
        self.count_ended(FilterEnd::AgentChanged, stack.len())
    }

    pub(crate) fn audit(&self, timers: &Timers) -> Audit {
        let ids = || {
            self.of_member.iter().flat_map(|(member, own)| {
                let agents = own.oldest.keys();
                agents.flat_map(move |&agent| self.stack(member, agent))
            })
        };
        audit_eq!(self.len, ids().count(), "filters");
        audit_timers(timers, ids(), |timer| matches!(timer, Timer::Filter(_)))
    }

    #[cold]
    fn set_among_others(&mut self, timers: &mut Timers, filter: Filter, end: u64) -> u64 {
        let (agent, member) = (filter.agent, filter.member);
        let mut stack = self.of_member.entry(member).take(agent);
        let before = stack.len();
        stack.retain(|&mut id| {
            let covered = timers.deadline(id) <= Some(end)
                && filter.resources.contains(resources_of(timers, id));
            if covered {
                timers.cancel(id);
            }
            !covered
        });
        let mut ended = self.count_ended(FilterEnd::Replaced, before - stack.len());

        let first_to_end = (0..stack.len()).min_by_key(|&at| timers.deadline(stack[at]));
        if let Some(at) = first_to_end.filter(|_| stack.len() >= MAX_FILTERS_PER_AGENT) {
            timers.cancel(stack.remove(at));
            ended += self.count_ended(FilterEnd::Evicted, 1);
        }
        stack.push(timers.insert(end, Timer::Filter(filter)));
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
            .filter(move |&id| resources_of(timers, id).contains(resources))
    }

    fn stack(&self, member: MemberIx, agent: AgentIx) -> impl Iterator<Item = TimerId> {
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
        self.stack(member, agent).map(|id| with_end(timers, id))
    }
}

#[cfg(feature = "save")]
impl Filters {
    /// Every filter with its end: by member, then by agent, and then the oldest first.
    pub(crate) fn in_order<'a>(
        &'a self,
        timers: &'a Timers,
    ) -> impl Iterator<Item = (&'a Filter, u64)> {
        let ids = self.of_member.iter().flat_map(|(_, own)| {
            let mut oldest = Vec::from_iter(own.oldest.iter().map(|(&agent, &id)| (agent, id)));
            oldest.sort_unstable_by_key(|&(agent, _)| agent);
            oldest.into_iter().flat_map(|(agent, id)| {
                let younger = own.younger.get(&agent).into_iter().flatten();
                [id].into_iter().chain(younger.copied())
            })
        });
        ids.map(|id| with_end(timers, id))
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

    fn put(&mut self, agent: AgentIx, stack: &[TimerId]) {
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
fn with_end(timers: &Timers, id: TimerId) -> (&Filter, u64) {
    match timers.get(id).zip(timers.deadline(id)) {
        Some((Timer::Filter(filter), end)) => (filter, end),
        _ => unreachable!("the index holds only live filters"),
    }
}

#[inline]
fn resources_of(timers: &Timers, id: TimerId) -> &Resources {
    match timers.get(id) {
        Some(Timer::Filter(filter)) => &filter.resources,
        _ => unreachable!("the index holds only live filters"),
    }
}
