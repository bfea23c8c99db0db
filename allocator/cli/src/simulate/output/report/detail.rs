//! One run in detail: its totals, its charts over time, and its tables.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::chart::{self, Scale};
use super::table;
use super::timeline::TimeAxis;
use super::tracks::{RoleTracks, Share, Tracks};
use crate::simulate::engine::Outcome;
use crate::simulate::model::Scenario;
use crate::simulate::output::cell::Cell;
use crate::simulate::output::columns::{self, SHARE_TITLES, WAIT_TITLES};
use crate::simulate::output::summary::Summary;
use crate::simulate::output::tally::Waits;
use crate::simulate::output::{format, totals};
use crate::terminal::safe;

/// How many shares get a full chart. If there are more, each has a small one in the table.
const FULL_CHARTS: usize = 9;

/// The style sheet has this many colours for lines.
const COLOURS: usize = 6;

pub(super) struct Detail<'a> {
    scenario: &'a Scenario,
    outcome: &'a Outcome,
    summary: &'a Summary,
    axis: TimeAxis,
    tracks: Tracks<'a>,
}

impl<'a> Detail<'a> {
    pub(super) fn new(scenario: &'a Scenario, outcome: &'a Outcome, summary: &'a Summary) -> Self {
        let axis = TimeAxis::new(outcome, summary.calendar);
        let tracks = Tracks::new(scenario, outcome, &summary.by_role, &axis);
        Self {
            scenario,
            outcome,
            summary,
            axis,
            tracks,
        }
    }

    pub(super) fn sections(&self) -> Markup {
        html! {
            dl.totals {
                @for (title, figures) in totals::of(self.summary) { div { dt { (title) } dd { (safe(&figures)) } } }
            }
            (self.cluster())
            (self.shares())
            (self.roles())
            (self.sizes())
        }
    }

    fn cluster(&self) -> Markup {
        let whole = Scale::percent(1.0);
        let colour = |index: usize| format!("colour-{}", index % COLOURS);
        let lines = html! {
            @for (index, values) in self.tracks.utilisation.iter().enumerate() { (chart::line(values, whole, &colour(index))) }
        };
        let mut counts = vec![("Jobs waiting", self.longest_queue(), &self.tracks.waiting)];
        if self.summary.filters.peak > 0 {
            let peak = format!("peak {}", format::count(self.summary.filters.peak));
            counts.push(("Live filters", peak, &self.tracks.filters));
        }
        html! {
            h2 { "Cluster " small { (self.axis.describe()) } }
            .charts.fill {
                figure {
                    figcaption {
                        b { "Utilisation" }
                        @for (index, name) in self.scenario.cluster.names().enumerate() { " " span class={ "key " (colour(index)) } { (safe(name)) } }
                    }
                    (chart::with_axes("Utilisation", &self.axis, whole, lines))
                }
                @for (title, peak, values) in counts {
                    @let scale = Scale::count(values);
                    figure {
                        figcaption { b { (title) } " " span { (peak) } }
                        (chart::with_axes(title, &self.axis, scale, chart::area(values, scale)))
                    }
                }
            }
        }
    }

    fn longest_queue(&self) -> String {
        let samples = self.outcome.samples.iter().filter(|it| it.waiting > 0);
        let peak = samples.min_by_key(|it| Reverse(it.waiting));
        peak.map_or("none".into(), |peak| {
            let seconds = peak.time.as_millis() as f64 / 1000.0;
            let when = self.summary.calendar.moment(seconds);
            format!("peak {}, at {when}", format::count(peak.waiting))
        })
    }

    fn shares(&self) -> Markup {
        let mut charted: Vec<_> = self.all_shares().take(FULL_CHARTS).collect();
        charted.sort_by_key(|(role, _)| role.place);
        let heights = charted.iter().map(|(_, share)| share.height());
        let scale = Scale::percent(heights.fold(0.0, f64::max));
        html! {
            h2 {
                "Share of the cluster " small {
                    (self.axis.describe())
                    @if self.has_sparklines() { "; roles in the policy first, then the largest; the rest are in the table" }
                }
            }
            .charts {
                @for (role, share) in charted {
                    @let name = self.name(role);
                    figure {
                        figcaption {
                            b { (name) } " " span { (safe(share.of)) ", peak " (format::percent(share.peak)) } (terms(role, share))
                        }
                        (chart::with_axes(&format!("The share of {name}"), &self.axis, scale, chart::share_marks(share, scale)))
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
        let titles = html! {
            (table::titles(&["role", "jobs"]))
            (wait_titles())
            (table::titles(&["max wait began"]))
            (table::titles(columns::logged_title(self.summary).as_slice()))
            (table::titles(&SHARE_TITLES))
            (table::titles(&["peak"]))
            @if has_sparklines { th.drawing scope="col" { "share over time, to its own scale" } }
        };
        let rows = html! {
            @for role in &listed {
                @let figures = &figures[role.place];
                @let began = figures.longest_wait.as_ref().map(|it| it.submit_seconds);
                tr.subtree[self.summary.by_role.accounts.list[role.place].is_subtree] {
                    th scope="row" { (self.name(role)) }
                    (Cell::count(figures.jobs))
                    (wait_cells(&figures.waits, longest))
                    (Cell::of(began, |it| self.summary.calendar.moment(it)))
                    @if let Some(cell) = columns::logged_cell(self.summary, figures) { (cell) }
                    @for cell in columns::share_cells(figures) { (cell) }
                    (Cell::of(Some(role.peak), format::percent))
                    @if has_sparklines { td.drawing { @for share in &role.shares { (small_chart(role, share)) } } }
                }
            }
        };
        html! {
            h2 {
                "Roles " small {
                    (format::count(listed.len())) " listed; share is the mean over the run, contended the mean while two or more roles had jobs waiting, and peak the most at any instant"
                    @if listed.len() < figures.len() { "; " (format::count(figures.len() - listed.len())) " smaller ones are left out" }
                }
            }
            .dense[has_sparklines] { (table::frame("Roles", titles, rows)) }
        }
    }

    fn sizes(&self) -> Markup {
        let sizes = &self.summary.sizes;
        let longest = longest_mean(sizes.iter().map(|class| &class.waits));
        let title = "Waits by job size";
        let titles = html! { (table::titles(&["job size"])) (wait_titles()) };
        let rows = html! {
            @for (place, class) in sizes.iter().enumerate() {
                tr { th scope="row" data-key=(place) { (columns::size(class)) } (wait_cells(&class.waits, longest)) }
            }
        };
        html! { @if sizes.len() > 1 { h2 { (title) } (table::frame(title, titles, rows)) } }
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
            @if policy.tier != 0 { " " span { "tier " (policy.tier) } }
            @if policy.weight != 1.0 { " " span { "weight " (policy.weight) } }
            @if let Some(bound) = share.guarantee {
                " " span.key.guarantee { "guarantee " (bound.amount) @if policy.lend { ", lent" } }
            }
            @if let Some(bound) = share.limit { " " span.key.limit { "limit " (bound.amount) } }
        }
    }
}

fn small_chart(role: &RoleTracks<'_>, share: &Share<'_>) -> Markup {
    let has_quota = share.guarantee.or(share.limit).is_some();
    html! {
        .small {
            (chart::sparkline(share))
            @if has_quota { span { (safe(share.of)) } }
            (terms(role, share))
        }
    }
}

fn wait_titles() -> Markup {
    let [finished, mean, most, max] = WAIT_TITLES;
    html! {
        (table::titles(&[finished, mean]))
        th.scale scope="col" { "to scale" }
        (table::titles(&[most, max]))
    }
}

fn wait_cells(waits: &Waits, longest: f64) -> Markup {
    let [finished, mean, most, max] = columns::wait_cells(waits);
    html! {
        (finished) (mean)
        td.scale { .bar style=(format!("width:{:.1}%", 100.0 * waits.mean_wait_seconds / longest)) {} }
        (most) (max)
    }
}

fn longest_mean<'a>(waits: impl Iterator<Item = &'a Waits>) -> f64 {
    waits
        .map(|waits| waits.mean_wait_seconds)
        .fold(f64::MIN_POSITIVE, f64::max)
}
