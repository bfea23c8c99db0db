//! The measure of the proof in the core's `advice/reclaim/proof.md`, worked out from plain data.

mod scales;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use offerwheel::Role;

use scales::Level;
pub use scales::Scales;

/// Thousandths of each resource name, in one order throughout.
pub type Vector = Vec<u64>;

/// All that the measure depends on.
#[derive(Clone, Debug, Default)]
pub struct Census {
    /// The totals of the agents and the pool, with zero for a name that does not count in shares.
    pub totals: Vector,
    /// Where `gpus` are in each vector.
    pub gpus: Option<usize>,
    /// Those that are not 1.
    pub weights: BTreeMap<Role, f64>,
    /// Those that are not 0.
    pub tiers: BTreeMap<Role, i32>,
    /// For each role that has one, its guarantee and what is reserved to it or below.
    pub guarantees: BTreeMap<Role, (Vector, Vector)>,
    /// In any order.
    pub tenants: Vec<Tenant>,
}

/// A subscription.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Tenant {
    pub role: Role,
    pub framework: String,
    pub on_request: bool,
    pub running: Vec<Unit>,
    /// Units that it wants, each with how many of them.
    pub wanted: Vec<(Unit, u64)>,
}

/// A task, or a subscription's tasks in one group.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Unit {
    /// Unique, and higher for one that started later.
    pub number: u64,
    pub tasks: u64,
    pub all: Vector,
    pub firm: Vector,
    pub priority: i32,
    pub protected: bool,
    /// The number of the elastic gang that it is beyond the minimum of.
    pub gang: Option<u64>,
}

/// A higher one is better.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Measure {
    protected: u64,
    lines: Vec<Vec<Reverse<Ticket>>>,
    levels: Vec<Level>,
}

type Ticket = (Level, usize, Reverse<i32>);

/// The role that covers each unit, by number.
pub type Cover = BTreeMap<u64, Role>;

impl Census {
    /// `scales` may be those of another census, if that has the same demand.
    pub fn measure(&self, scales: &Scales) -> Measure {
        let mut levels = Vec::new();
        for (at, tenant) in self
            .tenants
            .iter()
            .enumerate()
            .filter(|(_, t)| t.on_request)
        {
            for &priority in scales.priorities(at) {
                levels.push(
                    scales.level(
                        at,
                        tenant
                            .running
                            .iter()
                            .filter(|unit| unit.priority >= priority),
                    ),
                );
            }
        }
        levels.sort();
        let units = self.tenants.iter().flat_map(|tenant| &tenant.running);
        Measure {
            protected: units
                .filter(|unit| unit.protected)
                .map(|unit| unit.tasks)
                .sum(),
            lines: self.lines(scales).1,
            levels,
        }
    }

    /// Which units the guarantees cover.
    pub fn cover(&self, scales: &Scales) -> Cover {
        self.lines(scales).0
    }

    /// A role's own guarantee, or the sum of those below it if that is more.
    pub fn promised(&self, role: &Role) -> Vector {
        let below = self
            .guarantees
            .keys()
            .filter(|other| role.contains(other) && *other != role);
        let below = Vec::from_iter(below);
        let topmost = below.iter().filter(|one| {
            !below
                .iter()
                .any(|other| other != *one && other.contains(one))
        });
        let promised = Vec::from_iter(topmost.map(|child| self.promised(child)));
        let own = self.guarantees[role].0.iter().enumerate();
        own.map(|(name, &own)| own.max(promised.iter().map(|child| child[name]).sum()))
            .collect()
    }

    fn lines(&self, scales: &Scales) -> (Cover, Vec<Vec<Reverse<Ticket>>>) {
        let mut cover = Cover::new();
        // A role sorts before those below it.
        let lines = self
            .guarantees
            .keys()
            .rev()
            .map(|role| self.line(role, scales, &mut cover))
            .collect();
        (cover, lines)
    }

    fn line(&self, role: &Role, scales: &Scales, cover: &mut Cover) -> Vec<Reverse<Ticket>> {
        let guarantee = self.promised(role);
        let reserved = &self.guarantees[role].1;
        let tenants = Vec::from_iter(
            self.tenants
                .iter()
                .enumerate()
                .filter(|(_, t)| role.contains(&t.role)),
        );
        let units = || {
            tenants
                .iter()
                .flat_map(|&(at, tenant)| tenant.running.iter().map(move |unit| (at, unit)))
        };
        let is_safe =
            |unit: &Unit, cover: &Cover| unit.protected || cover.contains_key(&unit.number);
        let mut waiting = Vec::from_iter(units().filter(|(_, unit)| !is_safe(unit, cover)));
        let mut line = Vec::new();
        loop {
            let ticket = |&(at, unit): &(usize, &Unit)| {
                let safe = self.tenants[at]
                    .running
                    .iter()
                    .filter(|unit| is_safe(unit, cover));
                (
                    scales.level(at, safe),
                    scales.number(at),
                    Reverse(unit.priority),
                )
            };
            let Some(next) =
                (0..waiting.len()).min_by_key(|&at| (ticket(&waiting[at]), waiting[at].1.number))
            else {
                return line;
            };
            let ticket = ticket(&waiting[next]);
            let (_, unit) = waiting.remove(next);
            let safe = || {
                units()
                    .map(|(_, unit)| unit)
                    .filter(|unit| is_safe(unit, cover))
            };
            let used =
                |name: usize| reserved[name] + safe().map(|unit| unit.firm[name]).sum::<u64>();
            let names =
                || (0..guarantee.len()).filter(|&name| guarantee[name] > 0 && unit.firm[name] > 0);
            if names().count() > 0
                && self
                    .gpus
                    .is_none_or(|gpus| guarantee[gpus] > 0 || unit.firm[gpus] == 0)
                && names().all(|name| used(name) + unit.firm[name] <= guarantee[name])
                && unit
                    .gang
                    .is_none_or(|gang| safe().any(|unit| unit.number == gang))
            {
                cover.insert(unit.number, role.clone());
                line.push(Reverse(ticket));
            }
        }
    }
}
