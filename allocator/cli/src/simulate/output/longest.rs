//! Who waited longest, and when.

use std::iter;

use super::cell::Cell;
use super::format;
use super::results::Results;
use super::summary::Summary;

/// How many roles are named. The JSON and the report's table of roles have the others.
const NAMED_ROLES: usize = 5;

pub(super) const HEADING: &str = "Who waited longest";

const TITLES: [&str; 6] = ["role", "wait", "submitted", "started", "job", "needs"];

/// The titles and rows of the table. One run has a row for each of the roles that waited longest,
/// and a comparison one for each policy. There is none where no job waited.
pub(super) fn table(results: &Results) -> (Vec<&'static str>, Vec<Vec<Cell>>) {
    if results.compared.is_empty() {
        let rows = rows(&results.summary).take(NAMED_ROLES);
        return (TITLES.into(), rows.collect());
    }
    let rows = results.policies().filter_map(|(policy, summary)| {
        let first = rows(summary).next()?;
        Some(iter::once(Cell::text(policy)).chain(first).collect())
    });
    ([&["policy"][..], &TITLES].concat(), rows.collect())
}

/// Gives one job for each role, since a role's next longest waits are often of jobs just like it.
fn rows(summary: &Summary) -> impl Iterator<Item = Vec<Cell>> {
    let roles = summary.by_role.iter().filter(|(it, _)| !it.is_subtree);
    let mut waits = Vec::from_iter(roles.filter_map(|(account, it)| {
        Some((
            account,
            it.waits.max_wait_seconds,
            it.longest_wait.as_ref()?,
        ))
    }));
    waits.sort_by(|a, b| b.1.total_cmp(&a.1));
    waits.into_iter().map(move |(account, seconds, wait)| {
        let moment = |seconds| Cell::figure(summary.calendar.moment(seconds), seconds);
        vec![
            Cell::text(account.to_string()),
            Cell::figure(format::duration(seconds), seconds),
            moment(wait.submit_seconds),
            moment(wait.start_seconds),
            Cell::text(if wait.job.is_empty() { "-" } else { &wait.job }),
            Cell::text(&wait.resources),
        ]
    })
}
