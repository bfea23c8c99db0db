//! The table of roles. It comes from the gauges, and so goes on while the allocator is stuck.

use std::collections::HashMap;
use std::ops::Range;

use offerwheel::{Amount, Role, RoleMetrics, Snapshot, Time};
use serde_json::{Value, json};

use super::gauges::Gauges;
use super::paging::{self, ROWS, Rank, Row};
use super::query::View;
use super::search::Relevance;

/// The children of each role, by its path. The top roles are under the empty path.
type Children<'a> = HashMap<&'a str, Vec<&'a RoleMetrics>>;

/// The roles that a search finds, or else the tree from the view's role down.
pub(super) fn page(gauges: &Gauges, view: &View) -> Value {
    let snapshot = &gauges.snapshot;
    let roles = || snapshot.roles.iter().filter(|it| view.has_role(&it.role));
    let mut page = if view.search.is_empty() {
        tree(snapshot, view, roles())
    } else {
        let found = roles().filter_map(|role| {
            let (_, last) = split(role);
            let relevance =
                (view.search).relevance(role.role.as_str(), |it| it.in_details([last]))?;
            Some(row(view, role, relevance))
        });
        paging::select(view, found, |role| Some(describe(snapshot, role)))
    };
    page["now"] = gauges.now.as_secs_f64().into();
    page
}

/// Lists the tree with siblings in order. It has as many levels as fit on one page, but always
/// shows the children of the view's role.
fn tree<'a>(
    snapshot: &Snapshot,
    view: &View,
    roles: impl Iterator<Item = &'a RoleMetrics>,
) -> Value {
    let mut children = Children::new();
    roles.for_each(|role| children.entry(split(role).0).or_default().push(role));
    let parent = view.role.as_ref().and_then(Role::parent);
    let top = parent.as_ref().map_or("", Role::as_str);
    let least = if view.role.is_some() { 2 } else { 1 };
    let levels = levels_that_fit(&children, top).max(least);

    let mut rows = Vec::new();
    add_rows(&children, view, top, 0..levels, &mut rows);
    let first = paging::first_row(view, rows.len());
    let shown = rows[first..].iter().take(ROWS).map(|&(depth, role)| {
        let hidden = (children.get(role.role.as_str())).filter(|_| depth + 1 == levels);
        let mut row = describe(snapshot, role);
        row["depth"] = depth.into();
        row["hidden_children"] = hidden.map_or(0, Vec::len).into();
        row
    });
    paging::page(first, rows.len(), shown)
}

fn levels_that_fit(children: &Children<'_>, top: &str) -> usize {
    let mut level = vec![top];
    let mut levels = 0;
    let mut rows = 0;
    loop {
        let below = level.iter().filter_map(|&it| children.get(it)).flatten();
        level = below.map(|it| it.role.as_str()).collect();
        rows += level.len();
        if level.is_empty() || rows > ROWS {
            return levels;
        }
        levels += 1;
    }
}

/// Adds the children of `parent` at the first of `depths`, each followed by its own subtree.
fn add_rows<'a>(
    children: &Children<'a>,
    view: &View,
    parent: &str,
    mut depths: Range<usize>,
    rows: &mut Vec<(usize, &'a RoleMetrics)>,
) {
    let Some((depth, siblings)) = depths.next().zip(children.get(parent)) else {
        return;
    };
    let mut siblings = Vec::from_iter(siblings.iter().map(|role| row(view, role, Relevance::Part)));
    siblings.sort_unstable_by(|a, b| a.compare(b, view.descending));
    for Row { name, item, .. } in siblings {
        rows.push((depth, item));
        add_rows(children, view, name, depths.clone(), rows);
    }
}

/// Splits a role into its parent's path and its own name.
fn split(role: &RoleMetrics) -> (&str, &str) {
    let path = role.role.as_str();
    path.rsplit_once('/').unwrap_or(("", path))
}

fn row<'a>(view: &View, role: &'a RoleMetrics, relevance: Relevance) -> Row<'a, &'a RoleMetrics> {
    let name = role.role.as_str();
    let rank = match view.sort.as_str() {
        "tier" => Rank::Number(role.tier.into()),
        "share" => Rank::Number(role.share * role.weight),
        "queue" => Rank::Number(role.waiting_requests as f64),
        _ => Rank::Text(name),
    };
    Row {
        relevance,
        ..Row::new(rank, name, role)
    }
}

fn describe(snapshot: &Snapshot, role: &RoleMetrics) -> Value {
    let resources = role.resources.iter().map(|it| {
        let in_cluster = snapshot.resources.iter().find(|all| all.name == it.name);
        json!({
            "name": it.name,
            "total": in_cluster.map_or(0.0, |all| all.total.as_f64()),
            "held": it.held.as_f64(),
            "consumed": it.consumed.as_f64(),
            "past_use": it.past_use.as_f64(),
            "waiting": it.waiting.as_f64(),
            "guarantee": it.guarantee.map(Amount::as_f64),
            "limit": it.limit.map(Amount::as_f64),
        })
    });
    json!({
        "role": role.role.as_str(),
        "weight": role.weight,
        "tier": role.tier,
        "share": role.share,
        "waiting": role.waiting_requests,
        "waiting_since": role.waiting_since.map(Time::as_secs_f64),
        "resources": Vec::from_iter(resources),
    })
}
