//! Placing tasks in what is kept for a booking, if they will have ended by its start.

use std::ops::Range;

use super::state::Cycle;
use crate::index::{Lane, Outline, Pass, Rank, Reach, Timed};
use crate::placement::{Availability, Plan};
use crate::spec::{BackfillOrder, RequestIx};
use crate::state::MemberIx;
use crate::value::When;

/// What bookings leave open, in short, to rule most requests out quickly.
#[derive(Debug, Default)]
pub(super) struct Backfill {
    pub(super) has_bookings: bool,
    /// Whether the shortest requests have yet to go first.
    pub(super) is_shortest_due: bool,
    /// Whether the rest has to be worked out anew.
    pub(super) is_stale: bool,
    /// The latest start for which any class could use what is set aside.
    on_agents_until: Option<When>,
    /// Covers all that any one of those agents has, be it set aside or free.
    most: Outline,
}

impl Cycle<'_> {
    /// Follows a new booking.
    pub(super) fn open_backfill(&mut self) {
        self.searching().0.too_late.clear();
        self.backfill_mut().has_bookings = true;
        self.plan_shortest_first();
    }

    pub(super) fn plan_shortest_first(&mut self) {
        self.backfill_mut().is_shortest_due = self.backfill().has_bookings
            && self.state().config.backfill_order == BackfillOrder::Shortest;
    }

    /// The first of the member's requests within `ranks` that can be backfilled, and where.
    #[inline(never)]
    pub(super) fn first_backfill(
        &mut self,
        member: MemberIx,
        mut ranks: Range<Rank>,
    ) -> Option<(Rank, Plan)> {
        self.sum_up_backfill();
        let quota_until = self.index().ledger.kept_until();
        self.backfill().on_agents_until.or(quota_until)?;
        loop {
            let may_use_quota = |timed: &Timed| Some(self.end_of(timed)) <= quota_until;
            let mut queue = self.index().queues.timed(member, ranks.clone());
            let timed =
                queue.find(|timed| may_use_quota(timed) || self.may_use_set_aside(timed))?;
            let (request, end, may_use_quota) = (
                timed.rank.request(),
                self.end_of(&timed),
                may_use_quota(&timed),
            );
            drop(queue);
            ranks.start = timed.rank.next().min(ranks.end);

            self.count_subscription_visits(1);
            let Some(reach) = self.reach_until(request, end) else {
                continue;
            };
            let mut plan = self.plan(request, Availability::Until(end, reach));
            if plan.is_none() && may_use_quota {
                plan = self.plan(request, Availability::Free(reach));
            }
            if let Some(plan) = plan {
                return Some((timed.rank, plan));
            }
        }
    }

    /// Lets requests use the booked agents, the shortest first.
    #[inline(never)]
    pub(super) fn backfill_shortest_first(&mut self) {
        self.backfill_mut().is_shortest_due = false;
        self.sum_up_backfill();
        let (state, index) = (self.state(), self.index());
        let members = state.frameworks.all_members().map(|(member, _)| member);
        let members = members.filter(|&member| {
            self.backfill().on_agents_until.is_some() && index.waits(member, Lane::Requests)
        });
        let queues = members.flat_map(|member| index.queues.timed(member, Rank::FIRST..Rank::LAST));
        let mut waiting = Vec::from_iter(
            queues.filter(|timed| index.classes[timed.class].fits_in(&self.backfill().most)),
        );
        waiting.sort_unstable_by_key(|timed| {
            (
                timed.duration,
                state.requests.handle(timed.rank.request()).stamp,
            )
        });

        for timed in waiting {
            let (request, end) = (timed.rank.request(), self.end_of(&timed));
            self.count_subscription_visits(1);
            while !self.is_full()
                && self.index().queues.is_queued(request)
                && let Some(reach) = self.reach_until(request, end)
                && let Some(plan) = self.plan(request, Availability::Until(end, reach))
            {
                self.offer_tasks(request, &plan);
                self.judge_blocked(state.requests[request].member);
            }
        }
    }

    fn end_of(&self, timed: &Timed) -> When {
        When::At(timed.duration.after(self.index().now))
    }

    fn may_use_set_aside(&self, timed: &Timed) -> bool {
        Some(self.end_of(timed)) <= self.backfill().on_agents_until
            && self.index().classes[timed.class].fits_in(&self.backfill().most)
    }

    /// Where quota lets the request's batch go in this pass, if it ends at `end`.
    fn reach_until(&self, request: RequestIx, end: When) -> Option<Reach> {
        let batch = self.index().batch(request);
        let allowance = self
            .index()
            .allowance_until(self.state().requests[request].member, end);
        let has_claim = || {
            batch
                .tasks()
                .any(|(shape, _)| allowance.claims_part_of(shape))
        };
        batch
            .reach(&allowance, self.pass())
            .filter(|_| self.pass() == Pass::Second || has_claim())
    }

    fn sum_up_backfill(&mut self) {
        if !std::mem::take(&mut self.backfill_mut().is_stale) {
            return;
        }
        let (index, mut until, mut most) = (self.index(), None, Outline::default());
        for (agent, set_aside, bookings) in self.forecast().all_booked() {
            let mut all = index.catalog.tally(set_aside);
            all += &index.catalog.tally(&index.stocks[agent].free);
            most = most.union(all.all.outline());
            until = until.max(bookings.map(|booking| booking.start).max());
        }
        let is_of_use = index.classes.iter().any(|(_, class)| class.fits_in(&most));
        let backfill = self.backfill_mut();
        backfill.on_agents_until = until.filter(|_| is_of_use);
        backfill.most = most;
    }
}
