//! The start and end of a cycle that has something to do.

use super::Index;
use super::amounts::Outline;
use super::lineup::Scope;
use super::tree::Lane;
use crate::state::State;
use crate::store::SlotMap;
use crate::value::AgentIx;

impl Index {
    /// Prepares the agents that have woken for a cycle.
    pub(crate) fn line_up(&mut self, state: &State) {
        let names = self.catalog.version().names;
        let has_other_names = std::mem::replace(&mut self.outlined_in, names) != names;
        if self.catalog.outline_most_asked(self.classes.asked()) || has_other_names {
            self.classes.redraw_outlines(&self.catalog);
            self.lineup.forget_summaries(&state.agents);
        }
        let has_ladder = self.lineup.raise_ladder(state);
        if has_ladder {
            self.follow_prices(state);
        }
        let sweeps = has_ladder
            || self.tree.anyone_waits(Lane::Requests)
            || !self.lineup.newcomers().is_empty();
        self.lineup
            .begin_cycle(state, &self.stocks, &self.catalog, sweeps);
    }

    /// Wakes the classes that the awake agents may serve. Returns how many agents it looked at.
    pub(crate) fn wake_classes(&mut self) -> u64 {
        if !self.classes.any_parked() {
            return 0;
        }

        let mut most = SlotMap::<_, Outline>::default();
        for (agent, free) in self.awake() {
            for cohort in self.lineup.cohorts_of(agent).map(Some).chain([None]) {
                let most = most.entry(cohort).or_default();
                *most = most.union(free);
            }
        }
        for (cohort, most) in most {
            self.classes.wake(cohort, &most, self.round);
        }
        self.lineup.len(Scope::Awake) as u64
    }

    /// Parks the woken classes again if the resources that woke them have been taken since. Returns
    /// how many agents it looked at.
    pub(crate) fn park_woken_in_vain(&mut self) -> u64 {
        let most = self.awake().map(|(_, free)| free);
        let most = most.fold(Outline::default(), Outline::union);
        self.classes.park_uncovered(&most, self.round);
        self.lineup.len(Scope::Awake) as u64
    }

    fn awake(&self) -> impl Iterator<Item = (AgentIx, Outline)> {
        let agents = self.lineup.iter(Scope::Awake);
        agents.map(|agent| {
            (
                agent,
                self.catalog.outline(&self.stocks[agent].free.resources),
            )
        })
    }

    /// Parks the awake agents, and saves the figures by which the next cycle tells whether quota
    /// has loosened. Returns true if some quota was withheld for this cycle only, and is now free.
    pub(crate) fn end_round(&mut self, state: &State) -> bool {
        self.lineup.end_cycle(state, &self.stocks);
        self.ledger.save_baseline(&self.stocks.supply().firm);
        self.ledger.end_withholding()
    }
}
