//! Entitlements, and the levels that are measured by them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Census, Tenant, Unit};
use crate::call::Member;
use crate::model::Node;

/// The bits of a floor plus a ratio, those of the ratio alone, and a number of tasks.
pub(super) type Level = (u64, u64, u64);

/// How each tenant of a census is measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Scales {
    totals: Vec<u64>,
    scales: BTreeMap<usize, Scale>,
}

#[derive(Clone, Debug, PartialEq)]
struct Scale {
    number: usize,
    entitlement: f64,
    floor: f64,
    smallest: f64,
    priorities: BTreeSet<i32>,
}

impl Scale {
    fn ratio(&self, share: f64) -> f64 {
        let head_start = (self.number as f64 * 0.618_033_988_749_895).fract() * self.smallest;
        (share + head_start) / self.entitlement
    }
}

/// A tenant that has any demand.
struct Leaf {
    tenant: usize,
    path: Vec<Node>,
    demand: Vec<f64>,
}

impl Scales {
    /// They depend only on the agents, the policy and the demand.
    pub fn new(census: &Census) -> Self {
        let mut scales = Self {
            totals: census.totals.clone(),
            scales: BTreeMap::new(),
        };
        let leaves = census
            .tenants
            .iter()
            .enumerate()
            .filter(|(_, t)| !t.on_request || units(t).count() > 0);
        let mut leaves = Vec::from_iter(leaves.map(|(at, tenant)| Leaf {
            tenant: at,
            path: Node::path(&Member {
                framework: tenant.framework.clone(),
                role: tenant.role.clone(),
            }),
            demand: scales.demand(tenant),
        }));
        leaves.sort_by(|a, b| a.path.cmp(&b.path));
        for (number, leaf) in (1..).zip(&leaves) {
            let scale = scales.scale(number, &census.tenants[leaf.tenant]);
            scales.scales.insert(leaf.tenant, scale);
        }
        scales.entitle(census, &leaves, 0, 1.0);
        scales.set_floors(census, &leaves);
        scales
    }

    pub(super) fn number(&self, tenant: usize) -> usize {
        self.scales[&tenant].number
    }

    pub(super) fn priorities(&self, tenant: usize) -> impl Iterator<Item = &i32> {
        self.scales
            .get(&tenant)
            .into_iter()
            .flat_map(|scale| &scale.priorities)
    }

    pub(super) fn level<'a>(
        &self,
        tenant: usize,
        units: impl Iterator<Item = &'a Unit> + Clone,
    ) -> Level {
        let scale = &self.scales[&tenant];
        let share = self.dominant(|name| units.clone().map(|unit| unit.all[name]).sum());
        let ratio = scale.ratio(share);
        (
            (scale.floor + ratio).to_bits(),
            ratio.to_bits(),
            units.map(|unit| unit.tasks).sum(),
        )
    }

    fn shares(&self, amount: impl Fn(usize) -> u128) -> impl Iterator<Item = f64> {
        let totals = self.totals.iter().enumerate();
        totals.map(move |(name, &total)| {
            if total == 0 {
                0.0
            } else {
                amount(name) as f64 / total as f64
            }
        })
    }

    fn dominant(&self, amount: impl Fn(usize) -> u64) -> f64 {
        self.shares(|name| amount(name).into()).fold(0.0, f64::max)
    }

    /// The shares of all that it runs and wants.
    fn whole_demand(&self, tenant: &Tenant) -> Vec<f64> {
        Vec::from_iter(self.shares(|name| {
            match tenant.on_request {
                true => units(tenant)
                    .map(|(unit, count)| u128::from(unit.all[name]) * u128::from(count))
                    .sum(),
                false => self.totals[name].into(),
            }
        }))
    }

    /// The same, cut to the size of the cluster.
    fn demand(&self, tenant: &Tenant) -> Vec<f64> {
        let shares = self.whole_demand(tenant);
        let excess = largest(&shares).max(1.0);
        shares.iter().map(|share| share / excess).collect()
    }

    /// Its entitlement and floor are set later.
    fn scale(&self, number: usize, tenant: &Tenant) -> Scale {
        let sizes = units(tenant).map(|(unit, _)| self.dominant(|name| unit.all[name]));
        Scale {
            number,
            entitlement: 1.0,
            floor: 0.0,
            smallest: sizes
                .reduce(f64::min)
                .filter(|_| tenant.on_request)
                .unwrap_or(0.0),
            priorities: units(tenant).map(|(unit, _)| unit.priority).collect(),
        }
    }

    fn scale_mut(&mut self, leaf: &Leaf) -> &mut Scale {
        self.scales
            .get_mut(&leaf.tenant)
            .expect("each leaf has one")
    }

    /// Shares `entitlement` among `leaves`, whose paths agree above `depth`. Each tier shares all of it.
    fn entitle(&mut self, census: &Census, leaves: &[Leaf], depth: usize, entitlement: f64) {
        if let [leaf] = leaves {
            self.scale_mut(leaf).entitlement = entitlement;
            return;
        }
        let weight = |child: &[Leaf]| match &child[0].path[depth] {
            Node::Role(role) => census.weights.get(role).copied().unwrap_or(1.0),
            _ => 1.0,
        };
        let mut tiers = BTreeMap::<i32, Vec<&[Leaf]>>::new();
        for child in leaves.chunk_by(|a, b| a.path[depth] == b.path[depth]) {
            let tier = tier(census, &child[0].path[depth]);
            tiers.entry(tier).or_default().push(child);
        }
        for children in tiers.into_values() {
            if let [only] = children[..] {
                self.entitle(census, only, depth + 1, entitlement);
                continue;
            }
            let demands = Vec::from_iter(
                children
                    .iter()
                    .map(|child| (demand_of(child, depth + 1), weight(child))),
            );
            let level = water_level(&demands, entitlement);
            for child in children {
                self.entitle(census, child, depth + 1, level * weight(child));
            }
        }
    }

    /// Lifts each leaf above all that those on request who outrank it could reach.
    fn set_floors(&mut self, census: &Census, leaves: &[Leaf]) {
        // In this order, each comes after all who outrank it.
        let mut leaves = Vec::from_iter(leaves);
        leaves.sort_by_cached_key(|&leaf| {
            Vec::from_iter((leaf.path.iter()).map(|node| (Reverse(tier(census, node)), node)))
        });
        for &leaf in &leaves {
            let above = leaves.iter().filter(|other| {
                census.tenants[other.tenant].on_request && outranks(census, other, leaf)
            });
            let ceilings = above.map(|other| {
                let scale = &self.scales[&other.tenant];
                let demand = self.whole_demand(&census.tenants[other.tenant]);
                scale.floor + scale.ratio(largest(&demand))
            });
            let floor = ceilings.reduce(f64::max).map_or(0.0, f64::next_up);
            self.scale_mut(leaf).floor = floor;
        }
    }
}

fn tier(census: &Census, node: &Node) -> i32 {
    match node {
        Node::Role(role) => census.tiers.get(role).copied().unwrap_or(0),
        _ => 0,
    }
}

/// Whether `one` has the higher tier where the two paths part.
fn outranks(census: &Census, one: &Leaf, other: &Leaf) -> bool {
    let parting = one.path.iter().zip(&other.path).find(|(a, b)| a != b);
    parting.is_some_and(|(a, b)| tier(census, a) > tier(census, b))
}

fn units(tenant: &Tenant) -> impl Iterator<Item = (&Unit, u64)> {
    let wanted = tenant.wanted.iter().filter(|(_, count)| *count > 0);
    (tenant.running.iter().map(|unit| (unit, 1))).chain(wanted.map(|(unit, count)| (unit, *count)))
}

/// Adds up child by child, since the order shows in the last bits.
fn demand_of(leaves: &[Leaf], depth: usize) -> Vec<f64> {
    match leaves {
        [only] => only.demand.clone(),
        _ => {
            let children = leaves.chunk_by(|a, b| a.path[depth] == b.path[depth]);
            sum(children.map(|child| demand_of(child, depth + 1)))
        }
    }
}

/// The weighted share at which the children have `share` between them.
fn water_level(children: &[(Vec<f64>, f64)], share: f64) -> f64 {
    let sated = |(demand, weight): &(Vec<f64>, f64)| largest(demand) / weight;
    let used = |level: f64| {
        let wanting = children.iter().filter(|child| sated(child) > 0.0);
        largest(&sum(wanting.map(|child| {
            child
                .0
                .iter()
                .map(|all| all * (level / sated(child)).min(1.0))
                .collect()
        })))
    };
    let mut low = 0.0;
    let mut high = children.iter().map(sated).fold(0.0, f64::max);
    match used(high) {
        0.0 => return share,
        all if all <= share => return high * share / all,
        _ => {}
    }
    for _ in 0..64 {
        let middle = (low + high) / 2.0;
        *if used(middle) < share {
            &mut low
        } else {
            &mut high
        } = middle;
    }
    high
}

fn sum(vectors: impl Iterator<Item = Vec<f64>>) -> Vec<f64> {
    vectors
        .reduce(|sum, more| sum.iter().zip(more).map(|(a, b)| a + b).collect())
        .unwrap_or_default()
}

fn largest(shares: &[f64]) -> f64 {
    shares.iter().copied().fold(0.0, f64::max)
}
