//! "Why is my job not starting?"

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::early::finding_of_early;
use super::explain::why_not_served;
use super::explanation::{Explanation, Finding, Reason, Start};
use super::lookahead::Lookahead;
use super::obstacle::Inquiry;
use super::sentences::{Topic, sentence};
use crate::change::Cluster;
use crate::cycle::Cycle;
use crate::index::ClusterRef;
use crate::placement::{Layout, Unfit};
use crate::spec::RequestIx;
use crate::state::MemberIx;
use crate::value::{AgentIx, Amount, Key, Lot, Resource, Resources, Time};

pub(crate) fn explain_request(
    cluster: &Cluster,
    member: MemberIx,
    key: &Key,
    now: Time,
) -> Explanation {
    let mut ahead = Lookahead::new(cluster, now);
    let finding = match waiting(ahead.cluster(), member, key) {
        Ok(request) if ahead.cluster().state.is_early(request) => finding_of_early(ahead, request),
        Ok(request) => finding_of_cycle(ahead.open_cycle(), member, request),
        Err(reason) => reason.into(),
    };
    let now = now.max(cluster.state().now);
    Explanation {
        sentence: sentence(cluster.read(), member, Topic::Request(key), &finding, now),
        finding,
    }
}

/// The request, if it is served and wants tasks.
fn waiting(cluster: ClusterRef<'_>, member: MemberIx, key: &Key) -> Result<RequestIx, Reason> {
    why_not_served(cluster, member).map_or(Ok(()), Err)?;
    let request = cluster
        .state
        .requests
        .find(member, key)
        .ok_or(Reason::NoRequests)?;
    let mut family = cluster.state.requests.family(request).into_iter();
    (family.find(|&it| cluster.index.queues.is_queued(it))).ok_or(Reason::Eligible)
}

/// Runs the cycle, and explains what became of the request. Among alternatives, it explains the
/// first that could ever fit.
fn finding_of_cycle(mut cycle: Cycle<'_>, member: MemberIx, request: RequestIx) -> Finding {
    let family = cycle.cluster().state.requests.family(request);
    let is_served = |cycle: &Cycle<'_>| {
        let mut fills = cycle.drafts().flat_map(|draft| draft.fills());
        fills.any(|fill| family.contains(&fill.handle.slot))
    };
    let hindrance = (!is_served(&cycle)).then(|| {
        let keeping = cycle.keeping();
        let inquiry = Inquiry::new(cycle.cluster(), &keeping, member);
        let queued = family
            .iter()
            .filter(|&&it| cycle.cluster().index.queues.is_queued(it));
        let findings = queued.map(|&request| (request, inquiry.hindrance(request)));
        findings.min_by_key(|(_, finding)| finding.reason == Reason::NeverFits)
    });
    cycle.prepare_to_estimate();
    cycle.run_passes();
    let Some((request, finding)) = hindrance.flatten().filter(|_| !is_served(&cycle)) else {
        return Reason::Eligible.into();
    };
    let start = match family.iter().find_map(|&request| cycle.booking(request)) {
        Some(booking) => {
            (booking.start).map(|start| Start::Booked(start, booking.agents().collect()))
        }
        None => cycle.estimate(request).map(Start::Estimated),
    };
    Finding {
        start: start.map(Box::new),
        ..finding
    }
}

impl Inquiry<'_> {
    /// What most stands in the way of a request that the cycle does not serve.
    fn hindrance(&self, request: RequestIx) -> Finding {
        let state = self.cluster.state;
        let index = self.cluster.index;
        let unfiltered = || Layout::new(self.cluster, request).ignoring_filters();
        let total = |agent: AgentIx| state.agents[agent].idle();
        let idle = |agent| Some(Cow::Borrowed(total(agent)));
        if let Some((name, missing)) = index.beyond_pool(request) {
            return Finding {
                shortfall: Some((name.clone(), Amount::from_thousandths(missing))),
                cause: Some(Reason::Pool),
                ..Reason::NeverFits.into()
            };
        }
        let has_windows = !state.maintenance.is_unused();
        if !unfiltered().fits(idle) {
            if has_windows && unfiltered().ignoring_maintenance().fits(idle) {
                return Reason::Maintenance.into();
            }
            return (self.reserved_otherwise(request, |agent| total(agent).clone()))
                .unwrap_or_else(|| self.never_fits(request));
        }

        let quota = self.quota_against(request);
        let layout = Layout::new(self.cluster, request);
        let free = |agent| Some(self.free_for(request, agent));
        let fits = layout.fits(free);
        let fits_tainted =
            || layout.fits(|agent| free(agent).filter(|_| index.stocks[agent].is_tainted));
        match quota {
            Some(limit) if limit.reason != Reason::Headroom => return limit,
            _ if !fits => {}
            _ if self.is_within_quota(request) || fits_tainted() => {
                return Reason::Outranked.into();
            }
            // With no guarantee to blame, it is a hold that keeps the surplus.
            headroom => return headroom.unwrap_or_else(|| Reason::Headroom.into()),
        }
        if layout.fits(|agent| Some(self.free_with_kept(agent, |_| true))) {
            let holders = self
                .suited(request)
                .map(|(agent, _)| self.held(agent, Some(request)));
            let first = holders
                .filter(|held| held.role.is_some())
                .min_by(|a, b| a.role.cmp(&b.role));
            return first.unwrap_or_else(|| Reason::Held.into());
        }
        if unfiltered().fits(free) {
            let filters = self
                .suited(request)
                .map(|(agent, shape)| self.filtered(agent, shape));
            let first_to_end = filters
                .filter(|filter| filter.until.is_some())
                .min_by_key(|filter| filter.until);
            return first_to_end.unwrap_or_else(|| Reason::Filtered.into());
        }
        if has_windows && unfiltered().ignoring_maintenance().fits(free) {
            return Reason::Maintenance.into();
        }
        let usable = |agent| {
            let free = self.free_for(request, agent);
            free.with(
                self.cluster
                    .usable(self.member, &free.resources)
                    .into_owned(),
            )
        };
        (self.reserved_otherwise(request, usable)).unwrap_or_else(|| self.nothing_free(request))
    }

    /// A finding if the request would fit what is `available`, but for reservations.
    fn reserved_otherwise(
        &self,
        request: RequestIx,
        available: impl Fn(AgentIx) -> Lot,
    ) -> Option<Finding> {
        let layout = Layout::new(self.cluster, request)
            .ignoring_filters()
            .ignoring_reservations();
        let unreserved = |lot: Lot| lot.with(lot.resources.without_reservations());
        if !layout.fits(|agent| Some(Cow::Owned(unreserved(available(agent))))) {
            return None;
        }
        let shapes = || {
            self.cluster
                .index
                .batch(request)
                .tasks()
                .map(|(shape, _)| shape)
        };
        let is_needed = |item: &&Resource| shapes().any(|shape| shape.size_of(item.key()) > 0);
        let owner = |resources: &Resources| {
            resources
                .iter()
                .filter(is_needed)
                .find_map(Resource::owner)
                .cloned()
        };
        let on_agents = self
            .cluster
            .state
            .agents
            .iter()
            .filter_map(|(agent, _)| owner(&available(agent).resources));
        Some(Finding {
            role: on_agents.min().or_else(|| shapes().find_map(owner)),
            ..Reason::Reserved.into()
        })
    }

    /// Blames what rules out most agents for a part that none suits, or else the number of places.
    fn never_fits(&self, request: RequestIx) -> Finding {
        let agents = &self.cluster.state.agents;
        let most_common = |demand| {
            let mut counts = BTreeMap::<Unfit, usize>::new();
            for (agent, _) in agents.iter() {
                *counts
                    .entry(self.cluster.eligible(demand, None, agent).err()?)
                    .or_default() += 1;
            }
            counts
                .into_iter()
                .max_by_key(|&(_, count)| count)
                .map(|(unfit, _)| Reason::from(unfit))
        };
        let unsuited = self
            .cluster
            .index
            .batch(request)
            .demands
            .iter()
            .find_map(most_common);
        Finding {
            shortfall: self.scarcest(request, |agent| Cow::Borrowed(agents[agent].idle())),
            cause: unsuited.or((agents.len() > 0).then_some(Reason::Gang)),
            ..Reason::NeverFits.into()
        }
    }

    /// Each agent with each shape of the batch that it suits, filters aside.
    pub(super) fn suited(&self, request: RequestIx) -> impl Iterator<Item = (AgentIx, &Resources)> {
        let cluster = self.cluster;
        cluster.state.agents.iter().flat_map(move |(agent, _)| {
            let demands = cluster.index.batch(request).demands.iter();
            let suited =
                demands.filter(move |demand| cluster.eligible(demand, None, agent).is_ok());
            suited.map(move |demand| (agent, &demand.shape))
        })
    }
}
