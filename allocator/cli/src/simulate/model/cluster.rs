//! The nodes and the pool on which a trace is run.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, ensure};
use offerwheel::limits::MAX_AMOUNT;
use offerwheel::{Amount, Attributes, Quantities, Resource, Resources};

use super::gpus::{self, GPUS, GpuGroup};
use super::trace::Terms;
use crate::limits::MAX_RESOURCE_NAMES;

/// One machine.
#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) name: String,
    pub(crate) resources: Resources,
    pub(crate) attributes: Attributes,
    /// Its gpus by type. It is empty unless Slurm has described them.
    pub(crate) gpus: Vec<GpuGroup>,
}

impl Node {
    /// Its resources, without the gpus that a job does not accept.
    pub(crate) fn resources_for(&self, terms: &Terms) -> Cow<'_, Resources> {
        match &terms.gpu_choice {
            None => Cow::Borrowed(&self.resources),
            Some(choice) => {
                let refused = gpus::refused(&self.gpus, choice);
                Cow::Owned(self.resources.saturating_sub(&refused))
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Cluster {
    pub(crate) nodes: Vec<Node>,
    /// What belongs to no node.
    pub(crate) pool: Quantities,
    /// Each scalar name, in order, with the sum over all nodes or its amount in the pool.
    pub(crate) totals: Vec<(String, Amount)>,
}

/// The sum of each scalar over the nodes so far.
#[derive(Debug, Default)]
pub(crate) struct Totals(BTreeMap<String, Amount>);

impl Totals {
    /// Adds one node's resources, and fails if that passes a limit.
    pub(crate) fn add(&mut self, resources: &Resources) -> anyhow::Result<()> {
        for item in resources.iter() {
            let (name, Some(amount)) = (item.name(), item.as_scalar()) else {
                continue;
            };
            if let Some(total) = self.0.get_mut(name) {
                let sum = total.as_thousandths() + amount.as_thousandths();
                ensure!(
                    sum <= MAX_AMOUNT.as_thousandths(),
                    "the cluster's {name} would be above the limit of {MAX_AMOUNT}"
                );
                *total = Amount::from_thousandths(sum);
            } else {
                ensure!(
                    self.0.len() < MAX_RESOURCE_NAMES,
                    "the cluster has more than the limit of {MAX_RESOURCE_NAMES} resource names"
                );
                self.0.insert(name.to_owned(), amount);
            }
        }
        Ok(())
    }
}

impl Cluster {
    pub(crate) fn new(nodes: Vec<Node>) -> anyhow::Result<Self> {
        let mut totals = Totals::default();
        for node in &nodes {
            totals
                .add(&node.resources)
                .with_context(|| format!("node {}", node.name))?;
        }
        let totals = totals.0.into_iter().collect();
        Ok(Self {
            nodes,
            pool: Quantities::default(),
            totals,
        })
    }

    pub(crate) fn with_pool(self, pool: Quantities) -> anyhow::Result<Self> {
        let mut totals = Totals(self.totals.into_iter().collect());
        for (name, amount) in pool.iter() {
            ensure!(
                name != GPUS && !totals.0.contains_key(name),
                "the policy's pool cannot have {name}, which is a resource of nodes"
            );
            totals.add(&Resources::from_items([Resource::scalar(name, amount)])?)?;
        }
        let totals = totals.0.into_iter().collect();
        Ok(Self {
            pool,
            totals,
            ..self
        })
    }

    /// Whether some node has this scalar, or the pool names it.
    pub(super) fn knows(&self, name: &str) -> bool {
        self.pool.get(name).is_some() || self.names().any(|known| known == name)
    }

    pub(crate) fn needs_pool(&self, resources: &Resources) -> bool {
        (self.pool.iter()).any(|(name, _)| resources.amount(name) > Amount::ZERO)
    }

    /// The part of `resources` that is not from the pool.
    pub(crate) fn on_nodes(&self, resources: &Resources) -> Resources {
        let items = (resources.iter()).filter(|item| self.pool.get(item.name()).is_none());
        Resources::from_items(items.cloned()).expect("a part of valid resources is valid")
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.totals.iter().map(|(name, _)| name.as_str())
    }

    /// The thousandths that `resources` has of each of [`names`](Self::names).
    pub(crate) fn amounts(&self, resources: &Resources) -> impl Iterator<Item = u64> {
        self.names()
            .map(|name| resources.amount(name).as_thousandths())
    }

    /// The first of each set of nodes that differ only in name, with the size of the set.
    pub(crate) fn distinct_nodes(&self) -> Vec<(&Node, usize)> {
        let mut places = HashMap::new();
        let mut distinct = Vec::new();
        for node in &self.nodes {
            let place = places.entry((&node.resources, &node.attributes, &node.gpus));
            let place = *place.or_insert_with(|| {
                distinct.push((node, 0));
                distinct.len() - 1
            });
            distinct[place].1 += 1;
        }
        distinct
    }
}
