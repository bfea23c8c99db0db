//! Keeping what comes free for a request that does not fit yet.

use std::borrow::Cow;

use super::state::Cycle;
use crate::index::{Allocation, Change, Pass, Reach};
use crate::placement::{Availability, Place, by_name};
use crate::spec::RequestIx;
use crate::state::{MemberIx, Pin};
use crate::store::SlotSet;
use crate::value::{AgentIx, Resources};

/// The holds as they stand during a cycle.
#[derive(Debug, Default)]
pub(super) struct Holds {
    pub(super) kept: Vec<Kept>,
    pub(super) changes: Vec<HoldChange>,
    requests: SlotSet<RequestIx>,
    /// The subscriptions with a hold that is not pinned.
    members: SlotSet<MemberIx>,
}

/// Resources that a hold keeps until the cycle ends.
#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub(crate) request: RequestIx,
    pub(crate) agent: AgentIx,
    pub(crate) resources: Resources,
}

#[derive(Debug)]
pub(crate) enum HoldChange {
    Began(RequestIx),
    Repinned(RequestIx, Vec<Pin>),
    Ended(RequestIx),
}

#[derive(PartialEq)]
enum Served {
    Filled,
    Keeping,
    /// It could not fit, or quota would not allow it, even if everything came free.
    Futile,
}

impl Holds {
    pub(super) fn is_holding(&self, request: RequestIx) -> bool {
        self.requests.contains(&request)
    }

    /// A subscription has one unpinned hold at a time.
    pub(super) fn may_begin(&self, member: MemberIx) -> bool {
        !self.members.contains(&member)
    }
}

impl Cycle<'_> {
    /// Serves the holds that stand from earlier cycles.
    pub(super) fn serve_holds(&mut self) {
        for hold in self.state.holds.iter() {
            let member = self.state.requests[hold.request].member;
            let served = match &hold.pins {
                _ if !self.state.frameworks.is_served(member) => Served::Futile,
                Some(pins) => self.serve_pinned(hold.request, pins),
                None => self.serve_unpinned(hold.request),
            };
            if served != Served::Keeping {
                self.holds.changes.push(HoldChange::Ended(hold.request));
            }
        }
    }

    /// Returns true if the request was filled or began to hold.
    pub(super) fn begin_hold(&mut self, request: RequestIx) -> bool {
        match self.serve_unpinned(request) {
            Served::Futile => return false,
            Served::Keeping => self.holds.changes.push(HoldChange::Began(request)),
            Served::Filled => {}
        }
        self.judge_blocked(self.state.requests[request].member);
        self.made_change = true;
        true
    }

    /// Gives back what was kept, and ends the holds of requests that were filled elsewhere. Returns
    /// true if anything was kept, or a hold still stands.
    pub(super) fn close_holds(&mut self) -> bool {
        for Kept {
            request,
            agent,
            resources,
        } in &self.holds.kept
        {
            let (agent, member) = (*agent, self.state.requests[*request].member);
            let kept = Allocation {
                agent,
                member,
                resources,
            };
            self.index.apply(self.state, Change::Returned(kept));
        }
        let holds = &mut self.holds;
        let filled = holds
            .requests
            .extract_if(|&request| !self.index.queues.is_queued(request));
        holds.changes.extend(filled.map(HoldChange::Ended));
        !holds.kept.is_empty() || !holds.requests.is_empty()
    }

    fn serve_unpinned(&mut self, request: RequestIx) -> Served {
        let (index, member) = (&*self.index, self.state.requests[request].member);
        let if_idle = (index.ledger).allowance(index.members[member].role, index.stocks.capacity());
        let reach = index.batch(request).reach(&if_idle, Pass::First);
        drop(if_idle);
        let plan = reach.and_then(|reach| {
            let plan = self
                .planner
                .plan(self.index, request, Availability::Eventual)?;
            (reach == Reach::Anywhere || self.is_all_tainted(&plan)).then_some(plan)
        });
        let Some(plan) = plan else {
            return Served::Futile;
        };
        if self.fill(request, &plan) {
            return Served::Filled;
        }
        self.keep(request, &plan);
        self.holds.members.insert(member);
        Served::Keeping
    }

    fn serve_pinned(&mut self, request: RequestIx, pins: &[Pin]) -> Served {
        let state = self.state;
        let Some(mut plan) = self
            .planner
            .plan(self.index, request, Availability::Pinned(pins))
        else {
            return Served::Futile;
        };
        if !state.requests[request].spec.gang {
            for place in &mut plan {
                while place.count > 0 && self.fill(request, &[Place { count: 1, ..*place }]) {
                    place.count -= 1;
                }
            }
            plan.retain(|place| place.count > 0);
        } else if self.fill(request, &by_name(state, &plan)) {
            return Served::Filled;
        }
        if plan.is_empty() || !state.tasks.any_ending() {
            return Served::Futile;
        }

        self.keep(request, &by_name(state, &plan));
        let pin = |&Place { agent, count, .. }: &Place| Pin {
            agent: state.agents.id(agent),
            count,
        };
        let left = plan.iter().map(pin).collect();
        self.holds.changes.push(HoldChange::Repinned(request, left));
        Served::Keeping
    }

    /// Offers all the tasks of `plan`, if they fit and quota allows it. An agent's places must be together.
    fn fill(&mut self, request: RequestIx, plan: &[Place]) -> bool {
        let (index, record) = (&*self.index, &self.state.requests[request]);
        let tasks = |place: &Place| (&record.origins[usize::from(place.part)].shape, place.count);
        let fits = plan.chunk_by(|a, b| a.agent == b.agent).all(|places| {
            let mut free = Cow::Borrowed(&index.stocks[places[0].agent].free);
            places
                .iter()
                .map(tasks)
                .enumerate()
                .all(|(at, (shape, count))| {
                    let fits = free.capacity_for(shape) >= count;
                    if at + 1 < places.len() {
                        free.to_mut().subtract(&shape.times(count));
                    }
                    fits
                })
        });
        let allowed = fits && {
            let allowance = match self.is_all_tainted(plan) {
                true => index.allowance_on(record.member, plan[0].agent),
                false => index.allowance(record.member),
            };
            allowance.covers_all(plan.iter().map(tasks), Pass::First)
        };
        if allowed {
            self.offer_tasks(request, plan);
        }
        allowed
    }

    fn is_all_tainted(&self, plan: &[Place]) -> bool {
        plan.iter()
            .all(|place| self.index.stocks[place.agent].is_tainted)
    }

    /// Keeps what is free of the places of `plan`, as far as quota allows.
    fn keep(&mut self, request: RequestIx, plan: &[Place]) {
        let record = &self.state.requests[request];
        let member = record.member;
        self.holds.requests.insert(request);
        for places in plan.chunk_by(|a, b| a.agent == b.agent) {
            let (agent, mut needed) = (places[0].agent, Resources::new());
            for place in places {
                needed.add(
                    &record.origins[usize::from(place.part)]
                        .shape
                        .times(place.count),
                );
            }
            let useful = self.index.stocks[agent].free.intersection(&needed);
            let resources = self.index.allowance_on(member, agent).cut_to_most(&useful);
            if !resources.is_empty() {
                let what = Allocation {
                    agent,
                    member,
                    resources: &resources,
                };
                self.index.apply(
                    self.state,
                    Change::Lent {
                        what,
                        grants: 0,
                        is_new_loan: true,
                    },
                );
                self.holds.kept.push(Kept {
                    request,
                    agent,
                    resources,
                });
            }
        }
    }
}
