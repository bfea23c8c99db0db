//! What each request has placed: the tasks of its key that are running or on offer.
//!
//! Most requests do not depend on this. So a subscription's tasks are counted only from its first
//! request that does.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::spec::Origin;
use crate::state::{MemberIx, OfferRecord, State, TaskRecord};
use crate::store::{SlotMap, Trim};
use crate::value::{AgentIx, Key};

#[derive(Clone, Debug, Default)]
pub(crate) struct Jobs(SlotMap<MemberIx, BTreeMap<Key, Job>>);

/// The placed tasks of one key, of which there is at least one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Job {
    on_agent: SlotMap<AgentIx, u64>,
    /// How many of the tasks on each agent are ending.
    ending_on: SlotMap<AgentIx, u64>,
    running_by_part: BTreeMap<Option<Key>, u64>,
    /// How many tasks were placed under each alternative, leaving out those that are ending.
    by_alternative: BTreeMap<u8, u64>,
}

/// Some tasks of one part on one agent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placed<'a> {
    pub(crate) member: MemberIx,
    pub(crate) agent: AgentIx,
    pub(crate) origin: &'a Origin,
    pub(crate) count: u64,
    /// False if the tasks are on offer.
    pub(crate) are_running: bool,
    pub(crate) are_ending: bool,
}

impl Jobs {
    #[inline]
    pub(crate) fn follows(&self, member: MemberIx) -> bool {
        !self.0.is_empty() && self.0.contains_key(&member)
    }

    pub(crate) fn get(&self, member: MemberIx, key: &Key) -> Option<&Job> {
        self.0.get(&member)?.get(key)
    }

    pub(super) fn follow(&mut self, state: &State, member: MemberIx) {
        if self.follows(member) {
            return;
        }
        self.0.insert(member, BTreeMap::new());
        let tasks = state
            .tasks
            .of_member(member)
            .filter_map(|task| Placed::of_task(&state.tasks[task]));
        let offers = state
            .offers
            .of_member(member)
            .flat_map(|offer| Placed::of_offer(&state.offers[offer]));
        tasks
            .chain(offers)
            .for_each(|placed| self.count(placed, true));
    }

    pub(super) fn forget_member(&mut self, member: MemberIx) {
        self.0.remove(&member);
        self.0.trim();
    }

    /// Adds or subtracts tasks of a member that is being followed.
    pub(super) fn count(&mut self, placed: Placed<'_>, added: bool) {
        let change = |count: &mut u64| {
            *count = if added {
                *count + placed.count
            } else {
                *count - placed.count
            };
            *count
        };
        let jobs = self.0.entry(placed.member).or_default();
        let job = jobs.entry(placed.origin.request.clone()).or_default();
        let part = &placed.origin.part;
        if placed.are_running && change(job.running_by_part.entry(part.clone()).or_default()) == 0 {
            job.running_by_part.remove(part);
        }
        if let Some(number) = placed.origin.alternative.filter(|_| !placed.are_ending)
            && change(job.by_alternative.entry(number).or_default()) == 0
        {
            job.by_alternative.remove(&number);
        }
        let ending_on = placed.are_ending.then_some(&mut job.ending_on);
        for counts in ending_on.into_iter().chain([&mut job.on_agent]) {
            if change(counts.entry(placed.agent).or_default()) == 0 {
                counts.remove(&placed.agent);
                counts.trim();
            }
        }
        if job.on_agent.is_empty() {
            jobs.remove(&placed.origin.request);
        }
    }
}

impl Job {
    /// The alternative that its tasks tie it to.
    pub(super) fn alternative(&self) -> Option<u8> {
        self.by_alternative.keys().next().copied()
    }

    /// How many tasks of `part` are running. `None` counts all tasks of the key, whatever part they
    /// name.
    pub(crate) fn running(&self, part: &Option<Key>) -> u64 {
        match part {
            Some(_) => self.running_by_part.get(part).copied().unwrap_or(0),
            None => self.running_by_part.values().sum(),
        }
    }

    /// The domain that the job is tied to, which is the one with most of its tasks. A tie goes to
    /// the lowest value.
    pub(crate) fn home<'a>(&self, state: &'a State, attribute: &str) -> Option<&'a str> {
        let counts = self.on_agent.iter().map(|(&agent, &count)| (agent, count));
        sum_by_domain(state, attribute, counts)
            .into_iter()
            .min_by_key(|&(_, count)| Reverse(count))
            .map(|(value, _)| value)
    }

    /// How many of its tasks each value of `attribute` has. Those that are ending do not count, so
    /// that a replacement goes where they were.
    pub(crate) fn by_domain<'a>(
        &self,
        state: &'a State,
        attribute: &str,
    ) -> BTreeMap<&'a str, u64> {
        let ending = |agent| self.ending_on.get(&agent).copied().unwrap_or(0);
        let staying = self
            .on_agent
            .iter()
            .map(|(&agent, count)| (agent, count - ending(agent)));
        sum_by_domain(state, attribute, staying.filter(|&(_, count)| count > 0))
    }
}

fn sum_by_domain<'a>(
    state: &'a State,
    attribute: &str,
    counts: impl Iterator<Item = (AgentIx, u64)>,
) -> BTreeMap<&'a str, u64> {
    let mut sums = BTreeMap::new();
    for (agent, count) in counts {
        if let Some(value) = state.agents[agent].attributes().get(attribute) {
            *sums.entry(value).or_default() += count;
        }
    }
    sums
}

impl<'a> Placed<'a> {
    #[inline]
    pub(crate) fn of_task(task: &'a TaskRecord) -> Option<Self> {
        Some(Self {
            member: task.member,
            agent: task.agent,
            origin: task.details.origin.as_deref()?,
            count: 1,
            are_running: true,
            are_ending: task.details.is_ending(),
        })
    }

    #[inline]
    pub(crate) fn of_offer(offer: &'a OfferRecord) -> impl Iterator<Item = Self> {
        let fills = offer.details.fills().iter();
        fills.map(|fill| Self::on_offer(offer.member, offer.agent, &fill.origin, fill.count))
    }

    #[inline]
    pub(crate) fn on_offer(
        member: MemberIx,
        agent: AgentIx,
        origin: &'a Origin,
        count: u64,
    ) -> Self {
        Self {
            member,
            agent,
            origin,
            count,
            are_running: false,
            are_ending: false,
        }
    }
}
