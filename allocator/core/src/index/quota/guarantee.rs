//! What reclaim asks of the quota figures.

use super::ledger::{Ledger, Limiter};
use crate::index::amounts::{Amounts, Column};
use crate::state::RoleIx;

impl Ledger {
    /// The guarantee of a role that has one. In each name it is at least the sum of those below it.
    pub(crate) fn guarantee(&self, role: RoleIx) -> impl Iterator<Item = (Column, u64)> {
        let has_one = self.lines(role).iter().any(|line| line.guarantee > 0);
        let lines = self
            .lines(role)
            .iter()
            .filter(move |line| has_one && line.promised() > 0);
        lines.map(|line| (line.column, line.promised()))
    }

    /// Whether giving `firm` resources to `asker` stays within the guarantee of `role`, which is
    /// `asker` or one of its ancestors.
    pub(crate) fn guarantees(&self, role: RoleIx, asker: RoleIx, firm: &Amounts) -> bool {
        let mut used = self
            .guarantee(role)
            .filter(|&(column, _)| firm.get(column) > 0)
            .peekable();
        used.peek().is_some()
            && used.all(|(column, guarantee)| {
                let up_to_role = self
                    .path(asker)
                    .take_while(|&below| below != role)
                    .chain([role]);
                let lines = up_to_role.filter_map(|role| self.line(role, column));
                let claim: u64 = lines.map(|line| line.own_claim()).sum();
                firm.get(column)
                    <= claim.min(guarantee.saturating_sub(self.consumed_in(role, column)))
            })
    }

    /// The first limit on the way up from `role` that leaves it room for less than `amount`.
    pub(crate) fn first_limit_short_of(
        &self,
        role: RoleIx,
        column: Column,
        amount: u64,
    ) -> Option<Limiter> {
        let mut unlent = 0;
        let mut lines = self
            .lines_over(role)
            .filter(|(_, line)| line.column == column);
        let short = lines.find(|&(limiter, line)| {
            unlent += if self.keeps(limiter) {
                line.own_claim()
            } else {
                0
            };
            line.has_limit() && line.spare() + unlent.min(line.dues.unlent) < amount
        });
        short.map(|(limiter, _)| limiter)
    }
}
