//! The few agents that `least_waste` ranks for a task or a gang, however large the cluster is.

use smallvec::SmallVec;

use super::first_fit::Search;
use super::plan::Planner;
use super::ranking::CANDIDATES;
use crate::index::{ClassIx, Index, Rung};
use crate::state::MemberIx;
use crate::value::AgentIx;

/// How many candidates a section gives when constraints divide the agents into many sections. It
/// also applies to a task without devices, which would otherwise often take an idle agent for its
/// cpus alone.
const FEWER_CANDIDATES: usize = 11;

/// A search ends after this many looks, each at a candidate or at an agent that the subscription
/// has filtered.
const MOST_CANDIDATES: usize = 96;

impl Planner<'_> {
    /// The first candidates of each section that `search` comes to, for a class of equal tasks. Agents
    /// that are alike are one candidate, and only as many of them are given as the batch could use.
    pub(super) fn candidates(
        &mut self,
        index: &mut Index,
        class: ClassIx,
        filterer: Option<MemberIx>,
        mut search: Search,
    ) -> SmallVec<[AgentIx; 16]> {
        let shape = &index.classes[class].batch.demands[0].shape;
        let uses_devices =
            (self.state.config.device_names.iter()).any(|name| shape.size_of(name) > 0);
        let is_undivided = index.lineup.questions().is_some_and(|it| it.is_empty());
        let per_section = if uses_devices && is_undivided {
            CANDIDATES
        } else {
            FEWER_CANDIDATES
        };
        let mut agents = SmallVec::new();
        let mut looks = 0;
        // Each pair holds the rung at which the current run of agents ends, and how much has been
        // found in that run.
        let mut section = (None, 0);
        let mut likes = (None, 0);
        while looks < MOST_CANDIDATES
            && let Some(agent) = search.peek(self.state, index, &mut self.agents_visited)
        {
            search.pass(agent);
            let cluster = self.cluster(index);
            let demand = &index.classes[class].batch.demands[0];
            if filterer.is_some_and(|member| cluster.refuses(member, agent, &demand.shape)) {
                looks += 1;
                continue;
            }
            agents.push(agent);

            let rung = index.lineup.rung(agent);
            if !index.lineup.has_left_its_likes(agent) {
                let places = match demand.count {
                    1 => 1,
                    count => cluster
                        .fit(demand, agent)
                        .count(&index.stocks[agent].free, count),
                };
                if add_to_run(&mut likes, rung.after_likes(), places) < demand.count {
                    continue;
                }
                search.skip_to(rung.after_likes());
            }
            looks += 1;
            if add_to_run(&mut section, rung.after_section(), 1) >= per_section as u64 {
                search.skip_to(rung.after_section());
            }
        }
        agents
    }
}

/// Adds to the sum of the run that has this `end`, which may be a new one, and returns the sum.
fn add_to_run(run: &mut (Option<Rung>, u64), end: Rung, added: u64) -> u64 {
    let before = if run.0 == Some(end) { run.1 } else { 0 };
    *run = (Some(end), before + added);
    run.1
}
