//! What a turn finds as it begins.

use offerwheel::AgentOrder;

use super::batch::Batch;
use super::packing::{Search, Space};
use super::placing::Slot;
use super::quota::Ledger;
use super::state::Model;
use super::turns::Progress;

/// The figures that all requests of a turn go by. It borrows the model, so it cannot grow stale.
pub(super) struct Scene<'a> {
    model: &'a Model,
    pub(super) ledger: Ledger<'a>,
    /// What each agent can offer.
    pub(super) space: Space<'a>,
    /// The active agents, in the order of the pass.
    pub(super) order: Vec<String>,
}

impl Model {
    pub(super) fn scene(&self, progress: &Progress) -> Scene<'_> {
        Scene {
            model: self,
            ledger: self.ledger(),
            space: self.space(|agent| self.offerable(agent)),
            order: self.agent_order(progress),
        }
    }
}

impl Scene<'_> {
    /// Where a batch would go. One that does not spare the guarantees has only tainted agents.
    pub(super) fn plan(&self, batch: &Batch, spares_guarantees: bool) -> Option<Vec<Slot>> {
        if !batch.is_within_room(&self.ledger) {
            return None;
        }
        self.place_in_order(batch, spares_guarantees)
    }

    /// The same, whatever the limits.
    pub(super) fn place_in_order(
        &self,
        batch: &Batch,
        spares_guarantees: bool,
    ) -> Option<Vec<Slot>> {
        let model = self.model;
        let agents: Vec<&str> = (self.order.iter().map(String::as_str))
            .filter(|agent| spares_guarantees || model.is_tainted(agent))
            .collect();
        let search = Search {
            by_lowest_load: model.settings.agent_order == AgentOrder::Spread,
            ..model.search_in(batch, |agent| self.space[agent].clone())
        };
        search.place(&agents)
    }
}
