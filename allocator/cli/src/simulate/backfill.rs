//! What `--backfill`, or the lack of it, makes of a trace.

use super::model::Trace;

pub(super) fn turn_on(trace: &mut Trace) {
    trace.notes.extend(notes(trace));
}

/// Drops the time limits. Without backfill they mean nothing, so they must not tell kinds of job
/// apart.
pub(super) fn turn_off(trace: &mut Trace) {
    if (trace.kinds.iter()).any(|kind| kind.terms.time_limit.is_some()) {
        trace.revise_kinds(|kind| kind.terms.time_limit = None);
    }
}

/// Warns of time limits that are missing or too short. Many short ones suggest that they are in
/// minutes.
fn notes(trace: &Trace) -> Vec<String> {
    let mut unlimited = 0;
    let mut overdue = 0;
    for job in &trace.jobs {
        match trace.kinds[job.kind].terms.time_limit {
            None => unlimited += 1,
            Some(limit) => overdue += usize::from(job.duration > limit),
        }
    }
    let counts = [
        (
            unlimited,
            "have no time limit; their run times are guessed from their role's last jobs",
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
