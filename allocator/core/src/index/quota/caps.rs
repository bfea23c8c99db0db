//! What bookings leave of quota, for as long as a cycle lasts.
//!
//! Say that 4 of a limit of 8 are in use for another hour, and a hold has booked 6 for then. There
//! is room for 4 now, but only for 2 of tasks that will still run in an hour. That 2 is a *cap*.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::allowance::Allowance;
use super::ledger::{Ledger, Limiter};
use super::line::{Line, UNBOUNDED};
use crate::index::amounts::{Amounts, Column};
use crate::state::RoleIx;
use crate::store::SlotMap;
use crate::value::{Time, When};

/// One of the figures that an allowance is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Figure {
    /// A limit less what is consumed under it. The guarantees under it can add up to more.
    UnderLimit(Limiter),
    /// What a limit leaves beyond all that is kept under it for guarantees.
    Spare(Limiter),
    /// What the role is owed beyond its children.
    Claim(Limiter),
    Surplus,
}

/// For each figure and column, the start of each booking with how much of the figure it leaves.
pub(super) type Caps = SlotMap<(Figure, Column), Vec<(Time, u64)>>;

/// A booking, as far as quota is concerned.
pub(crate) struct QuotaBooking<'a> {
    pub(crate) role: RoleIx,
    pub(crate) start: Time,
    pub(crate) needed: &'a Amounts,
    pub(crate) set_aside: &'a Amounts,
    /// The columns in which some surplus must be left for the booking.
    pub(crate) needs_surplus: &'a [Column],
    /// The ledger as it will be once the booking has started, and the firm resources that are free
    /// then.
    pub(crate) then: (&'a Ledger, &'a Amounts),
}

impl Ledger {
    /// The columns in which some role has a guarantee that it does not lend, leaving out those of
    /// the pool.
    pub(crate) fn unlent_columns(&self) -> BTreeSet<Column> {
        let keeping = self.accounts.iter().filter(|(_, account)| !account.lends);
        let lines = keeping.flat_map(|(_, account)| &account.lines);
        lines
            .filter(|line| line.guarantee > 0)
            .map(Line::column)
            .filter(|&column| self.pool_left(column).is_none())
            .collect()
    }

    /// What `role` may be given at a later moment, of which this is the ledger.
    ///
    /// In the `unlent` columns the surplus is bounded even while nothing is owed. Otherwise it
    /// would fall from unbounded as tasks end and their roles are owed again.
    pub(crate) fn allowance_later(
        &self,
        role: RoleIx,
        free: &Amounts,
        unlent: &BTreeSet<Column>,
    ) -> Allowance<'_> {
        let mut allowance = self.allowance_without_holds(role, free);
        for bound in (allowance.0.iter_mut()).filter(|bound| unlent.contains(&bound.column)) {
            bound.surplus = bound.surplus.min(free.get(bound.column));
        }
        allowance
    }

    /// The limits on `role`: its own, those of the roles above it, and the pool.
    pub(crate) fn limits_over(&self, role: RoleIx) -> impl Iterator<Item = (Limiter, &Line)> {
        self.lines_over(role).filter(|(_, line)| line.has_limit())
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
                let reserved = match above {
                    Limiter::Role(role) => self.reserved(role).get(line.column),
                    Limiter::Pool => 0,
                };
                let for_others = line.dues.unlent.saturating_sub(bound.unlent);
                line.limit.saturating_sub(reserved + for_others)
            });
            bound.room = rooms.min().unwrap_or(UNBOUNDED);
        }
        allowance
    }

    /// The latest start of a booking that caps anything.
    pub(crate) fn capped_until(&self) -> Option<Time> {
        self.capped_until
    }

    /// Caps each figure that the booking draws on at the value it will have once the booking has
    /// started.
    pub(crate) fn cap_for(&mut self, booking: &QuotaBooking<'_>, free: &Amounts) {
        let (then, free_then) = booking.then;
        let mut caps = SmallVec::<[_; 8]>::new();
        for (limiter, line) in then.lines_over(booking.role) {
            caps.push((Figure::Claim(limiter), line.column, line.own_claim()));
            caps.push((Figure::Spare(limiter), line.column, line.spare()));
            caps.push((Figure::UnderLimit(limiter), line.column, line.under_limit));
        }
        let allowance = self.allowance(booking.role, free);
        let needs_surplus =
            |bound: &&super::Bound<'_>| booking.needs_surplus.contains(&bound.column);
        for bound in allowance.bounds().iter().filter(needs_surplus) {
            let column = bound.column;
            // What is set aside is still in the supply, but cannot serve as anyone's headroom.
            let now = (bound.surplus)
                .saturating_sub(booking.set_aside.get(column).saturating_sub(bound.unlent));
            let later = free_then.get(column).saturating_sub(then.kept(column));
            caps.push((Figure::Surplus, column, now.min(later)));
        }
        drop(allowance);
        for (figure, column, left) in caps {
            if left != UNBOUNDED && booking.needed.get(column) > 0 {
                let caps = self.caps.entry((figure, column)).or_default();
                // A pinned hold can have thousands of batches with one start.
                let same = caps.pop_if(|(start, _)| *start == booking.start);
                caps.push((
                    booking.start,
                    same.map_or(left, |(_, known)| known.min(left)),
                ));
                self.capped_until = self.capped_until.max(Some(booking.start));
            }
        }
    }

    /// Lowers the caps for `firm` resources that `role` is about to have until `end`.
    #[cold]
    pub(crate) fn draw_on_caps(
        &mut self,
        role: RoleIx,
        firm: &Amounts,
        end: When,
        is_supply: bool,
    ) {
        for (column, amount) in firm.iter() {
            let mut draws = SmallVec::<[_; 8]>::new();
            let mut unclaimed = amount;
            // What is drawn on a guarantee that is not lent was kept already.
            let mut unkept = amount;
            for (limiter, line) in self
                .lines_over(role)
                .filter(|(_, line)| line.column == column)
            {
                let claim = line
                    .own_claim()
                    .min(self.cap(Figure::Claim(limiter), column, end));
                let claimed = claim.min(unclaimed);
                unclaimed -= claimed;
                if self.keeps(limiter) {
                    unkept -= claimed;
                }
                draws.extend([
                    (Figure::Claim(limiter), claimed),
                    (Figure::Spare(limiter), unkept),
                    (Figure::UnderLimit(limiter), amount),
                ]);
            }
            draws.extend(is_supply.then_some((Figure::Surplus, unkept)));
            for (figure, drawn) in draws {
                let caps = self.caps.get_mut(&(figure, column)).into_iter().flatten();
                for (_, left) in caps.filter(|(start, _)| When::At(*start) < end) {
                    *left = left.saturating_sub(drawn);
                }
            }
        }
    }

    pub(crate) fn lift_caps(&mut self) {
        if self.capped_until.take().is_some() {
            self.caps = Caps::default();
            self.rewritten = true;
        }
    }

    /// The cap on a figure for tasks that end at `end`. Only bookings that start before then count.
    pub(super) fn cap(&self, figure: Figure, column: Column, end: When) -> u64 {
        let caps = self.caps.get(&(figure, column)).into_iter().flatten();
        let outlasted = caps.filter(|(start, _)| When::At(*start) < end);
        outlasted.map(|&(_, left)| left).min().unwrap_or(UNBOUNDED)
    }
}
