//! One HTML page that stands by itself: the answers, then the details, then what the run was.
//!
//! The template escapes every value put into it.

mod about;
mod chart;
mod comparison;
mod detail;
mod peaks;
mod table;
mod timeline;
mod tracks;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(in crate::simulate) use about::About;
use detail::Detail;

use super::results::Results;
use super::{format, longest, never_ran};
use crate::simulate::engine::Outcome;
use crate::simulate::model::Scenario;
use crate::terminal::safe;

/// The page may load nothing, and run only `sort.js`. After a change to that, put here what
/// `openssl sha256 -binary sort.js | base64` prints.
const SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; \
    script-src 'sha256-oYHk9S5E2psQs2wT5i4kyEsoHaGYdr0e3OgqYMJjvgw='";

pub(in crate::simulate) fn report(
    about: &About,
    scenario: &Scenario,
    outcome: &Outcome,
    results: &Results,
) -> String {
    let detail = Detail::new(scenario, outcome, &results.summary);
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(SECURITY_POLICY);
                title { (safe(&about.title)) " · offerwheel simulate" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                (header(about, results))
                main {
                    (what_never_ran(results))
                    @if results.compared.is_empty() {
                        (who_waited_longest(results))
                        (about.warnings())
                        h2 { "Totals" }
                    } @else {
                        @for compared in &results.compared { (comparison::section(results, compared)) }
                        (comparison::policies(results))
                        (who_waited_longest(results))
                        (about.warnings())
                        h2.part { (safe(&results.policy)) " " small { "in detail" } }
                    }
                    (detail.sections())
                    (about.section(&scenario.cluster, results))
                }
                script type="module" { (PreEscaped(include_str!("sort.js"))) }
            }
        }
    };
    markup.into_string()
}

fn header(about: &About, results: &Results) -> Markup {
    let summary = &results.summary;
    html! {
        header {
            h1 { (safe(&about.title)) " " small { "offerwheel simulate" } }
            p {
                (format::jobs(summary.jobs)) " on " (format::nodes(summary.nodes))
                " (" (safe(&format::capacity(&summary.capacity))) ")"
                @if let Some(period) = summary.calendar.period(summary.span_seconds) { ", " (period) }
                "."
                @if results.policies().all(|(_, it)| it.never_ran() == 0) { " Every job ran." }
                @if !about.warnings.is_empty() {
                    " " a href="#warnings" { "Warnings: " (format::count(about.warnings.len())) } "."
                }
            }
        }
    }
}

fn what_never_ran(results: &Results) -> Markup {
    let runs = never_ran::of(results);
    html! {
        @if !runs.is_empty() { h2 { "What never ran" } }
        @for run in &runs {
            .alert {
                p { b { (safe(&run.headline)) } }
                @for detail in &run.details { p { (safe(detail)) } }
            }
        }
    }
}

fn who_waited_longest(results: &Results) -> Markup {
    let (titles, rows) = longest::table(results);
    let title = longest::HEADING;
    html! {
        h2 {
            (title)
            @if !rows.is_empty() && results.summary.calendar.origin_unix_seconds.is_none() {
                " " small { "times count from the first arrival" }
            }
        }
        @if rows.is_empty() { p { "No job that ran had to wait." } } @else { (table::of_cells(title, &titles, rows)) }
    }
}
