//! Finding the jobs that can never start.
//!
//! No job has a better chance than on an idle cluster, so each kind is tried on one. Those that fail
//! stay out of the queues, where they would pass for demand and keep other jobs behind them.

use std::time::Duration;

use anyhow::Context;
use offerwheel::{Allocator, Config, Event, Framework, FrameworkId, Reason, Request, Time};
use serde::Serialize;

use super::asking;
use super::style::Style;
use crate::policy::RolePolicy;
use crate::simulate::model::{Kind, Node, Scenario};

#[derive(Debug)]
pub(in crate::simulate) struct Refusal {
    pub(in crate::simulate) verdict: Verdict,
    pub(in crate::simulate) reason: &'static str,
    pub(in crate::simulate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::simulate) enum Verdict {
    /// It fits no node, no set of nodes, or not the pool.
    Unplaceable,
    /// Quota keeps it out.
    Blocked,
}

/// For each kind of job, why it can never start, if so.
pub(super) fn screen(scenario: &Scenario, style: &Style) -> anyhow::Result<Vec<Option<Refusal>>> {
    let nodes = scenario.cluster.distinct_nodes();
    let has_quota = scenario.policy.roles.values().any(RolePolicy::has_quota);
    let tries_gangs = scenario.trace.has_gangs() && !matches!(style, Style::Offers);
    let mut idle = (has_quota || tries_gangs)
        .then(|| IdleCluster::new(scenario))
        .transpose()?;
    let screen_kind = |kind: &Kind| {
        let mut pool = scenario.cluster.pool.iter();
        if let Some((name, size)) = pool.find(|&(name, size)| kind.resources.amount(name) > size) {
            let message = format!("the pool has only {name}:{size}");
            return Ok(Some(unplaceable(Reason::NeverFits.code(), &message)));
        }
        let on_nodes = scenario.cluster.on_nodes(&kind.resources);
        if on_nodes.is_empty() {
            let message = "it needs nothing that a node has, so it has nowhere to run";
            return Ok(Some(unplaceable(Reason::NeverFits.code(), message)));
        }
        if kind.is_gang() {
            let Some(idle) = idle.as_mut().filter(|_| tries_gangs) else {
                let message = "plain offers cannot start a gang; use --style requests";
                return Ok(Some(unplaceable("gang", message)));
            };
            return idle.try_gang(kind);
        }
        let constraints = &scenario.trace.constraints[kind.constraints];
        let is_large_enough = |node: &&Node| node.resources_for(&kind.terms).contains(&on_nodes);
        let mut large_enough = nodes
            .iter()
            .map(|&(node, _)| node)
            .filter(is_large_enough)
            .peekable();
        if large_enough.peek().is_none() {
            let message = match kind.terms.total_of {
                Some(_) => "no node is large enough, nor can it span those that it may use",
                None => "no node is large enough",
            };
            return Ok(Some(unplaceable("too_small", message)));
        }
        let Some(node) = large_enough.find(|node| constraints.admits(&node.attributes)) else {
            let message = "its constraints reject every node that is large enough";
            return Ok(Some(unplaceable("constraint", message)));
        };
        idle.as_mut()
            .filter(|_| has_quota)
            .map_or(Ok(None), |idle| idle.try_job(kind, node))
    };
    scenario.trace.kinds.iter().map(screen_kind).collect()
}

fn unplaceable(reason: &'static str, message: &str) -> Refusal {
    Refusal {
        verdict: Verdict::Unplaceable,
        reason,
        message: message.into(),
    }
}

struct IdleCluster<'a> {
    scenario: &'a Scenario,
    allocator: Allocator,
    frameworks: Vec<FrameworkId>,
}

impl<'a> IdleCluster<'a> {
    fn new(scenario: &'a Scenario) -> anyhow::Result<Self> {
        let mut allocator = Allocator::new(Config::default());
        scenario.set_up(&mut allocator)?;
        let frameworks = scenario.trace.roles.iter().map(|role| {
            allocator.add_framework(
                Framework::new(role.as_str())
                    .role(role.clone())
                    .on_request(true),
            )
        });
        let frameworks = frameworks.collect::<Result<_, _>>()?;
        Ok(Self {
            scenario,
            allocator,
            frameworks,
        })
    }

    /// Asks for one job that fits `node`, and leaves the cluster idle again.
    fn try_job(&mut self, kind: &Kind, node: &Node) -> anyhow::Result<Option<Refusal>> {
        let Self {
            scenario,
            allocator,
            frameworks,
        } = self;
        let framework = frameworks[kind.role];
        let role = &scenario.trace.roles[kind.role];
        let request = |count| {
            Request::new("job", kind.resources.clone(), count).preemptible(kind.preemptible)
        };
        allocator.request(framework, role, request(1))?;
        allocator.allocate(Time::ZERO);
        let refusal = if let Some(Event::Offer(offer)) = allocator.poll_event() {
            allocator.decline(offer.id(), Duration::ZERO, Time::ZERO)?;
            None
        } else {
            let agent = allocator
                .find_agent(&node.name)
                .context("every node is an agent")?;
            let why = allocator.explain(framework, role, agent, Time::ZERO)?;
            let reason = why.reason().code();
            let message = why.to_string();
            Some(Refusal {
                verdict: Verdict::Blocked,
                reason,
                message,
            })
        };
        allocator.request(framework, role, request(0))?;
        Ok(refusal)
    }

    /// Asks for one gang, and leaves the cluster idle again.
    fn try_gang(&mut self, kind: &Kind) -> anyhow::Result<Option<Refusal>> {
        const KEY: u64 = 0;
        let trace = &self.scenario.trace;
        let allocator = &mut self.allocator;
        let framework = self.frameworks[kind.role];
        let role = &trace.roles[kind.role];
        allocator.request(framework, role, asking::for_gang(trace, kind, KEY))?;
        let why = allocator.explain_request(framework, role, KEY, Time::ZERO)?;
        allocator.request(framework, role, asking::withdrawal(kind, KEY))?;
        Ok(match why.reason() {
            Reason::Eligible => None,
            reason @ Reason::NeverFits => {
                let place = match &kind.terms.within {
                    Some(attribute) => format!("no {attribute} has"),
                    None => "the cluster does not have".into(),
                };
                let message = format!("{place} {} nodes that suit its tasks", kind.nodes());
                Some(unplaceable(reason.code(), &message))
            }
            reason => Some(Refusal {
                verdict: Verdict::Blocked,
                reason: reason.code(),
                message: why.to_string(),
            }),
        })
    }
}
