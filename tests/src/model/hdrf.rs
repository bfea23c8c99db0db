//! `hdrf`: what is exhausted, and how a role adds up its children.

use std::collections::BTreeSet;

use offerwheel::Resources;

use super::state::Model;
use crate::fact::Amounts;
use crate::items::{amount, scalars};

/// The units in a whole, 2⁶⁴.
const WHOLE: f64 = (1_u128 << 64) as f64;
const MAX_UNITS: u128 = 1 << 96;

/// A child of a role, as that role sees it.
pub(super) struct Child {
    pub(super) blocked: bool,
    pub(super) share: f64,
    pub(super) vector: Amounts,
}

impl Child {
    pub(super) fn is_scaled(&self) -> bool {
        !self.blocked && self.share > 0.0
    }
}

impl Model {
    /// The scalars that are not exhausted.
    pub(super) fn available(&self) -> BTreeSet<String> {
        let free: Vec<Resources> = self.active_agents().map(|agent| self.free(agent)).collect();
        let items = free.iter().flat_map(Resources::iter);
        let pooled = self.pool_left().into_iter().filter(|(_, left)| *left > 0);
        scalars(items.filter(|item| !item.is_shared()))
            .into_iter()
            .chain(pooled)
            .map(|(name, _)| name)
            .collect()
    }

    /// A role's vector. Those of its children that are scaled count as if their share were `lowest`.
    pub(super) fn scaled_sum(&self, children: &[Child], lowest: f64, totals: &Amounts) -> Amounts {
        let (scaled, others): (Vec<_>, Vec<_>) = children.iter().partition(|c| c.is_scaled());
        // No other name counts in any share.
        let counted =
            (totals.iter()).filter(|(name, _)| !self.settings.fairness_exclude.contains(name));
        let sums = counted.map(|(name, &total)| {
            let total = total as f64;
            let units_of = |child: &&Child| {
                let fraction = amount(&child.vector, name) as f64 / total;
                ((fraction / child.share * WHOLE) as u128).min(MAX_UNITS)
            };
            let scaled = match scaled.iter().map(units_of).sum::<u128>() {
                0 => 0,
                units => (lowest * (units as f64 / WHOLE) * total).round() as u64,
            };
            let others = others.iter().map(|child| amount(&child.vector, name));
            (name.clone(), others.fold(scaled, u64::saturating_add))
        });
        sums.collect()
    }
}
