//! What stands between a subscription and an agent before the passes, and who is to blame for it.

use std::borrow::Cow;

use super::explanation::{Awaited, Finding, Reason};
use crate::cycle::{Keeping, Kept};
use crate::index::{Allowance, Bound, ClusterRef, Demand, Ledger, Limiter, Pass, Rank};
use crate::placement::{Layout, Unfit};
use crate::spec::RequestIx;
use crate::state::{MemberIx, RoleIx};
use crate::store::{SlotMap, SlotSet};
use crate::value::{AgentIx, Amount, Lot, Name, Resources, is_enough};

/// A cluster whose standing holds have been served, seen by one subscription.
pub(super) struct Inquiry<'a> {
    pub(super) cluster: ClusterRef<'a>,
    pub(super) member: MemberIx,
    keeping: &'a Keeping,
    kept_on: SlotMap<AgentIx, Vec<&'a Kept>>,
    /// The requests that want tasks, in the order of their turns. One request stands for its whole
    /// class.
    requests: Vec<Probe<'a>>,
}

/// One demand of a request, with the findings that do not depend on the agent.
struct Probe<'a> {
    request: RequestIx,
    demand: &'a Demand,
    /// Why quota denies it, if it does.
    quota: Option<Finding>,
    gang: GangFit,
}

/// Whether the cluster has places for all of a gang.
#[derive(Clone, Copy, PartialEq)]
enum GangFit {
    Enough,
    /// There are enough places only if the agents that the subscription has filtered are counted.
    Filtered,
    TooFew,
}

type Passed = Result<(), Finding>;

impl<'a> Inquiry<'a> {
    /// An inquiry for questions about one request.
    pub(super) fn new(cluster: ClusterRef<'a>, keeping: &'a Keeping, member: MemberIx) -> Self {
        let mut kept_on = SlotMap::<_, Vec<_>>::default();
        keeping
            .kept
            .iter()
            .for_each(|kept| kept_on.entry(kept.agent).or_default().push(kept));
        Self {
            cluster,
            member,
            keeping,
            kept_on,
            requests: Vec::new(),
        }
    }

    /// An inquiry for questions about agents, which involve all the subscription's requests.
    pub(super) fn of_all_requests(
        cluster: ClusterRef<'a>,
        keeping: &'a Keeping,
        member: MemberIx,
    ) -> Self {
        let inquiry = Self::new(cluster, keeping, member);
        let holders = keeping
            .holders
            .iter()
            .copied()
            .filter(|&holder| cluster.index.queues.is_due(holder));
        let holders = SlotSet::from_iter(
            holders.filter(|&holder| cluster.state.requests[holder].member == member),
        );
        // The requests of a class fare alike, unless something is kept for them.
        let queues = &cluster.index.queues;
        let for_class = queues.heads(member).filter_map(|(_, class)| {
            queues
                .of_class(member, class)
                .find(|rank| !holders.contains(&rank.request()))
        });
        let mut ranks = Vec::from_iter(
            for_class.chain(
                holders
                    .iter()
                    .map(|&holder| cluster.index.rank(cluster.state, holder)),
            ),
        );
        ranks.sort_unstable();
        let probes = ranks.into_iter().map(Rank::request).flat_map(|request| {
            let quota = inquiry.quota_against(request);
            let gang = inquiry.gang_fit(request);
            let demands = cluster.index.batch(request).demands.iter();
            demands.map(move |demand| Probe {
                request,
                demand,
                quota: quota.clone(),
                gang,
            })
        });
        Self {
            requests: probes.collect(),
            ..inquiry
        }
    }

    /// Why the subscription gets nothing from `agent`, or `None` if nothing is in the way. Among
    /// several requests, the one that passes most checks gives the answer.
    pub(super) fn obstacle(&self, agent: AgentIx) -> Option<Finding> {
        let finding = self.first_obstacle(agent)?;
        Some(self.blame_offers(finding, agent))
    }

    fn first_obstacle(&self, agent: AgentIx) -> Option<Finding> {
        let with_kept = self.free_with_kept(agent, |_| true);
        let closed = self.check_open(&with_kept.resources).err();
        if !self.cluster.state.frameworks.owner(self.member).on_request {
            return self.check_plain(agent, &with_kept.resources, closed).err();
        }
        let mut furthest = (Reason::NoRequests, None);
        for probe in &self.requests {
            let reason = self.reason(probe, agent, &with_kept, closed.as_ref())?;
            if reason > furthest.0 {
                furthest = (reason, Some(probe));
            }
        }
        Some(match furthest {
            (reason, Some(probe)) => self.detail(reason, probe, agent, closed),
            (reason, None) => reason.into(),
        })
    }

    fn check_plain(
        &self,
        agent: AgentIx,
        with_kept: &Resources,
        closed: Option<Finding>,
    ) -> Passed {
        let cluster = self.cluster;
        let minimums = self.cluster.minimums(self.member);
        let demand = cluster.index.plain_demand(cluster.state, self.member);
        cluster
            .eligible(&demand, None, agent)
            .map_err(Reason::from)?;
        closed.map_or(Ok(()), Err)?;
        let before_holds = cluster.usable(self.member, with_kept);

        // A step is to blame if it leaves nothing, or makes too small what was not.
        let is_enough = |resources: &Resources| is_enough(resources, minimums);
        let spoils = |before: &Resources, after: &Resources| {
            after.is_empty() || (is_enough(before) && !is_enough(after))
        };
        let usable = cluster.usable(self.member, &cluster.index.stocks[agent].free.resources);
        if spoils(&before_holds, &usable) {
            return Err(self.held(agent, None));
        }

        let allowance = cluster.index.allowance_on(self.member, agent);
        let candidates = [Pass::First, Pass::Second]
            .map(|pass| allowance.cut(&usable, pass).unwrap_or_default());
        let Some(largest) = candidates.iter().find(|candidate| is_enough(candidate)) else {
            let within_limits = allowance
                .by_limits_alone()
                .cut(&usable, Pass::Second)
                .unwrap_or_default();
            let best = if candidates[0].is_empty() {
                &candidates[1]
            } else {
                &candidates[0]
            };
            let least = |bound: &Bound<'_>| {
                let sizes = minimums
                    .iter()
                    .filter_map(|size| size.thousandths(bound.name));
                sizes.min().unwrap_or(0).max(1).min(bound.firm_in(&usable))
            };
            return Err(
                match (
                    spoils(&usable, &within_limits),
                    spoils(&within_limits, best),
                ) {
                    (true, _) => self
                        .limit(&allowance, least)
                        .unwrap_or_else(|| Reason::Limit.into()),
                    (_, true) => self
                        .headroom(&cluster.index.ledger, &allowance, least)
                        .unwrap_or_else(|| Reason::Headroom.into()),
                    _ => too_small(minimums.iter().flat_map(|size| size.entries()), |name| {
                        best.size_of(name)
                    }),
                },
            );
        };
        let is_refused = |candidate| cluster.refuses(self.member, agent, candidate);
        if candidates
            .iter()
            .any(|candidate| is_enough(candidate) && !is_refused(candidate))
        {
            return Ok(());
        }
        Err(self.filtered(agent, largest))
    }

    /// Why this demand gets nothing from `agent`. `closed` says why nothing there is usable, if
    /// that is so.
    fn reason(
        &self,
        probe: &Probe<'_>,
        agent: AgentIx,
        with_kept: &Lot,
        closed: Option<&Finding>,
    ) -> Option<Reason> {
        let demand = probe.demand;
        let is_filtered = match self.cluster.eligible(demand, Some(self.member), agent) {
            Err(
                unfit @ (Unfit::Inactive
                | Unfit::Constraint
                | Unfit::Taint
                | Unfit::Capability
                | Unfit::Maintenance),
            ) => {
                return Some(unfit.into());
            }
            // These two come later in the table of reasons.
            Err(Unfit::Filtered) => true,
            Err(Unfit::TooSmall) | Ok(()) => false,
        };
        let fit = self.cluster.fit(demand, agent);
        let fits = fit.fits(&self.free_for(probe.request, agent));
        let reasons = [
            closed.map(|closed| closed.reason),
            (!fits && fit.fits(with_kept)).then_some(Reason::Held),
            (probe.quota.as_ref().map(|quota| quota.reason)).filter(|&reason| {
                reason != Reason::Headroom || !self.cluster.index.stocks[agent].is_tainted
            }),
            (!fits).then_some(Reason::TooSmall),
            (is_filtered && probe.gang != GangFit::TooFew).then_some(Reason::Filtered),
            (probe.gang != GangFit::Enough).then_some(Reason::Gang),
        ];
        reasons.into_iter().flatten().next()
    }

    /// The figures behind a request's `reason`.
    fn detail(
        &self,
        reason: Reason,
        probe: &Probe<'_>,
        agent: AgentIx,
        closed: Option<Finding>,
    ) -> Finding {
        let shape = &probe.demand.shape;
        let finding = match reason {
            Reason::Reserved => closed,
            Reason::Held => Some(self.held(agent, Some(probe.request))),
            Reason::Limit | Reason::Pool | Reason::Headroom => probe.quota.clone(),
            Reason::Filtered => Some(self.filtered(agent, shape)),
            Reason::TooSmall => {
                let free = self.free_for(probe.request, agent);
                let missing = shape.saturating_sub(&shape.intersection(&free.resources));
                let needs = missing
                    .iter()
                    .map(|item| (item.key(), item.amount().as_thousandths()));
                let fit = self.cluster.fit(probe.demand, agent);
                let on_no_device = (shape.scalar_sums())
                    .filter(|&(name, _)| fit.count_on_devices(&free.devices, |it| it == name) == 0);
                Some(too_small(needs.chain(on_no_device), |_| 0))
            }
            _ => None,
        };
        finding.unwrap_or_else(|| reason.into())
    }

    /// Why quota denies the request's batch, apart from what its own hold keeps. A limit is named
    /// before any other cause.
    pub(super) fn quota_against(&self, request: RequestIx) -> Option<Finding> {
        let needed =
            |bound: &Bound<'_>| bound.firm_in_all(self.cluster.index.batch(request).amounts());
        let allowance = self.allowance_for(request);
        let headroom = || self.headroom(&self.cluster.index.ledger, &allowance, needed);
        (self.limit(&allowance, needed))
            .or_else(|| self.loan(request))
            .or_else(headroom)
    }

    pub(super) fn is_within_quota(&self, request: RequestIx) -> bool {
        let tasks = self.cluster.index.batch(request).amounts();
        self.allowance_for(request).covers_all(tasks, Pass::First) && self.loan(request).is_none()
    }

    /// What quota allows the request. What its own hold keeps does not count against it.
    fn allowance_for(&self, request: RequestIx) -> Allowance<'a> {
        let index = self.cluster.index;
        match self.keeping.holders.contains(&request) {
            true => (index.ledger).allowance_without_holds(
                index.members[self.member].role,
                &index.stocks.supply().firm,
            ),
            false => index.allowance(self.member),
        }
    }

    /// A finding if the batch cannot be preempted, and would borrow a guarantee.
    fn loan(&self, request: RequestIx) -> Option<Finding> {
        let index = self.cluster.index;
        (!index.batch(request).is_preemptible).then_some(())?;
        let firm = index.tally_of(request).firm;
        let loan = index.loan_to(index.members[self.member].role, &firm, &firm)?;
        let reason = match loan.under {
            Some(_) => Reason::Limit,
            None if self.cluster.state.pool.thousandths(&loan.name).is_some() => Reason::Pool,
            None => Reason::Headroom,
        };
        Some(Finding {
            awaited: Some(Awaited::Lasting),
            ..self.short_of(reason, &loan.name, loan.amount, loan.under)
        })
    }

    /// Fails with the reason if the subscription can use nothing of `free`.
    fn check_open(&self, free: &Resources) -> Passed {
        let role = &self.cluster.state.frameworks[self.member].role;
        match free.iter().next() {
            _ if !self.cluster.usable(self.member, free).is_empty() => Ok(()),
            None => Err(Reason::NothingFree.into()),
            Some(_) if free.iter().any(|item| item.is_open_to(role)) => {
                Err(Reason::Capability.into())
            }
            Some(item) => Err(Finding {
                role: item.owner().cloned(),
                ..Reason::Reserved.into()
            }),
        }
    }

    pub(super) fn filtered(&self, agent: AgentIx, resources: &Resources) -> Finding {
        Finding {
            until: self.cluster.refused_until(self.member, agent, resources),
            ..Reason::Filtered.into()
        }
    }

    pub(super) fn held(&self, agent: AgentIx, own: Option<RequestIx>) -> Finding {
        let holder = self.kept_on(agent).find(|kept| Some(kept.request) != own);
        let role = holder.map(|kept| {
            self.cluster.state.frameworks[self.cluster.state.requests[kept.request].member]
                .role
                .clone()
        });
        Finding {
            role,
            ..Reason::Held.into()
        }
    }

    /// Names the role whose limit is nearest, if `room` is below what is `needed` of some name. A
    /// role's limit comes before the pool.
    fn limit(
        &self,
        allowance: &Allowance<'_>,
        needed: impl Fn(&Bound<'_>) -> u64,
    ) -> Option<Finding> {
        let role = self.cluster.index.members[self.member].role;
        let ledger = &self.cluster.index.ledger;
        let short = allowance
            .bounds()
            .iter()
            .filter(|bound| needed(bound) > bound.room);
        let findings = short.map(|bound| {
            let limits = ledger
                .limits_over(role)
                .filter(|(_, line)| line.column() == bound.column);
            let first = ledger.first_limit_short_of(role, bound.column, needed(bound));
            // If no limit is short by itself, a booking has the rest of one.
            let is_to_blame = |limiter| {
                first.is_none_or(|first| (first == Limiter::Pool) == (limiter == Limiter::Pool))
            };
            let spares = limits.map(|(limiter, line)| (line.spare(), limiter));
            let (reason, role) = match spares.filter(|&(_, limiter)| is_to_blame(limiter)).min() {
                Some((_, Limiter::Role(role))) => (Reason::Limit, Some(role)),
                _ => (Reason::Pool, None),
            };
            self.short_of(reason, bound.name, needed(bound) - bound.room, role)
        });
        findings.min_by_key(|finding| finding.reason)
    }

    /// Names the other role that most is kept for, if that leaves less than is `needed` of some
    /// name.
    fn headroom(
        &self,
        ledger: &Ledger,
        allowance: &Allowance<'_>,
        needed: impl Fn(&Bound<'_>) -> u64,
    ) -> Option<Finding> {
        let cluster = self.cluster;
        let bound = allowance
            .bounds()
            .iter()
            // With nothing kept for others, the cluster is simply short.
            .filter(|bound| ledger.kept(bound.column) > bound.unlent)
            .find(|bound| needed(bound) > bound.available(Pass::First))?;
        let own = &cluster.state.frameworks[self.member].role;
        let others = cluster.state.roles.iter().filter(|(_, record)| {
            !record.role.contains(own) && record.quota.as_ref().is_some_and(|quota| !quota.lend)
        });
        let owed = others
            .filter_map(|(role, _)| Some((ledger.line(role, bound.column)?.own_claim(), role)))
            .max();
        Some(self.short_of(
            Reason::Headroom,
            bound.name,
            needed(bound) - bound.available(Pass::First),
            owed.map(|(_, role)| role),
        ))
    }

    fn short_of(&self, reason: Reason, name: &Name, missing: u64, role: Option<RoleIx>) -> Finding {
        let role = role.map(|role| self.cluster.state.roles[role].role.clone());
        Finding {
            role,
            shortfall: Some((name.clone(), Amount::from_thousandths(missing))),
            ..reason.into()
        }
    }

    fn kept_on(&self, agent: AgentIx) -> impl Iterator<Item = &'a Kept> {
        self.kept_on.get(&agent).into_iter().flatten().copied()
    }

    /// What is free on `agent`, plus what is kept there for the requests that `counts` accepts.
    pub(super) fn free_with_kept(
        &self,
        agent: AgentIx,
        counts: impl Fn(RequestIx) -> bool,
    ) -> Cow<'a, Lot> {
        let mut free = Cow::Borrowed(&self.cluster.index.stocks[agent].free);
        for kept in self.kept_on(agent).filter(|kept| counts(kept.request)) {
            free.to_mut().add(&kept.lot);
        }
        free
    }

    /// What is free on `agent` for this request, which includes what its own hold keeps.
    pub(super) fn free_for(&self, request: RequestIx, agent: AgentIx) -> Cow<'a, Lot> {
        self.free_with_kept(agent, |holder| holder == request)
    }

    fn gang_fit(&self, request: RequestIx) -> GangFit {
        let layout = Layout::new(self.cluster, request);
        let batch = self.cluster.index.batch(request);
        let free = |agent| Some(self.free_for(request, agent));
        if batch.as_uniform().is_some_and(|demand| demand.count == 1) || layout.fits(free) {
            GangFit::Enough
        } else if layout.ignoring_filters().fits(free) {
            GangFit::Filtered
        } else {
            GangFit::TooFew
        }
    }
}

/// Names the first of `needs` that is more than there is.
fn too_small<'n>(
    mut needs: impl Iterator<Item = (&'n Name, u64)>,
    there_is: impl Fn(&Name) -> u64,
) -> Finding {
    let short = needs.find(|(name, amount)| *amount > there_is(name));
    let shortfall = short.map(|(name, amount)| {
        (
            name.clone(),
            Amount::from_thousandths(amount - there_is(name)),
        )
    });
    Finding {
        shortfall,
        ..Reason::TooSmall.into()
    }
}

impl From<Unfit> for Reason {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::Inactive => Self::AgentInactive,
            Unfit::Constraint => Self::Constraint,
            Unfit::Taint => Self::Taint,
            Unfit::Capability => Self::Capability,
            Unfit::TooSmall => Self::TooSmall,
            Unfit::Filtered => Self::Filtered,
            Unfit::Maintenance => Self::Maintenance,
        }
    }
}
