//! Who must be served, and before whom, where a cycle cannot be replayed.
//!
//! Free resources and quota only fall during a cycle. So a request that could start at its end,
//! with some grants undone, could have started whenever those were made.

use std::collections::BTreeSet;
use std::ptr;

use offerwheel::BackfillOrder;

use super::Cycle;
use crate::call::Member;
use crate::items::{amount, scalars};
use crate::model::decision::Grant;
use crate::model::offers::Pass;
use crate::model::state::{Node, Request};
use crate::model::{Verdict, ensure};

impl Cycle {
    pub(super) fn serves_the_queue(&self) -> Verdict {
        for member in self
            .start
            .subscriptions()
            .filter(|member| self.start.is_served(member) && !self.start.waits_for_agents(member))
        {
            if !self.start.is_on_request(&member) {
                self.nothing_is_left_unoffered(&member)?;
            }
            // Whoever could not start even with every grant undone has no complaint.
            for request in self
                .end
                .wanting(&member)
                .filter(|it| self.could_start(it, |_| true))
            {
                ensure(
                    !self.could_start(request, |_| false),
                    "a request that could start is left waiting",
                )?;
                self.keeps_priority_and_age(request)?;
                self.keeps_the_fair_order(request)?;
            }
        }
        Ok(())
    }

    fn nothing_is_left_unoffered(&self, member: &Member) -> Verdict {
        let end = &self.end;
        if end.is_bounded(&member.role) {
            return Ok(());
        }
        let ledger = end.ledger();
        let space = self.beside(end.free_space(), &self.holders);
        let mut candidates = space.iter().filter(|(agent, _)| end.agents[*agent].active);
        ensure(
            candidates.all(|(agent, free)| {
                end.candidate(member, agent, &free.resources, Pass::Second, &ledger)
                    .is_none()
            }),
            "what a plain subscription could have is left free",
        )
    }

    fn keeps_priority_and_age(&self, waiting: &Request) -> Verdict {
        ensure(
            !self.could_start(waiting, |grant| self.overtakes(grant, waiting)),
            "a later request of the same subscription goes first",
        )
    }

    /// Of the grants to one branch that each keep the request waiting, one was the last. Without
    /// that one, the branch cannot have had a lower tier than the request's own, nor a higher share in the same.
    fn keeps_the_fair_order(&self, waiting: &Request) -> Verdict {
        let start = &self.start;
        let totals = start.totals();
        let branches = self
            .grants
            .iter()
            .filter_map(|grant| Node::branches(&waiting.member, &grant.member));
        for (ours, theirs) in BTreeSet::from_iter(branches) {
            let tiers = start.tier(&ours).cmp(&start.tier(&theirs));
            // A scaled share can be anything lower.
            if tiers.is_lt() || (tiers.is_eq() && start.is_scaled(&theirs)) {
                continue;
            }
            let is_in_the_way = |grant: &&Grant| {
                theirs.covers(&grant.member)
                    && self.is_in_order(grant, waiting)
                    && self.could_start(waiting, |other| ptr::eq(other, *grant))
            };
            let in_the_way = Vec::from_iter(self.grants.iter().filter(is_in_the_way));
            ensure(
                tiers.is_eq() || in_the_way.is_empty(),
                "a higher tier is passed over",
            )?;
            let share_before = |last: &Grant| {
                let earlier = in_the_way.iter().filter(|grant| !ptr::eq(**grant, last));
                let items = earlier
                    .flat_map(|grant| &grant.takes)
                    .flat_map(|(_, taken)| taken.iter());
                let taken = scalars(items.filter(|item| !item.is_shared()));
                let held = start.counted_for(&theirs);
                let sum =
                    |name: &String| (name.clone(), amount(&held, name) + amount(&taken, name));
                start.share_of(&theirs, &totals.keys().map(sum).collect(), &totals)
            };
            let own = start.share_of(&ours, &self.end.counted_for(&ours), &totals);
            ensure(
                in_the_way.is_empty() || in_the_way.iter().any(|last| share_before(last) <= own),
                "a subscription with a lower share is passed over",
            )?;
        }
        Ok(())
    }

    /// Whether the grant went, in its turn, to a request behind `waiting` in the same queue.
    fn overtakes(&self, grant: &Grant, waiting: &Request) -> bool {
        grant.member == waiting.member
            && self.is_in_order(grant, waiting)
            && self.end.wants(waiting) > 0
            && grant
                .batch
                .as_ref()
                .is_some_and(|batch| self.end.rank(batch) > self.end.rank(&self.end.batch(waiting)))
    }

    /// Whether the grant had to wait for its turn. Guarantees, holds and the shortest backfill need not.
    fn is_in_order(&self, grant: &Grant, waiting: &Request) -> bool {
        let is_by_length = self.start.settings.backfill_order == BackfillOrder::Shortest
            && !self.holders.is_empty()
            && self
                .start
                .compare_tiers(&grant.member, &waiting.member)
                .is_ge();
        let may_jump = grant
            .request()
            .is_some_and(|it| is_by_length || self.is_holder(it));
        !self.start.is_guaranteed(&grant.member.role) && !may_jump
    }

    /// Whether the request's next batch is sure to have room, but for the grants that are `undone`.
    fn could_start(&self, request: &Request, undone: impl Fn(&Grant) -> bool) -> bool {
        let end = &self.end;
        let batch = end.batch(request);
        // What its own hold keeps is as good as free, unless that is pinned.
        let is_pinned = self.is_pinned(request);
        let rivals = Vec::from_iter(
            self.holders
                .iter()
                .filter(|it| it.id != request.id || is_pinned),
        );
        if batch.may_be_missed()
            || (self.is_holder(request) && self.is_filled(request))
            || (!rivals.is_empty() && end.may_deny(&batch))
        {
            return false;
        }
        let mut space = self.start.free_space();
        for grant in self.grants.iter().filter(|it| !undone(it)) {
            grant.take_from(&mut space);
        }
        let before = self.start.ledger();
        let after = end.ledger();
        let spares_guarantees = batch.is_within(|name| match before.set_aside(name) {
            0 => u64::MAX,
            _ => after.spare(name),
        }) && !batch.borrows(&after, false);
        batch.is_within_room(&after)
            && end.can_start(&batch, self.beside(space, rivals), spares_guarantees)
    }
}
