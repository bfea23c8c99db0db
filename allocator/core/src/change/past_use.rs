//! Counting what tasks have held, and letting it fade.

use super::Cluster;
use crate::index::Change;
use crate::state::{History, MemberIx, User};
use crate::value::limits::MAX_AMOUNT;
use crate::value::{Quantities, Resources, Result, Role, Span, Time, ValueType, bail};

impl Cluster {
    pub(crate) fn set_past_use(&mut self, role: &Role, past_use: &Quantities) -> Result<()> {
        let Some(half_life) = self.state.config.usage_half_life else {
            bail!(InvalidArgument, "past use needs a usage_half_life");
        };
        self.check_past_use(role, past_use)?;
        let slot = self.retain_role(role);
        self.change_history(User::Role(slot), half_life, |history| history.set(past_use));
        self.release_role(slot);
        Ok(())
    }

    /// Counts the start or the end of a task of `member`, in resource-seconds and in past use.
    #[inline]
    pub(super) fn count_use(&mut self, member: MemberIx, resources: &Resources, has_started: bool) {
        let is_in_cluster = |name: &_| self.index.catalog.column(name).is_some();
        self.state
            .meter(member, resources, has_started, is_in_cluster);
        self.tell(Change::Metered(self.state.frameworks[member].role_slot));
        self.count_past_use(member, resources, has_started);
    }

    #[inline]
    pub(super) fn count_past_use(
        &mut self,
        member: MemberIx,
        resources: &Resources,
        has_started: bool,
    ) {
        if let Some(half_life) = self.state.config.usage_half_life {
            for user in self.state.users_of(member) {
                self.change_history(user, half_life, |history| {
                    history.count(resources, has_started);
                });
            }
        }
    }

    pub(super) fn forget_use_of(&mut self, member: MemberIx) {
        if let Some(half_life) = self.state.config.usage_half_life {
            self.change_history(User::Member(member), half_life, |history| {
                *history = History::default();
            });
        }
    }

    /// Moves the clock, and brings past use up to date if that is due.
    #[inline]
    pub(crate) fn pass_time(&mut self, now: Time) {
        self.advance(now);
        let now = self.state.now;
        let due = self.state.past_use.next_refresh.take_if(|due| *due <= now);
        if due.is_some() || self.has_too_many_past_roles() {
            self.refresh_past_use();
        }
    }

    #[cold]
    pub(super) fn refresh_past_use(&mut self) {
        let half_life = self
            .state
            .config
            .usage_half_life
            .expect("past use has a half-life");
        for user in Vec::from_iter(self.state.past_use.histories.keys().copied()) {
            self.change_history(user, half_life, |_| {});
        }
        self.forget_small_past_use(half_life);
        // A new fair order lets no more tasks fit, but it may change who gets to hold.
        if self.index.queues.anyone_seeks_hold() {
            self.unsettle();
        }
    }

    /// Lets `change` alter the user's history as of now. A role stays alive while it has a history.
    pub(super) fn change_history(
        &mut self,
        user: User,
        half_life: Span,
        change: impl FnOnce(&mut History),
    ) {
        let now = self.state.now;
        let past_use = &mut self.state.past_use;
        let history = past_use.histories.entry(user).or_default();
        let old = history.rounded();
        let was_empty = history.is_empty();
        history.advance(now, half_life);
        change(history);
        let is_empty = history.is_empty();
        if history.is_moving() {
            past_use.plan_refresh(now, half_life);
        } else if is_empty {
            past_use.histories.remove(&user);
            past_use
                .next_refresh
                .take_if(|_| past_use.histories.is_empty());
        }
        self.tell(Change::PastUseSet { user, old: &old });
        match (user, was_empty, is_empty) {
            (User::Role(role), true, false) => self.state.roles.retain(role),
            (User::Role(role), false, true) => self.release_role(role),
            _ => {}
        }
    }

    fn check_past_use(&self, role: &Role, past_use: &Quantities) -> Result<()> {
        let catalog = &self.index.catalog;
        let state = &self.state;
        catalog.check_names(
            past_use
                .entries()
                .map(|(name, _)| (name, ValueType::Scalar)),
        )?;
        let old = state
            .roles
            .find(role)
            .map(|role| state.past_use.rounded(User::Role(role)));
        let in_all = catalog.quantities(self.index.tree.past_use_in_all());
        for (name, amount) in past_use.entries() {
            let own = old
                .as_ref()
                .and_then(|old| old.thousandths(name))
                .unwrap_or(0);
            let others = in_all.thousandths(name).unwrap_or(0) - own;
            if others.saturating_add(amount) > MAX_AMOUNT.as_thousandths() {
                bail!(
                    LimitExceeded,
                    "the past use of {name} would add up to more than {MAX_AMOUNT}"
                );
            }
        }
        Ok(())
    }
}
