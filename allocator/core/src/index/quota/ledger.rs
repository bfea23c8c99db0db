//! The quota figures of all roles, and the allowance that follows from them.

use smallvec::SmallVec;

use super::allowance::{Allowance, Bound};
use super::caps::{Caps, Figure};
use super::line::{Line, UNBOUNDED};
use crate::index::amounts::{Amounts, Column};
use crate::state::RoleIx;
use crate::store::{SideTable, SlotMap};
use crate::value::{Name, Time, When};

/// What each role consumes and is owed. A change to a role updates its ancestors at once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger {
    pub(super) accounts: SideTable<RoleIx, Account>,
    /// The lines of the whole cluster. The first figure of their `baseline` is the surplus.
    pub(super) root: Vec<Line>,
    /// What all roles consume together, kept only while there is a pool. The pool's sizes are the
    /// limits of the `root` lines.
    pub(super) cluster: Option<Box<Account>>,
    /// The roles whose lines may have changed since the last cycle ended.
    pub(super) moved: Vec<RoleIx>,
    /// Whether the baselines cannot be compared with, because a quota or the pool has been set or
    /// caps have been lifted since they were saved.
    pub(super) rewritten: bool,
    /// What cannot be preempted at or below each role, reservations included.
    pub(super) lasting: SlotMap<RoleIx, Amounts>,
    pub(super) lasting_in_all: Amounts,
    pub(super) caps: Caps,
    /// The latest start of a booking that has set a cap, or `None` while there are no caps.
    pub(super) capped_until: Option<Time>,
}

/// The owner of a limit. A role limits its subtree, and the pool limits the whole cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Limiter {
    Role(RoleIx),
    Pool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Account {
    pub(super) parent: Option<RoleIx>,
    pub(super) lends: bool,
    pub(super) moved: bool,
    pub(super) consumed: Amounts,
    /// The part of `consumed` that is reserved, and so stays consumed when tasks end.
    pub(super) reserved: Amounts,
    pub(super) lines: Vec<Line>,
}

impl Ledger {
    /// Whether there is no guarantee, limit or pool.
    #[inline]
    pub(crate) fn is_unused(&self) -> bool {
        self.root.is_empty()
    }

    /// The names that quotas and the pool use, in the order of their first mention.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.root.iter().map(Line::name)
    }

    /// Sorts the names of a rebuilt ledger into the order of `names`.
    pub(crate) fn order_names(&mut self, names: &[Name]) {
        self.root
            .sort_by_cached_key(|line| names.iter().position(|name| *name == line.name));
    }

    #[inline]
    pub(crate) fn consumed(&self, role: RoleIx) -> Option<&Amounts> {
        self.accounts.get(role).map(|account| &account.consumed)
    }

    pub(crate) fn reserved(&self, role: RoleIx) -> &Amounts {
        static NONE: Amounts = Amounts::ZERO;
        self.accounts
            .get(role)
            .map_or(&NONE, |account| &account.reserved)
    }

    pub(crate) fn consumed_in(&self, role: RoleIx, column: Column) -> u64 {
        self.consumed(role)
            .map_or(0, |consumed| consumed.get(column))
    }

    #[inline]
    pub(crate) fn lines(&self, role: RoleIx) -> &[Line] {
        self.accounts
            .get(role)
            .map_or(&[], |account| &account.lines)
    }

    pub(crate) fn line(&self, role: RoleIx, column: Column) -> Option<&Line> {
        self.lines(role).iter().find(|line| line.column == column)
    }

    /// `role` and all above it, upwards.
    pub(super) fn path(&self, role: RoleIx) -> impl Iterator<Item = RoleIx> {
        std::iter::successors(Some(role), |&role| self.accounts.get(role)?.parent)
    }

    /// Whether what `role` consumes counts against the limits of `limiter`.
    pub(crate) fn is_under(&self, role: RoleIx, limiter: Limiter) -> bool {
        limiter == Limiter::Pool || self.path(role).any(|role| Limiter::Role(role) == limiter)
    }

    /// The lines of `role` and of all above it, upwards, and then those of the pool.
    pub(super) fn lines_over(&self, role: RoleIx) -> impl Iterator<Item = (Limiter, &Line)> {
        let of_role = |role| {
            self.lines(role)
                .iter()
                .map(move |line| (Limiter::Role(role), line))
        };
        (self.path(role).flat_map(of_role))
            .chain(self.pool_lines().map(|line| (Limiter::Pool, line)))
    }

    /// Whether `limiter` keeps its own guarantees free.
    pub(super) fn keeps(&self, limiter: Limiter) -> bool {
        matches!(limiter, Limiter::Role(role) if self.accounts.get(role).is_some_and(|it| !it.lends))
    }

    /// Whether more is consumed than the limit of one of its lines allows.
    pub(crate) fn is_overdrawn(&self, limiter: Limiter, line: &Line) -> bool {
        let consumed = match limiter {
            Limiter::Role(role) => self.consumed_in(role, line.column),
            Limiter::Pool => self.pool_used(line.column),
        };
        consumed > line.limit
    }

    /// What is kept free on the agents for all guarantees together.
    pub(crate) fn kept(&self, column: Column) -> u64 {
        let line = self.root.iter().find(|line| line.column == column);
        line.map_or(0, Line::kept_in_all)
    }

    /// What is [`kept`](Self::kept) of each name, to hand to
    /// [`withhold_down_from`](Self::withhold_down_from).
    pub(crate) fn kept_in_all(&self) -> Vec<u64> {
        self.root.iter().map(Line::kept_in_all).collect()
    }

    /// Keeps as much out of the surplus as was kept `before`, until
    /// [`end_withholding`](Self::end_withholding).
    pub(crate) fn withhold_down_from(&mut self, before: &[u64]) {
        for (line, before) in self.root.iter_mut().zip(before) {
            line.withheld = before.saturating_sub(line.below.unlent);
        }
    }

    pub(crate) fn is_withholding(&self) -> bool {
        self.root.iter().any(|line| line.withheld > 0)
    }

    /// Releases what was withheld. Returns true if there was any.
    pub(crate) fn end_withholding(&mut self) -> bool {
        let withheld = self
            .root
            .iter_mut()
            .map(|line| std::mem::take(&mut line.withheld));
        withheld.max().is_some_and(|most| most > 0)
    }

    /// Whether a guarantee is unmet in a role for which `waits` holds.
    pub(crate) fn anyone_claims(&self, waits: impl Fn(RoleIx) -> bool) -> bool {
        let claims = |account: &Account| account.lines.iter().any(|line| line.own_claim() > 0);
        self.root.iter().any(|line| line.below.owed > 0)
            && self
                .accounts
                .iter()
                .any(|(role, account)| claims(account) && waits(role))
    }

    /// What `role` may be given while the active agents have `free` firm resources.
    #[inline]
    pub(crate) fn allowance(&self, role: RoleIx, free: &Amounts) -> Allowance<'_> {
        match self.capped_until.is_none() {
            true => self.allowance_without_holds(role, free),
            false => self.allowance_until(role, free, When::Never),
        }
    }

    /// Like [`allowance`](Self::allowance), as if holds kept no quota.
    #[inline]
    pub(crate) fn allowance_without_holds(&self, role: RoleIx, free: &Amounts) -> Allowance<'_> {
        self.capped_allowance(role, free, |_, _| UNBOUNDED)
    }

    /// Like [`allowance`](Self::allowance), for tasks that end at `end`.
    #[inline(never)]
    pub(crate) fn allowance_until(&self, role: RoleIx, free: &Amounts, end: When) -> Allowance<'_> {
        self.capped_allowance(role, free, |figure, column| self.cap(figure, column, end))
    }

    #[inline]
    fn capped_allowance(
        &self,
        role: RoleIx,
        free: &Amounts,
        cap: impl Fn(Figure, Column) -> u64,
    ) -> Allowance<'_> {
        let unclaimed = self
            .root
            .iter()
            .map(|line| unclaimed_bound(line, free, cap(Figure::Surplus, line.column)));
        let mut bounds: SmallVec<[_; 4]> = unclaimed.collect();
        let mut next = Some(role);
        while let Some(role) = next
            && let Some(account) = self.accounts.get(role)
        {
            for line in &account.lines {
                let bound = &mut bounds[position(&self.root, line.column)];
                let claim = line
                    .own_claim()
                    .min(cap(Figure::Claim(Limiter::Role(role)), line.column));
                bound.claim += claim;
                bound.unlent += if account.lends { 0 } else { claim };
                if line.has_limit() {
                    bound.limit_by(Limiter::Role(role), line, &cap);
                }
            }
            next = account.parent;
        }
        if self.has_pool() {
            for (bound, line) in bounds
                .iter_mut()
                .zip(&self.root)
                .filter(|(_, line)| line.has_limit())
            {
                bound.limit_by(Limiter::Pool, line, &cap);
            }
        }
        Allowance(bounds)
    }

    /// Whether any role that `waits` may be given more than when the last cycle ended.
    ///
    /// `checked` counts the roles that have been found no looser, and must start at zero. Figures
    /// only fall during a cycle, so later calls in the same cycle skip those roles.
    pub(crate) fn has_loosened(
        &self,
        free: &Amounts,
        checked: &mut usize,
        waits: impl Fn(RoleIx) -> bool,
    ) -> bool {
        let surplus_rose = |line: &Line| {
            free.get(line.column).saturating_sub(line.below.unlent) > line.baseline[0]
        };
        if self.rewritten || self.root.iter().any(surplus_rose) {
            return true;
        }
        let is_loose =
            |&role: &RoleIx| self.lines(role).iter().any(Line::has_loosened) && waits(role);
        *checked += self.moved[*checked..]
            .iter()
            .take_while(|role| !is_loose(role))
            .count();
        *checked < self.moved.len()
    }

    /// Saves the figures that the next cycle compares with, to tell whether quota has loosened.
    pub(crate) fn save_baseline(&mut self, free: &Amounts) {
        self.save_account_baselines();
        self.rewritten = false;
        for line in &mut self.root {
            line.baseline[0] = unclaimed_bound(line, free, UNBOUNDED).surplus;
        }
    }

    pub(crate) fn open(&mut self, role: RoleIx, parent: Option<RoleIx>) {
        self.accounts.entry(role).parent = parent;
    }

    pub(crate) fn close(&mut self, role: RoleIx) {
        self.accounts.take(role);
    }

    #[inline(always)]
    pub(crate) fn consume(&mut self, role: RoleIx, amounts: &Amounts) {
        self.change_path(role, |account| account.consumed += amounts);
    }

    #[inline(always)]
    pub(crate) fn restore(&mut self, role: RoleIx, amounts: &Amounts) {
        self.change_path(role, |account| account.consumed -= amounts);
    }

    pub(crate) fn reserve(&mut self, role: RoleIx, amounts: &Amounts) {
        self.change_path(role, |account| account.reserved += amounts);
        self.count_lasting(role, amounts, true);
        self.consume(role, amounts);
    }

    pub(crate) fn unreserve(&mut self, role: RoleIx, amounts: &Amounts) {
        self.change_path(role, |account| account.reserved -= amounts);
        self.count_lasting(role, amounts, false);
        self.restore(role, amounts);
    }

    /// Changes `role` and all above it, and brings their lines up to date.
    #[inline(always)]
    pub(super) fn change_path(&mut self, role: RoleIx, change: impl Fn(&mut Account)) {
        let mut next = Some(role);
        while let Some(role) = next {
            let account = self.accounts.entry(role);
            change(account);
            next = account.parent;
            if !account.lines.is_empty() {
                self.settle(role);
            }
        }
        if let Some(cluster) = &mut self.cluster {
            change(cluster);
            self.settle_pool();
        }
    }

    /// Brings the role's lines up to date, and the sums in its parent's lines with them.
    fn settle(&mut self, role: RoleIx) {
        let account = self.accounts.entry(role);
        if !std::mem::replace(&mut account.moved, true) {
            self.moved.push(role);
        }
        let (account, above) = match account.parent {
            Some(parent) => {
                let [account, parent] = self.accounts.pair_mut(role, parent);
                (account, &mut parent.lines)
            }
            None => (account, &mut self.root),
        };
        for line in &mut account.lines {
            let old = line.settle(account.consumed.get(line.column), account.lends);
            if old != line.dues {
                line_in(above, line.column).below.shift(old, line.dues);
            }
        }
    }

    pub(super) fn save_account_baselines(&mut self) {
        for role in self.moved.drain(..) {
            let account = self.accounts.entry(role);
            account.moved = false;
            account
                .lines
                .iter_mut()
                .for_each(|line| line.baseline = line.slack());
        }
    }

    #[inline]
    pub(super) fn list(&mut self, role: Option<RoleIx>) -> &mut Vec<Line> {
        match role {
            Some(role) => &mut self.accounts.entry(role).lines,
            None => &mut self.root,
        }
    }
}

impl Bound<'_> {
    /// Lowers `room` to what the limit of `line` leaves, or to the `cap` that bookings have set if
    /// that is less.
    #[inline]
    fn limit_by(&mut self, limiter: Limiter, line: &Line, cap: impl Fn(Figure, Column) -> u64) {
        let spare = line.spare().min(cap(Figure::Spare(limiter), line.column));
        self.room = (self.room)
            .min(spare + self.unlent.min(line.dues.unlent))
            .min(cap(Figure::UnderLimit(limiter), line.column));
    }
}

/// The bound of a role with no claim and no limit, from a line of the whole cluster.
#[inline]
fn unclaimed_bound<'a>(line: &'a Line, free: &Amounts, cap: u64) -> Bound<'a> {
    let surplus = match line.kept_in_all() {
        0 => UNBOUNDED,
        unlent => free.get(line.column).saturating_sub(unlent),
    };
    Bound {
        name: &line.name,
        column: line.column,
        room: UNBOUNDED,
        claim: 0,
        unlent: 0,
        surplus: surplus.min(cap),
    }
}

#[inline]
pub(super) fn position(lines: &[Line], column: Column) -> usize {
    lines
        .iter()
        .position(|line| line.column == column)
        .expect("a line for each line below")
}

#[inline]
pub(super) fn line_in(lines: &mut [Line], column: Column) -> &mut Line {
    &mut lines[position(lines, column)]
}
