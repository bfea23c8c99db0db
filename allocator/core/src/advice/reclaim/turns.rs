//! Whose request is tried next: all that lie within a guarantee, and then the others, in fair order.

use smallvec::SmallVec;

use super::plan::Plan;
use super::rights::{Rights, Standing};
use super::step::{Attempt, Searches, Step};
use super::trial::Trial;
use crate::index::{Change, Demand, Lane, NodeIx, Pass, Placed, Rank};
use crate::spec::{ReclaimReason, RequestIx};
use crate::state::MemberIx;
use crate::store::{SlotMap, SlotSet};
use crate::value::limits::{MAX_RECLAIM_WORK, MAX_TASKS_PER_RECLAIM};

#[derive(Default)]
struct Turns<'a> {
    plan: Plan,
    searches: Searches<'a>,
    /// Requests with a topology or a minimum that have lost a task, and get no advice until that is over.
    unsteady: SlotSet<RequestIx>,
    /// Those that have a step, and so lose no task.
    planned: SlotSet<RequestIx>,
    /// For each request, how high its nodes may rise without passing those that it has taken from.
    ceilings: SlotMap<RequestIx, SmallVec<[(NodeIx, f64); 2]>>,
    /// What each member has found no room for.
    failures: SlotMap<MemberIx, Vec<(Standing, Demand)>>,
}

pub(super) fn take_all(trial: &mut Trial<'_>, unsteady: SlotSet<RequestIx>) -> Plan {
    let mut turns = Turns {
        unsteady,
        ..Turns::default()
    };
    for pass in [Pass::First, Pass::Second] {
        let (stamp, mut next) = (pass.stamp(trial.index.round + 1), SlotMap::default());
        while turns.may_go_on(trial, pass)
            && let Some(member) = trial.index.tree.next_turn(stamp)
        {
            let from = next.entry(member).or_insert(Rank::FIRST);
            match trial.index.queues.first_head(member, *from) {
                Some(rank) if !turns.serve(trial, rank.request(), pass) => *from = rank.next(),
                Some(_) => {}
                None => {
                    trial
                        .index
                        .tree
                        .retire(trial.index.members[member].node, Lane::Requests, stamp)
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

    /// Finds room for the request's next batch. Returns true if there was any.
    fn serve(&mut self, trial: &mut Trial<'a>, request: RequestIx, pass: Pass) -> bool {
        trial.count_work(1);
        let mut rights = Rights::new(trial, request, &self.planned);
        let mut ceilings = self.ceilings.get(&request).into_iter().flatten();
        if self.unsteady.contains(&request)
            || ceilings.any(|&(node, share)| rights.would_pass(node, share))
        {
            return false;
        }
        let reasons = match pass {
            Pass::First => &[ReclaimReason::Guarantee][..],
            Pass::Second => &[ReclaimReason::Fairness, ReclaimReason::Priority],
        };
        let step = reasons.iter().find_map(|&reason| {
            rights.standing.last_reason = reason;
            let failures = self.failures.entry(rights.standing.member).or_default();
            if !rights.could_use(trial, reason) || is_bound_to_fail(trial, &rights, failures) {
                return None;
            }
            let step = Attempt::new(trial, &rights, &mut self.searches).make();
            let demand = trial
                .index
                .batch(request)
                .as_uniform()
                .filter(|_| step.is_none());
            failures.extend(demand.map(|demand| (rights.standing, demand.clone())));
            step
        });
        let Some(step) = step else { return false };

        for &(unit, _) in step.iter().flat_map(|spot| &spot.victims) {
            for unit in trial
                .units
                .with_companions(unit)
                .map(|unit| &trial.units[unit])
            {
                self.unsteady.extend(unit.job);
                if rights.reason_against(trial, unit.member) == Some(ReclaimReason::Fairness) {
                    lower(
                        self.ceilings.entry(request).or_default(),
                        rights.rival(trial, unit.member),
                    );
                }
            }
        }
        let Rights { standing, need, .. } = rights;
        trial.charge(standing.member, &need, true);
        trial
            .claims
            .consume(trial.index.members[standing.member].role, &need.firm);
        put_on_offer(trial, request, &step);
        self.planned.insert(request);
        self.plan.add(request, step, need, pass);
        true
    }
}

/// Whether the member has found no room for a batch that needs no more, and had the same rights.
fn is_bound_to_fail(
    trial: &Trial<'_>,
    rights: &Rights<'_>,
    failures: &[(Standing, Demand)],
) -> bool {
    let Some(own) = trial.index.batch(rights.request).as_uniform() else {
        return false;
    };
    // A filter can refuse a small shape, and not a larger one.
    !trial.state.filters.member_has_any(rights.standing.member)
        && failures.iter().any(|(standing, failed)| {
            let terms = |demand: &'_ Demand| (demand.selectors, demand.duration);
            *standing == rights.standing
                && own.count >= failed.count
                && own.shape.contains(&failed.shape)
                && (terms(own), &own.tolerates) == (terms(failed), &failed.tolerates)
        })
}

fn lower(ceilings: &mut SmallVec<[(NodeIx, f64); 2]>, (node, share): (NodeIx, f64)) {
    match ceilings.iter_mut().find(|(known, _)| *known == node) {
        Some((_, ceiling)) => *ceiling = ceiling.min(share),
        None => ceilings.push((node, share)),
    }
}

/// Has the index count the step's tasks, so that the request's next batch follows on from them.
fn put_on_offer(trial: &mut Trial<'_>, request: RequestIx, step: &Step) {
    let (state, record) = (trial.state, &trial.state.requests[request]);
    for place in step.iter().map(|spot| spot.place) {
        let placed = Placed {
            member: record.member,
            agent: place.agent,
            origin: &record.origins[usize::from(place.part)],
            count: place.count,
            are_running: false,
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
