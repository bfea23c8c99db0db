//! What `least_waste` works out as a cycle begins.

use std::sync::Arc;

use super::Index;
use super::prices::Prices;
use crate::state::{MemberIx, State, TaskKind};
use crate::value::Constraints;

/// The most subscriptions for which agents are spared. It bounds how many constraints each agent is
/// tested against.
const MOST_SPARED: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Packing {
    pub(crate) prices: Prices,
    /// The priced kinds of task that `prices` was built from.
    drawn_from: Arc<[(TaskKind, u64)]>,
    /// The subscriptions that have constraints and a guarantee that is kept free. Only some agents
    /// can serve them, so other requests should spare those agents.
    pub(crate) spared: Vec<(MemberIx, Constraints)>,
}

impl Index {
    pub(super) fn follow_prices(&mut self, state: &State) {
        let spared = self.spared(state);
        let packing = &mut self.packing;
        if Arc::ptr_eq(&packing.drawn_from, &state.mix.prices) && packing.spared == spared {
            return;
        }
        let constraints = spared.iter().map(|(_, constraints)| constraints);
        packing.prices = Prices::new(&state.mix.prices, constraints, &state.config.device_names);
        packing.drawn_from = state.mix.prices.clone();
        packing.spared = spared;
        self.lineup
            .set_questions(&packing.prices.questions, &state.agents);
    }

    fn spared(&self, state: &State) -> Vec<(MemberIx, Constraints)> {
        if self.ledger.is_unused() {
            return Vec::new();
        }
        let keeps_free = |role| {
            let quota = state.roles[role].quota.as_ref();
            quota.is_some_and(|quota| !quota.lend && !quota.guarantees.is_empty())
        };
        let spared = self.members.constrained().filter_map(|member| {
            let record = &state.frameworks[member];
            let constraints = &record.terms.as_ref()?.constraints;
            let is_spared = state.roles.path(record.role_slot).any(keeps_free);
            is_spared.then(|| (member, constraints.clone()))
        });
        spared.take(MOST_SPARED).collect()
    }
}
