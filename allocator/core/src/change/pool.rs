//! The amounts that belong to no agent, such as licences.

use super::Cluster;
use crate::index::{Change, Limiter};
use crate::spec::RunningTask;
use crate::state::OfferRecord;
use crate::value::limits::MAX_AMOUNT;
use crate::value::{Name, OfferIx, Quantities, Resources, Result, ValueType, bail, quoted};

impl Cluster {
    pub(crate) fn set_pool(&mut self, pool: Quantities) -> Result<()> {
        self.check_pool(&pool)?;
        // An offer must not outlive a name that leaves the pool, since nothing else may keep that
        // name in use.
        for offer in self.offers_with(|name| pool.thousandths(name).is_none()) {
            self.rescind(offer);
        }
        let old = std::mem::replace(&mut self.state.pool, pool);
        self.tell(Change::PoolSet { old: &old });
        self.state.quota_names = self.index.ledger.names().cloned().collect();
        self.state.policy_edition += 1;

        for request in Vec::from_iter(self.state.requests.iter().map(|(request, _)| request)) {
            if self.state.requests.follow_pool(request, &self.state.pool) {
                self.tell(Change::RequestSet(request));
            }
        }
        self.rescind_overdrawn();
        Ok(())
    }

    /// Rescinds the offers of each name that the pool has too little of. Running tasks cannot give
    /// way.
    pub(super) fn rescind_overdrawn(&mut self) {
        let ledger = &self.index.ledger;
        let overdrawn = ledger
            .pool_lines()
            .filter(|line| ledger.is_overdrawn(Limiter::Pool, line));
        let names = Vec::from_iter(overdrawn.map(|line| line.name()));
        if !names.is_empty() {
            self.rescind_by_rule(self.offers_with(|name| names.contains(&name)));
        }
    }

    pub(super) fn check_none_pooled(&self, agent: &str, total: &Resources) -> Result<()> {
        let pool = &self.state.pool;
        let mut items = total.iter().take_while(|_| !pool.is_empty());
        if let Some(item) = items.find(|item| pool.thousandths(item.key()).is_some()) {
            bail!(
                InvalidResources,
                "{} is in the pool, so agent {} cannot have any",
                item.key(),
                quoted(agent)
            );
        }
        Ok(())
    }

    /// Bounds what arriving tasks hold of the pool. They are admitted even above its size, so
    /// nothing else does.
    pub(super) fn check_pooled_sums(&self, tasks: &[RunningTask]) -> Result<()> {
        let ledger = &self.index.ledger;
        for line in ledger.pool_lines() {
            let amounts = tasks
                .iter()
                .map(|running| running.task.resources.size_of(line.name()));
            let more = amounts.fold(0, u64::saturating_add);
            if more
                > MAX_AMOUNT
                    .as_thousandths()
                    .saturating_sub(ledger.pool_used(line.column()))
            {
                bail!(
                    LimitExceeded,
                    "tasks would hold more than {MAX_AMOUNT} of {}",
                    line.name()
                );
            }
        }
        Ok(())
    }

    fn check_pool(&self, pool: &Quantities) -> Result<()> {
        let catalog = &self.index.catalog;
        catalog.check_names(pool.entries().map(|(name, _)| (name, ValueType::Scalar)))?;
        for (name, _) in pool
            .entries()
            .filter(|(name, _)| self.state.pool.thousandths(name).is_none())
        {
            let agents = self.state.agents.iter().map(|(_, agent)| agent);
            let owners = agents.filter(|agent| agent.total().size_of(name) > 0);
            if let Some(agent) = owners.map(|agent| agent.name()).min() {
                bail!(
                    InvalidResources,
                    "agent {} has {name}, so that cannot be in the pool",
                    quoted(agent)
                );
            }
        }
        Ok(())
    }

    /// The offers that hold some of the pool, under a name that `counts` accepts.
    fn offers_with(&self, counts: impl Fn(&Name) -> bool) -> Vec<OfferIx> {
        let has_any = |offer: &OfferRecord| {
            let fills = offer.details.fills().iter();
            fills
                .flat_map(|fill| fill.origin.split.pooled.iter())
                .any(|item| counts(item.key()))
        };
        let offers = self.state.offers.iter().filter(|(_, offer)| has_any(offer));
        offers.map(|(offer, _)| offer).collect()
    }
}
