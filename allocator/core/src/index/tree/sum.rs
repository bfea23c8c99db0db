//! The vector of a role under `hdrf`, kept up to date one child at a time.
//!
//! A child that is not blocked counts as `amounts / share * lowest share`. The first factor is the
//! child's own, so it is summed apart. It is an integer, which makes the sum exact whatever the
//! order of changes.

use std::collections::BTreeSet;

use super::node::NodeIx;
use crate::index::amounts::{Amounts, Column, Divisors};
use crate::store::{SlotMap, Trim};

/// The fixed point of units.
const ONE: f64 = (1u128 << 64) as f64;
/// Above any weight, and so low that no number of siblings can overflow the sum.
const MAX_UNIT: u128 = 1 << 96;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sum {
    parts: SlotMap<NodeIx, Summand>,
    /// Of the children that are blocked, or have a share of zero.
    unscaled: Amounts,
    /// Of the others: each one's fraction of the cluster over its share.
    units: SlotMap<Column, u128>,
    /// Of the children that are not blocked, as bits that sort like the floats.
    shares: BTreeSet<(u64, NodeIx)>,
}

/// One child.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Summand {
    pub(super) amounts: Amounts,
    /// `None` if it is blocked.
    pub(super) share: Option<f64>,
}

impl Sum {
    /// Replaces what `child` brings. `totals` must be the same in every call.
    pub(super) fn set(&mut self, child: NodeIx, part: Option<Summand>, totals: &Divisors) {
        let share = part.as_ref().and_then(|part| part.share);
        let old = match part {
            Some(part) => {
                self.count(&part, true, totals);
                self.parts.insert(child, part)
            }
            None => {
                let old = self.parts.remove(&child);
                self.parts.trim();
                old
            }
        };
        if let Some(old) = old {
            self.count(&old, false, totals);
            if let Some(share) = old.share {
                self.shares.remove(&(share.to_bits(), child));
            }
        }
        if let Some(share) = share {
            self.shares.insert((share.to_bits(), child));
        }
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

    #[inline(always)]
    fn count(&mut self, part: &Summand, is_added: bool, totals: &Divisors) {
        match part.share {
            Some(share) if share > 0.0 => self.count_units(&part.amounts, share, is_added, totals),
            _ if is_added => self.unscaled += &part.amounts,
            _ => self.unscaled -= &part.amounts,
        }
    }

    fn count_units(&mut self, amounts: &Amounts, share: f64, is_added: bool, totals: &Divisors) {
        amounts.iter().for_each(|(column, amount)| {
            let unit = amount as f64 / totals.get(column) / share * ONE;
            let unit = (unit as u128).min(MAX_UNIT);
            let units = self.units.entry(column).or_default();
            match is_added {
                true => *units += unit,
                false => *units -= unit,
            }
        });
    }
}
