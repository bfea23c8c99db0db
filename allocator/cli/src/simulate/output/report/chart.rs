//! Charts as inline SVG. Colours and fonts are left to the style sheet.

use maud::{Markup, html};

use super::timeline::{STEPS, TimeAxis};
use super::tracks::Share;
use crate::simulate::output::format;

/// The height of the plotting area in its own units; its width is [`STEPS`].
const HEIGHT: f64 = 1000.0;

/// The vertical axis, from zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    top: f64,
    is_percent: bool,
}

impl Scale {
    pub(super) fn percent(peak: f64) -> Self {
        Self {
            top: round_up(peak * 100.0).min(100.0) / 100.0,
            is_percent: true,
        }
    }

    pub(super) fn count(values: &[f64]) -> Self {
        Self {
            top: round_up(values.iter().copied().fold(0.0, f64::max)),
            is_percent: false,
        }
    }

    fn y(self, value: f64) -> f64 {
        (HEIGHT * (1.0 - value / self.top)).round().max(0.0)
    }

    fn label(self, part: f64) -> String {
        let value = self.top * part;
        if self.is_percent {
            format!("{:.0}%", value * 100.0)
        } else {
            format::count(value as usize)
        }
    }
}

/// The next round number whose half is whole.
fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.max(1.0).log10().floor());
    let steps = [2.0, 4.0, 6.0, 8.0, 10.0].map(|step| step * power);
    // The margin keeps a sum that is a hair over 100% from taking the next step.
    let fits = |top: &f64| value <= top * 1.000_001;
    Some(power)
        .filter(|top| *top > 1.0 && fits(top))
        .or(steps.into_iter().find(fits))
        .unwrap_or(value)
}

/// Draws `marks` between two labelled axes.
pub(super) fn with_axes(title: &str, axis: &TimeAxis, scale: Scale, marks: Markup) -> Markup {
    let along = |position: f64| format!("{:.1}%", position * 100.0);
    html! {
        svg.chart role="img" aria-label={ (title) " over time" } {
            @for part in [0.0, 0.5, 1.0] {
                @let y = along(1.0 - part);
                line.grid x2="100%" y1=(y) y2=(y) {}
                text x="-6" y=(y) dy="4" text-anchor="end" { (scale.label(part)) }
            }
            @for (position, label) in axis.ticks() {
                text x=(along(position)) y="100%" dy="15" text-anchor="middle" { (label) }
            }
            (plot(marks))
        }
    }
}

/// A small chart without axes, on a scale of its own.
pub(super) fn sparkline(share: &Share<'_>) -> Markup {
    let scale = Scale {
        top: share.height().max(f64::MIN_POSITIVE),
        is_percent: true,
    };
    html! { svg.spark role="img" aria-label="Share over time" { (plot(share_marks(share, scale))) } }
}

pub(super) fn share_marks(share: &Share<'_>, scale: Scale) -> Markup {
    html! {
        (area(&share.values, scale))
        @for (class, bound) in [("guarantee", share.guarantee), ("limit", share.limit)] {
            @if let Some(bound) = bound {
                path class=(class) d={ "M0 " (scale.y(bound.fraction)) "H" (STEPS) } {}
            }
        }
    }
}

pub(super) fn area(values: &[f64], scale: Scale) -> Markup {
    html! { path.area d={ "M0 " (HEIGHT) "V" (outline(values, scale)) "V" (HEIGHT) "Z" } {} }
}

pub(super) fn line(values: &[f64], scale: Scale, class: &str) -> Markup {
    html! { path class={ "line " (class) } d={ "M0 " (outline(values, scale)) } {} }
}

fn plot(marks: Markup) -> Markup {
    html! { svg viewBox={ "0 0 " (STEPS) " " (HEIGHT) } preserveAspectRatio="none" { (marks) } }
}

/// The path of a staircase through `values`. Equal steps are joined to keep the file small.
fn outline(values: &[f64], scale: Scale) -> String {
    let heights: Vec<_> = values.iter().map(|&value| scale.y(value)).collect();
    let stairs = heights
        .chunk_by(|a, b| a == b)
        .map(|run| format!("{}h{}", run[0], run.len()));
    stairs.collect::<Vec<_>>().join("V")
}
