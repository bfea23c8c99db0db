//! Figures in words, the same on the terminal and in the report.

use std::collections::BTreeMap;

use indicatif::{HumanCount, HumanFloatCount};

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

/// Shows each resource's amount times seconds as amount times hours.
pub(super) fn work(seconds: &BTreeMap<String, f64>) -> String {
    by_resource(seconds, |seconds| format!("{:.1}", seconds / 3600.0))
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
