//! The totals of a run in words, the same on the terminal and in the report.

use std::iter;

use indicatif::HumanCount;

use super::columns::wait_cells;
use super::format::{by_resource, capacity, count, duration, nodes, percent, work};
use super::gangs::{Gangs, Spanned};
use super::summary::Summary;
use super::tally::Waits;

/// For how many attributes the domains that gangs spanned are shown. The JSON has them all.
const NAMED_ATTRIBUTES: usize = 8;

/// The totals of a run, each with its title.
pub(super) fn of(summary: &Summary) -> Vec<(&'static str, String)> {
    let Summary { waits, filters, .. } = summary;
    let [read, finished, unplaceable, blocked, skipped] = [
        summary.jobs,
        waits.finished,
        summary.unplaceable,
        summary.blocked,
        summary.skipped,
    ]
    .map(count);
    let mut lines = vec![
        (
            "jobs",
            format!(
                "{read} read: {finished} finished, {unplaceable} unplaceable, \
                 {blocked} blocked, {skipped} skipped"
            ),
        ),
        (
            "run",
            format!(
                "{} on {}; {}",
                duration(summary.span_seconds),
                nodes(summary.nodes),
                summary.method
            ),
        ),
        ("utilisation", by_resource(&summary.utilisation, percent)),
    ];
    if summary.steps > 0 {
        lines.insert(
            1,
            (
                "steps",
                format!("{} more rows are parts of those jobs", count(summary.steps)),
            ),
        );
    }
    let period = summary.calendar.period(summary.span_seconds);
    lines.splice(..0, period.map(|period| ("dates", period)));
    lines.insert(0, ("cluster", capacity(&summary.capacity)));
    if !summary.utilisation_while_waiting.is_empty() {
        lines.push((
            "while jobs wait",
            by_resource(&summary.utilisation_while_waiting, percent),
        ));
    }
    if let Some(stranded) = &summary.stranded {
        let figures = format!(
            "{:.1} ({}) on average while jobs waited for them, {:.1} gpu hours",
            stranded.mean_gpus,
            percent(stranded.fraction),
            stranded.gpu_seconds / 3600.0
        );
        lines.push(("stranded gpus", figures));
    }
    lines.extend(summary.gangs.iter().flat_map(gang_totals));
    if summary.preemptions > 0 {
        let lost = work(&summary.lost_seconds);
        lines.push(("preemptions", count(summary.preemptions)));
        lines.push(("work lost", format!("{lost} (amount x hours)")));
    }
    if waits.finished > 0 {
        let slowdown = waits.mean_bounded_slowdown;
        lines.push(("slowdown", format!("{slowdown:.2} (mean, bounded)")));
    }
    if let Some(logged) = &summary.logged {
        let waits_of = |waits: &Waits| {
            let [jobs, mean, most, max] = wait_cells(waits).map(|cell| cell.text);
            format!("mean {mean}, 95% {most}, max {max}, of {jobs} jobs")
        };
        lines.push(("waits", waits_of(waits)));
        lines.push(("logged waits", waits_of(logged)));
    }
    let set = filters.live as u64 + filters.ended.values().sum::<u64>();
    let [offers, cycles, set] = [summary.offers, summary.cycles, set].map(HumanCount);
    let [peak, live] = [filters.peak, filters.live].map(count);
    lines.push(("offers", format!("{offers} in {cycles} cycles")));
    lines.push((
        "filters",
        format!("{set} set, at most {peak} live, {live} left at the end"),
    ));
    lines
}

fn gang_totals(gangs: &Gangs) -> impl Iterator<Item = (&'static str, String)> {
    let spanned = |Spanned { mean, max }: &Spanned| format!("mean {mean:.2}, max {}", count(*max));
    let overall = format!(
        "{} finished, mean wait {}; nodes: {}",
        count(gangs.waits.finished),
        duration(gangs.waits.mean_wait_seconds),
        spanned(&gangs.nodes)
    );
    let domains = gangs.domains.iter().take(NAMED_ATTRIBUTES);
    let domains =
        domains.map(move |(name, it)| ("domains spanned", format!("{name}: {}", spanned(it))));
    iter::once(("gangs", overall)).chain(domains)
}
