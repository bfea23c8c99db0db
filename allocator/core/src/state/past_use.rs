//! What tasks have held, as averages that fade.

use std::collections::BTreeMap;

use super::slots::MemberIx;
use super::slots::RoleIx;
use crate::value::{Average, Fade, Name, Quantities, Resources, Span, Time};

/// How many times in one half-life all averages are brought up to date.
const REFRESHES: u64 = 256;
const MIN_MILLIS_BETWEEN_REFRESHES: u64 = 1000;
/// For how many half-lives an average that rounds to zero is kept, since small bursts add up.
const IDLE_HALF_LIVES: u64 = 10;

/// Whose past use a history records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum User {
    /// The role's own members, past and present.
    Role(RoleIx),
    Member(MemberIx),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PastUse {
    /// Each user's history. An empty one is removed.
    pub(crate) histories: BTreeMap<User, History>,
    /// When the averages are next brought up to date, or `None` while none is moving.
    pub(crate) next_refresh: Option<Time>,
}

/// One user's averages, as they were at one time.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub(crate) as_of: Time,
    pub(crate) by_name: BTreeMap<Name, Usage>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    /// What the tasks hold now, in thousandths.
    pub(crate) held: u64,
    pub(crate) average: Average,
    pub(crate) last_used: Time,
}

impl PastUse {
    /// Asks for a refresh, unless one is to come.
    pub(crate) fn plan_refresh(&mut self, now: Time, half_life: Span) {
        let wait = (half_life.as_millis() / REFRESHES).max(MIN_MILLIS_BETWEEN_REFRESHES);
        let due = now.as_millis().checked_add(wait).map(Time::from_millis);
        self.next_refresh = self.next_refresh.or(due);
    }

    /// The user's averages as the fair order has them.
    pub(crate) fn rounded(&self, user: User) -> Quantities {
        self.histories
            .get(&user)
            .map(History::rounded)
            .unwrap_or_default()
    }

    /// The roles that have a history, which keeps them alive.
    pub(crate) fn roles(&self) -> impl Iterator<Item = RoleIx> {
        self.histories.keys().map_while(|user| match user {
            User::Role(role) => Some(*role),
            User::Member(_) => None,
        })
    }
}

impl History {
    pub(crate) fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// Whether time alone will change anything that can be seen.
    pub(crate) fn is_moving(&self) -> bool {
        (self.by_name.values()).any(|line| line.held == 0 || line.average.rounded() != line.held)
    }

    /// The averages that do not round to zero.
    pub(crate) fn rounded(&self) -> Quantities {
        self.nonzero(|line| line.average.rounded())
    }

    pub(crate) fn held(&self) -> Quantities {
        self.nonzero(|line| line.held)
    }

    /// Brings the averages up to `now`, and drops those that have faded to nothing.
    pub(crate) fn advance(&mut self, now: Time, half_life: Span) {
        let since = |then: Time| now.as_millis().saturating_sub(then.as_millis());
        let fade = Fade::over(since(self.as_of), half_life);
        self.as_of = self.as_of.max(now);
        self.by_name.retain(|_, line| {
            line.average = line.average.after(line.held, fade);
            if line.held > 0 {
                line.last_used = now;
            }
            line.average.rounded() > 0
                || since(line.last_used) < IDLE_HALF_LIVES * half_life.as_millis()
        });
    }

    /// Counts the start or the end of a task, as of the last [`advance`](Self::advance).
    pub(crate) fn count(&mut self, resources: &Resources, has_started: bool) {
        for (name, amount) in resources.unshared().scalar_sums() {
            let line = self.line(name);
            line.held = if has_started {
                line.held + amount
            } else {
                line.held - amount
            };
        }
    }

    pub(crate) fn set(&mut self, averages: &Quantities) {
        self.by_name.retain(|_, line| {
            line.average = Average::default();
            line.held > 0
        });
        for (name, amount) in averages.entries().filter(|&(_, amount)| amount > 0) {
            self.line(name).average = Average::of(amount);
        }
    }

    /// Adds the averages of `other`, which must have been advanced to the same time.
    pub(crate) fn inherit(&mut self, other: &Self) {
        for (name, inherited) in &other.by_name {
            let line = self.line(name);
            line.average = line.average.plus(inherited.average);
        }
    }

    fn line(&mut self, name: &Name) -> &mut Usage {
        let line = self.by_name.entry(name.clone()).or_default();
        line.last_used = self.as_of;
        line
    }

    fn nonzero(&self, figure: impl Fn(&Usage) -> u64) -> Quantities {
        let figures = self
            .by_name
            .iter()
            .map(|(name, line)| (name.clone(), figure(line)));
        Quantities::from_sorted(figures.filter(|&(_, amount)| amount > 0))
    }
}
