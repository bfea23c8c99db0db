//! One self-contained HTML page, without scripts. The template escapes every value put into it.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{self, Scale};
use super::format::{self, SHARE_TITLES, WAIT_TITLES};
use super::summary::Summary;
use super::tally::Waits;
use super::timeline::TimeAxis;
use super::tracks::{RoleTracks, Share, Tracks};
use super::{Results, comparison_report};
use crate::simulate::engine::Outcome;
use crate::simulate::model::Scenario;
use crate::terminal::safe;

/// How many shares get a full chart. If there are more, each has a small one in the table.
const FULL_CHARTS: usize = 9;

/// The style sheet has this many colours for lines.
const COLOURS: usize = 6;

pub(in crate::simulate) fn report(
    title: &str,
    scenario: &Scenario,
    outcome: &Outcome,
    results: &Results,
) -> String {
    let summary = &results.summary;
    let axis = TimeAxis::new(outcome);
    let tracks = Tracks::new(scenario, outcome, &summary.by_role, &axis);
    let page = Page {
        scenario,
        summary,
        axis,
        tracks,
    };
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (safe(title)) " · offerwheel simulate" }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { (safe(title)) " " small { "offerwheel simulate" } }
                @if !results.compared.is_empty() {
                    (comparison_report::sections(results))
                    h1 { (safe(&results.policy)) " " small { "in detail" } }
                }
                (page.totals())
                (page.cluster())
                (page.shares())
                // A long table goes last.
                @if page.has_sparklines() {
                    (page.sizes()) (page.roles())
                } @else {
                    (page.roles()) (page.sizes())
                }
            }
        }
    };
    markup.into_string()
}

struct Page<'a> {
    scenario: &'a Scenario,
    summary: &'a Summary,
    axis: TimeAxis,
    tracks: Tracks<'a>,
}

impl Page<'_> {
    fn totals(&self) -> Markup {
        html! {
            @if let Some(sentence) = format::left_out(self.summary) { p.left-out { (safe(&sentence)) } }
            dl { @for (title, figures) in format::totals(self.summary) { div { dt { (title) } dd { (safe(&figures)) } } } }
            @if !self.summary.not_started.is_empty() {
                ul.refused { @for sentence in format::not_started(self.summary) { li { (safe(&sentence)) } } }
            }
        }
    }

    fn cluster(&self) -> Markup {
        let whole = Scale::percent(1.0);
        let colour = |index: usize| format!("colour-{}", index % COLOURS);
        let lines = html! {
            @for (index, values) in self.tracks.utilisation.iter().enumerate() { (chart::line(values, whole, &colour(index))) }
        };
        let mut counts = vec![("Jobs waiting", &self.tracks.waiting)];
        if self.summary.filters.peak > 0 {
            counts.push(("Live filters", &self.tracks.filters));
        }
        html! {
            h2 { "Cluster" @if self.axis.is_logarithmic() { " " small { "time is on a logarithmic scale, as a few jobs outlast the rest" } } }
            .charts {
                figure {
                    figcaption {
                        b { "Utilisation" }
                        @for (index, name) in self.scenario.cluster.names().enumerate() { span class={ "key " (colour(index)) } { (safe(name)) } }
                    }
                    (chart::with_axes(&self.axis, whole, lines))
                }
                @for (title, values) in counts {
                    @let scale = Scale::count(values);
                    figure { figcaption { b { (title) } } (chart::with_axes(&self.axis, scale, chart::area(values, scale))) }
                }
            }
        }
    }

    fn shares(&self) -> Markup {
        let mut charted: Vec<_> = self.all_shares().take(FULL_CHARTS).collect();
        charted.sort_by_key(|(role, _)| role.place);
        let scale = Scale::percent(
            charted
                .iter()
                .map(|(_, share)| share.peak())
                .fold(0.0, f64::max),
        );
        html! {
            h2 {
                "Share of the cluster"
                @if self.has_sparklines() { " " small { "roles in the policy first, then the largest; the rest are in the table" } }
            }
            .charts {
                @for (role, share) in charted {
                    figure {
                        figcaption { b { (self.name(role)) } span { (safe(share.of)) } (terms(role, share)) }
                        (chart::with_axes(&self.axis, scale, chart::share_marks(share, scale)))
                    }
                }
            }
        }
    }

    fn roles(&self) -> Markup {
        let figures = &self.summary.by_role.figures;
        let mut listed: Vec<_> = self.tracks.roles.iter().collect();
        listed.sort_by_key(|role| role.place);
        let longest = longest_mean(listed.iter().map(|role| &figures[role.place].waits));
        let has_sparklines = self.has_sparklines();
        html! {
            h2 {
                "Roles " small {
                    "contended is the share while two or more roles had jobs waiting"
                    @if listed.len() < figures.len() { "; " (format::count(figures.len() - listed.len())) " smaller ones are left out" }
                }
            }
            table {
                thead { tr {
                    th { "role" }
                    @if has_sparklines { th.wide { "share over time, to its own peak" } }
                    @for title in SHARE_TITLES { th { (title) } }
                    th { "jobs" }
                    (wait_titles())
                    @if let Some(title) = format::logged_title(self.summary) { th { (title) } }
                } }
                @for role in listed {
                    @let figures = &figures[role.place];
                    tr.subtree[self.summary.by_role.accounts.list[role.place].is_subtree] {
                        td { (self.name(role)) }
                        @if has_sparklines { td.wide { @for share in &role.shares { (small_chart(role, share)) } } }
                        @for cell in format::share_cells(figures) { td { (cell) } }
                        td { (format::count(figures.jobs)) }
                        (wait_cells(&figures.waits, longest))
                        @if let Some(cell) = format::logged_cell(self.summary, figures) { td { (cell) } }
                    }
                }
            }
        }
    }

    fn sizes(&self) -> Markup {
        let sizes = &self.summary.sizes;
        let longest = longest_mean(sizes.iter().map(|class| &class.waits));
        html! {
            @if sizes.len() > 1 {
                h2 { "Waits by job size" }
                table {
                    thead { tr { th { "job size" } (wait_titles()) } }
                    @for class in sizes { tr { td { (format::size(class)) } (wait_cells(&class.waits, longest)) } }
                }
            }
        }
    }

    fn all_shares(&self) -> impl Iterator<Item = (&RoleTracks<'_>, &Share<'_>)> {
        self.tracks
            .roles
            .iter()
            .flat_map(|role| role.shares.iter().map(move |share| (role, share)))
    }

    fn has_sparklines(&self) -> bool {
        self.all_shares().nth(FULL_CHARTS).is_some()
    }

    fn name(&self, role: &RoleTracks<'_>) -> String {
        safe(&self.summary.by_role.accounts.list[role.place].to_string()).into_owned()
    }
}

/// What the policy says about this share.
fn terms(role: &RoleTracks<'_>, share: &Share<'_>) -> Markup {
    html! {
        @if let Some(policy) = role.policy {
            @if policy.tier != 0 { span { "tier " (policy.tier) } }
            @if policy.weight != 1.0 { span { "weight " (policy.weight) } }
            @if let Some(bound) = share.guarantee {
                span.key.guarantee { "guarantee " (bound.amount) @if policy.lend { ", lent" } }
            }
            @if let Some(bound) = share.limit { span.key.limit { "limit " (bound.amount) } }
        }
    }
}

fn small_chart(role: &RoleTracks<'_>, share: &Share<'_>) -> Markup {
    let has_quota = share.guarantee.or(share.limit).is_some();
    html! {
        .small {
            (chart::sparkline(share))
            span { (format::percent(share.peak())) }
            @if has_quota { span { (safe(share.of)) } }
            (terms(role, share))
        }
    }
}

fn wait_titles() -> Markup {
    html! { @for title in WAIT_TITLES { th { (title) } } th.bar { "mean wait, to scale" } }
}

fn wait_cells(waits: &Waits, longest: f64) -> Markup {
    html! {
        @for cell in format::wait_cells(waits) { td { (cell) } }
        td.bar { div style=(format!("width:{:.1}%", 100.0 * waits.mean_wait_seconds / longest)) {} }
    }
}

fn longest_mean<'a>(waits: impl Iterator<Item = &'a Waits>) -> f64 {
    waits
        .map(|waits| waits.mean_wait_seconds)
        .fold(f64::MIN_POSITIVE, f64::max)
}
