//! Quota that holds keep until the cycle ends, beyond the resources that they are charged for.

use std::collections::BTreeSet;

use super::allowance::Allowance;
use super::ledger::Ledger;
use super::line::{Line, UNBOUNDED};
use crate::index::amounts::{Amounts, Column};
use crate::state::RoleIx;
use crate::store::SlotMap;
use crate::value::When;

/// One of the figures that an allowance is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Figure {
    /// What the role's limit leaves beyond all that is kept under it for guarantees.
    Spare(RoleIx),
    /// What the role is owed beyond its children.
    Claim(RoleIx),
    Surplus,
}

pub(super) type Keepings = SlotMap<(Figure, Column), Keeping>;

/// What is kept of one figure.
#[derive(Clone, Debug, Default)]
pub(super) struct Keeping {
    /// By holds without a booking, in sum.
    unbooked: u64,
    /// By each booking, with its start. Each allows for those before it, so they do not add up.
    booked: Vec<(When, u64)>,
}

/// A ledger, with the firm resources that are free beside it.
#[derive(Clone, Copy)]
pub(crate) struct Books<'a> {
    pub(crate) ledger: &'a Ledger,
    pub(crate) free: &'a Amounts,
}

/// A booking, as far as quota is concerned.
pub(crate) struct QuotaBooking<'a> {
    pub(crate) role: RoleIx,
    pub(crate) start: When,
    pub(crate) needed: &'a Amounts,
    pub(crate) set_aside: &'a Amounts,
    /// The columns in which a surplus must be left for it.
    pub(crate) needs_surplus: &'a [Column],
}

impl Keeping {
    /// What tasks that end at `end` must leave.
    pub(super) fn against(&self, end: When) -> u64 {
        let outlasted = self.booked.iter().filter(|(start, _)| *start < end);
        self.unbooked + outlasted.map(|&(_, amount)| amount).max().unwrap_or(0)
    }
}

impl Books<'_> {
    fn value(self, (figure, column): (Figure, Column)) -> u64 {
        let Self { ledger, free } = self;
        match figure {
            Figure::Spare(role) => ledger.line(role, column).map_or(0, Line::spare),
            Figure::Claim(role) => ledger.line(role, column).map_or(0, Line::own_claim),
            Figure::Surplus => free.get(column).saturating_sub(ledger.kept(column)),
        }
    }
}

impl Ledger {
    /// Whether there is a guarantee that is not lent.
    pub(crate) fn has_unlent_guarantee(&self) -> bool {
        let guarantees = |lines: &[Line]| lines.iter().any(|line| line.guarantee > 0);
        (self.accounts.iter()).any(|(_, account)| !account.lends && guarantees(&account.lines))
    }

    /// The same for `role` and those above it.
    pub(crate) fn has_unlent_guarantee_over(&self, role: RoleIx) -> bool {
        let keeps = |role| {
            self.accounts
                .get(role)
                .is_some_and(|account| !account.lends)
        };
        self.lines_over(role)
            .any(|(role, line)| line.guarantee > 0 && keeps(role))
    }

    /// The columns in which a guarantee is not lent.
    pub(crate) fn unlent_columns(&self) -> BTreeSet<Column> {
        let keeping = self.accounts.iter().filter(|(_, account)| !account.lends);
        let lines = keeping.flat_map(|(_, account)| &account.lines);
        lines
            .filter(|line| line.guarantee > 0)
            .map(Line::column)
            .collect()
    }

    /// What `role` may be given at a later moment, whose figures these are. In the `unlent` columns
    /// the surplus is bounded even while nothing is owed, or it would fall as tasks end.
    pub(crate) fn allowance_later(
        &self,
        role: RoleIx,
        free: &Amounts,
        unlent: &BTreeSet<Column>,
    ) -> Allowance<'_> {
        let mut allowance = self.allowance_without_holds(role, free);
        for bound in allowance
            .0
            .iter_mut()
            .filter(|bound| unlent.contains(&bound.column))
        {
            bound.surplus = bound.surplus.min(free.get(bound.column));
        }
        allowance
    }

    /// The columns in which `role` or one above it has a limit, each with that role.
    pub(crate) fn limits_over(&self, role: RoleIx) -> impl Iterator<Item = (RoleIx, &Line)> {
        self.lines_over(role)
            .filter(|(_, line)| line.limit != UNBOUNDED)
    }

    /// The most that `role` could be given once all tasks have ended, if the active agents have
    /// this firm `capacity`. What is owed to others can only rise by then.
    pub(crate) fn allowance_if_idle(&self, role: RoleIx, capacity: &Amounts) -> Allowance<'_> {
        let mut allowance = self.allowance_without_holds(role, capacity);
        for bound in &mut allowance.0 {
            let limits = self
                .limits_over(role)
                .filter(|(_, line)| line.column == bound.column);
            let rooms = limits.map(|(above, line)| {
                let reserved = self.reserved(above).get(line.column);
                let for_others = line.dues.unlent.saturating_sub(bound.unlent);
                line.limit.saturating_sub(reserved + for_others)
            });
            bound.room = rooms.min().unwrap_or(UNBOUNDED);
        }
        allowance
    }

    /// The latest start for which a booking keeps anything.
    pub(crate) fn kept_until(&self) -> Option<When> {
        let booked = self.keepings.values().flat_map(|keeping| &keeping.booked);
        booked
            .filter(|(_, amount)| *amount > 0)
            .map(|&(start, _)| start)
            .max()
    }

    /// Keeps room under each limit above `role` for what a hold without a booking is `lacking`.
    pub(crate) fn keep_room(&mut self, role: RoleIx, lacking: &Amounts) {
        let limits = self
            .limits_over(role)
            .map(|(above, line)| (above, line.column));
        for (above, column) in Vec::from_iter(limits) {
            self.keep_unbooked(Figure::Spare(above), role, column, lacking);
        }
    }

    /// Keeps as much of the surplus too. Otherwise those whose tasks end to make headroom for a pinned
    /// hold could take it back piece by piece.
    pub(crate) fn keep_surplus(&mut self, role: RoleIx, lacking: &Amounts) {
        for column in self.unlent_columns() {
            self.keep_unbooked(Figure::Surplus, role, column, lacking);
        }
    }

    fn keep_unbooked(&mut self, figure: Figure, role: RoleIx, column: Column, lacking: &Amounts) {
        let amount = lacking
            .get(column)
            .saturating_sub(self.unlent_claim(role, column));
        if amount > 0 {
            let keeping = self.keepings.entry((figure, column)).or_default();
            keeping.unbooked = keeping.unbooked.saturating_add(amount).min(UNBOUNDED / 2);
        }
    }

    /// Keeps of each figure what it is above what it will be `then`, once the hold has started.
    pub(crate) fn keep_for(&mut self, booking: &QuotaBooking<'_>, free: &Amounts, then: Books<'_>) {
        let role = booking.role;
        let limits = self
            .limits_over(role)
            .map(|(role, line)| (Figure::Spare(role), line.column));
        let claims = self
            .lines_over(role)
            .map(|(role, line)| (Figure::Claim(role), line.column));
        let surpluses = booking
            .needs_surplus
            .iter()
            .map(|&column| (Figure::Surplus, column));
        let keys = limits.chain(claims).chain(surpluses);
        for key @ (figure, column) in
            Vec::from_iter(keys.filter(|key| booking.needed.get(key.1) > 0))
        {
            let unbooked = self
                .keepings
                .get(&key)
                .map_or(0, |keeping| keeping.unbooked);
            let now = Books { ledger: self, free }
                .value(key)
                .saturating_sub(unbooked);
            let mut amount = now.saturating_sub(then.value(key));
            if figure == Figure::Surplus {
                // What is set aside is still in the supply, but cannot serve as anyone's headroom.
                let set_aside = booking.set_aside.get(column);
                amount = amount.max(set_aside.saturating_sub(self.unlent_claim(role, column)));
            }
            if amount > 0 {
                self.keepings
                    .entry(key)
                    .or_default()
                    .booked
                    .push((booking.start, amount));
            }
        }
    }

    /// The figures of which something is kept, to hand to [`lend_kept`](Self::lend_kept).
    #[inline]
    pub(crate) fn kept_figures(&self, free: &Amounts) -> Vec<u64> {
        let books = Books { ledger: self, free };
        self.keepings.keys().map(|&key| books.value(key)).collect()
    }

    /// Follows tasks that have lowered the figures from `before`, and will give that back at `end`.
    pub(crate) fn lend_kept(&mut self, before: &[u64], free: &Amounts, end: When) {
        let after = self.kept_figures(free);
        for (keeping, (before, after)) in self.keepings.values_mut().zip(before.iter().zip(after)) {
            for (_, amount) in keeping.booked.iter_mut().filter(|(start, _)| *start >= end) {
                *amount = amount.saturating_sub(before.saturating_sub(after));
            }
        }
    }

    /// Returns true if anything was kept, so that the next cycle may find quota looser.
    pub(crate) fn end_keeping(&mut self) -> bool {
        let was_kept = !std::mem::take(&mut self.keepings).is_empty();
        self.rewritten |= was_kept;
        was_kept
    }

    fn unlent_claim(&self, role: RoleIx, column: Column) -> u64 {
        let lends = |role| self.accounts.get(role).is_some_and(|account| account.lends);
        let lines = self
            .lines_over(role)
            .filter(|&(role, line)| line.column == column && !lends(role));
        lines.map(|(_, line)| line.own_claim()).sum()
    }

    fn lines_over(&self, role: RoleIx) -> impl Iterator<Item = (RoleIx, &Line)> {
        self.path(role)
            .flat_map(|role| self.lines(role).iter().map(move |line| (role, line)))
    }
}
