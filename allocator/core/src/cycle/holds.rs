//! Keeping what comes free for a request that does not fit yet.

use super::state::Cycle;
use crate::index::{Allocation, Change, Pass};
use crate::placement::{Availability, by_name};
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
        let demand = index.demand(request);
        let allowed_if_idle = (index.ledger)
            .allowance(index.members[member].role, index.stocks.capacity())
            .covers(&demand.shape, demand.batch, Pass::First);
        let plan = allowed_if_idle.then(|| {
            self.planner
                .plan(self.index, request, Availability::Eventual)
        });
        let Some(plan) = plan.flatten() else {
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
            for (agent, count) in &mut plan {
                while *count > 0 && self.fill(request, &[(*agent, 1)]) {
                    *count -= 1;
                }
            }
            plan.retain(|&mut (_, count)| count > 0);
        } else if self.fill(request, &by_name(state, &plan)) {
            return Served::Filled;
        }
        if plan.is_empty() || !state.tasks.any_ending() {
            return Served::Futile;
        }

        self.keep(request, &by_name(state, &plan));
        let pin = |&(agent, count): &(AgentIx, u64)| Pin {
            agent: state.agents.id(agent),
            count,
        };
        let left = plan.iter().map(pin).collect();
        self.holds.changes.push(HoldChange::Repinned(request, left));
        Served::Keeping
    }

    /// Offers all the tasks of `plan`, if they fit and quota allows it.
    fn fill(&mut self, request: RequestIx, plan: &[(AgentIx, u64)]) -> bool {
        let (index, record) = (&*self.index, &self.state.requests[request]);
        let (shape, tasks) = (
            &record.spec.shape,
            plan.iter().map(|&(_, count)| count).sum(),
        );
        let fits = (plan.iter())
            .all(|&(agent, count)| index.stocks[agent].free.capacity_for(shape) >= count)
            && index
                .allowance(record.member)
                .covers(shape, tasks, Pass::First);
        if fits {
            self.offer_tasks(request, plan);
        }
        fits
    }

    /// Keeps what is free of the places of `plan`, as far as quota allows.
    fn keep(&mut self, request: RequestIx, plan: &[(AgentIx, u64)]) {
        let record = &self.state.requests[request];
        let (member, shape) = (record.member, &record.spec.shape);
        self.holds.requests.insert(request);
        for &(agent, count) in plan {
            let useful = self.index.stocks[agent]
                .free
                .intersection(&shape.times(count));
            let resources = self.index.allowance(member).cut_to_most(&useful);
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
