//! When a hold begins: at a turn in which its request finds no place, unless a rival is ahead.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;
use std::time::Duration;

use super::state::Cycle;
use crate::index::{Amounts, Demand, Divisors, Lane, Limiter, NodeIx, Pass, Rank};
use crate::spec::{Fairness, RequestIx};
use crate::state::{Hold, MemberIx};
use crate::store::SlotSet;
use crate::value::Time;

/// No hold begins unasked while young holds have booked one in this many agents, since more make
/// the schedule worse. A hold is young until it has stood for `hold_after`.
const YOUNG_HOLDS_BOOK_ONE_IN: usize = 8;

/// How many kinds of request are looked at to tell whether a subscription is a rival.
const KINDS_OF_A_RIVAL: usize = 16;

/// How long a request that cannot hold keeps others from holding. This is bounded, since it may
/// never fit.
const PATIENCE_OF_A_RIVAL: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Default)]
pub(super) struct Seeking {
    /// False if no request may hold yet.
    pub(super) is_possible: bool,
    /// The requests that have tried to hold. Each tries once a cycle.
    tried: SlotSet<RequestIx>,
    /// The rival that last stopped a hold, and so is likely to stop the next.
    last_rival: Option<MemberIx>,
}

impl Seeking {
    pub(super) fn has_met_a_rival(&self) -> bool {
        self.last_rival.is_some()
    }
}

/// How shares are compared for one hold.
struct Measure {
    /// The totals for the shares of inner roles. `hdrf` leaves out what has run out, but that is
    /// just what a hold waits for.
    totals: Divisors,
    /// With past use, this much is left out of what each side holds: as much as the hold needs.
    /// Otherwise, of two teams whose jobs each fill the cluster, the one that is not running would
    /// always be next.
    may_end: Amounts,
}

impl Cycle<'_> {
    /// Lets one of the requests that the member's turn has `passed` over begin to hold. Returns
    /// true if one tried, which voids what the turn has found.
    #[inline(never)]
    pub(super) fn seek_hold(&mut self, member: MemberIx, passed: Range<Rank>) -> bool {
        let Some(request) = self.seeker(member, passed) else {
            return false;
        };
        if self.has_rival(request) {
            return false;
        }
        self.seeking_mut().tried.insert(request);
        self.serve(&Hold::new(request, self.index().now), true);
        self.judge_blocked(member);
        true
    }

    /// Whether an idle cluster would have the places and the quota.
    pub(crate) fn could_ever_start(&mut self, request: RequestIx) -> bool {
        let member = self.state().requests[request].member;
        let index = self.index();
        let if_idle =
            (index.ledger).allowance_if_idle(index.members[member].role, index.stocks.capacity());
        let is_allowed = index
            .reach(member, index.batch(request), &if_idle, Pass::First)
            .is_some();
        drop(if_idle);
        is_allowed && self.fits_idle_cluster(request)
    }

    /// Whether an idle cluster would have the places, whatever quota says.
    pub(crate) fn fits_idle_cluster(&mut self, request: RequestIx) -> bool {
        let (planner, index) = self.searching();
        planner.fits_idle_cluster(index, request)
    }

    /// Picks the member's request within `ranks` that is to hold: the most urgent, and then the one
    /// that has gone longest unfilled. So an endless request does not keep the hold from a younger
    /// one.
    fn seeker(&mut self, member: MemberIx, mut ranks: Range<Rank>) -> Option<RequestIx> {
        let state = self.state();
        let holds = self.holds();
        if holds.members.len() >= state.config.max_holds || holds.members.contains(&member) {
            return None;
        }
        let is_time = holds.agents_of_young * YOUNG_HOLDS_BOOK_ONE_IN < state.agents.len();
        let after = state.config.hold_after.filter(|_| is_time);
        let mut seekers = Vec::new();
        while let Some(rank) = self
            .index()
            .first_seeker(state, member, ranks.clone(), after)
        {
            self.count_subscription_visits(1);
            ranks.start = rank.next();
            let request = rank.request();
            if !self.seeking().tried.contains(&request)
                && !self.is_holding(request)
                && (self.pass() == Pass::Second || self.has_claim(request))
                && self.could_ever_start(request)
            {
                seekers.push(request);
                // All that follow are younger, or less urgent.
                if state.requests[request].filled.is_none() {
                    break;
                }
            }
        }
        let priority = |request: RequestIx| Reverse(state.requests[request].spec.priority);
        (seekers.into_iter())
            .min_by_key(|&request| (priority(request), self.unfilled_since(request)))
    }

    fn has_claim(&self, request: RequestIx) -> bool {
        let allowance = self
            .index()
            .allowance(self.state().requests[request].member);
        self.index().batch(request).has_claim(&allowance)
    }

    fn unfilled_since(&self, request: RequestIx) -> Time {
        let record = &self.state().requests[request];
        record
            .filled
            .max(record.due_since())
            .unwrap_or(self.index().now)
    }

    /// When holds are scarce, gives the first turns to the longest waits among the subscriptions
    /// that lead the fair order. All who hold nothing are level, and by grants alone a frequent
    /// user would wait behind every rare one.
    #[inline(never)]
    pub(super) fn take_turns_of_longest_waits(&mut self) {
        let state = self.state();

        let is_rationed = |request: RequestIx| {
            state.requests[request].spec.hold.is_none() || state.config.max_holds < usize::MAX
        };
        // Plain subscriptions get their turns only as agents are visited, so this cannot run ahead
        // of them.
        let is_ours = !self.index().tree.anyone_waits(Lane::Offers);
        let Some(first) = is_ours.then(|| self.next_turn()).flatten() else {
            return;
        };
        let mut level = Vec::new();
        for (member, _) in state.frameworks.all_members() {
            if self.index().waits(member, Lane::Requests)
                && let Some(request) = self.seeker(member, Rank::FIRST..Rank::LAST)
                && is_rationed(request)
                && (member == first
                    || self
                        .compare_branches(member, first, &self.measure_for(request))
                        .is_eq())
            {
                level.push((
                    self.unfilled_since(request),
                    state.requests.handle(request).stamp,
                    member,
                ));
            }
        }
        level.sort_unstable();
        for (.., member) in level {
            // A turn that places a task raises shares, and the others may then no longer be level.
            let tasks = self.tasks_placed();
            self.take_turn(member);
            if self.tasks_placed() > tasks {
                break;
            }
        }
    }

    /// Whether a subscription that is ahead waits for the same resources, beyond what it has booked.
    /// If holds could begin ahead of it, an endless line of them would take all that comes free.
    fn has_rival(&mut self, request: RequestIx) -> bool {
        // A guarantee goes before shares.
        if self.pass() == Pass::First {
            return false;
        }
        let state = self.state();
        let own = state.requests[request].member;
        let measure = self.measure_for(request);
        let everyone = state.frameworks.all_members().map(|(member, _)| member);
        let rival = (self.seeking().last_rival.into_iter().chain(everyone)).find(|&member| {
            member != own
                && self.compare_branches(member, own, &measure).is_lt()
                && self.wants_the_same(member, request)
        });
        (rival.inspect(|&rival| self.seeking_mut().last_rival = Some(rival))).is_some()
    }

    fn measure_for(&self, request: RequestIx) -> Measure {
        let index = self.index();
        let config = &self.state().config;
        let needed = index.tally_of(request).all;
        let counts = |column| {
            config.fairness == Fairness::Drf || index.has_any_left(column) || needed.get(column) > 0
        };
        Measure {
            totals: index.catalog.divisors(counts),
            may_end: if config.usage_half_life.is_some() {
                needed
            } else {
                Amounts::default()
            },
        }
    }

    fn compare_branches(&self, one: MemberIx, other: MemberIx, measure: &Measure) -> Ordering {
        let index = self.index();
        let (one, other) =
            (index.tree).branches(index.members[one].node, index.members[other].node);
        let by_share = || {
            self.share_of(one, measure)
                .total_cmp(&self.share_of(other, measure))
        };
        index
            .tree
            .tier(other)
            .cmp(&index.tree.tier(one))
            .then_with(by_share)
    }

    fn share_of(&self, node: NodeIx, measure: &Measure) -> f64 {
        let tree = &self.index().tree;
        let mut gone = measure.may_end.clone();
        gone.lower_to(tree.held(node));
        let mut held = tree.held(node).clone();
        held -= &gone;
        tree.blocked_share_with(node, &held, &measure.totals)
    }

    fn wants_the_same(&mut self, member: MemberIx, request: RequestIx) -> bool {
        let state = self.state();
        let index = self.index();
        if index.waits(member, Lane::Offers) {
            // The allocator cannot see what a plain subscription wants, so a filter is taken to
            // mean that it has enough.
            return !state.filters.member_has_any(member)
                && !self.is_spent(&index.allowance(member).by_limits_alone(), Pass::Second)
                && self.share_an_agent(&index.plain_demand(state, member), request);
        }
        let heads = (index.queues.heads(member)).filter(|_| index.waits(member, Lane::Requests));
        let is_unbooked = |&other: &RequestIx| {
            let has_more =
                !state.requests[other].spec.is_gang() && index.wanted(state, other, 0) > 1;
            has_more || !self.is_holding(other)
        };
        let first_of = |(_, class)| {
            index
                .queues
                .of_class(member, class)
                .map(Rank::request)
                .find(is_unbooked)
        };
        let others = Vec::from_iter(heads.filter_map(first_of).take(KINDS_OF_A_RIVAL));
        (others.into_iter())
            .any(|other| self.competes(other, request) && self.could_ever_start(other))
    }

    fn competes(&self, other: RequestIx, request: RequestIx) -> bool {
        let state = self.state();
        let index = self.index();
        let role_of = |request: RequestIx| index.members[state.requests[request].member].role;
        let may_hold =
            (state.requests[other].spec.hold).unwrap_or(state.config.hold_after.is_some());
        // A rival that is over a limit of its own would wait whatever this hold does.
        let is_within_limits = index.tally_of(other).firm.iter().all(|(column, amount)| {
            let limit = index
                .ledger
                .first_limit_short_of(role_of(other), column, amount);
            limit.is_none_or(|limiter| match limiter {
                Limiter::Pool => index.tally_of(request).firm.get(column) > 0,
                Limiter::Role(_) => index.ledger.is_under(role_of(request), limiter),
            })
        });
        let own = index.batch(request);
        let shares_a_name = |demand: &&Demand| {
            let mut items = own.tasks().flat_map(|(shape, _)| shape.iter());
            items.any(|item| demand.shape.size_of(item.key()) > 0)
        };
        let shares_the_pool = (index.batch(other).pooled())
            .any(|(pooled, _)| own.pooled().any(|(own, _)| own.overlaps(pooled)));
        (may_hold || index.now < self.unfilled_since(other) + PATIENCE_OF_A_RIVAL)
            && is_within_limits
            && (shares_the_pool
                || (index.batch(other).demands.iter().filter(shares_a_name))
                    .any(|demand| self.share_an_agent(demand, request)))
    }

    fn share_an_agent(&self, demand: &Demand, request: RequestIx) -> bool {
        let cluster = self.cluster();
        let own = &cluster.index.batch(request).demands;
        cluster.state.agents.iter().any(|(agent, _)| {
            let suits = |demand| cluster.eligible(demand, None, agent).is_ok();
            suits(demand) && own.iter().any(suits)
        })
    }
}
