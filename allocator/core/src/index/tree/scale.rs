//! Works out shares, under `drf` and under `hdrf`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::node::{NodeIx, Nodes, SortKey};
use super::sum::{Sum, Summand};
use crate::index::amounts::{Amounts, Divisors};

use crate::store::{SideTable, SlotMap, SlotSet, Trim};

/// Turns what a node holds into its share.
#[derive(Clone, Debug, Default)]
pub(super) struct Scale {
    totals: Divisors,
    hdrf: Option<Hdrf>,
    /// Rises when every share changes at once.
    epoch: u64,
    /// Under `hdrf`, the cached sums of the roles that have members in child roles.
    scaled: SideTable<NodeIx, Option<Box<Scaled>>>,
    pub(super) children_summed: u64,
    /// The past use of each node that has any.
    past_use: SlotMap<NodeIx, Amounts>,
    /// How many roles have a tier other than 0.
    tiers: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Hdrf {
    /// The cluster's totals without the names of which nothing is free.
    pub(super) unexhausted: Divisors,
}

/// One role's cached sum under `hdrf`.
#[derive(Clone, Debug, Default, PartialEq)]
struct Scaled {
    /// The children that have changed since the sum was last brought up to date.
    stale: SlotSet<NodeIx>,
    sum: Sum,
    /// The tier and node of each child with a member that is not blocked. It is kept only while
    /// there are tiers.
    unblocked: BTreeSet<(i32, NodeIx)>,
    /// The highest tier in `unblocked` at the last update. Children of a lower tier count as
    /// blocked.
    top_tier: Option<i32>,
    /// The result of the sum, or `None` if a child has changed or gone since.
    vector: Option<Amounts>,
}

impl Scale {
    #[inline]
    pub(super) fn epoch(&self) -> u64 {
        self.epoch
    }

    pub(super) fn totals(&self) -> &Divisors {
        &self.totals
    }

    pub(super) fn set(&mut self, totals: Divisors, hdrf: Option<Hdrf>) {
        if (&totals, &hdrf) != (&self.totals, &self.hdrf) {
            (self.totals, self.hdrf) = (totals, hdrf);
            self.scaled = SideTable::default();
            self.epoch += 1;
        }
    }

    #[inline]
    pub(super) fn has_tiers(&self) -> bool {
        self.tiers > 0
    }

    pub(super) fn follow_tier(&mut self, old: i32, new: i32) {
        self.tiers = self.tiers + usize::from(new != 0) - usize::from(old != 0);
        self.scaled = SideTable::default();
        self.epoch += 1;
    }

    #[inline]
    pub(super) fn past_use(&self, node: NodeIx) -> &Amounts {
        static NONE: Amounts = Amounts::ZERO;
        self.past_use.get(&node).unwrap_or(&NONE)
    }

    pub(super) fn replace_past_use(&mut self, node: NodeIx, old: &Amounts, new: &Amounts) {
        let sum = self.past_use.entry(node).or_default();
        *sum += new;
        *sum -= old;
        if sum.count() == 0 {
            self.past_use.remove(&node);
            self.past_use.trim();
        }
    }

    /// Adds the node's past use to `held`, which gives the amounts that its share is taken of.
    #[inline]
    pub(super) fn with_past_use<'a>(&self, node: NodeIx, held: &'a Amounts) -> Cow<'a, Amounts> {
        let mut amounts = Cow::Borrowed(held);
        if let Some(past_use) = self.past_use.get(&node) {
            *amounts.to_mut() += past_use;
        }
        amounts
    }

    /// A copy without the cached sums, so that an audit works them out from scratch.
    pub(super) fn without_sums(&self) -> Self {
        Self {
            totals: self.totals.clone(),
            hdrf: self.hdrf.clone(),
            epoch: self.epoch,
            past_use: self.past_use.clone(),
            tiers: self.tiers,
            ..Self::default()
        }
    }

    /// Notes a change to `node`, for the sum of its parent.
    #[inline]
    pub(super) fn mark_stale(&mut self, parent: Option<NodeIx>, node: NodeIx) {
        if let Some(Some(scaled)) = parent.and_then(|parent| self.scaled.get_mut(parent)) {
            scaled.mark_stale(node);
        }
    }

    /// Follows the removal of `node`.
    pub(super) fn forget(&mut self, parent: Option<NodeIx>, node: NodeIx) {
        self.scaled.take(node);
        if let Some(Some(scaled)) = parent.and_then(|parent| self.scaled.get_mut(parent)) {
            scaled.sum.set(node, None, &self.totals);
            // A role is removed only once it has no settings, so its tier is 0.
            scaled.unblocked.remove(&(0, node));
            scaled.stale.remove(&node);
            scaled.stale.trim();
            scaled.vector = None;
        }
    }

    pub(super) fn key(&mut self, nodes: &Nodes, node: NodeIx) -> SortKey {
        nodes[node].key_with(self.share(nodes, node))
    }

    #[inline(always)]
    pub(super) fn share(&mut self, nodes: &Nodes, node: NodeIx) -> f64 {
        let record = &nodes[node];
        match self.hdrf.is_some() && record.deep_members > 0 {
            true => self.scaled_share(nodes, node),
            false if self.past_use.is_empty() => record.share_of(&record.held, &self.totals),
            false => record.share_of(&self.with_past_use(node, &record.held), &self.totals),
        }
    }

    #[inline(never)]
    fn scaled_share(&mut self, nodes: &Nodes, node: NodeIx) -> f64 {
        let vector = self.vector(nodes, node);
        let totals = self
            .hdrf
            .as_ref()
            .map_or(&self.totals, |hdrf| &hdrf.unexhausted);
        nodes[node].share_of(&vector, totals)
    }

    /// What `node` counts as holding under dynamic H-DRF. Children that can still take something
    /// are scaled down to the lowest share among them, and the others count as they are.
    fn vector(&mut self, nodes: &Nodes, node: NodeIx) -> Amounts {
        let record = &nodes[node];
        let known = self.scaled.get_mut(node);
        if record.unblocked == 0 {
            // With all members blocked nothing is scaled, so the node counts what it holds.
            // Dropping its sum saves marking changes in it.
            if let Some(known) = known {
                *known = None;
            }
            return self.with_past_use(node, &record.held).into_owned();
        }
        if let Some(Some(known)) = known
            && let Some(current) = &known.vector
        {
            return current.clone();
        }
        let children = || record.children.values().copied();
        let mut scaled = self.scaled.entry(node).take().unwrap_or_else(|| {
            Box::new(Scaled {
                stale: children().collect(),
                ..Scaled::default()
            })
        });
        if self.has_tiers() {
            scaled.follow_top_tier(nodes, node);
        }
        for &child in &scaled.stale {
            let part = self.part(nodes, child, scaled.top_tier);
            scaled.sum.set(child, part, &self.totals);
        }
        let vector = scaled.sum.vector(&self.totals);
        scaled.stale.clear();
        scaled.stale.trim();
        scaled.vector = Some(vector.clone());
        *self.scaled.entry(node) = Some(scaled);
        vector
    }

    /// What `child` brings to its parent's sum, which is nothing if it has no members and no past
    /// use.
    fn part(&mut self, nodes: &Nodes, child: NodeIx, top_tier: Option<i32>) -> Option<Summand> {
        self.children_summed += 1;
        let record = Some(&nodes[child])
            .filter(|record| record.members > 0 || self.past_use.contains_key(&child))?;
        let share = self.share(nodes, child);
        let amounts = match record.deep_members {
            0 => self.with_past_use(child, &record.held).into_owned(),
            _ => self.vector(nodes, child),
        };
        Some(Summand {
            amounts,
            share: (record.unblocked > 0 && Some(record.tier) >= top_tier).then_some(share),
        })
    }
}

impl Scaled {
    #[inline(never)]
    fn mark_stale(&mut self, child: NodeIx) {
        self.stale.insert(child);
        self.vector = None;
    }

    /// Updates the highest tier that has an unblocked child. If that changes, all children of
    /// `node` become stale.
    fn follow_top_tier(&mut self, nodes: &Nodes, node: NodeIx) {
        for &child in &self.stale {
            let entry = (nodes[child].tier, child);
            match nodes[child].unblocked {
                0 => self.unblocked.remove(&entry),
                _ => self.unblocked.insert(entry),
            };
        }
        let top_tier = self.unblocked.last().map(|&(tier, _)| tier);
        if std::mem::replace(&mut self.top_tier, top_tier) != top_tier {
            self.stale.extend(nodes[node].children.values());
        }
    }
}
