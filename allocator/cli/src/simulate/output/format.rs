//! Figures in words, the same on the terminal and in the report.

use std::collections::BTreeMap;
use std::iter;

use indicatif::{HumanCount, HumanFloatCount};

use super::cell::Cell;
use super::gangs::{Gangs, Spanned};
use super::summary::{RoleFigures, SizeClass, Summary};
use super::tally::Waits;

/// For how many attributes the domains that gangs spanned are shown. The JSON has them all.
const NAMED_ATTRIBUTES: usize = 8;

pub(super) const WAIT_TITLES: [&str; 4] = ["finished", "mean wait", "95% wait", "max wait"];
pub(super) const SHARE_TITLES: [&str; 2] = ["share", "contended"];

pub(super) fn count(number: usize) -> String {
    HumanCount(number as u64).to_string()
}

pub(super) fn jobs(number: usize) -> String {
    counted(number, "job")
}

pub(super) fn nodes(number: usize) -> String {
    counted(number, "node")
}

fn counted(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", count(number))
}

/// What a cluster has, with memory and disk in GiB once they come to that much.
pub(super) fn capacity(amounts: &BTreeMap<String, f64>) -> String {
    let items = amounts.iter().map(|(name, &amount)| {
        let (amount, unit) = match name.as_str() {
            "mem" | "disk" if amount >= 1024.0 => (amount / 1024.0, " GiB"),
            "mem" | "disk" => (amount, " MiB"),
            _ => (amount, ""),
        };
        let rounded = HumanFloatCount((amount * 1000.0).round() / 1000.0);
        format!("{name} {rounded}{unit}")
    });
    Vec::from_iter(items).join(", ")
}

pub(super) fn percent(fraction: f64) -> String {
    if 0.0 < fraction && fraction < 0.0005 {
        "<0.1%".into()
    } else {
        format!("{:.1}%", fraction * 100.0)
    }
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds {
        ..=0.0 => "0 s".into(),
        ..60.0 => format!("{seconds:.1} s"),
        ..3600.0 => format!("{:.1} min", seconds / 60.0),
        ..360_000.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} d", seconds / 86_400.0),
    }
}

/// The cells under [`WAIT_TITLES`].
pub(super) fn wait_cells(waits: &Waits) -> [Cell; 4] {
    [
        Cell::count(waits.finished),
        mean_wait(waits),
        wait(waits, waits.p95_wait_seconds),
        wait(waits, waits.max_wait_seconds),
    ]
}

pub(super) fn mean_wait(waits: &Waits) -> Cell {
    wait(waits, waits.mean_wait_seconds)
}

fn wait(waits: &Waits, seconds: f64) -> Cell {
    Cell::of((waits.finished > 0).then_some(seconds), duration)
}

/// The cells under [`SHARE_TITLES`].
pub(super) fn share_cells(figures: &RoleFigures) -> [Cell; 2] {
    [Some(figures.share), figures.contended_share].map(|share| Cell::of(share, percent))
}

/// The mean wait that jobs really had, as a column for a trace that says.
pub(super) fn logged_title(summary: &Summary) -> Option<&'static str> {
    summary.logged.as_ref().map(|_| "logged wait")
}

pub(super) fn logged_cell(summary: &Summary, figures: &RoleFigures) -> Option<Cell> {
    let mean = figures.logged.as_ref().map(|it| it.mean_wait_seconds);
    logged_title(summary).map(|_| Cell::of(mean, duration))
}

/// Shows each resource's amount times seconds as amount times hours.
pub(super) fn work(seconds: &BTreeMap<String, f64>) -> String {
    by_resource(seconds, |seconds| format!("{:.1}", seconds / 3600.0))
}

pub(super) fn size(class: &SizeClass) -> String {
    match class.above {
        0 => format!("up to {} {}", class.up_to, class.resource),
        above => format!("over {above}, to {} {}", class.up_to, class.resource),
    }
}

/// The totals of a run, each with its title.
pub(super) fn totals(summary: &Summary) -> Vec<(&'static str, String)> {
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

pub(super) fn by_resource(values: &BTreeMap<String, f64>, show: impl Fn(f64) -> String) -> String {
    let items: Vec<_> = values
        .iter()
        .map(|(name, &value)| format!("{name} {}", show(value)))
        .collect();
    if items.is_empty() {
        "none".into()
    } else {
        items.join(", ")
    }
}
