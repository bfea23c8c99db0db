//! The fading averages of what tasks have held.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use offerwheel::{ErrorKind, Quantities, Role, Time};

use super::agents::ValueType;
use super::fade::{PLACES, moved, rounded};
use super::state::{Model, Node, Task};
use super::{Outcome, require};
use crate::fact::Amounts;
use crate::items::scalars;

/// The averages of each member, and of each role's own members together.
#[derive(Clone, Debug, Default)]
pub(crate) struct PastUse {
    lines: BTreeMap<(Node, String), Line>,
    /// When all are next brought up to date.
    refresh: Option<Time>,
}

/// The average of one name.
#[derive(Clone, Copy, Debug, Default)]
struct Line {
    average: u128,
    held: u64,
    as_of: Time,
    last_used: Time,
}

impl Line {
    /// The line at a later time, unless it has faded to nothing by then.
    fn at(self, now: Time, half_life: Duration) -> Option<Line> {
        let millis = now.as_millis() - self.as_of.as_millis();
        let line = Line {
            average: moved(
                self.average,
                self.held,
                millis,
                (Time::ZERO + half_life).as_millis(),
            ),
            held: self.held,
            as_of: now,
            last_used: if self.held > 0 { now } else { self.last_used },
        };
        (rounded(line.average) > 0 || now < line.last_used + 10 * half_life).then_some(line)
    }

    fn is_moving(&self) -> bool {
        self.held == 0 || rounded(self.average) != self.held
    }
}

impl Model {
    pub(super) fn set_past_use(&mut self, role: &Role, amounts: &Quantities) -> Outcome {
        require(self.half_life().is_some(), ErrorKind::InvalidArgument)?;
        let types = self.value_types();
        let is_scalar = |name| types.get(name).is_none_or(|t| *t == ValueType::Scalar);
        require(
            amounts.iter().all(|(name, _)| is_scalar(name)),
            ErrorKind::TypeMismatch,
        )?;

        let node = Node::Own(role.clone());
        self.update_past_use(&node, |model| {
            model.past_use.lines.retain(|(of, _), line| {
                line.average = if *of == node { 0 } else { line.average };
                *of != node || line.held > 0
            });
            for (name, amount) in amounts.iter().filter(|(_, a)| a.as_thousandths() > 0) {
                model.used_line(&node, name).average =
                    u128::from(amount.as_thousandths()) << PLACES;
            }
        });
        Ok(())
    }

    pub(super) fn set_half_life(&mut self, new: Option<Duration>) {
        let old = self.half_life();
        if new == old {
            return;
        }
        // The time until now has passed under the old half-life.
        for (node, _) in self.past_use.lines.clone().into_keys() {
            self.update_past_use(&node, |_| {});
        }
        self.settings.usage_half_life = new;
        self.past_use.refresh = Some(self.now);
        match (old, new) {
            (_, None) => self.past_use = PastUse::default(),
            (Some(_), Some(_)) => self.refresh_past_use(),
            (None, Some(_)) => {
                self.past_use = PastUse::default();
                self.count_use_since(&[]);
            }
        }
    }

    /// Counts the tasks that have started or ended since there were those of `before`.
    pub(super) fn count_use_since(&mut self, before: &[Task]) {
        let after = self.tasks.clone();
        for (these, those, has_started) in [(before, &*after, false), (&after, before, true)] {
            for task in these
                .iter()
                .filter(|t| those.iter().all(|o| o.spec.key != t.spec.key))
            {
                self.count_use(task, has_started);
            }
        }
        let members = self.members();
        let PastUse { lines, refresh } = &mut self.past_use;
        lines.retain(|(node, _), _| !matches!(node, Node::Member(m) if !members.contains(m)));
        refresh.take_if(|_| lines.is_empty());
    }

    /// Brings all averages up to date, if that is due.
    pub(super) fn refresh_past_use(&mut self) {
        if self
            .past_use
            .refresh
            .take_if(|due| *due <= self.now)
            .is_some()
        {
            let roles = self.roles_with_past_use().count();
            for (node, _) in self.past_use.lines.clone().into_keys() {
                self.update_past_use(&node, |_| {});
            }
            self.note(self.roles_with_past_use().count() < roles, "faded");
            self.forget_negligible_past_use();
        }
    }

    /// No run has enough roles to reach `MAX_PAST_ROLES`, which the scenarios test.
    fn forget_negligible_past_use(&mut self) {
        let grace = (Time::ZERO + self.half_life().unwrap_or_default()).as_millis() / 16;
        let totals = self.totals();
        let mut roles = BTreeSet::from_iter(self.roles_with_past_use().cloned());
        for member in self.members() {
            roles.remove(&member.role);
        }
        for ((node, name), line) in &self.past_use.lines {
            let matters = rounded(line.average) > totals.get(name).unwrap_or(&0) / 1_000_000
                || self.now.as_millis() - line.last_used.as_millis() <= grace;
            if let (Node::Own(role), true) = (node, matters) {
                roles.remove(role);
            }
        }
        for role in roles {
            let node = Node::Own(role.clone());
            let (gone, kept): (BTreeMap<_, _>, _) = std::mem::take(&mut self.past_use.lines)
                .into_iter()
                .partition(|((of, _), _)| *of == node);
            self.past_use.lines = kept;
            if let Some(parent) = role.parent().map(Node::Own) {
                self.update_past_use(&parent, |model| {
                    for ((_, name), line) in gone {
                        model.used_line(&parent, &name).average += line.average;
                    }
                });
            }
        }
        let PastUse { lines, refresh } = &mut self.past_use;
        refresh.take_if(|_| lines.is_empty());
    }

    /// A node's past use, as the order has it.
    pub(super) fn past_use_of(&self, node: &Node) -> Amounts {
        let mut sum = Amounts::new();
        for (of, name, amount) in self.past_use_figures() {
            let is_below =
                matches!((node, of), (Node::Role(top), Node::Own(role)) if top.contains(role));
            if of == node || is_below {
                *sum.entry(name.to_owned()).or_default() += amount;
            }
        }
        sum
    }

    /// The past use that a role's own members will have at a later time.
    pub(super) fn own_past_use(&self, role: &Role, then: Time) -> Amounts {
        let node = Node::Own(role.clone());
        let own = self
            .past_use
            .lines
            .iter()
            .filter(|((of, _), _)| *of == node);
        let later = own.filter_map(|((_, name), line)| {
            Some((
                name.clone(),
                rounded(line.at(then, self.half_life()?)?.average),
            ))
        });
        later.filter(|(_, amount)| *amount > 0).collect()
    }

    /// Each average that does not round to zero, with its node and name.
    pub(super) fn past_use_figures(&self) -> impl Iterator<Item = (&Node, &str, u64)> {
        (self.past_use.lines.iter())
            .map(|((node, name), line)| (node, &**name, rounded(line.average)))
            .filter(|(.., amount)| *amount > 0)
    }

    pub(super) fn roles_with_past_use(&self) -> impl Iterator<Item = &Role> {
        self.past_use
            .lines
            .keys()
            .filter_map(|(node, _)| match node {
                Node::Own(role) => Some(role),
                Node::Member(_) | Node::Role(_) => None,
            })
    }

    pub(super) fn count_use(&mut self, task: &Task, has_started: bool) {
        let amounts = scalars(task.whole().iter().filter(|item| !item.is_shared()));
        for node in [
            Node::Member(task.member.clone()),
            Node::Own(task.member.role.clone()),
        ] {
            self.update_past_use(&node, |model| {
                for (name, amount) in &amounts {
                    let line = model.used_line(&node, name);
                    line.held = if has_started {
                        line.held + amount
                    } else {
                        line.held - amount
                    };
                }
            });
        }
    }

    /// Brings one node's averages up to date, and then makes a `change` to them.
    fn update_past_use(&mut self, node: &Node, change: impl FnOnce(&mut Self)) {
        let (Some(half_life), now) = (self.half_life(), self.now) else {
            return;
        };
        self.past_use.lines.retain(|(of, _), line| {
            of != node || line.at(now, half_life).map(|later| *line = later).is_some()
        });
        change(self);
        let PastUse { lines, refresh } = &mut self.past_use;
        if lines
            .iter()
            .any(|((of, _), line)| of == node && line.is_moving())
        {
            let wait = ((Time::ZERO + half_life).as_millis() / 256).max(1000);
            refresh.get_or_insert(now + Duration::from_millis(wait));
        }
    }

    fn used_line(&mut self, node: &Node, name: &str) -> &mut Line {
        let line = self
            .past_use
            .lines
            .entry((node.clone(), name.to_owned()))
            .or_default();
        (line.as_of, line.last_used) = (self.now, self.now);
        line
    }

    pub(super) fn half_life(&self) -> Option<Duration> {
        self.settings.usage_half_life
    }
}
