//! The vector of a role under `hdrf`, kept up to date one child at a time.
//!
//! A child that is not blocked counts as `amounts / share * lowest share`. The first factor is the
//! child's own, so it is summed apart. It is an integer, which makes the sum exact whatever the
//! order of changes.

use std::collections::{BTreeMap, BTreeSet};

use super::node::NodeIx;
use crate::index::amounts::{Amounts, Column, Divisors};
use crate::store::{SlotMap, Trim};

/// The fixed point of units.
const ONE: f64 = (1u128 << 64) as f64;
/// Above any weight, and so low that no number of siblings can overflow the sum.
const MAX_UNIT: u128 = 1 << 96;

#[derive(Clone, Debug, Default)]
pub(super) struct Sum {
    parts: SlotMap<NodeIx, Summand>,
    /// Of the children that are blocked, or have a share of zero.
    unscaled: Amounts,
    /// Of the others: each one's fraction of the cluster over its share.
    units: BTreeMap<Column, u128>,
    /// Of the children that are not blocked, as bits that sort like the floats.
    shares: BTreeSet<(u64, NodeIx)>,
}

/// One child.
#[derive(Clone, Debug)]
pub(super) struct Summand {
    pub(super) amounts: Amounts,
    /// `None` if it is blocked.
    pub(super) share: Option<f64>,
}

impl Sum {
    /// Replaces what `child` brings. `totals` must be the same in every call.
    pub(super) fn set(&mut self, child: NodeIx, part: Option<Summand>, totals: &Divisors) {
        if let Some(old) = self.parts.remove(&child) {
            if let Some(share) = old.share {
                self.shares.remove(&(share.to_bits(), child));
            }
            match old.units(totals) {
                Some(units) => {
                    units.for_each(|(column, unit)| *self.units.entry(column).or_default() -= unit);
                }
                None => self.unscaled -= &old.amounts,
            }
        }
        let Some(part) = part else {
            return self.parts.trim();
        };
        self.shares
            .extend(part.share.map(|share| (share.to_bits(), child)));
        match part.units(totals) {
            Some(units) => {
                units.for_each(|(column, unit)| *self.units.entry(column).or_default() += unit);
            }
            None => self.unscaled += &part.amounts,
        }
        self.parts.insert(child, part);
    }

    pub(super) fn vector(&self, totals: &Divisors) -> Amounts {
        let lowest = self
            .shares
            .first()
            .map_or(0.0, |&(share, _)| f64::from_bits(share));
        let mut vector = self.unscaled.clone();
        for (&column, &units) in self.units.iter().filter(|(_, units)| **units > 0) {
            let amount = lowest * (units as f64 / ONE) * totals.get(column);
            vector.add_at(column, amount.round() as u64);
        }
        vector
    }
}

impl Summand {
    /// `None` if it is added as it is.
    fn units(&self, totals: &Divisors) -> Option<impl Iterator<Item = (Column, u128)>> {
        let share = self.share.filter(|&share| share > 0.0)?;
        Some(self.amounts.iter().map(move |(column, amount)| {
            let unit = amount as f64 / totals.get(column) / share * ONE;
            (column, (unit as u128).min(MAX_UNIT))
        }))
    }
}
