//! Going through the agents that a task fits on, in the order of the pass.

use smallvec::SmallVec;

use super::eligible::Unfit;
use super::plan::Planner;
use super::ranking::Ranker;
use crate::index::{
    AgentList, ClassIx, ClusterRef, Cursor, Demand, Floor, Index, Prospect, Rung, Scope,
};
use crate::spec::RequestIx;
use crate::state::State;
use crate::value::AgentIx;

/// A resumable search for the agents that suit one demand of a class and have its shape free,
/// ignoring filters. Agents that the demand avoids come last.
#[derive(Clone, Debug)]
pub(super) struct Search {
    target: Target,
    only_awake: bool,
    /// A cursor for each list that may still have such an agent.
    cursors: SmallVec<[(AgentList, Cursor); 1]>,
    /// Whether it has left an agent out for a member's filter.
    met_filter: bool,
}

#[derive(Clone, Copy, Debug)]
struct Target {
    class: ClassIx,
    /// The demand's position in the class's batch.
    demand: usize,
    /// Whether the search wants the agents that the demand avoids, or the others. `None` wants
    /// both.
    avoided: Option<bool>,
}

impl Search {
    /// A search for the class's first demand. With `only_awake` it may skip parked agents, but need
    /// not.
    pub(super) fn new(index: &Index, class: ClassIx, only_awake: bool) -> Self {
        Self::starting(
            index,
            Target {
                class,
                demand: 0,
                avoided: Some(false),
            },
            only_awake,
        )
    }

    pub(super) fn for_demand(index: &Index, class: ClassIx, demand: usize) -> Self {
        let record = &index.classes[class];
        let was_parked =
            [Prospect::Parked, Prospect::WokenIn(index.round)].contains(&record.prospect);
        // A gang may have been parked with places on agents that are not awake.
        let only_awake =
            was_parked && record.batch.as_uniform().is_some() && record.leads.is_empty();
        Self::starting(
            index,
            Target {
                class,
                demand,
                avoided: Some(false),
            },
            only_awake,
        )
    }

    fn starting(index: &Index, target: Target, only_awake: bool) -> Self {
        let everyone = AgentList::Scope(if only_awake {
            Scope::Awake
        } else {
            Scope::Open
        });
        let cohorts = index.classes[target.class]
            .cohorts
            .iter()
            .copied()
            .map(AgentList::Cohort);
        let in_cohorts: usize = cohorts
            .clone()
            .map(|cohort| index.lineup.len_of(cohort))
            .sum();
        let start = |list| (list, Cursor::default());
        Self {
            target,
            only_awake,
            cursors: match cohorts.len() > 0 && in_cohorts < index.lineup.len_of(everyone) {
                true => cohorts.map(start).collect(),
                false => SmallVec::from_buf([start(everyone)]),
            },
            met_filter: false,
        }
    }

    /// The first matching agent that has not been passed. Each agent that it looks at is counted in
    /// `visited`.
    #[inline]
    pub(super) fn peek(
        &mut self,
        state: &State,
        index: &mut Index,
        visited: &mut u64,
    ) -> Option<AgentIx> {
        loop {
            let target = self.target;
            self.cursors
                .retain(|(list, cursor)| advance(state, index, target, *list, cursor, visited));
            if !self.cursors.is_empty()
                || target.avoided != Some(false)
                || state.config.avoid_unused.is_empty()
            {
                break;
            }
            self.target.avoided = Some(true);
            self.cursors = Self::starting(index, self.target, self.only_awake).cursors;
        }
        let cursors = self.cursors.iter().map(|(_, cursor)| cursor);
        cursors.min_by(|a, b| a.cmp_in(b, &state.agents))?.agent()
    }

    /// From here on it takes agents as they come, avoided or not.
    pub(super) fn indifferent(mut self) -> Self {
        self.target.avoided = None;
        self
    }

    /// Steps over the agents below `rung`.
    pub(super) fn skip_to(&mut self, rung: Rung) {
        self.cursors
            .iter_mut()
            .for_each(|(_, cursor)| cursor.skip_to(rung));
    }

    /// Goes on after the agent that [`peek`](Self::peek) has returned.
    pub(super) fn pass(&mut self, agent: AgentIx) {
        let cursors = self.cursors.iter_mut().map(|(_, cursor)| cursor);
        cursors
            .filter(|cursor| cursor.agent() == Some(agent))
            .for_each(Cursor::pass);
    }
}

/// Moves `cursor` to the first agent from there on that a task fits on. Returns false if there is none.
#[inline]
fn advance(
    state: &State,
    index: &mut Index,
    target: Target,
    list: AgentList,
    cursor: &mut Cursor,
    visited: &mut u64,
) -> bool {
    loop {
        let Index {
            lineup,
            stocks,
            catalog,
            classes,
            selectors,
            ..
        } = &mut *index;
        let class = &classes[target.class];
        let demand = &class.batch.demands[target.demand];
        let needed = match class.batch.demands.len() {
            1 => class.outline,
            _ => catalog.outline(&demand.shape),
        };
        let floor = match lineup.has_ladder() {
            true => Floor::new(&state.config, &demand.shape, demand.tolerates.is_empty()),
            false => Floor::default(),
        };
        let outline = |agent| catalog.outline(&stocks[agent].free.resources);
        let has_place = |agent| {
            *visited += 1;
            let free = &stocks[agent].free;
            free.resources.contains(&demand.shape)
                && state.agents[agent]
                    .fit(&demand.shape, &demand.devices)
                    .fits_devices(&free.devices)
        };
        let Some(agent) = lineup.find(
            list,
            cursor,
            &state.agents,
            (&needed, floor),
            outline,
            has_place,
        ) else {
            return false;
        };
        selectors.learn(demand.selectors, agent, &state.agents);
        let cluster = ClusterRef { state, index };
        let demand = &index.classes[target.class].batch.demands[target.demand];
        let is_wanted = |avoided| cluster.is_avoided(&demand.shape, agent) == avoided;
        let verdict = target
            .avoided
            .is_none_or(is_wanted)
            .then(|| cluster.eligible(demand, None, agent));
        match verdict {
            Some(Ok(())) => return true,
            Some(Err(Unfit::Constraint)) if cluster.rejects_section(demand, agent) => {
                cursor.skip_to(index.lineup.rung(agent).after_section());
            }
            _ => {}
        }
        cursor.pass();
    }
}

impl ClusterRef<'_> {
    /// Whether the demand's constraints reject all of the agent's section of the ladder.
    fn rejects_section(self, demand: &Demand, agent: AgentIx) -> bool {
        let selectors = &self.index.selectors;
        self.index.lineup.questions().is_some_and(|questions| {
            demand.selectors.into_iter().flatten().any(|selector| {
                !selectors.admits(selector, agent, &self.state.agents)
                    && questions.settle(selectors.constraints(selector))
            })
        })
    }
}

impl Planner<'_> {
    /// The candidate that ranks best for a task. `first` is the agent that
    /// [`first_fit`](Self::first_fit) found.
    pub(super) fn best_fit(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        first: AgentIx,
    ) -> AgentIx {
        let member = self.state.requests[request].member;
        let filterer = self.state.filters.member_has_any(member).then_some(member);
        let class = index.queues.class(request);
        // `first_fit` may have skipped parked agents that are filtered, but those count towards the
        // candidates.
        let mut search = match filterer {
            Some(_) => Search::new(index, class, false),
            None => self.searches[&(index.classes.handle(class), None)].clone(),
        };
        if search
            .cursors
            .iter()
            .map(|&(list, _)| index.lineup.len_of(list))
            .sum::<usize>()
            == 1
        {
            return first;
        }
        search.skip_to(index.lineup.rung(first));
        let mut candidates = self.candidates(index, class, filterer, search.indifferent());
        if !candidates.contains(&first) {
            candidates.push(first);
        }
        let ranker = Ranker::new(self.cluster(index), index.demand(request));
        ranker.best(&candidates).unwrap_or(first)
    }

    /// The first agent that the request's task fits on. The request must be the head of its class,
    /// which is parked if there is no such agent.
    #[inline]
    pub(super) fn first_fit(&mut self, index: &mut Index, request: RequestIx) -> Option<AgentIx> {
        let state = self.state;
        let round = index.round;
        let member = state.requests[request].member;
        let class = index.queues.class(request);
        let filterer = state.filters.member_has_any(member).then_some(member);
        let filtered_in = filterer
            .and_then(|member| index.queues.filtered_in(member, index.rank(state, request)));
        if filtered_in == Some(round) {
            return None;
        }

        let key = (index.classes.handle(class), filterer);
        let search = self.searches.entry(key).or_insert_with(|| {
            // A filter that ends wakes its agent, so the parked ones need no second look.
            let met_filter = filtered_in == Some(round - 1);
            let only_awake =
                met_filter || index.classes[class].prospect == Prospect::WokenIn(round);
            Search {
                met_filter,
                ..Search::new(index, class, only_awake)
            }
        });
        while let Some(agent) = search.peek(state, index, &mut self.agents_visited) {
            let cluster = ClusterRef { state, index };
            let demand = &index.classes[class].batch.demands[0];
            if filterer.is_none() || cluster.eligible(demand, filterer, agent).is_ok() {
                return Some(agent);
            }
            search.pass(agent);
            search.met_filter = true;
        }
        if search.met_filter {
            let rank = index.rank(state, request);
            index.queues.note_filtered(member, rank, round);
        } else {
            index.classes.park(class, Vec::new(), 0);
        }
        self.searches.remove(&key);
        None
    }
}
