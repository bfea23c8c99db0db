//! Checking and setting a role's quota.

use super::ledger::{Ledger, line_in, position};
use super::line::{Line, UNBOUNDED};
use crate::index::amounts::Column;
use crate::spec::Quota;
use crate::state::RoleIx;
use crate::store::Trim;
use crate::value::Name;
use crate::value::limits::MAX_AMOUNT;

/// Guarantees of one name that would add up to more than a limit above them.
#[derive(Debug)]
pub(crate) struct Overpromise {
    /// The role with that limit, or `None` for the bound on the sum of all guarantees.
    pub(crate) role: Option<RoleIx>,
    pub(crate) promised: u64,
    pub(crate) limit: u64,
}

impl Ledger {
    /// Checks one name of a quota that `role` is to have. `limit` is `None` if it has none.
    pub(crate) fn check(
        &self,
        role: RoleIx,
        name: &Name,
        guarantee: u64,
        limit: Option<u64>,
    ) -> Result<(), Overpromise> {
        let line_of = |role: Option<RoleIx>| {
            let lines = role.map_or(&self.root[..], |role| self.lines(role));
            lines.iter().find(|line| line.name == *name)
        };
        let mut at = Some(role);
        let mut limit = limit.unwrap_or(UNBOUNDED);
        let mut promised = guarantee.max(line_of(at).map_or(0, |line| line.promised_below));
        while let (Some(role), true) = (at, promised <= limit) {
            let before = line_of(at).map_or(0, Line::promised);
            at = self.accounts.get(role).and_then(|account| account.parent);
            if let Some(line) = line_of(at) {
                promised = line.guarantee.max(line.promised_below - before + promised);
            }
            limit = if at.is_none() {
                MAX_AMOUNT.as_thousandths()
            } else {
                line_of(at).map_or(UNBOUNDED, Line::limit)
            };
        }
        if promised <= limit {
            Ok(())
        } else {
            Err(Overpromise {
                role: at,
                promised,
                limit,
            })
        }
    }

    /// Sets a quota that has passed [`check`](Self::check), in place of `old`.
    pub(crate) fn set(
        &mut self,
        role: RoleIx,
        old: Option<&Quota>,
        quota: Option<&Quota>,
        column: impl Fn(&Name) -> Column,
    ) {
        // Lines are about to come and go, so the next cycle cannot compare them with their
        // baselines. It must assume that quota has loosened.
        self.save_account_baselines();
        self.rewritten = true;

        for name in quota.into_iter().flat_map(Quota::names) {
            self.each_list_above(role, |lines| mention(lines, name, column(name)));
        }
        let account = self.accounts.entry(role);
        account.lends = quota.is_some_and(|quota| quota.lend);
        let mut promises = Vec::new();
        for line in &mut account.lines {
            let before = line.promised();
            let (guarantee, limit) = quota.map_or((0, None), |quota| quota.terms(&line.name));
            (line.guarantee, line.limit) = (guarantee, limit.unwrap_or(UNBOUNDED));
            promises.push((line.column, before, line.promised()));
        }
        let parent = account.parent;
        for (column, before, after) in promises {
            self.shift_promise(parent, column, before, after);
        }
        self.change_path(role, |_| {});
        self.settle_lasting(role);
        self.save_account_baselines();

        for name in old.into_iter().flat_map(Quota::names) {
            self.each_list_above(role, |lines| unmention(lines, column(name)));
        }
        self.moved.trim();
    }

    fn shift_promise(
        &mut self,
        mut at: Option<RoleIx>,
        column: Column,
        mut before: u64,
        mut after: u64,
    ) {
        loop {
            let line = line_in(self.list(at), column);
            let own_before = line.promised();
            line.promised_below = line.promised_below - before + after;
            (before, after) = (own_before, line.promised());
            let Some(role) = at else { return };
            at = self.accounts.entry(role).parent;
        }
    }

    /// Visits the lines of `role`, of its ancestors and of the cluster.
    fn each_list_above(&mut self, role: RoleIx, mut visit: impl FnMut(&mut Vec<Line>)) {
        let mut next = Some(role);
        while let Some(role) = next {
            let account = self.accounts.entry(role);
            visit(&mut account.lines);
            next = account.parent;
        }
        visit(&mut self.root);
    }
}

pub(super) fn mention(lines: &mut Vec<Line>, name: &Name, column: Column) {
    if lines.iter().all(|line| line.column != column) {
        lines.push(Line::new(name.clone(), column));
    }
    line_in(lines, column).mentions += 1;
}

pub(super) fn unmention(lines: &mut Vec<Line>, column: Column) {
    let at = position(lines, column);
    lines[at].mentions -= 1;
    if lines[at].mentions == 0 {
        lines.remove(at);
        lines.shrink_to_fit();
    }
}
