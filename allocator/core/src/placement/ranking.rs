//! Which of the agents that a task fits on is best. Single tasks, gangs, layouts and holds all ask here.
//!
//! Agents that rank alike keep the order of the [lineup](crate::index::Lineup). Under any order but
//! `least_waste`, that leaves only `avoid_unused` to rank by.

use smallvec::SmallVec;

use crate::index::{ClusterRef, Demand, Needs};
use crate::value::{AgentIx, Constraints, Lot, Resources};

/// How many agents of one section, or of one layout beyond its tasks, have their loss worked out.
pub(super) const CANDIDATES: usize = 14;

/// What speaks against an agent, the weightiest first. Less is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Drawbacks {
    is_avoided: bool,
    /// The agent has no taint, so anyone could use it. A tainted one is better spent on those who
    /// tolerate it.
    is_open_to_all: bool,
    /// The agent is among the few that can serve another subscription's guarantee.
    takes_headroom: bool,
    strands_devices: bool,
    /// The agent is idle and has no devices. For agents with devices, `loss` already prices that.
    breaks_idle_agent: bool,
    /// The worth of the places that other kinds of task lose, for each task placed.
    loss: u128,
    breaks_whole_domain: bool,
}

/// Ranks agents for the tasks of one demand.
pub(super) struct Ranker<'a> {
    cluster: ClusterRef<'a>,
    demand: &'a Demand,
    needs: Needs,
    /// The constraints of other subscriptions whose guarantees keep free something that this demand
    /// needs.
    spared: SmallVec<[&'a Constraints; 2]>,
}

impl<'a> Ranker<'a> {
    pub(super) fn new(cluster: ClusterRef<'a>, demand: &'a Demand) -> Self {
        let index = cluster.index;
        let spared = index.packing.spared.iter().filter(|&&(member, _)| {
            index.members[member].selector != demand.selectors[0]
                && (index.allowance(member).bounds().iter())
                    .any(|bound| bound.unlent > 0 && demand.shape.size_of(bound.name) > 0)
        });
        Self {
            cluster,
            demand,
            needs: index.packing.prices.needs_of(&demand.shape),
            spared: spared.map(|(_, constraints)| constraints).collect(),
        }
    }

    /// The drawbacks of placing as many of the demand's tasks as fit what is `free` on `agent`.
    pub(super) fn rank(&self, agent: AgentIx, free: &Lot) -> Drawbacks {
        self.rank_against(agent, free, None)
    }

    /// The first of `agents` that ranks best by what it has free now.
    pub(super) fn best(&self, agents: &[AgentIx]) -> Option<AgentIx> {
        if let [only] = agents {
            return Some(*only);
        }
        let mut best = None::<(Drawbacks, AgentIx)>;
        for &agent in agents {
            let rival = best.map(|(drawbacks, _)| drawbacks);
            let own = self.rank_against(agent, &self.cluster.index.stocks[agent].free, rival);
            if rival.is_none_or(|rival| own < rival) {
                best = Some((own, agent));
            }
        }
        best.map(|(_, agent)| agent)
    }

    /// Like [`rank`](Self::rank), but it may stop early once the agent is known to be no better
    /// than `rival`.
    fn rank_against(&self, agent: AgentIx, free: &Lot, rival: Option<Drawbacks>) -> Drawbacks {
        let ClusterRef { state, index } = self.cluster;
        let shape = &self.demand.shape;
        let is_avoided = self.cluster.is_avoided(shape, agent);
        if !index.lineup.has_ladder() {
            return Drawbacks {
                is_avoided,
                ..Drawbacks::default()
            };
        }
        let record = &state.agents[agent];
        let rung = index.lineup.rung(agent);
        let is_idle = rung.is_idle() && !index.lineup.has_left_its_likes(agent);
        let mut own = Drawbacks {
            is_avoided,
            is_open_to_all: !index.stocks[agent].is_tainted,
            takes_headroom: self.spared.iter().any(|it| it.admits(record.attributes())),
            strands_devices: (record.devices())
                .is_some_and(|devices| devices.names().all(|(name, _)| shape.size_of(name) == 0)),
            breaks_idle_agent: is_idle && record.devices().is_none(),
            loss: 0,
            breaks_whole_domain: false,
        };
        let limit = match rival {
            Some(rival) if own >= rival => return own,
            Some(rival)
                if own
                    == (Drawbacks {
                        loss: 0,
                        breaks_whole_domain: false,
                        ..rival
                    }) =>
            {
                rival.loss + u128::from(rival.breaks_whole_domain)
            }
            _ => u128::MAX,
        };
        let tasks = match self.demand.count {
            1 => 1,
            count => self
                .cluster
                .fit(self.demand, agent)
                .count(free, count)
                .max(1),
        };
        own.loss = (index.packing.prices).loss(
            (record, rung.verdicts()),
            free,
            (&self.needs, tasks),
            limit,
        );
        own.breaks_whole_domain = is_idle && rung.is_in_whole_domain();
        own
    }
}

impl ClusterRef<'_> {
    /// Whether a task of `shape` would waste something of `agent` that `avoid_unused` names. This term
    /// comes first, so searches come to such agents only when there are no others.
    #[inline]
    pub(crate) fn is_avoided(self, shape: &Resources, agent: AgentIx) -> bool {
        let mut names = self.state.config.avoid_unused.iter();
        names.any(|name| {
            shape.size_of(name) == 0 && self.state.agents[agent].total().size_of(name) > 0
        })
    }
}
