//! The work that never ran, in words. It comes before any wait, since no wait counts it.

use std::cmp::Reverse;

use super::format;
use super::format::{by_resource, count, percent};
use super::results::Results;
use super::summary::{NotStarted, Summary};
use crate::simulate::engine::Verdict;

/// How many roles, and how many kinds of job, are named. The JSON has them all.
const NAMED: usize = 5;

/// What one run left out.
pub(super) struct NeverRan {
    pub(super) headline: String,
    pub(super) details: Vec<String>,
}

/// Describes each run that left anything out, beginning with the one that left out most.
pub(super) fn of(results: &Results) -> Vec<NeverRan> {
    let mut runs = Vec::from_iter(results.policies().filter(|(_, it)| it.never_ran() > 0));
    runs.sort_by_key(|(_, summary)| Reverse(summary.never_ran()));
    let described = runs.iter().enumerate().map(|(place, &(policy, summary))| {
        let is_alike = |(_, other): &&(&str, &Summary)| other.not_started == summary.not_started;
        match runs[..place].iter().find(is_alike) {
            Some((other, _)) => NeverRan {
                headline: format!("{policy} leaves out the same jobs as {other}."),
                details: Vec::new(),
            },
            None if results.compared.is_empty() => describe("This run", summary),
            None => describe(policy, summary),
        }
    });
    described.collect()
}

fn describe(run: &str, summary: &Summary) -> NeverRan {
    let left_out = &summary.left_out;
    let work = if left_out.work.is_empty() {
        String::new()
    } else {
        format!(", and of the work {}", by_resource(&left_out.work, percent))
    };
    let jobs = percent(left_out.jobs);
    let mut kinds = Vec::from_iter(&summary.not_started);
    kinds.sort_by_key(|kind| Reverse(kind.count));
    let mut details = vec![counts(summary)];
    details.extend(kinds.iter().take(NAMED).map(|kind| reason(kind)));
    let others: usize = kinds.iter().skip(NAMED).map(|kind| kind.count).sum();
    if others > 0 {
        details.push(format!("and {} more, which --json lists", count(others)));
    }
    NeverRan {
        headline: format!("{run} leaves out {jobs} of the jobs{work}."),
        details,
    }
}

fn counts(summary: &Summary) -> String {
    let causes = [
        (summary.blocked, "blocked"),
        (summary.unplaceable, "unplaceable"),
        (summary.skipped, "skipped"),
    ];
    let causes = causes.iter().filter(|&&(jobs, _)| jobs > 0);
    let causes = Vec::from_iter(causes.map(|(jobs, cause)| format!("{} {cause}", count(*jobs))));

    let roles = (summary.by_role.iter())
        .map(|(account, it)| (account, it.jobs - it.waits.finished))
        .filter(|&(account, jobs)| !account.is_subtree && jobs > 0);
    let mut roles = Vec::from_iter(roles);
    roles.sort_by_key(|&(_, jobs)| Reverse(jobs));
    let named = roles.iter().take(NAMED);
    let mut named =
        Vec::from_iter(named.map(|&(role, jobs)| format!("{role} ({})", format::jobs(jobs))));
    if roles.len() > NAMED {
        named.push(format!("and {} more", count(roles.len() - NAMED)));
    }
    let mut sentence = format!("Never ran: {}.", causes.join(", "));
    if !named.is_empty() {
        sentence += &format!(" By role: {}.", named.join(", "));
    }
    sentence
}

fn reason(kind: &NotStarted) -> String {
    let NotStarted {
        job,
        line,
        role,
        resources,
        message,
        ..
    } = kind;
    let status = match kind.status {
        Verdict::Unplaceable => "unplaceable",
        Verdict::Blocked => "blocked",
    };
    let name = if job.is_empty() { "the job" } else { job };
    let others = match kind.count - 1 {
        0 => String::new(),
        more => format!(" and {} like it", count(more)),
    };
    format!("{status}: {name} on line {line}{others} ({role}, {resources}): {message}")
}
