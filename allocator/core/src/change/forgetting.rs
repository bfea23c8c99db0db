//! Bounding the past use of roles whose members have all gone.
//!
//! A role that is forgotten passes its past use to its parent. So a team that gives each job a role
//! of its own is remembered in full, however small each job is.

use super::Cluster;
use crate::index::Amounts;
use crate::state::{History, RoleIx, User};
use crate::value::limits::MAX_PAST_ROLES;
use crate::value::{Name, Span};

/// Past use is negligible if the cluster has at least this many times as much.
const NEGLIGIBLE: u64 = 1_000_000;
/// Negligible use is still kept for a half-life divided by this, since frequent small jobs add up.
const GRACE: u64 = 16;

impl Cluster {
    /// Whether more than [`MAX_PAST_ROLES`] roles are certain to have past use but no members. This
    /// needs no scan, since each member accounts for at most two histories: its own and its role's.
    #[inline]
    pub(super) fn has_too_many_past_roles(&self) -> bool {
        let histories = self.state.past_use.histories.len();
        histories > MAX_PAST_ROLES && histories > MAX_PAST_ROLES + 2 * self.read().stats().members
    }

    /// Forgets the past use that is negligible, or over the limit. All histories must be up to
    /// date.
    pub(super) fn forget_small_past_use(&mut self, half_life: Span) {
        let negligible = self
            .past_roles()
            .filter(|(_, history)| self.is_negligible(history, half_life));
        self.forget(negligible.map(|(role, _)| role).collect(), half_life);

        if self.past_roles().count() > MAX_PAST_ROLES {
            // Going well below the limit makes the sorting rare.
            self.keep_largest(MAX_PAST_ROLES / 4 * 3, half_life);
        }
    }

    /// The roles that have past use and no members of their own.
    fn past_roles(&self) -> impl Iterator<Item = (RoleIx, &History)> {
        let past_use = &self.state.past_use;
        past_use
            .roles()
            .filter(|&role| !self.index.tree.has_members(self.index.roles[role].group))
            .map(|role| (role, &past_use.histories[&User::Role(role)]))
    }

    fn is_negligible(&self, history: &History, half_life: Span) -> bool {
        history.by_name.iter().all(|(name, line)| {
            let idle = (self.state.now.as_millis()).saturating_sub(line.last_used.as_millis());
            let total = self.amount_of(name, self.index.catalog.totals());
            idle > half_life.as_millis() / GRACE && line.average.rounded() <= total / NEGLIGIBLE
        })
    }

    fn keep_largest(&mut self, count: usize, half_life: Span) {
        // Parents that had no past use gain some, so one round may not be enough.
        loop {
            let ranked = self
                .past_roles()
                .map(|(role, history)| (self.share_of(history), role));
            let mut ranked = Vec::from_iter(ranked);
            if ranked.len() <= count {
                return;
            }
            let name = |role| &self.state.roles[role].role;
            ranked.sort_unstable_by(|a, b| {
                b.0.total_cmp(&a.0).then_with(|| name(a.1).cmp(name(b.1)))
            });
            let smallest = ranked[count..].iter().map(|&(_, role)| role);
            self.forget(smallest.collect(), half_life);
        }
    }

    /// The history's dominant share of the cluster. While agents are missing, it is measured
    /// against all past use instead.
    fn share_of(&self, history: &History) -> f64 {
        let shares = history.by_name.iter().map(|(name, line)| {
            let total = self.amount_of(name, self.index.catalog.totals());
            let used = self.amount_of(name, self.index.tree.past_use_in_all());
            line.average.as_f64() / total.max(used).max(1) as f64
        });
        shares.fold(0.0, f64::max)
    }

    fn amount_of(&self, name: &Name, amounts: &Amounts) -> u64 {
        let column = self.index.catalog.column(name);
        column.map_or(0, |column| amounts.get(column))
    }

    fn forget(&mut self, mut roles: Vec<RoleIx>, half_life: Span) {
        // A parent goes before its children, so that what they pass to it is not forgotten unseen.
        roles.sort_unstable_by_key(|&role| &self.state.roles[role].role);
        for role in roles {
            let user = User::Role(role);
            if let Some(parent) = self.state.roles[role].parent {
                let past = self.state.past_use.histories[&user].clone();
                self.change_history(User::Role(parent), half_life, |it| it.inherit(&past));
            }
            self.change_history(user, half_life, |history| *history = History::default());
        }
    }
}
