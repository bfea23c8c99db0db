//! What no offer may break, in whatever order the cycle made them.

use std::collections::BTreeSet;

use super::Cycle;
use crate::items::{amount, firm_amounts, gpus, sum_by_name};
use crate::model::decision::Grant;
use crate::model::placing::Slot;
use crate::model::room::{Room, without};
use crate::model::state::{Model, Request};
use crate::model::{Verdict, ensure};

pub(super) fn everything_fits(start: &Model, grants: &[Grant]) -> Verdict {
    let takes = || grants.iter().flat_map(|grant| &grant.takes);
    for agent in BTreeSet::from_iter(takes().map(|(agent, _)| agent)) {
        let mut here = takes().filter(|(on, _)| on == agent);
        let left = here.try_fold(start.offerable(agent), |left, (_, taken)| {
            left.checked_sub(taken)
        });
        ensure(left.is_some(), "more is offered than is free")?;
    }
    let mut space = start.free_space();
    for grant in grants {
        let is_legal = match grant.request() {
            Some(request) => request.fits(&grant.slots, |agent| space[agent].clone()),
            None => {
                let (agent, resources) = &grant.takes[0];
                let Room { devices, free, .. } = &space[agent];
                let needed = if devices.is_empty() {
                    0
                } else {
                    gpus(resources)
                };
                grant.devices.values().sum::<u64>() == needed
                    && without(free, &grant.devices).is_some()
            }
        };
        ensure(
            is_legal,
            "an offer has devices that are not free, or not what its tasks need",
        )?;
        grant.take_from(&mut space);
    }
    Ok(())
}

impl Cycle {
    pub(super) fn is_legal(&self) -> Verdict {
        for grant in &self.grants {
            ensure(
                self.start.is_served(&grant.member) && !self.start.waits_for_agents(&grant.member),
                "an offer goes to one who is not served",
            )?;
            if grant.batch.is_none() {
                self.plain_offer_suits(grant)?;
            }
        }
        for request in self
            .start
            .requests
            .iter()
            .filter(|request| self.is_filled(request))
        {
            let own = self.grants.iter().filter(|grant| grant.is_for(request));
            let slots = Vec::from_iter(own.flat_map(|grant| grant.slots.iter().cloned()));
            self.placement_suits(request, &slots)?;
            self.spread_is_even(request, &slots)?;
            self.alternatives_are_one_request(request)?;
        }
        self.keeps_to_quota()
    }

    fn plain_offer_suits(&self, grant: &Grant) -> Verdict {
        let start = &self.start;
        let member = &grant.member;
        let (agent, resources) = &grant.takes[0];
        let suits = !start.is_on_request(member)
            && start.agents[agent].active
            && start.passes_checks(member, agent)
            && start.usable(member, resources) == *resources
            && start.is_big_enough(member, resources)
            && !start.is_filtered(member, agent, resources);
        ensure(suits, "a plain offer does not suit its subscription")
    }

    fn placement_suits(&self, request: &Request, slots: &[Slot]) -> Verdict {
        let start = &self.start;
        ensure(!request.is_early, "a request is served before its time")?;
        let suits = |slot: &Slot| start.suits(request, slot.part, &slot.agent);
        ensure(slots.iter().all(suits), "an agent does not suit its task")?;
        ensure(
            start.wants_just(request, slots),
            "a request gets more than it wants",
        )?;
        ensure(
            start.keeps_to_domains(request, slots),
            "`within` or `at_most` is broken",
        )
    }

    fn alternatives_are_one_request(&self, request: &Request) -> Verdict {
        let start = &self.start;
        let used = start
            .family(request)
            .filter(|it| self.is_filled(it))
            .count();
        ensure(
            used == 1 || !request.spec.is_gang(),
            "a gang uses two alternatives",
        )?;
        ensure(
            self.end.on_offer(request) <= start.on_offer(request) + start.wants(request),
            "alternatives get more than their request wants",
        )
    }

    /// No task goes to a domain while one with fewer has room. Holds, quota and the request's other
    /// wishes may overrule that.
    fn spread_is_even(&self, request: &Request, slots: &[Slot]) -> Verdict {
        let end = &self.end;
        let spec = &request.spec;
        let is_overruled = self.is_holder(request)
            || end.keeps_headroom()
            || spec.parts.len() > 1
            || spec.within.is_some()
            || !spec.near.is_empty();
        let Some(spread) = spec.spread.as_ref().filter(|_| !is_overruled) else {
            return Ok(());
        };
        let counts = end.tasks_by_domain(request, &[], &spread.attribute);
        let tasks = |agent: &str| {
            let value = end.domain(agent, &spread.attribute);
            value
                .and_then(|value| counts.get(value))
                .copied()
                .unwrap_or(0)
        };
        let most = slots
            .iter()
            .map(|slot| tasks(&slot.agent))
            .max()
            .unwrap_or(0);
        let is_better = |(agent, free): (&String, &Room)| {
            end.suits(request, 0, agent) && free.fits(request, 0) && tasks(agent) + 1 < most
        };
        let space = self.beside(end.free_space(), &self.holders);
        ensure(!space.iter().any(is_better), "`spread` is uneven")
    }

    /// No role goes over a limit, and no subscription takes what guarantees keep for others.
    fn keeps_to_quota(&self) -> Verdict {
        let start = &self.start;
        if self.grants.is_empty() || (start.quotas.is_empty() && start.pool.is_empty()) {
            return Ok(());
        }
        let drawn = self.end.pool_used();
        let before = start.pool_used();
        let is_covered =
            |(name, left): (&String, &u64)| amount(&drawn, name) <= amount(&before, name) + left;
        ensure(
            start.pool_left().iter().all(is_covered),
            "the pool is overdrawn",
        )?;
        ensure(
            !self.end.rose_above_a_limit(start, |_| true),
            "a limit is passed",
        )?;
        ensure(
            !self.end.lasting().borrows_more_than(&start.lasting()),
            "what cannot be preempted borrows a guarantee",
        )?;
        let ledger = start.ledger();
        for member in BTreeSet::from_iter(self.grants.iter().map(|grant| &grant.member)) {
            let is_owed = |grant: &Grant| {
                grant
                    .request()
                    .is_some_and(|it| start.has_seen_victims_end(it))
            };
            let own = self
                .grants
                .iter()
                .filter(|grant| grant.member == *member && !is_owed(grant));
            let pooled = own
                .clone()
                .filter_map(|grant| Some(grant.batch.as_ref()?.pooled()));
            let untainted = own
                .flat_map(|grant| &grant.takes)
                .filter(|(agent, _)| !start.is_tainted(agent));
            let each = Vec::from_iter(
                untainted
                    .map(|(_, taken)| firm_amounts(taken))
                    .chain(pooled),
            );
            let sums = sum_by_name(
                each.iter()
                    .flatten()
                    .map(|(name, amount)| (&**name, *amount)),
            );
            let is_allowed = |(name, &sum): (&String, &u64)| {
                sum <= ledger
                    .room(&member.role, name)
                    .min(ledger.reach(&member.role, name))
            };
            ensure(
                sums.iter().all(is_allowed),
                "what is kept for a guarantee is given away",
            )?;
        }
        Ok(())
    }
}
