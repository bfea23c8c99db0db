//! The top of the report when policies are compared.

use maud::{Markup, html};

use super::comparison::{self, CHANGE_TITLES, Change, Compared, Effect, POLICY_TITLES};
use super::summary::Summary;
use super::tally::Waits;
use super::{Results, format};
use crate::terminal::safe;

/// How many roles that gain, and that pay, get a bar.
const CHARTED: usize = 8;

/// How many are in the table below. The JSON has them all.
const LISTED: usize = 1000;

/// The jobs of one role, or of one size.
struct Bar<'a> {
    name: String,
    jobs: Option<usize>,
    before: &'a Waits,
    after: &'a Waits,
    headline: String,
}

pub(super) fn sections(results: &Results) -> Markup {
    html! {
        h2 { "Policies" }
        .scrolls { table {
            thead { tr { @for title in POLICY_TITLES { th { (title) } } } }
            @for row in comparison::policy_rows(results) { tr { @for cell in row { td { (safe(&cell)) } } } }
        } }
        @for compared in &results.compared { (section(results, compared)) }
    }
}

fn section(results: &Results, compared: &Compared) -> Markup {
    let roles =
        |effect| Vec::from_iter(compared.with_effect(effect).take(CHARTED).map(Bar::of_role));
    let charts = [
        ("Who gains most", roles(Effect::Gains)),
        ("Who pays most", roles(Effect::Pays)),
        ("By job size", sizes(&results.summary, &compared.summary)),
    ];
    // One scale, so that gains and losses can be weighed against each other.
    let longest = (charts.iter().flat_map(|(_, bars)| bars))
        .fold(1.0, |most, bar| bar.change().abs().max(most));
    html! {
        section.compared {
            h2 { (safe(&compared.policy)) " " small { "mean waits, against " (safe(&results.policy)) } }
            p { (compared.verdict()) }
            @if let Some(sentence) = format::left_out(&compared.summary) { p.left-out { (safe(&sentence)) } }
            .charts {
                @for (title, bars) in &charts {
                    div {
                        b { (title) }
                        @if bars.is_empty() { p { "None." } }
                        @for bar in bars { (bar.draw(longest)) }
                    }
                }
            }
            details open[compared.changes.len() <= CHARTED] {
                summary { "Every role, the largest change first" }
                .scrolls { table {
                    thead { tr { th { "role" } @for title in CHANGE_TITLES { th { (title) } } } }
                    @for change in compared.changes.iter().take(LISTED) {
                        tr.subtree[change.is_subtree] { td { (safe(&change.role)) } @for cell in change.cells() { td { (safe(&cell)) } } }
                    }
                } }
            }
        }
    }
}

fn sizes<'a>(own: &'a Summary, other: &'a Summary) -> Vec<Bar<'a>> {
    let bars = own.sizes.iter().filter_map(|before| {
        let after = (other.sizes.iter())
            .find(|it| (it.resource, it.up_to) == (before.resource, before.up_to))?;
        Some(Bar {
            name: format::size(before),
            jobs: None,
            headline: comparison::signed(comparison::wait_change(&before.waits, &after.waits)?),
            before: &before.waits,
            after: &after.waits,
        })
    });
    bars.collect()
}

impl<'a> Bar<'a> {
    fn of_role(change: &'a Change) -> Self {
        Self {
            name: change.role.clone(),
            jobs: Some(change.before.jobs),
            before: &change.before.waits,
            after: &change.after.waits,
            headline: change.headline(),
        }
    }

    fn change(&self) -> f64 {
        comparison::wait_change(self.before, self.after).unwrap_or(0.0)
    }

    fn draw(&self, longest: f64) -> Markup {
        let [before, after] =
            [self.before, self.after].map(|it| format::duration(it.mean_wait_seconds));
        html! {
            .change .pays[self.change() > 0.0] {
                span { (safe(&self.name)) @if let Some(jobs) = self.jobs { small { "(" (format::count(jobs)) @if jobs == 1 { " job)" } @else { " jobs)" } } } }
                span { small { (comparison::from_to(before, after)) } " " b { (self.headline) } }
                div style=(format!("width:{:.1}%", 100.0 * self.change().abs() / longest)) {}
            }
        }
    }
}
