//! Findings in words.

use super::explanation::{Awaited, Finding, Reason, Start};
use crate::index::{ClusterRef, Lane};
use crate::state::MemberIx;
use crate::value::{AgentIx, Amount, Key, Time};

/// What an explanation is about.
#[derive(Clone, Copy)]
pub(super) enum Topic<'a> {
    Agent(AgentIx),
    Request(&'a Key),
}

pub(super) fn sentence(
    cluster: ClusterRef<'_>,
    member: MemberIx,
    subject: Topic<'_>,
    finding: &Finding,
    now: Time,
) -> String {
    let who = cluster.state.frameworks.owner(member).name.escape_debug();
    let role = &cluster.state.frameworks[member].role;
    let (agent, request) = match subject {
        Topic::Agent(agent) => (
            cluster.state.agents[agent]
                .name()
                .escape_debug()
                .to_string(),
            None,
        ),
        Topic::Request(key) => (
            "the agents that it could use".into(),
            Some(format!("request {key:?}")),
        ),
    };
    let other = finding
        .role
        .as_ref()
        .map_or("another role", |role| role.as_str());
    let short = finding
        .shortfall
        .as_ref()
        .map(|(name, amount)| format!("; it is {amount} {name} short"))
        .unwrap_or_default();
    let seconds_to =
        |time: Time| Amount::from_thousandths(time.as_millis().saturating_sub(now.as_millis()));
    let why = match (finding.reason, request) {
        (_, request) if finding.awaited == Some(Awaited::Lasting) => {
            let request = request.unwrap_or_else(|| format!("a request of {who}"));
            format!(
                "{request} is not preemptible, so it cannot borrow a guarantee that is lent{short}"
            )
        }
        (Reason::NotBefore, Some(request)) => {
            let due = format!(
                "{request} is due in {} s",
                seconds_to(finding.until.unwrap_or(now))
            );
            match finding.cause {
                Some(cause) => format!("{due}, but that cannot be kept: {}", why_late(cause)),
                None => due,
            }
        }
        (Reason::NotBefore, None) => format!("the requests of {who} in {role} are all for later"),
        (Reason::NoRequests, Some(request)) => format!("{who} has no {request} in {role}"),
        (Reason::NothingFree, Some(request)) => {
            let awaited = match finding.awaited {
                Some(Awaited::Answer(slow)) => {
                    let name = &cluster.state.frameworks.owner(slow).name;
                    format!("{} to answer its offers", name.escape_debug())
                }
                Some(Awaited::Victims) => "the victims of a preemption to end".into(),
                Some(Awaited::Lasting) | None => "tasks to end".into(),
            };
            format!("too little is free for {request}{short}; it waits for {awaited}")
        }
        (Reason::Reserved, Some(request)) => format!(
            "what {request} needs is there, but not reserved as its shape has it; see the reservations to {other}"
        ),
        (Reason::Eligible, Some(request)) => {
            format!("nothing keeps {request} waiting: it is on offer, or the next cycle serves it")
        }
        (Reason::NeverFits, request) => {
            let request = request.unwrap_or_else(|| "the request".into());
            format!(
                "{request} would not fit even an idle cluster: {}{short}",
                why_never(finding.cause)
            )
        }
        (Reason::Maintenance, request) => {
            let request = request.unwrap_or_else(|| format!("a task of {who}"));
            format!("{request} would run into maintenance on {agent}")
        }
        (Reason::Taint, _) => format!("{agent} has a taint that {who} does not tolerate"),
        (Reason::Recovering, _) => {
            "offers wait until enough agents are back, or recovery times out".into()
        }
        (Reason::FrameworkInactive, _) => format!("{who} is deactivated"),
        (Reason::Suppressed, _) => format!("{who} has suppressed {role}, until it revives"),
        (Reason::NoRequests, _) => {
            format!("{who} is served on request, and wants nothing in {role}")
        }
        (Reason::AgentInactive, _) => format!("{agent} is deactivated"),
        (Reason::Constraint, _) => format!("the constraints of {who} in {role} reject {agent}"),
        (Reason::Capability, _) => format!("{who} lacks a capability that it needs for {agent}"),
        (Reason::NothingFree, _) => format!("all of {agent} is on offer or in tasks"),
        (Reason::Reserved, _) => format!(
            "what is free on {agent} is reserved, to {other} for one, and {role} cannot use it"
        ),
        (Reason::Held, _) => format!("what is free on {agent} is kept for a request in {other}"),
        (Reason::Limit, _) => format!("the limit of {other} leaves {who} too little{short}"),
        (Reason::Pool, _) => format!("the pool leaves {who} too little{short}"),
        (Reason::Headroom, _) => {
            format!("what is kept for the guarantee of {other} leaves {who} too little{short}")
        }
        (Reason::TooSmall, _) => format!("what is free on {agent} is too small for {who}{short}"),
        (Reason::Gang, _) => {
            format!("a task of {who} fits {agent}, but its whole gang does not fit the cluster")
        }
        (Reason::Filtered, _) => {
            let left = seconds_to(finding.until.unwrap_or(now));
            format!("{who} declined {agent}; the filter ends in {left} s, or on revive")
        }
        (Reason::Outranked, _) => {
            format!("what {who} could have of {agent} goes to those ahead of it, in {other}")
        }
        (Reason::Eligible, _) => {
            format!("nothing keeps {who} from {agent}: the next cycle serves it")
        }
    };
    let why = match (subject, &finding.awaited) {
        (Topic::Agent(_), &Some(Awaited::Answer(slow))) => {
            let name = cluster.state.frameworks.owner(slow).name.escape_debug();
            format!("{why}; {name} has yet to answer an offer of it")
        }
        _ => why,
    };
    let why = match higher_tier(cluster, member, finding.reason) {
        Some(ahead) => format!("{why}; {ahead} is of a higher tier, and goes first"),
        None => why,
    };
    match finding.start.as_deref() {
        Some(&Start::Booked(start, _)) if finding.awaited != Some(Awaited::Victims) => {
            format!("{why}; it has booked a start in {} s", seconds_to(start))
        }
        Some(Start::Estimated(estimate)) => {
            let bound = if estimate.is_whole {
                ""
            } else {
                " at the earliest"
            };
            format!(
                "{why}; it is expected to start in {} s{bound}",
                seconds_to(estimate.start)
            )
        }
        _ => why,
    }
}

/// The name of a waiting role whose tier outranks the member, if the fair order bears on `reason`.
fn higher_tier(cluster: ClusterRef<'_>, member: MemberIx, reason: Reason) -> Option<&str> {
    let tree = &cluster.index.tree;
    let node = cluster.index.members[member].node;
    let mut lanes = [Lane::Requests, Lane::Offers].into_iter();
    let ahead = lanes.find_map(|lane| tree.highest_tier_waiting(node, lane))?;
    // A role's own members have no name but the role's.
    let name = tree
        .path(ahead)
        .map(|node| tree.name(node))
        .find(|name| !name.is_empty());
    name.filter(|_| {
        matches!(
            reason,
            Reason::Outranked | Reason::NothingFree | Reason::Pool
        )
    })
}

fn why_late(cause: Reason) -> &'static str {
    match cause {
        Reason::NeverFits => "it would not fit even an idle cluster",
        Reason::Limit => "a limit will leave too little",
        Reason::Pool => "the pool will have too little left",
        Reason::Headroom => "too much is kept for the guarantees of other roles",
        Reason::Filtered => "its framework has declined the agents that it needs",
        Reason::Maintenance => "agents that it needs will be in maintenance",
        Reason::Held => "other requests have booked what it needs",
        _ => "running tasks are expected to end too late",
    }
}

fn why_never(cause: Option<Reason>) -> &'static str {
    match cause {
        Some(Reason::AgentInactive) => "most agents are deactivated",
        Some(Reason::Constraint) => {
            "constraints reject most agents, or they lack the attribute of within or spread"
        }
        Some(Reason::Taint) => "most agents have a taint that it does not tolerate",
        Some(Reason::Capability) => "its framework lacks a capability",
        Some(Reason::Maintenance) => "it would run into maintenance on most agents",
        Some(Reason::Pool) => "the pool is too small",
        Some(Reason::TooSmall) => "most agents are too small for one of its tasks",
        Some(_) => {
            "the agents that suit it have too few places, or too few in the domains that it may use"
        }
        None => "there are no agents",
    }
}
