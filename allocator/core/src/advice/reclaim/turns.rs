//! Whose request is tried next: all that lie within a guarantee, and then the others, in fair order.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::plan::ReclaimPlan;
use super::rights::{Ground, Planned, Rights, gang_grown_by};
use super::step::{Attempt, ClearingSearches, Step};
use super::trial::Trial;
use crate::index::{Change, ClassIx, Demand, Index, Lane, NodeIx, Pass, Placed, Rank, Reach};
use crate::spec::{ReclaimReason, RequestIx};
use crate::state::MemberIx;
use crate::store::{SlotMap, SlotSet};
use crate::value::limits::{MAX_RECLAIM_WORK, MAX_TASKS_PER_RECLAIM};

#[derive(Default)]
struct Turns<'a> {
    plan: ReclaimPlan,
    searches: ClearingSearches<'a>,
    /// Requests that get no advice yet: those with a topology or a minimum that have lost a task, and
    /// those that no cycle has made due.
    unsteady: SlotSet<RequestIx>,
    planned: Planned,
    /// For each request, how high its nodes' shares may rise without passing those that it has
    /// taken from.
    ceilings: SlotMap<RequestIx, SmallVec<[(NodeIx, f64); 2]>>,
}

/// How many of a member's failures are remembered. The first ones rule out most of the rest.
const MAX_FAILURES: usize = 64;

/// How far a pass has come in one member's queue. If the head of a class fails, so would the rest of it.
#[derive(Default)]
struct QueueProgress {
    passed: Option<Rank>,
    /// The requests behind a head that has failed for reasons of its own.
    followers: BTreeSet<Rank>,
    /// The heads before this one are bound to fail.
    skipped_to: Option<Rank>,
    /// The easiest classes that the member has found no room for.
    failures: Vec<ClassIx>,
}

impl QueueProgress {
    fn next(&mut self, index: &Index, member: MemberIx) -> Option<Rank> {
        let is_over =
            |rank: &Rank| Some(*rank) <= self.passed || !index.queues.is_queued(rank.request());
        while self.followers.first().is_some_and(is_over) {
            self.followers.pop_first();
        }
        let from = self.passed.map(Rank::next).max(self.skipped_to);
        let mut heads = index.queues.heads_from(member, from.unwrap_or(Rank::FIRST));
        let head = heads.find(|&(_, class)| !self.is_bound_to_fail(index, class));
        let head = head.map(|(rank, _)| rank);
        self.skipped_to = Some(head.unwrap_or(Rank::LAST));
        head.into_iter()
            .chain(self.followers.first().copied())
            .min()
    }

    fn pass(&mut self, trial: &Trial<'_>, rank: Rank, stands_apart: bool) {
        let record = &trial.state.requests[rank.request()];
        let index = &*trial.index;
        let class = index.queues.class(rank.request());
        self.passed = Some(rank);
        if stands_apart {
            if !self.followers.contains(&rank) {
                self.followers
                    .extend(index.queues.of_class(record.member, class));
            }
        } else if record.spec.is_plain()
// A filter can refuse a small shape, and not a larger one.
&& !trial.state.filters.member_has_any(record.member)
        {
            self.failures
                .retain(|&failed| !is_no_easier(index, failed, class));
            if self.failures.len() < MAX_FAILURES {
                self.failures.push(class);
            }
        }
    }

    /// Whether the class may not preempt, or an easier request has failed whose priority was at
    /// least as high.
    fn is_bound_to_fail(&self, index: &Index, class: ClassIx) -> bool {
        // The latest failures are the smallest, and so rule out most.
        let mut failures = self.failures.iter().rev();
        !index.classes[class].batch.may_preempt
            || failures.any(|&failed| is_no_easier(index, class, failed))
    }
}

pub(super) fn take_all(trial: &mut Trial<'_>, unsteady: SlotSet<RequestIx>) -> ReclaimPlan {
    let mut turns = Turns {
        unsteady,
        ..Turns::default()
    };
    for pass in [Pass::First, Pass::Second] {
        let stamp = pass.stamp(trial.index.round + 1);
        let mut next = SlotMap::default();
        while turns.may_go_on(trial, pass)
            && let Some(member) = trial.index.tree.next_turn(stamp)
        {
            let cursor: &mut QueueProgress = next.entry(member).or_default();
            match cursor.next(trial.index, member) {
                Some(rank) if turns.serve(trial, rank.request(), pass) => {}
                Some(rank) => cursor.pass(trial, rank, turns.stands_apart(trial, rank.request())),
                None => {
                    let node = trial.index.members[member].node;
                    trial.index.tree.retire(node, Lane::Requests, stamp);
                }
            }
        }
    }
    turns.plan
}

impl<'a> Turns<'a> {
    fn may_go_on(&self, trial: &Trial<'_>, pass: Pass) -> bool {
        // A guarantee must not go unmet because others were searched for in vain.
        let is_owed_a_look = pass == Pass::First && self.plan.len() == 0;
        (self.plan.len() as u64) < MAX_TASKS_PER_RECLAIM
            && (trial.work() < MAX_RECLAIM_WORK || is_owed_a_look)
            && (pass == Pass::Second || !trial.index.ledger.is_unused())
    }

    /// Whether the request can fail where another of its class, with no higher priority, would not.
    fn stands_apart(&self, trial: &Trial<'_>, request: RequestIx) -> bool {
        let record = &trial.state.requests[request];
        self.unsteady.contains(&request)
            || self.planned.contains_key(&request)
            || (!record.spec.is_plain()
                && trial
                    .index
                    .jobs
                    .get(record.member, &record.spec.key)
                    .is_some())
            || gang_grown_by(trial, request, &self.planned).is_some()
    }

    /// Finds room for the request's next batch. Returns true if there was any.
    fn serve(&mut self, trial: &mut Trial<'a>, request: RequestIx, pass: Pass) -> bool {
        trial.count_work(1);
        let mut rights = Rights::new(trial, request, &self.planned);
        let mut ceilings = self.ceilings.get(&request).into_iter().flatten();
        let reach = trial
            .index
            .reach_without_borrowing(rights.standing.member, trial.index.batch(request));
        if self.unsteady.contains(&request)
            || !trial.index.batch(request).may_preempt
            || reach != Some(Reach::Anywhere)
            || ceilings.any(|&(node, share)| rights.would_pass(node, share))
        {
            return false;
        }
        let grounds = match pass {
            Pass::First => &[Ground::Guarantee][..],
            Pass::Second => &[Ground::Tier, Ground::Fairness, Ground::Priority],
        };
        let step = grounds.iter().find_map(|&ground| {
            rights.standing.last_ground = ground;
            (rights.could_use(trial, ground))
                .then(|| Attempt::new(trial, &rights, &mut self.searches).make())?
        });
        let Some(step) = step else { return false };

        for &(unit, _) in step.iter().flat_map(|spot| &spot.victims) {
            for unit in trial
                .units
                .with_companions(unit)
                .map(|unit| &trial.units[unit])
            {
                self.unsteady.extend(unit.job);
                if rights.ground_against(trial, unit.member) == Some(Ground::Fairness) {
                    lower(
                        self.ceilings.entry(request).or_default(),
                        rights.rival(trial, unit.member),
                    );
                }
            }
        }
        let places = step.iter().map(|spot| spot.place.agent);
        let without_victims = match rights.standing.last_ground {
            Ground::Guarantee => Some(ReclaimReason::Guarantee),
            Ground::Tier if rights.displaces_lower_holds(trial, places) => {
                Some(ReclaimReason::Priority)
            }
            _ => None,
        };
        let Rights { standing, need, .. } = rights;
        trial.charge(standing.member, &need, true);
        trial
            .claims
            .consume(trial.index.members[standing.member].role, &need.firm);
        put_on_offer(trial, request, &step);
        self.planned.entry(request).or_insert(standing.guarantor);
        self.plan.add(request, step, need, without_victims);
        true
    }
}

/// Whether `own` needs all that `other` does, and so has no more rights. They must need the same
/// names, since a further one could bring it within a guarantee, or change which shares count.
#[inline]
fn is_no_easier(index: &Index, own: ClassIx, other: ClassIx) -> bool {
    let own = &index.classes[own];
    let other = &index.classes[other];
    let needs_all = |(own, other): (&Demand, &Demand)| {
        own.count >= other.count
            && own.selectors == other.selectors
            && own.duration == other.duration
            && own.tolerates == other.tolerates
            && own.shape.iter().count() == other.shape.iter().count()
            && own.devices == other.devices
            && own.shape.contains(&other.shape)
            && own.pooled.iter().count() == other.pooled.iter().count()
            && own.pooled.contains(&other.pooled)
    };
    own.outline.covers(&other.outline)
        && (other.batch.is_preemptible || !own.batch.is_preemptible)
        && (own.batch.as_uniform().zip(other.batch.as_uniform())).is_some_and(needs_all)
}

fn lower(ceilings: &mut SmallVec<[(NodeIx, f64); 2]>, (node, share): (NodeIx, f64)) {
    match ceilings.iter_mut().find(|(known, _)| *known == node) {
        Some((_, ceiling)) => *ceiling = ceiling.min(share),
        None => ceilings.push((node, share)),
    }
}

/// Has the index count the step's tasks, so that the request's next batch follows on from them.
fn put_on_offer(trial: &mut Trial<'_>, request: RequestIx, step: &Step) {
    let state = trial.state;
    let record = &trial.state.requests[request];
    for place in step.iter().map(|spot| spot.place) {
        let placed = Placed {
            member: record.member,
            agent: place.agent,
            origin: &record.origins[usize::from(place.part)],
            count: place.count,
            are_running: false,
            are_ending: false,
        };
        trial.index.apply(state, Change::Placed(placed));
    }
    let counts =
        SmallVec::<[_; 4]>::from_iter(step.iter().map(|spot| (spot.place.part, spot.place.count)));
    trial.index.apply(
        state,
        Change::Filled {
            request,
            counts: &counts,
        },
    );
}
