//! Requests: each subscription in fair order places one task, or one gang, wherever it fits.

use super::state::Cycle;
use crate::index::{Batch, Index, Lane, Pass, Rank, Reach};
use crate::placement::{Plan, Purpose};
use crate::state::MemberIx;

/// What quota must allow of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum QuotaTest {
    /// Quota must allow it in this pass.
    OfPass(Pass),
    /// Quota must allow it in either pass, so it must fit both `room` and `claim + surplus`.
    OfEither,
}

impl Cycle<'_> {
    #[inline]
    pub(super) fn next_turn(&mut self) -> Option<MemberIx> {
        if self.is_full() || self.state().recovery.is_some() {
            return None;
        }
        self.follow_exhaustion();
        let stamp = self.stamp();
        self.tree_mut().next_turn(stamp)
    }

    /// Lets the requests that are ahead of a plain subscription go first. Returns true if any did.
    #[inline]
    pub(super) fn take_turns_ahead_of(&mut self, plain: MemberIx) -> bool {
        let mut any = false;
        while !self.index().tree.is_spent(Lane::Requests, self.stamp())
            && let Some(member) = self.next_turn()
            && self.is_ahead(member, plain)
        {
            self.take_turn(member);
            any = true;
        }
        any
    }

    fn is_ahead(&mut self, member: MemberIx, other: MemberIx) -> bool {
        let (_, index) = self.searching();
        index
            .tree
            .is_ahead(index.members[member].node, index.members[other].node)
    }

    pub(super) fn take_turn(&mut self, member: MemberIx) {
        if self.backfill().is_shortest_due {
            // It may be someone else's turn after that.
            return self.backfill_shortest_first();
        }
        self.count_subscription_visits(1);
        let from = self.turns().get(&member).copied().unwrap_or(Rank::FIRST);
        let mut first = self.first_placeable(member, from, QuotaTest::OfPass(self.pass()));
        let passed = |first: &Option<(Rank, Plan)>| {
            from..first.as_ref().map_or(Rank::LAST, |(rank, _)| *rank)
        };
        if self.backfill().has_bookings {
            first = self.first_backfill(member, passed(&first)).or(first);
        }
        if self.seeking().is_possible && self.seek_hold(member, passed(&first)) {
            return;
        }
        match first {
            Some((rank, plan)) => {
                if rank != from {
                    self.turns_mut().insert(member, rank);
                }
                self.offer_tasks(rank.request(), &plan, None);
            }
            None => {
                let node = self.index().members[member].node;
                let stamp = self.stamp();
                self.tree_mut().retire(node, Lane::Requests, stamp);
            }
        }
        self.judge_blocked(member);
    }

    /// The member's first request from `from` on that has somewhere to go, and where.
    #[inline]
    pub(super) fn first_placeable(
        &mut self,
        member: MemberIx,
        mut from: Rank,
        quota: QuotaTest,
    ) -> Option<(Rank, Plan)> {
        let purpose = match quota {
            QuotaTest::OfPass(_) => Purpose::Offer,
            QuotaTest::OfEither => Purpose::Probe,
        };
        loop {
            let mut work = 0;
            let allowed = first_allowed(self.searching().1, member, from, quota, &mut work);
            self.count_subscription_visits(work);
            let (rank, reach) = allowed?;
            if let Some(plan) = self.plan(rank.request(), reach, purpose) {
                return Some((rank, plan));
            }
            self.count_subscription_visits(1);
            from = rank.next();
        }
    }
}

/// The member's first request from `from` on that `quota` allows, and whose class is not parked.
#[inline]
fn first_allowed(
    index: &mut Index,
    member: MemberIx,
    from: Rank,
    quota: QuotaTest,
    work: &mut u64,
) -> Option<(Rank, Reach)> {
    // With fewer denials than this, working out the least that a queue needs costs more than it
    // saves.
    const MANY_DENIED: usize = 8;

    if index.ledger.is_unused() {
        let first = index
            .queues
            .next_open(member, from, &index.classes, work, |_| true);
        return first.map(|rank| (rank, Reach::Anywhere));
    }

    let allowance = index.allowance(member);
    let (pass, needs_claim) = match quota {
        QuotaTest::OfPass(pass) => (pass, pass == Pass::First),
        QuotaTest::OfEither => (Pass::First, false),
    };
    let denies_all = (needs_claim && allowance.bounds().iter().all(|bound| bound.claim == 0))
        || (index.queues.least(member)).is_some_and(|least| match index.stocks.any_tainted() {
            true => !allowance.by_limits_alone().covers(least, 1, pass),
            false => !allowance.covers(least, 1, pass),
        });
    if denies_all {
        return None;
    }
    let mut denied = 0;
    let allows = |batch: &Batch| {
        let allows = (!needs_claim || batch.has_claim(&allowance))
            && index.reach(member, batch, &allowance, pass).is_some();
        denied += usize::from(!allows);
        allows
    };
    let first = index
        .queues
        .next_open(member, from, &index.classes, work, allows);
    let first = first.and_then(|rank| {
        Some((
            rank,
            index.reach(member, index.batch(rank.request()), &allowance, pass)?,
        ))
    });
    drop(allowance);
    if first.is_none() && denied >= MANY_DENIED {
        index.queues.tighten_least(member, &index.classes);
    }
    first
}
