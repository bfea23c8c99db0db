//! Another policy beside the run's own: what differs, who gains and who pays.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::cell::Cell;
use super::summary::{RoleFigures, Summary};
use super::tally::Waits;
use super::{columns, format};
use crate::simulate::model::lineage;
use crate::simulate::settings::{self, Difference};

/// A wait that moves by less than this fraction, or by less than a second, is about the same.
const NOTABLE: f64 = 0.05;

pub(super) const CHANGE_TITLES: [&str; 8] = [
    "role",
    "jobs",
    "total wait",
    "mean wait",
    "95% wait",
    "slowdown",
    "share while waiting",
    "work lost",
];

#[derive(Debug, Serialize)]
pub(in crate::simulate) struct Compared {
    pub(super) policy: String,
    pub(super) differences: Vec<Difference>,
    #[serde(flatten)]
    pub(super) summary: Summary,
    /// How each role fares, with the largest [`Shift`] first.
    pub(super) changes: Vec<RoleChange>,
}

#[derive(Debug, Serialize)]
pub(super) struct RoleChange {
    /// The role's name, as tables show it.
    pub(super) role: String,
    #[serde(skip)]
    pub(super) is_subtree: bool,
    /// Whether the policies differ in the settings of this role, or of one above it.
    pub(super) settings_changed: bool,
    /// It is negative for a role that gains, and absent unless the role finished jobs under both
    /// policies.
    mean_wait_change_seconds: Option<f64>,
    /// The change for all its jobs together. It is absent unless the role finished as many under
    /// both policies.
    total_wait_change_seconds: Option<f64>,
    pub(super) before: RoleFigures,
    pub(super) after: RoleFigures,
}

/// What the second policy costs some jobs. It is negative if they gain.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Shift {
    /// How many seconds longer they wait, all together.
    Waiting(f64),
    /// How many more of them never run. That outweighs any wait, and the waits before and after
    /// are then of different jobs.
    NeverRun(i64),
}

impl Compared {
    pub(in crate::simulate) fn new(policy: String, own: &Summary, summary: Summary) -> Self {
        let differences = settings::differences(&own.settings, &summary.settings);
        let changed: HashSet<_> = differences.iter().flat_map(|it| &it.role).collect();
        let before: HashMap<_, _> = own.by_role.iter().collect();
        let changes = summary.by_role.iter().filter_map(|(account, after)| {
            let before = *before.get(account)?;
            Some(RoleChange {
                role: account.to_string(),
                is_subtree: account.is_subtree,
                settings_changed: lineage(&account.role).any(|role| changed.contains(&role)),
                mean_wait_change_seconds: (before.waits.finished > 0 && after.waits.finished > 0)
                    .then_some(after.waits.mean_wait_seconds - before.waits.mean_wait_seconds),
                total_wait_change_seconds: Shift::between(&before.waits, &after.waits).seconds(),
                before: before.clone(),
                after: after.clone(),
            })
        });
        let mut changes = Vec::from_iter(changes);
        let size = |change: &RoleChange| change.shift().size();
        changes.sort_by(|a, b| size(b).partial_cmp(&size(a)).unwrap_or(Ordering::Equal));
        Self {
            policy,
            differences,
            summary,
            changes,
        }
    }

    /// The changes of the roles themselves. Subtrees are left out, since they would count the same
    /// jobs again.
    pub(super) fn roles(&self) -> impl Iterator<Item = &RoleChange> {
        self.changes.iter().filter(|change| !change.is_subtree)
    }

    /// The cells of each setting that differs: its key, and its value under each policy.
    pub(super) fn difference_rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        self.differences.iter().map(|it| {
            let remark = if it.is_reset { " (default)" } else { "" };
            vec![
                Cell::text(&it.setting),
                Cell::text(&it.before),
                Cell::text(format!("{}{remark}", it.after)),
            ]
        })
    }

    /// A remark for the reader if no setting differs from the policy `own`, or if some are back at
    /// their defaults.
    pub(super) fn remark(&self, own: &str) -> Option<String> {
        if self.differences.is_empty() {
            return Some("No setting differs.".into());
        }
        self.differences.iter().any(|it| it.is_reset).then(|| {
            format!(
                "{} takes nothing from {own}, so the results also show the effect of each setting \
                 that is back at its default.",
                self.policy
            )
        })
    }

    /// Says so if the waits are not of the same jobs as those of `own`.
    pub(super) fn caution(&self, own: &Summary) -> Option<String> {
        let shift = Shift::between(&own.waits, &self.summary.waits);
        shift.seconds().is_none().then(|| {
            let cell = shift.cell();
            format!("{}, so the waits are not of the same jobs.", cell.text)
        })
    }

    pub(super) fn verdict(&self) -> String {
        let jobs = |sign| {
            let roles = self.roles().filter(move |it| it.notable_sign() == sign);
            roles.map(|it| it.before.jobs)
        };
        let all: usize = self.roles().map(|it| it.before.jobs).sum();
        let [gain, pay] = [Ordering::Less, Ordering::Greater].map(|sign| {
            let part = jobs(sign).sum::<usize>() as f64 / all as f64;
            format!(
                "{}, with {} of the jobs",
                format::count(jobs(sign).count()),
                format::percent(part)
            )
        });
        let same = format::count(jobs(Ordering::Equal).count());
        let notable = NOTABLE * 100.0;
        format!("Roles that gain: {gain}. That pay: {pay}. Within {notable:.0}%: {same}.")
    }
}

impl RoleChange {
    pub(super) fn shift(&self) -> Shift {
        Shift::between(&self.before.waits, &self.after.waits)
    }

    /// The cells under [`CHANGE_TITLES`], after the role's.
    pub(super) fn cells(&self) -> [Cell; 7] {
        let both = |show: fn(&RoleFigures) -> Cell| show(&self.before).then(show(&self.after));
        [
            Cell::count(self.before.jobs),
            self.shift().cell(),
            both(|it| columns::mean_wait(&it.waits)),
            both(|it| columns::wait_cells(&it.waits)[2].clone()),
            both(|it| columns::slowdown(&it.waits)),
            both(|it| Cell::of(it.share_while_waiting, format::percent)),
            both(|it| Cell::text(format::work(&it.lost_seconds))),
        ]
    }

    fn notable_sign(&self) -> Ordering {
        let waits = &self.before.waits;
        let least = (NOTABLE * waits.mean_wait_seconds).max(1.0) * waits.finished as f64;
        match self.shift() {
            Shift::Waiting(seconds) if seconds.abs() < least => Ordering::Equal,
            shift => shift.sign(),
        }
    }
}

/// The first `most` of `changes`, and up to as many of the rest whose settings changed, since
/// those are the roles that the reader asked about.
pub(super) fn foremost<'a>(
    mut changes: impl Iterator<Item = &'a RoleChange>,
    most: usize,
) -> Vec<&'a RoleChange> {
    let mut chosen = Vec::from_iter(changes.by_ref().take(most));
    chosen.extend(changes.filter(|it| it.settings_changed).take(most));
    chosen
}

impl Shift {
    pub(super) fn between(before: &Waits, after: &Waits) -> Self {
        match before.finished as i64 - after.finished as i64 {
            0 => {
                let mean = after.mean_wait_seconds - before.mean_wait_seconds;
                Self::Waiting((mean * before.finished as f64 * 1000.0).round() / 1000.0)
            }
            jobs => Self::NeverRun(jobs),
        }
    }

    pub(super) fn seconds(self) -> Option<f64> {
        match self {
            Self::Waiting(seconds) => Some(seconds),
            Self::NeverRun(_) => None,
        }
    }

    /// `Less` for a gain, and `Greater` for a cost.
    pub(super) fn sign(self) -> Ordering {
        match self {
            Self::Waiting(seconds) => seconds.partial_cmp(&0.0).unwrap_or(Ordering::Equal),
            Self::NeverRun(jobs) => jobs.cmp(&0),
        }
    }

    pub(super) fn cell(self) -> Cell {
        /// One job counts as more seconds than a whole trace can wait, so that these cells sort
        /// beyond any wait.
        const JOB: f64 = 1e30;
        match self {
            Self::Waiting(seconds) => Cell::figure(signed(seconds), seconds),
            Self::NeverRun(jobs) => {
                let number = format::count(jobs.unsigned_abs() as usize);
                let text = match jobs {
                    1 => "1 job fewer runs".into(),
                    -1 => "1 more job runs".into(),
                    ..=0 => format!("{number} more jobs run"),
                    _ => format!("{number} fewer jobs run"),
                };
                Cell::figure(text, jobs as f64 * JOB)
            }
        }
    }

    fn size(self) -> Self {
        match self {
            Self::Waiting(seconds) => Self::Waiting(seconds.abs()),
            Self::NeverRun(jobs) => Self::NeverRun(jobs.abs()),
        }
    }
}

fn signed(seconds: f64) -> String {
    let sign = match seconds {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    };
    format!("{sign}{}", format::duration(seconds.abs()))
}
