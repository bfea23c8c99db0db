//! Which tasks the guarantees cover. All others are borrowed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::levels::{Holding, Level, Levels};
use super::units::{UnitIx, Units};
use crate::index::{Amounts, ClusterRef, Column, Index};
use crate::state::{MemberIx, RoleIx};
use crate::store::{SideTable, SlotMap};
use crate::value::Name;

#[derive(Debug, Default)]
pub(super) struct Cover {
    /// The role whose guarantee covers a unit, and the unit's place in that role's line.
    places: SideTable<UnitIx, Option<(RoleIx, u32)>>,
    lines: SlotMap<RoleIx, Covered>,
}

/// The units that one guarantee covers, in the order that it came to them.
#[derive(Debug)]
struct Covered {
    guarantee: SmallVec<[(Column, u64); 2]>,
    unnamed_gpus: Option<Column>,
    /// Each unit's ticket, and how much of the guarantee was in use before it.
    tickets: Vec<(Ticket, Used)>,
    /// For each subscription, its priorities, each with the level that its units of that priority
    /// and above add up to.
    levels: SlotMap<MemberIx, Vec<(i32, Level)>>,
}

/// A subscription's level so far, its number, and the priority of its next unit. The least goes first.
type Ticket = (Level, u32, Reverse<i32>);

/// An amount for each resource that a guarantee names.
type Used = SmallVec<[u64; 2]>;

/// A batch that would take the place of covered units.
pub(super) struct Entrant<'a> {
    pub(super) member: MemberIx,
    pub(super) priority: i32,
    pub(super) firm: &'a Amounts,
    pub(super) grows: Option<Gang>,
}

/// An elastic gang that a batch would grow. The batch is covered only if the gang is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Gang {
    Running(UnitIx),
    /// It has yet to start, perhaps within the guarantee of this role.
    Starting(Option<RoleIx>),
}

impl Cover {
    pub(super) fn new<'l>(
        cluster: ClusterRef<'_>,
        units: &Units<'_>,
        levels: impl Fn() -> &'l Levels,
    ) -> Self {
        let ClusterRef { state, index } = cluster;
        let roles = state.roles.iter().map(|(role, _)| role);
        let mut roles =
            Vec::from_iter(roles.filter(|&role| index.ledger.guarantee(role).next().is_some()));
        roles.sort_by_cached_key(|&role| Reverse(state.roles.path(role).count()));
        let mut cover = Self::default();
        for role in roles {
            let mut members = index.tree.members_under(index.roles[role].node);
            members.retain(|&member| !units.of_member(member).is_empty());
            if !members.is_empty() {
                cover.go_through(cluster, units, levels(), role, &members);
            }
        }
        cover
    }

    /// The role whose guarantee covers `unit`.
    pub(super) fn role(&self, unit: UnitIx) -> Option<RoleIx> {
        Some(self.place(unit)?.0)
    }

    /// Whether the guarantee that covers `unit` would come to `entrant` first, and cover it. Both
    /// must lie within its role.
    pub(super) fn prefers(
        &self,
        entrant: &Entrant<'_>,
        unit: UnitIx,
        cluster: ClusterRef<'_>,
        units: &Units<'_>,
        levels: &Levels,
    ) -> bool {
        let Some((role, place)) = self.place(unit) else {
            return true;
        };
        let line = &self.lines[&role];
        let member = entrant.member;
        let ahead = line.levels.get(&member).and_then(|steps| {
            steps
                .iter()
                .rfind(|&&(priority, _)| priority >= entrant.priority)
        });
        let level = ahead.map_or_else(
            || levels.of(member, &Holding::default()),
            |&(_, level)| level,
        );
        let ticket = (level, levels.number(member), Reverse(entrant.priority));
        let at = line.tickets.partition_point(|(other, _)| *other < ticket);
        let follows_its_gang = entrant.grows.is_none_or(|gang| match gang {
            Gang::Starting(_) => false,
            Gang::Running(unit) => match self.place(unit) {
                Some((covers_gang, place)) if covers_gang == role => (place as usize) < at,
                _ => self.is_safe_within(gang, role, cluster, units),
            },
        });
        at <= place as usize && line.covers(&line.tickets[at].1, entrant.firm) && follows_its_gang
    }

    /// Whether the guarantee of `role` would come to a task of `priority` before its `gang`, and so
    /// pass it over.
    pub(super) fn would_precede(
        &self,
        priority: i32,
        gang: Gang,
        role: RoleIx,
        units: &Units<'_>,
    ) -> bool {
        matches!(gang, Gang::Running(unit) if self.role(unit) == Some(role) && units[unit].priority < priority)
    }

    /// Whether `gang` is not preemptible, or is covered by `role` or one below it.
    pub(super) fn is_safe_within(
        &self,
        gang: Gang,
        role: RoleIx,
        cluster: ClusterRef<'_>,
        units: &Units<'_>,
    ) -> bool {
        let is_within = |own| cluster.state.roles.path(own).any(|above| above == role);
        match gang {
            Gang::Running(unit) => {
                !units[unit].is_preemptible || self.role(unit).is_some_and(is_within)
            }
            Gang::Starting(guarantor) => guarantor.is_some_and(is_within),
        }
    }

    fn place(&self, unit: UnitIx) -> Option<(RoleIx, u32)> {
        *self.places.get(unit)?
    }

    /// Covers what fits the guarantee of `role`, once the roles below it have had their turn.
    fn go_through(
        &mut self,
        cluster: ClusterRef<'_>,
        units: &Units<'_>,
        levels: &Levels,
        role: RoleIx,
        members: &[MemberIx],
    ) {
        let ledger = &cluster.index.ledger;
        let mut line = Covered {
            guarantee: ledger.guarantee(role).collect(),
            unnamed_gpus: unnamed_gpus(cluster.index, role),
            tickets: Vec::new(),
            levels: SlotMap::default(),
        };
        let mut used = Used::from_elem(0, line.guarantee.len());
        line.count(&mut used, ledger.reserved(role));

        let is_safe =
            |cover: &Self, unit: UnitIx| !units[unit].is_preemptible || cover.place(unit).is_some();
        let mut queues = Vec::new();
        for &member in members {
            let mut holding = Holding::default();
            let mut waiting = Vec::new();
            for &unit in units.of_member(member).iter().rev() {
                if is_safe(self, unit) {
                    holding.add(&units[unit]);
                    line.count(&mut used, &units[unit].tally.firm);
                } else {
                    waiting.push(unit);
                }
            }
            line.levels
                .insert(member, vec![(i32::MAX, levels.of(member, &holding))]);
            queues.push((member, holding, waiting));
        }

        let next = |at: usize, (member, holding, waiting): &(MemberIx, Holding, Vec<UnitIx>)| {
            let priority = Reverse(units[*waiting.last()?].priority);
            Some(Reverse((
                (
                    levels.of(*member, holding),
                    levels.number(*member),
                    priority,
                ),
                at,
            )))
        };
        let mut tickets =
            BinaryHeap::from_iter((0..queues.len()).filter_map(|at| next(at, &queues[at])));
        while let Some(Reverse((ticket, at))) = tickets.pop() {
            let (member, holding, waiting) = &mut queues[at];
            let slot = waiting.pop().expect("a unit for each ticket");
            let unit = &units[slot];
            if line.covers(&used, &unit.tally.firm)
                && unit.gang.is_none_or(|gang| is_safe(self, gang))
            {
                *self.places.entry(slot) = Some((role, line.tickets.len() as u32));
                line.tickets.push((ticket, used.clone()));
                line.count(&mut used, &unit.tally.firm);
                holding.add(unit);
                let steps = line.levels.entry(*member).or_default();
                steps.pop_if(|(priority, _)| *priority == unit.priority);
                steps.push((unit.priority, levels.of(*member, holding)));
            }
            tickets.extend(next(at, &queues[at]));
        }
        self.lines.insert(role, line);
    }
}

impl Covered {
    /// Whether `firm` uses a name of the guarantee, and fits it in each that it uses.
    fn covers(&self, used: &Used, firm: &Amounts) -> bool {
        let names = self.guarantee.iter().zip(used);
        let mut uses = names
            .filter(|((column, _), _)| firm.get(*column) > 0)
            .peekable();
        self.unnamed_gpus.is_none_or(|gpus| firm.get(gpus) == 0)
            && uses.peek().is_some()
            && uses.all(|(&(column, most), used)| used + firm.get(column) <= most)
    }

    fn count(&self, used: &mut Used, firm: &Amounts) {
        for (used, &(column, _)) in used.iter_mut().zip(&self.guarantee) {
            *used += firm.get(column);
        }
    }
}

/// The column of `gpus`, if the role's guarantee does not name them. Such a guarantee covers no
/// task that uses gpus, or one cpu would shield eight of them.
pub(super) fn unnamed_gpus(index: &Index, role: RoleIx) -> Option<Column> {
    let gpus = index.catalog.column(&Name::new("gpus"))?;
    index
        .ledger
        .guarantee(role)
        .all(|(column, _)| column != gpus)
        .then_some(gpus)
}
