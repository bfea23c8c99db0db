//! The top of the report when policies are compared.

use std::cmp::Ordering;

use maud::{Markup, html};

use super::table;
use crate::simulate::output::comparison::{self, CHANGE_TITLES, Compared, RoleChange, Shift};
use crate::simulate::output::results::{POLICY_TITLES, Results, policy_rows};
use crate::simulate::output::summary::{SizeClass, Summary};
use crate::simulate::output::tally::Waits;
use crate::simulate::output::{columns, format};
use crate::terminal::safe;

/// How many roles that gain, and that pay, get a bar.
const CHARTED: usize = 8;

/// How many are in the table below. The JSON has them all.
const LISTED: usize = 1000;

/// The jobs of one role, or of one size.
struct Bar {
    name: Markup,
    jobs: usize,
    before: Waits,
    after: Waits,
}

pub(super) fn policies(results: &Results) -> Markup {
    html! {
        h2 { "Policies" }
        (table::of_cells("Policies", &POLICY_TITLES, policy_rows(results)))
    }
}

pub(super) fn section(results: &Results, compared: &Compared) -> Markup {
    let own = results.policy.as_str();
    let policy = compared.policy.as_str();
    html! {
        section.compared {
            h2 { (safe(policy)) " " small { "against " (safe(own)) } }
            h3 { "What differs" }
            @if let Some(remark) = compared.remark(own) { p { (safe(&remark)) } }
            @if !compared.differences.is_empty() {
                .settings {
                    (table::of_cells(&format!("What differs in {policy}"), &["setting", own, policy], compared.difference_rows()))
                }
            }
            h3 { "Who gains and who pays " small { "by the total time that their jobs wait" } }
            @if let Some(caution) = compared.caution(&results.summary) { .alert { p { b { (caution) } } } }
            p { (compared.verdict()) }
            (charts(&results.summary, compared))
            (every_role(compared))
        }
    }
}

fn charts(own: &Summary, compared: &Compared) -> Markup {
    let roles = |sign: Ordering| {
        let roles = compared.roles().filter(|it| it.shift().sign() == sign);
        let charted = comparison::foremost(roles, CHARTED);
        Vec::from_iter(charted.into_iter().map(Bar::of_role))
    };
    let charts = [
        ("Who gains most", roles(Ordering::Less)),
        ("Who pays most", roles(Ordering::Greater)),
        ("By job size", sizes(own, &compared.summary)),
    ];
    // All charts share one scale, so that gains and losses can be weighed against each other.
    let longest = (charts.iter().flat_map(|(_, bars)| bars))
        .filter_map(|bar| bar.shift().seconds())
        .fold(1.0, |most: f64, seconds| most.max(seconds.abs()));
    html! {
        .charts {
            @for (title, bars) in &charts {
                div role="group" aria-label=(title) {
                    h4 { (title) }
                    @if bars.is_empty() { p { "None." } }
                    @for bar in bars { (bar.draw(longest)) }
                }
            }
        }
    }
}

fn every_role(compared: &Compared) -> Markup {
    let listed = comparison::foremost(compared.changes.iter(), LISTED);
    let rows = html! {
        @for change in &listed {
            tr.subtree[change.is_subtree] {
                th scope="row" { (name(change)) }
                @for cell in change.cells() { (cell) }
            }
        }
    };
    let label = format!("Roles under {}", compared.policy);
    html! {
        details open[listed.len() <= CHARTED] {
            summary {
                @if listed.len() < compared.changes.len() { (format::count(listed.len())) " roles" } @else { "Every role" }
                ", the largest change first"
            }
            (table::frame(&label, table::titles(&CHANGE_TITLES), rows))
        }
    }
}

fn name(change: &RoleChange) -> Markup {
    html! { (safe(&change.role)) @if change.settings_changed { " " mark { "changed" } } }
}

/// Makes a bar for each size of job, even one of which no job finished under one policy.
fn sizes(own: &Summary, other: &Summary) -> Vec<Bar> {
    let key = |class: &SizeClass| (class.resource, class.up_to);
    let mut classes = Vec::from_iter(own.sizes.iter().chain(&other.sizes));
    classes.sort_by_key(|class| key(class));
    classes.dedup_by_key(|class| key(class));
    let bars = classes.into_iter().map(|class| {
        let [before, after] = [own, other].map(|summary| {
            let same = summary.sizes.iter().find(|it| key(it) == key(class));
            same.map(|it| it.waits.clone()).unwrap_or_default()
        });
        Bar {
            name: html! { (columns::size(class)) },
            jobs: before.finished.max(after.finished),
            before,
            after,
        }
    });
    bars.collect()
}

impl Bar {
    fn of_role(change: &RoleChange) -> Self {
        Self {
            name: name(change),
            jobs: change.before.jobs,
            before: change.before.waits.clone(),
            after: change.after.waits.clone(),
        }
    }

    fn shift(&self) -> Shift {
        Shift::between(&self.before, &self.after)
    }

    fn draw(&self, longest: f64) -> Markup {
        let shift = self.shift();
        let seconds = shift.seconds();
        // Jobs that never run are off any scale of time.
        let length = seconds.map_or(1.0, |it| it.abs() / longest);
        html! {
            .change.pays[shift.sign().is_gt()].off-scale[seconds.is_none()] {
                span { (self.name) }
                b { (shift.cell().text) }
                small {
                    (format::jobs(self.jobs))
                    @if seconds.is_some() {
                        ", mean wait " (columns::mean_wait(&self.before).then(columns::mean_wait(&self.after)).text)
                    } @else {
                        ", finished " (format::count(self.before.finished)) " → " (format::count(self.after.finished))
                    }
                }
                .bar style=(format!("width:{:.1}%", 100.0 * length)) {}
            }
        }
    }
}
