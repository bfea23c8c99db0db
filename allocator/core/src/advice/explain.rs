//! "Why is this framework getting nothing?"

use std::collections::BTreeMap;

use super::explanation::{Awaited, Census, Explanation, Finding, Reason};
use super::lookahead::{Lookahead, is_at_rest};
use super::obstacle::Inquiry;
use super::sentences::{self, Topic};
use crate::change::Cluster;
use crate::cycle::{Cycle, Keeping};
use crate::index::ClusterRef;
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Time};

pub(crate) fn explain(
    cluster: &Cluster,
    member: MemberIx,
    agent: AgentIx,
    now: Time,
) -> Explanation {
    let finding = findings(cluster, member, &[agent], now).remove(0);
    Explanation {
        sentence: sentences::sentence(
            cluster.read(),
            member,
            Topic::Agent(agent),
            &finding,
            now.max(cluster.state().now),
        ),
        finding,
    }
}

pub(crate) fn census(cluster: &Cluster, member: MemberIx, now: Time) -> Census {
    let agents = Vec::from_iter(cluster.state().agents.iter().map(|(agent, _)| agent));
    let mut census = Census::default();
    let mut on_offer = BTreeMap::<&str, usize>::new();
    for finding in findings(cluster, member, &agents, now) {
        *census.counts.entry(finding.reason).or_default() += 1;
        if let Some(Awaited::Answer(slow)) = finding.awaited {
            let name = &cluster.state().frameworks.owner(slow).name;
            *on_offer.entry(name).or_default() += 1;
        }
    }
    let most = on_offer.into_iter().max_by_key(|&(_, agents)| agents);
    census.awaited = most.map(|(name, agents)| (name.to_owned(), agents));
    census
}

/// One finding for each of `agents`.
fn findings(cluster: &Cluster, member: MemberIx, agents: &[AgentIx], now: Time) -> Vec<Finding> {
    if is_at_rest(cluster, now) {
        return not_served(cluster.read(), member, agents).unwrap_or_else(|| {
            // A cycle at rest offers nothing, so every agent has some obstacle.
            let nothing = Keeping::default();
            let inquiry = Inquiry::of_all_requests(cluster.read(), &nothing, member);
            let obstacles = agents.iter().map(|&agent| inquiry.obstacle(agent));
            obstacles
                .map(|obstacle| obstacle.unwrap_or_else(|| Reason::Outranked.into()))
                .collect()
        });
    }
    let mut ahead = Lookahead::new(cluster, now);
    not_served(ahead.cluster(), member, agents)
        .unwrap_or_else(|| findings_of_cycle(ahead.open_cycle(), member, agents))
}

/// The reasons that hold for every agent alike.
fn not_served(
    cluster: ClusterRef<'_>,
    member: MemberIx,
    agents: &[AgentIx],
) -> Option<Vec<Finding>> {
    let is_content = cluster.state.frameworks.owner(member).on_request
        && !cluster.index.queues.wants_any(member);
    let idleness = || {
        let mut requests = cluster.state.requests.of_member(member);
        match requests.any(|request| cluster.index.queues.is_queued(request)) {
            true => Reason::NotBefore,
            false => Reason::NoRequests,
        }
    };
    let reason = why_not_served(cluster, member).or_else(|| is_content.then(idleness))?;
    Some(vec![reason.into(); agents.len()])
}

pub(super) fn why_not_served(cluster: ClusterRef<'_>, member: MemberIx) -> Option<Reason> {
    let state = cluster.state;
    let waits_for_agents = state.is_recovering()
        || (state.recovery.is_some() && state.frameworks.owner(member).on_request);
    let reasons = [
        (waits_for_agents, Reason::Recovering),
        (
            !state.frameworks.owner(member).active,
            Reason::FrameworkInactive,
        ),
        (
            state.frameworks.terms(member).suppressed,
            Reason::Suppressed,
        ),
    ];
    reasons
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason))
}

/// Runs the cycle for real, so that the answer cannot differ from what will happen.
fn findings_of_cycle(mut cycle: Cycle<'_>, member: MemberIx, agents: &[AgentIx]) -> Vec<Finding> {
    let keeping = cycle.keeping();
    let inquiry = Inquiry::of_all_requests(cycle.cluster(), &keeping, member);
    let obstacles = Vec::from_iter(agents.iter().map(|&agent| inquiry.obstacle(agent)));
    drop(inquiry);

    cycle.run_passes();

    let cluster = cycle.cluster();
    let in_the_way = |reason: Reason, other: MemberIx| Finding {
        role: Some(cluster.state.frameworks[other].role.clone()),
        ..reason.into()
    };
    // Later entries replace earlier ones: the member's own offer beats a new hold, which beats
    // another's offer.
    let mut outcomes = SlotMap::default();
    outcomes.extend(
        cycle
            .drafts()
            .map(|offer| (offer.agent, in_the_way(Reason::Outranked, offer.member))),
    );
    let new_holds = cycle
        .keeping()
        .kept
        .into_iter()
        .filter(|kept| !keeping.holders.contains(&kept.request))
        .map(|kept| (kept.agent, cluster.state.requests[kept.request].member));
    outcomes.extend(
        new_holds
            .filter(|&(_, holder)| holder != member)
            .map(|(agent, holder)| (agent, in_the_way(Reason::Held, holder))),
    );
    let own_offers = cycle.drafts().filter(|offer| offer.member == member);
    outcomes.extend(own_offers.map(|offer| (offer.agent, Reason::Eligible.into())));

    let is_satisfied = cluster.state.frameworks.owner(member).on_request
        && !cluster.index.queues.wants_any(member);
    let conclude =
        |(agent, obstacle): (&AgentIx, Option<Finding>)| match (outcomes.remove(agent), obstacle) {
            (Some(outcome), _) if outcome.reason == Reason::Eligible => outcome,
            (_, Some(obstacle)) if obstacle.reason != Reason::NoRequests => obstacle,
            _ if is_satisfied => Reason::Eligible.into(),
            (outcome, _) => outcome.unwrap_or_else(|| Reason::Outranked.into()),
        };
    agents.iter().zip(obstacles).map(conclude).collect()
}
