//! The vector of a role under `hdrf`, kept up to date one child at a time.
//!
//! A child that is not blocked counts as `amounts / share * lowest share`. For example, one with 6
//! cpus and a share of 0.6 counts as 2 cpus if the lowest share among its siblings is 0.2.
//!
//! The factor `amounts / share` depends only on the child, so those factors are summed apart, as
//! *units*. Units are integers, which makes the sum exact whatever the order of changes.

use std::collections::BTreeSet;

use super::node::NodeIx;
use crate::index::amounts::{Amounts, Column, Divisors};
use crate::store::{SlotMap, Trim};

/// Units are fixed-point numbers with 64 bits of fraction. This is their 1.
const ONE: f64 = (1u128 << 64) as f64;
/// The cap on a child's units. It is above any weight, and so low that no number of siblings can
/// overflow the sum.
const MAX_UNIT: u128 = 1 << 96;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sum {
    parts: SlotMap<NodeIx, Summand>,
    /// The sum of the children that are blocked, or have a share of zero.
    unscaled: Amounts,
    /// For the other children, the sum of each one's fraction of the cluster divided by its share.
    units: SlotMap<Column, u128>,
    /// The shares of the children that are not blocked, as bits that sort like the floats.
    shares: BTreeSet<(u64, NodeIx)>,
}

/// What one child adds to the sum.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Summand {
    pub(super) amounts: Amounts,
    /// The child's share, or `None` if it is blocked.
    pub(super) share: Option<f64>,
}

impl Sum {
    /// Replaces what `child` adds to the sum. `totals` must be the same in every call.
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
