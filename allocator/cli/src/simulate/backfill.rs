//! What `--backfill`, or the lack of it, makes of a trace and a policy.

use super::model::{Policy, Trace};

/// One booking at a time is EASY backfilling, which most batch systems mean by the word.
const USUAL_MAX_HOLDS: usize = 1;

pub(super) fn turn_on(trace: &mut Trace, policy: &mut Policy) {
    let max_holds = policy.max_holds.unwrap_or(USUAL_MAX_HOLDS);
    policy.config = policy.config.clone().max_holds(max_holds);
    trace.notes.extend(notes(trace));
}

/// Time limits then mean nothing, so they must not tell kinds of job apart.
pub(super) fn turn_off(trace: &mut Trace) {
    if (trace.kinds.iter()).any(|kind| kind.terms.time_limit.is_some()) {
        trace.revise_kinds(|kind| kind.terms.time_limit = None);
    }
}

/// Limits that are missing or too short. Many of the latter suggest that they are in minutes.
fn notes(trace: &Trace) -> Vec<String> {
    let (mut unlimited, mut overdue) = (0, 0);
    for job in &trace.jobs {
        match trace.kinds[job.kind].terms.time_limit {
            None => unlimited += 1,
            Some(limit) => overdue += usize::from(job.duration > limit),
        }
    }
    let counts = [
        (
            unlimited,
            "have no time limit; they are expected never to end, and no start is booked after them",
        ),
        (
            overdue,
            match overdue > trace.jobs.len() / 10 {
                true => {
                    "outrun their time limit, which is in seconds unless it has a unit; they run to their end"
                }
                false => "outrun their time limit; they run to their end",
            },
        ),
    ];
    (counts.into_iter())
        .filter(|&(count, _)| count > 0)
        .map(|(count, what)| format!("{count} of {} jobs {what}", trace.jobs.len()))
        .collect()
}
