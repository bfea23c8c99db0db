//! The amounts that belong to no agent.

use offerwheel::{ErrorKind, Quantities, Resource, Resources};

use super::agents::ValueType;
use super::state::Model;
use super::{Outcome, require};
use crate::call::{AcceptSpec, Member, RequestSpec, TaskSpec};
use crate::fact::Amounts;
use crate::items::{amount, firm_amounts, is_firm, only, plus, scalars};

/// Resources, by where they come from.
#[derive(Clone, Debug)]
pub(crate) struct Split {
    pub(super) local: Resources,
    pub(super) pooled: Resources,
}

impl Split {
    pub(super) fn by(all: &Resources, is_pooled: impl Fn(&Resource) -> bool) -> Self {
        Self {
            local: only(all, |item| !is_pooled(item)),
            pooled: only(all, &is_pooled),
        }
    }

    pub(super) fn whole(&self) -> Resources {
        plus(&self.local, &self.pooled)
    }
}

impl Model {
    pub(super) fn set_pool(&mut self, pool: &Quantities) -> Outcome {
        let types = self.value_types();
        require(
            pool.iter()
                .all(|(name, _)| types.get(name).is_none_or(|it| *it == ValueType::Scalar)),
            ErrorKind::TypeMismatch,
        )?;
        require(
            self.cluster_items()
                .all(|item| pool.get(item.name()).is_none()),
            ErrorKind::InvalidResources,
        )?;
        self.pool = pool.clone();
        for at in 0..self.requests.len() {
            self.requests[at].shapes = self.split_shapes(&self.requests[at].spec).into();
        }
        self.rescind_overdrawn();
        Ok(())
    }

    /// Takes back the offers that have some of a name which the pool lacks, or has too little of.
    pub(super) fn rescind_overdrawn(&mut self) {
        let used = self.pool_used();
        let pool = self.pool.clone();
        let is_overdrawn = |item: &Resource| {
            (pool.get(item.name()))
                .is_none_or(|size| amount(&used, item.name()) > size.as_thousandths())
        };
        self.rescind(|offer| offer.pooled.iter().any(is_overdrawn));
    }

    pub(super) fn is_pooled(&self, name: &str) -> bool {
        self.pool.get(name).is_some()
    }

    pub(super) fn split(&self, resources: &Resources) -> Split {
        Split::by(resources, |item| {
            is_firm(item) && self.is_pooled(item.name())
        })
    }

    pub(super) fn split_shapes(&self, spec: &RequestSpec) -> Vec<Split> {
        spec.parts
            .iter()
            .map(|part| self.split(&part.shape))
            .collect()
    }

    /// The task without what it needs of the pool.
    pub(super) fn on_its_agent(&self, task: &TaskSpec) -> TaskSpec {
        TaskSpec {
            resources: self.split(&task.resources).local,
            ..task.clone()
        }
    }

    /// What the offers and tasks of some members have taken from the pool.
    pub(super) fn pooled_items(
        &self,
        by: impl Fn(&Member) -> bool,
    ) -> impl Iterator<Item = &Resource> {
        let offers = self.offers.iter().map(|it| (&it.member, &it.pooled));
        let tasks = self.tasks.iter().map(|it| (&it.member, &it.pooled));
        offers
            .chain(tasks)
            .filter(move |(member, _)| by(member))
            .flat_map(|(_, pooled)| pooled.iter())
    }

    pub(super) fn pool_used(&self) -> Amounts {
        if self.pool.is_empty() {
            return Amounts::new();
        }
        let mut used = self.held(|_| true);
        used.retain(|name, _| self.is_pooled(name));
        used
    }

    /// What is left of each name in the pool, even if that is nothing.
    pub(super) fn pool_left(&self) -> Amounts {
        let used = self.pool_used();
        (self.pool.iter())
            .map(|(name, size)| {
                (
                    name.to_owned(),
                    size.as_thousandths().saturating_sub(amount(&used, name)),
                )
            })
            .collect()
    }

    /// The scalars of all agents and of the pool.
    pub(super) fn totals(&self) -> Amounts {
        let mut totals = scalars(self.cluster_items());
        totals.extend(
            self.pool
                .iter()
                .map(|(name, size)| (name.to_owned(), size.as_thousandths())),
        );
        totals.retain(|_, total| *total > 0);
        totals
    }

    /// What the tasks of an accept need of the pool, beyond what their offer has.
    pub(super) fn drawn_by(&self, spec: &AcceptSpec) -> Resources {
        let needed = (spec.tasks.iter()).fold(Resources::default(), |sum, task| {
            plus(&sum, &self.split(&task.resources).pooled)
        });
        (self.named_offer(&spec.offer)).map_or_else(
            |_| Resources::default(),
            |offer| needed.saturating_sub(&offer.pooled),
        )
    }

    /// Whether a new task of each role could have what the accepts draw, one after another.
    pub(super) fn check_drawn(&self, specs: &[AcceptSpec]) -> Outcome {
        let all = specs.iter().fold(Resources::default(), |sum, spec| {
            plus(&sum, &self.drawn_by(spec))
        });
        if all.is_empty() {
            return Ok(());
        }
        require(
            !self.is_recovering() && self.has_left(&all),
            ErrorKind::InsufficientResources,
        )?;
        let mut next = self.clone();
        for spec in specs {
            let drawn = self.drawn_by(spec);
            let member = &spec.offer.member;
            let is_allowed =
                |(name, more): (&String, &u64)| *more <= next.ledger().room(&member.role, name);
            require(
                firm_amounts(&drawn).iter().all(is_allowed),
                ErrorKind::QuotaExceeded,
            )?;
            let offer = next
                .offers
                .iter_mut()
                .find(|it| it.member == *member)
                .ok_or(ErrorKind::UnknownOffer)?;
            offer.pooled = plus(&offer.pooled, &drawn);
        }
        Ok(())
    }

    pub(super) fn has_left(&self, pooled: &Resources) -> bool {
        let left = self.pool_left();
        firm_amounts(pooled)
            .iter()
            .all(|(name, more)| *more <= amount(&left, name))
    }
}
