//! Placing tasks in what is kept for a booking, if they will have ended by its start.

use std::ops::Range;

use super::state::Cycle;
use crate::index::{Lane, Pass, Rank, Reach, Waiting};
use crate::placement::{Plan, Purpose};
use crate::spec::{BackfillOrder, RequestIx};
use crate::state::{MemberIx, RunTime};

#[derive(Debug, Default)]
pub(super) struct Backfill {
    pub(super) has_bookings: bool,
    /// Whether the shortest requests have yet to go first.
    pub(super) is_shortest_due: bool,
}

impl Cycle<'_> {
    pub(super) fn follow_booking(&mut self) {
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
        let (planner, index) = self.searching();
        let has_gaps = planner.gaps(index).is_of_use();
        let quota_until = self.index().ledger.capped_until();
        if !has_gaps && quota_until.is_none() {
            return None;
        }
        let state = self.state();
        let now = self.index().now;
        loop {
            let end = |it: &Waiting| state.run_time(member, it.duration).clear_by(now);
            let may_use_quota = |it: &Waiting| Some(end(it)) <= quota_until;
            let (planner, index) = self.searching();
            let gaps = planner.gaps(index);
            let waiting = (index.queues.within(member, ranks.clone()))
                .find(|it| may_use_quota(it) || gaps.may_take(&index.classes[it.class], end(it)))?;
            ranks.start = waiting.rank.next();

            self.count_subscription_visits(1);
            let request = waiting.rank.request();
            let run = state.run_time(member, waiting.duration);
            let Some(reach) = self.reach_for(request, run) else {
                continue;
            };
            let (planner, index) = self.searching();
            let mut plan = planner.plan_backfill(index, request, reach, run);
            if plan.is_none() && may_use_quota(&waiting) {
                plan = self.plan(request, reach, Purpose::Offer);
            }
            if let Some(plan) = plan {
                return Some((waiting.rank, plan));
            }
        }
    }

    /// Lets requests use what is set aside, the shortest first. Lower tiers wait for their turns.
    #[inline(never)]
    pub(super) fn backfill_shortest_first(&mut self) {
        self.backfill_mut().is_shortest_due = false;
        let state = self.state();
        let (planner, index) = self.searching();
        let gaps = planner.gaps(index);
        let mut queue = Vec::new();
        for (member, _) in state.frameworks.all_members() {
            if gaps.is_of_use()
                && index.waits(member, Lane::Requests)
                && index
                    .tree
                    .higher_tier_waiting(index.members[member].node, Lane::Requests)
                    .is_none()
            {
                for it in index.queues.within(member, Rank::FIRST..Rank::LAST) {
                    let run = state.run_time(member, it.duration);
                    let may_fit = gaps.may_take(&index.classes[it.class], run.clear_by(index.now));
                    queue.extend(may_fit.then_some((run, it.rank.request())));
                }
            }
        }
        queue.sort_unstable_by_key(|&(run, request)| {
            (run.length, state.requests.handle(request).stamp)
        });

        for (run, request) in queue {
            self.count_subscription_visits(1);
            while !self.is_full()
                && self.index().queues.is_queued(request)
                && let Some(reach) = self.reach_for(request, run)
                && let (planner, index) = self.searching()
                && let Some(plan) = planner.plan_backfill(index, request, reach, run)
            {
                self.offer_tasks(request, &plan, None);
                self.judge_blocked(state.requests[request].member);
            }
        }
    }

    /// Where quota lets the request's batch go in this pass, if it takes `run`.
    fn reach_for(&self, request: RequestIx, run: RunTime) -> Option<Reach> {
        let index = self.index();
        let member = self.state().requests[request].member;
        let end = self.forecast().end_for_quota(run, index.now);
        let allowance = index.allowance_until(member, end);
        let batch = index.batch(request);
        (index.reach(member, batch, &allowance, self.pass()))
            .filter(|_| self.pass() == Pass::Second || batch.has_claim(&allowance))
    }
}
