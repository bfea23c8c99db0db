use crate::index::Amounts;
use crate::spec::Quota;
use crate::state::RoleIx;
use crate::value::{Quantities, ResourceSeconds, Role};

view! {
    /// A role with its subtree, as the allocator sees it now.
    ///
    /// See [`Allocator::set_weight`](crate::Allocator::set_weight) for an example.
    RoleView(RoleIx): role, share, held
}

impl<'a> RoleView<'a> {
    /// Its path.
    pub fn role(&self) -> &'a Role {
        &self.cluster.state.roles[self.slot].role
    }

    /// Its weight.
    pub fn weight(&self) -> f64 {
        self.cluster.state.roles[self.slot].weight
    }

    /// Its [tier](crate::Policy::tier).
    pub fn tier(&self) -> i32 {
        self.cluster.state.roles[self.slot].tier
    }

    /// The dominant share of all that its subtree holds, divided by its weight. Unlike the fair
    /// order under [`Hdrf`](crate::Fairness::Hdrf), this does not rescale the children.
    pub fn share(&self) -> f64 {
        self.amounts()
            .dominant_share(&self.cluster.index.catalog.divisors(|_| true))
            / self.weight()
    }

    /// The scalars that it has on offer or in tasks.
    pub fn held(&self) -> Quantities {
        self.cluster.index.catalog.quantities(self.amounts())
    }

    /// The [past use](crate::Allocator::past_use) of its whole subtree, as the fair order has it.
    pub fn past_use(&self) -> Quantities {
        let index = self.cluster.index;
        index
            .catalog
            .quantities(index.tree.past_use(index.roles[self.slot].node))
    }

    /// What the tasks of its subtree have held, multiplied by how long, in the order of the names.
    pub fn resource_seconds(&self) -> &'a [ResourceSeconds] {
        &self.cluster.state.roles[self.slot].meter.counts
    }

    /// What counts against its quota: all scalars reserved to it, and the firm resources held.
    pub fn consumed(&self) -> Quantities {
        self.cluster
            .index
            .ledger
            .consumed(self.slot)
            .map(|consumed| self.cluster.index.catalog.quantities(consumed))
            .unwrap_or_default()
    }

    /// Its own quota, to change and hand to [`set_quota`](crate::Allocator::set_quota).
    pub fn quota(&self) -> Quota {
        self.cluster.state.roles[self.slot]
            .quota
            .as_deref()
            .cloned()
            .unwrap_or_default()
    }

    /// Its own guarantees.
    pub fn guarantees(&self) -> Quantities {
        self.quota().guarantees
    }

    /// Its own limits.
    pub fn limits(&self) -> Quantities {
        self.quota().limits
    }

    /// Whether others may use its guarantees while it does not.
    pub fn lends(&self) -> bool {
        self.quota().lend
    }

    fn amounts(&self) -> &'a Amounts {
        self.cluster
            .index
            .tree
            .held(self.cluster.index.roles[self.slot].node)
    }
}
