//! The columns that several tables share, on the terminal and in the report.

use super::cell::Cell;
use super::format::{duration, percent};
use super::summary::{RoleFigures, SizeClass, Summary};
use super::tally::Waits;

pub(super) const WAIT_TITLES: [&str; 4] = ["finished", "mean wait", "95% wait", "max wait"];

pub(super) const SHARE_TITLES: [&str; 2] = ["share", "contended"];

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

pub(super) fn size(class: &SizeClass) -> String {
    match class.above {
        0 => format!("up to {} {}", class.up_to, class.resource),
        above => format!("over {above}, to {} {}", class.up_to, class.resource),
    }
}

pub(super) fn slowdown(waits: &Waits) -> Cell {
    let mean = (waits.finished > 0).then_some(waits.mean_bounded_slowdown);
    Cell::of(mean, |mean| format!("{mean:.1}"))
}
