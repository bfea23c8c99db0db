//! "Why is this framework getting nothing?"

use super::explanation::{Census, Explanation, Finding, Reason};
use super::lookahead::Lookahead;
use super::obstacle::Inquiry;
use crate::change::Cluster;
use crate::cycle::Cycle;
use crate::index::ClusterRef;
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Amount, Time};

pub(crate) fn explain(
    cluster: &Cluster,
    member: MemberIx,
    agent: AgentIx,
    now: Time,
) -> Explanation {
    let finding = findings(cluster, member, &[agent], now).remove(0);
    Explanation {
        sentence: sentence(
            cluster.read(),
            member,
            agent,
            &finding,
            now.max(cluster.state().now),
        ),
        finding,
    }
}

pub(crate) fn census(cluster: &Cluster, member: MemberIx, now: Time) -> Census {
    let agents = Vec::from_iter(cluster.state().agents.iter().map(|(agent, _)| agent));
    let mut census = Census::default();
    for finding in findings(cluster, member, &agents, now) {
        *census.0.entry(finding.reason).or_default() += 1;
    }
    census
}

/// One finding for each of `agents`.
fn findings(cluster: &Cluster, member: MemberIx, agents: &[AgentIx], now: Time) -> Vec<Finding> {
    let state = cluster.state();
    let is_at_rest = state
        .next_wake()
        .is_none_or(|wake| wake > now.max(state.now));
    if is_at_rest && state.holds.is_empty() {
        return not_served(cluster.read(), member, agents).unwrap_or_else(|| {
            // A cycle at rest offers nothing, so every agent has some obstacle.
            let inquiry = Inquiry::new(cluster.read(), &[], member);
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
    let owner = cluster.state.frameworks.owner(member);
    let reasons = [
        (cluster.state.is_recovering(), Reason::Recovering),
        (!owner.active, Reason::FrameworkInactive),
        (
            cluster.state.frameworks.terms(member).suppressed,
            Reason::Suppressed,
        ),
        (
            owner.on_request && !cluster.index.queues.wants_any(member),
            Reason::NoRequests,
        ),
    ];
    reasons
        .into_iter()
        .find(|(applies, _)| *applies)
        .map(|(_, reason)| vec![reason.into(); agents.len()])
}

/// Runs the cycle for real, so that the answer cannot differ from what will happen.
fn findings_of_cycle(mut cycle: Cycle<'_>, member: MemberIx, agents: &[AgentIx]) -> Vec<Finding> {
    let inquiry = Inquiry::new(cycle.cluster(), cycle.kept(), member);
    let obstacles = Vec::from_iter(agents.iter().map(|&agent| inquiry.obstacle(agent)));
    drop(inquiry);
    let kept_before = cycle.kept().len();
    cycle.run_passes();

    let cluster = cycle.cluster();
    let in_the_way = |reason: Reason, other: MemberIx| Finding {
        role: Some(cluster.state.frameworks[other].role.clone()),
        ..reason.into()
    };
    // Later entries win: its own offer over a new hold, and that over another's offer.
    let mut outcomes = SlotMap::default();
    outcomes.extend(
        cycle
            .drafts()
            .map(|offer| (offer.agent, in_the_way(Reason::Outranked, offer.member))),
    );
    let new_holds = cycle.kept()[kept_before..]
        .iter()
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

fn sentence(
    cluster: ClusterRef<'_>,
    member: MemberIx,
    agent: AgentIx,
    finding: &Finding,
    now: Time,
) -> String {
    let (who, role) = (
        cluster.state.frameworks.owner(member).name.escape_debug(),
        &cluster.state.frameworks[member].role,
    );
    let agent = cluster.state.agents[agent].name().escape_debug();
    let other = finding
        .role
        .as_ref()
        .map_or("another role", |role| role.as_str());
    let short = finding
        .shortfall
        .as_ref()
        .map(|(name, amount)| format!("; it is {amount} {name} short"))
        .unwrap_or_default();
    match finding.reason {
        Reason::Recovering => {
            "offers wait until enough agents are back, or recovery times out".into()
        }
        Reason::FrameworkInactive => format!("{who} is deactivated"),
        Reason::Suppressed => format!("{who} has suppressed {role}, until it revives"),
        Reason::NoRequests => format!("{who} is served on request, and wants nothing in {role}"),
        Reason::AgentInactive => format!("{agent} is deactivated"),
        Reason::Constraint => format!("the constraints of {who} in {role} reject {agent}"),
        Reason::Capability => format!("{who} lacks a capability that it needs for {agent}"),
        Reason::NothingFree => format!("all of {agent} is on offer or in tasks"),
        Reason::Reserved => format!(
            "what is free on {agent} is reserved, to {other} for one, and {role} cannot use it"
        ),
        Reason::Held => format!("what is free on {agent} is kept for a request in {other}"),
        Reason::Limit => format!("the limit of {other} leaves {who} too little{short}"),
        Reason::Headroom => {
            format!("what is kept for the guarantee of {other} leaves {who} too little{short}")
        }
        Reason::TooSmall => format!("what is free on {agent} is too small for {who}{short}"),
        Reason::Gang => {
            format!("a task of {who} fits {agent}, but its whole gang does not fit the cluster")
        }
        Reason::Filtered => {
            let left = Amount::from_thousandths(
                finding
                    .until
                    .map_or(0, |end| end.as_millis().saturating_sub(now.as_millis())),
            );
            format!("{who} declined {agent}; the filter ends in {left} s, or on revive")
        }
        Reason::Outranked => {
            format!("what {who} could have of {agent} goes to those ahead of it, in {other}")
        }
        Reason::Eligible => format!("nothing keeps {who} from {agent}: the next cycle serves it"),
    }
}
