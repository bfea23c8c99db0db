//! How well off each subscription is, on a scale that stays put for as long as demand does.
//!
//! The proof needs only that much, and that every task raises a level. The entitlements are there so
//! that the scale mostly agrees with the fair order, and so seldom stands in its way.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::units::{Unit, Units};
use crate::index::{Amounts, ClusterRef, Column, Divisors, NodeIx};
use crate::state::MemberIx;
use crate::store::SlotMap;

/// The multiples of this number have fractions that lie evenly between 0 and 1, however many in a
/// row are taken.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// How well off a subscription is, compared field by field: its floor plus its share over its
/// entitlement, that ratio alone, and its number of tasks. The first two are the bits of floats.
/// The second decides when a high floor has rounded the difference away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Level(u64, u64, u64);

/// What some tasks have between them.
#[derive(Clone, Debug, Default)]
pub(super) struct Holding {
    amounts: Amounts,
    tasks: u64,
}

/// One subscription's tasks, by priority.
#[derive(Clone, Debug, Default)]
pub(super) struct Holdings(BTreeMap<i32, Holding>);

#[derive(Debug)]
pub(super) struct Levels {
    totals: Divisors,
    scales: SlotMap<MemberIx, Yardstick>,
}

/// How one subscription is measured.
#[derive(Debug)]
struct Yardstick {
    /// The subscription's number, counting from 1 in the order of names.
    number: u32,
    entitlement: f64,
    /// This lies above any level that a higher tier can reach, so what that tier takes never breaks
    /// the proof.
    floor: f64,
    /// The dominant share of all that it runs and wants. `None` if it takes plain offers.
    demand: Option<f64>,
    /// The dominant share of its smallest unit or batch.
    grain: f64,
    running: Holdings,
}

/// What one subscription runs and wants.
#[derive(Default)]
struct MemberAccount {
    running: Holdings,
    /// These are whole numbers, so that the sum is the same however it is split into running and
    /// wanted.
    wanted: BTreeMap<Column, u128>,
    /// The dominant share of its smallest unit or batch, or `None` if it has no demand.
    grain: Option<f64>,
}

type Accounts = SlotMap<MemberIx, MemberAccount>;

/// Fractions of the cluster's totals.
type Shares = BTreeMap<Column, f64>;

/// A node that has any demand, with those of its children that do.
struct Claimant {
    node: NodeIx,
    demand: Shares,
    /// Its children, the highest tier first.
    children: Vec<Claimant>,
}

impl Levels {
    pub(super) fn new(cluster: ClusterRef<'_>, units: &Units<'_>) -> Self {
        let totals = cluster.index.catalog.divisors(|_| true);
        let mut accounts = accounts(cluster, units, &totals);
        let mut levels = Self {
            totals,
            scales: SlotMap::default(),
        };
        if let Some(root) = levels.claimant(cluster, &mut accounts, cluster.index.tree.root()) {
            levels.entitle(cluster, &root, 1.0, 0.0);
        }
        levels
    }

    pub(super) fn number(&self, member: MemberIx) -> u32 {
        self.scales[&member].number
    }

    /// The level of the member's running tasks that have at least `priority`, without those `lost`.
    pub(super) fn at(&self, member: MemberIx, priority: i32, lost: &Holding) -> Level {
        let mut left = self.scales[&member].running.from(priority);
        left.amounts -= &lost.amounts;
        left.tasks -= lost.tasks;
        self.of(member, &left)
    }

    pub(super) fn of(&self, member: MemberIx, holding: &Holding) -> Level {
        let scale = &self.scales[&member];
        let ratio = scale.ratio(holding.amounts.dominant_share(&self.totals));
        Level(
            (scale.floor + ratio).to_bits(),
            ratio.to_bits(),
            holding.tasks,
        )
    }

    fn claimant(
        &mut self,
        cluster: ClusterRef<'_>,
        accounts: &mut Accounts,
        node: NodeIx,
    ) -> Option<Claimant> {
        let tree = &cluster.index.tree;
        if let Some(member) = tree.member(node) {
            let demand = self.add_scale(
                cluster,
                member,
                accounts.remove(&member).unwrap_or_default(),
            )?;
            return Some(Claimant {
                node,
                demand,
                children: Vec::new(),
            });
        }
        let children = tree
            .children(node)
            .filter_map(|child| self.claimant(cluster, accounts, child));
        let mut children = Vec::from_iter(children);
        let demand = demand_of(&children);
        children.sort_by_key(|child| Reverse(tree.tier(child.node)));
        (!children.is_empty()).then_some(Claimant {
            node,
            demand,
            children,
        })
    }

    /// Adds the member's yardstick. Returns what it runs and wants, cut to the size of the cluster,
    /// or `None` if that is nothing.
    fn add_scale(
        &mut self,
        cluster: ClusterRef<'_>,
        member: MemberIx,
        account: MemberAccount,
    ) -> Option<Shares> {
        let ClusterRef { state, index } = cluster;
        let MemberAccount {
            running,
            wanted: mut sums,
            mut grain,
        } = account;
        for (column, held) in running.from(i32::MIN).amounts.iter() {
            let sum = sums.entry(column).or_default();
            *sum = sum.saturating_add(held.into());
        }

        let share = |(column, sum): (Column, u128)| (column, sum as f64 / self.totals.get(column));
        let mut demand = Shares::from_iter(sums.into_iter().map(share));
        let on_request = state.frameworks.owner(member).on_request;
        if !on_request {
            // Its demand is unknown, and must not seem to change with what it runs.
            let counts = |&column: &Column| self.totals.get(column).is_finite();
            demand = (0..index.catalog.width())
                .filter(counts)
                .map(|column| (column, 1.0))
                .collect();
            grain = Some(0.0);
        }
        let in_all = dominant(&demand);
        let excess = in_all.max(1.0);
        demand.values_mut().for_each(|share| *share /= excess);
        let number = self.scales.len() as u32 + 1;
        self.scales.insert(
            member,
            Yardstick {
                number,
                entitlement: 1.0,
                floor: 0.0,
                demand: on_request.then_some(in_all),
                grain: grain?,
                running,
            },
        );
        Some(demand)
    }

    /// Shares out what `claimant` is entitled to, for each tier by itself. Each child is entitled to what
    /// it would get if it wanted that much. Returns the floor for the tiers that `claimant` outranks.
    fn entitle(
        &mut self,
        cluster: ClusterRef<'_>,
        claimant: &Claimant,
        entitlement: f64,
        mut floor: f64,
    ) -> f64 {
        let tree = &cluster.index.tree;
        if let Some(scale) = tree
            .member(claimant.node)
            .and_then(|member| self.scales.get_mut(&member))
        {
            scale.entitlement = entitlement;
            scale.floor = floor;
            return scale
                .demand
                .map_or(floor, |demand| (floor + scale.ratio(demand)).next_up());
        }
        let weight = |child: &Claimant| tree.weight(child.node);
        for tier in claimant
            .children
            .chunk_by(|a, b| tree.tier(a.node) == tree.tier(b.node))
        {
            let per_weight = (tier.len() > 1).then(|| fill_up_to(tier, entitlement, weight));
            let own_floor = floor;
            for child in tier {
                let own = per_weight.map_or(entitlement, |it| {
                    (it * weight(child)).max(f64::MIN_POSITIVE)
                });
                floor = floor.max(self.entitle(cluster, child, own, own_floor));
            }
        }
        floor
    }
}

impl Yardstick {
    fn ratio(&self, share: f64) -> f64 {
        // A small head start tells apart those who hold nothing. If they were level, nobody's only
        // task could be taken for fairness.
        let head_start = (f64::from(self.number) * GOLDEN_RATIO).fract() * self.grain;
        (share + head_start) / self.entitlement
    }
}

fn demand_of(claimants: &[Claimant]) -> Shares {
    let mut demand = Shares::new();
    for (&column, share) in claimants.iter().flat_map(|claimant| &claimant.demand) {
        *demand.entry(column).or_default() += share;
    }
    demand
}

/// The weighted share at which `siblings` together have `share`, if none gets more than it wants.
fn fill_up_to(siblings: &[Claimant], share: f64, weight: impl Fn(&Claimant) -> f64) -> f64 {
    const HALVINGS: usize = 64;
    let sated = siblings
        .iter()
        .map(|child| (dominant(&child.demand) / weight(child), child));
    let sated = Vec::from_iter(sated.filter(|&(level, _)| level > 0.0));
    let Some(mut high) = sated.iter().map(|&(level, _)| level).reduce(f64::max) else {
        return share;
    };
    let demand = dominant(&demand_of(siblings));
    if demand <= share {
        return high * share / demand;
    }
    let mut low = 0.0;
    for _ in 0..HALVINGS {
        let middle = (low + high) / 2.0;
        let mut used = Shares::new();
        for &(level, child) in &sated {
            for (&column, wanted) in &child.demand {
                *used.entry(column).or_default() += wanted * (middle / level).min(1.0);
            }
        }
        (low, high) = if dominant(&used) < share {
            (middle, high)
        } else {
            (low, middle)
        };
    }
    high
}

/// Goes over units and requests as they are stored, which is far quicker than member by member.
fn accounts(cluster: ClusterRef<'_>, units: &Units<'_>, totals: &Divisors) -> Accounts {
    let ClusterRef { state, index } = cluster;
    let note_grain = |account: &mut MemberAccount, amounts: &Amounts| {
        let share = amounts.dominant_share(totals);
        account.grain = Some(account.grain.map_or(share, |grain| grain.min(share)));
    };
    let mut accounts = Accounts::default();
    for unit in units.iter() {
        let account = accounts.entry(unit.member).or_default();
        account.running.add(unit);
        note_grain(account, &unit.tally.all);
    }
    for (request, record) in state.requests.iter().filter(|(_, it)| it.is_first()) {
        let account = accounts.entry(record.member).or_default();
        let mut gang = None::<Amounts>;
        for (at, part) in record.spec.parts.iter().enumerate() {
            let one = index.catalog.tally(&part.shape).all;
            let missing = index.not_launched(state, request, at);
            for (column, amount) in one.iter() {
                let sum = account.wanted.entry(column).or_default();
                *sum = sum.saturating_add(u128::from(amount) * u128::from(part.count));
            }
            if missing > 0 {
                *gang.get_or_insert_default() +=
                    &index.catalog.tally_times(&part.shape, missing).all;
            }
            if part.count > missing {
                note_grain(account, &one);
            }
        }
        gang.iter().for_each(|gang| note_grain(account, gang));
    }
    accounts
}

fn dominant(shares: &Shares) -> f64 {
    shares.values().copied().fold(0.0, f64::max)
}

impl Holding {
    pub(super) fn and_task(mut self, amounts: &Amounts) -> Self {
        self.amounts += amounts;
        self.tasks += 1;
        self
    }

    pub(super) fn add(&mut self, unit: &Unit) {
        self.amounts += &unit.tally.all;
        self.tasks += unit.tasks.len() as u64;
    }
}

impl Holdings {
    pub(super) fn add(&mut self, unit: &Unit) {
        self.0.entry(unit.priority).or_default().add(unit);
    }

    pub(super) fn remove(&mut self, unit: &Unit) {
        let holding = self.0.entry(unit.priority).or_default();
        holding.amounts -= &unit.tally.all;
        holding.tasks -= unit.tasks.len() as u64;
    }

    /// The sum of the tasks that have at least `priority`.
    pub(super) fn from(&self, priority: i32) -> Holding {
        let mut sum = Holding::default();
        for (_, holding) in self.0.range(priority..) {
            sum.amounts += &holding.amounts;
            sum.tasks += holding.tasks;
        }
        sum
    }
}
