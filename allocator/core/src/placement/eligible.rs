//! What stands between a subscription and an agent, whatever is free there.

use std::borrow::Cow;
use std::time::Duration;

use crate::index::{ClusterRef, Demand, SelectorIx};
use crate::spec::{Capabilities, RequestIx};
use crate::state::MemberIx;
use crate::value::{AgentIx, Names, Quantities, Resources, Span, When};

/// Why an agent does not suit a demand, in the order of the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unfit {
    Inactive,
    /// Constraints reject it, or it lacks an attribute that the topology needs.
    Constraint,
    Taint,
    Capability,
    /// Even idle, it has no room for the shape.
    TooSmall,
    /// A task that started now would run into its maintenance window.
    Maintenance,
    /// A filter of the subscription contains the shape.
    Filtered,
}

impl<'a> ClusterRef<'a> {
    /// Whether `agent` suits `demand`. Filters count only if a `member` is given.
    #[inline(always)]
    pub(crate) fn eligible(
        self,
        demand: &Demand,
        member: Option<MemberIx>,
        agent: AgentIx,
    ) -> Result<(), Unfit> {
        let Self { state, index } = self;
        let shape = &demand.shape;

        if let Some(topology) = &demand.topology {
            require(index.stocks[agent].active, Unfit::Inactive)?;
            let attributes = state.agents[agent].attributes();
            require(
                topology
                    .required()
                    .all(|name| attributes.get(name).is_some()),
                Unfit::Constraint,
            )?;
        }
        self.meets_terms(
            agent,
            demand.selectors,
            &demand.tolerates,
            demand.capabilities,
        )?;
        if shape.is_empty() {
            // A plain offer has no shape until it is cut, and meets the filters then.
            return Ok(());
        }
        require(
            !shape.has_tags() || shape.iter().all(|item| demand.capabilities.can_use(item)),
            Unfit::Capability,
        )?;
        require(
            state.agents[agent].could_hold(shape, &demand.devices),
            Unfit::TooSmall,
        )?;
        require(
            state.maintenance.is_unused() || self.is_up(agent, When::Now, demand.duration),
            Unfit::Maintenance,
        )?;
        require(
            member.is_none_or(|member| !self.refuses(member, agent, shape)),
            Unfit::Filtered,
        )
    }

    /// The same for a plain offer to `member`, before it is cut and meets the filters.
    #[inline(always)]
    pub(crate) fn eligible_for_offer(self, member: MemberIx, agent: AgentIx) -> Result<(), Unfit> {
        let terms = self.state.frameworks.terms(member);
        let selector = self.index.members[member].selector;
        self.meets_terms(agent, [selector], &terms.tolerates, terms.capabilities)
    }

    /// The checks that do not depend on a shape.
    #[inline(always)]
    fn meets_terms(
        self,
        agent: AgentIx,
        selectors: impl IntoIterator<Item = Option<SelectorIx>>,
        tolerates: &Names,
        capabilities: Capabilities,
    ) -> Result<(), Unfit> {
        let Self { state, index } = self;
        let stock = &index.stocks[agent];
        let admits = |selector| index.selectors.admits(selector, agent, &state.agents);
        require(stock.active, Unfit::Inactive)?;
        for selector in selectors {
            require(selector.is_none_or(admits), Unfit::Constraint)?;
        }
        require(
            !stock.is_tainted || tolerates.includes(state.agents[agent].taints()),
            Unfit::Taint,
        )?;
        require(capabilities.covers(stock.needs), Unfit::Capability)
    }

    /// The same as [`eligible`](Self::eligible) for any of a request's parts, even one that is not
    /// in its next batch.
    pub(crate) fn part_eligible(
        self,
        request: RequestIx,
        part: usize,
        member: Option<MemberIx>,
        agent: AgentIx,
    ) -> Result<(), Unfit> {
        let own = &self.state.requests[request].spec.parts[part];
        let next = self.index.demand(request);
        let [subscription, whole, _] = next.selectors;
        let demand = Demand {
            shape: self.state.requests[request].origins[part]
                .split
                .local
                .clone(),
            devices: self.state.requests[request].spec.devices_of(own).clone(),
            selectors: [subscription, whole, None],
            ..next.clone()
        };
        let verdict = self.eligible(&demand, member, agent);
        match own
            .constraints
            .admits(self.state.agents[agent].attributes())
        {
            false if verdict != Err(Unfit::Inactive) => Err(Unfit::Constraint),
            _ => verdict,
        }
    }

    /// Whether tasks that start at `start` stay clear of the agent's maintenance window. A task
    /// without a duration only has to start outside it.
    pub(crate) fn is_up(self, agent: AgentIx, start: When, duration: Option<Span>) -> bool {
        let now = self.index.now;
        let window = self.state.maintenance.window(agent);
        window.is_none_or(|window| {
            let run = duration.unwrap_or_else(|| Duration::ZERO.into());
            !window.overlaps(start.time().unwrap_or(now), start.plus(Some(run), now))
        })
    }

    /// The part of `free` that the member may be offered, quota aside.
    #[inline(always)]
    pub(crate) fn usable<'r>(self, member: MemberIx, free: &'r Resources) -> Cow<'r, Resources> {
        match free.has_tags() {
            true => Cow::Owned(self.usable_of_tagged(member, free)),
            false => Cow::Borrowed(free),
        }
    }

    #[inline(never)]
    fn usable_of_tagged(self, member: MemberIx, free: &Resources) -> Resources {
        let role = &self.state.frameworks[member].role;
        let capabilities = self.state.frameworks.terms(member).capabilities;
        free.filtered(|item| item.is_open_to(role) && capabilities.can_use(item))
    }

    /// The member's minimum sizes. A plain offer must reach one of them.
    #[inline]
    pub(crate) fn minimums(self, member: MemberIx) -> &'a [Quantities] {
        let own = self.state.frameworks.terms(member).minimums.as_deref();
        own.unwrap_or(&self.state.config.min_allocatable)
    }
}

#[inline(always)]
fn require(holds: bool, otherwise: Unfit) -> Result<(), Unfit> {
    if holds { Ok(()) } else { Err(otherwise) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::Cluster;
    use crate::spec::{Agent, Framework, Subscription};
    use crate::value::{Attributes, Constraint, Result, Role, Time};

    #[test]
    fn a_cycle_remembers_what_a_regex_said_of_an_agent() -> Result<()> {
        let mut cluster = Cluster::default();
        let agent = Agent::new("a1", "cpus:1".parse()?).attributes("rack:r1".parse()?);
        let agent = cluster.add_agent(agent)?.0.slot;
        let role: Role = "eng".parse()?;
        let on_racks = Constraint::matches("rack", "r[0-9]")?;
        let subscription = Subscription::new(role.clone()).constraints(on_racks.into());
        let web = cluster.add_framework(Framework::new("web").subscribe(subscription))?;
        cluster.unsettle();
        cluster.allocate(Time::ZERO, |_, _| {});

        // If the regex ran again, it would reject an agent with no attributes.
        let (mut state, index) = cluster.into_parts();
        state.agents.set_attributes(agent, Attributes::new());
        let demand = index.plain_demand(&state, state.subscription(web.0.slot, &role)?);
        let cluster = ClusterRef {
            state: &state,
            index: &index,
        };
        assert_eq!(cluster.eligible(&demand, None, agent), Ok(()));
        Ok(())
    }
}
