//! Requests, what they have booked, and why they wait.

use offerwheel::{Allocator, Reason, RequestView, Resources, Role, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::scene::{Scene, name_of};
use crate::http::status::paging::{Rank, Row, naturally, select};
use crate::http::status::query;

/// How many of a booking's agents are named. Each of the others shows it on its own page.
const MAX_AGENTS: usize = 8;

/// Names the request whose reason is wanted.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::http::status) struct Waiter {
    framework: String,
    #[serde(deserialize_with = "query::role")]
    role: Role,
    request: String,
}

impl Waiter {
    pub(in crate::http::status) fn reason(&self, allocator: &Allocator, now: Time) -> Value {
        let explain = |it| allocator.explain_request(it, &self.role, &self.request, now);
        let explained = allocator.find_framework(&self.framework).map(explain);
        // Its framework has gone, or has left the role.
        let Some(Ok(explained)) = explained else {
            return json!({"reason": Reason::NoRequests.code()});
        };
        json!({
            "reason": explained.reason().code(),
            "message": explained.to_string(),
            "expected_start": explained.expected_start().map(Time::as_secs_f64),
        })
    }
}

/// Lists the requests that wait, and those that are on offer.
pub(super) fn requests(scene: &Scene<'_>) -> Value {
    let rows = (scene.allocator.requests()).filter_map(|request| row(scene, request));
    select(scene.view, rows, |request| Some(describe(scene, &request)))
}

/// Lists the requests that have a hold.
pub(super) fn bookings(scene: &Scene<'_>) -> Value {
    let holders = scene.allocator.requests().filter(RequestView::is_holding);
    let rows = holders
        .take(scene.allocator.stats().holds)
        .filter(|it| scene.view.agent.is_none() || it.booked_agents().any(|id| scene.has_agent(id)))
        .filter_map(|request| row(scene, request));
    select(scene.view, rows, |request| {
        let mut agents = Vec::from_iter(request.booked_agents().map(|id| scene.agent_name(id)));
        agents.sort_unstable_by(|a, b| naturally(a, b));
        agents.dedup();
        let mut row = describe(scene, &request);
        row["agent_count"] = agents.len().into();
        row["agents"] = agents.into_iter().take(MAX_AGENTS).collect();
        row["holding_since"] = request.holding_since().map(Time::as_secs_f64).into();
        row["pinned"] = request.is_pinned().into();
        Some(row)
    })
}

fn row<'a>(scene: &Scene<'a>, request: RequestView<'a>) -> Option<Row<'a, RequestView<'a>>> {
    let name = name_of(request.key());
    let relevance = scene.view.search.relevance(name, |_| None)?;
    if !scene.view.has_role(request.role()) {
        return None;
    }
    let rank = match scene.view.sort.as_str() {
        "role" => Rank::Text(request.role().as_str()),
        "wants" => Rank::Number(request.count() as f64),
        "start" => request.expected_start().into(),
        "waited" => due_since(&request, scene.now).map_or(Rank::Blank, |since| {
            Rank::Number(scene.now.duration_since(since).as_secs_f64())
        }),
        _ => Rank::Text(name),
    };
    Some(Row {
        relevance,
        ..Row::new(rank, name, request)
    })
}

/// Since when a request has waited. Time before its `not_before` does not count, and it does not
/// wait while all of it is on offer.
fn due_since(request: &RequestView<'_>, now: Time) -> Option<Time> {
    let not_before = request.not_before().unwrap_or(Time::ZERO);
    let waits = not_before <= now && request.count() > request.on_offer();
    waits.then_some(request.waiting_since()?.max(not_before))
}

fn describe(scene: &Scene<'_>, request: &RequestView<'_>) -> Value {
    let part = |name: Option<&str>, each: &Resources, count: u64, min_count: Option<u64>| json!({"part": name, "resources": each.to_string(), "count": count, "min_count": min_count});
    let named = request.parts().map(|(name, each, count)| {
        part(Some(name_of(name)), each, count, request.min_count_of(name))
    });
    let mut parts = Vec::from_iter(named);
    if parts.is_empty() {
        let each = request.resources();
        parts.push(part(None, each, request.count(), request.min_count()));
    }
    json!({
        "framework": scene.framework_name(request.framework()),
        "role": request.role().as_str(),
        "request": name_of(request.key()),
        "parts": parts,
        "alternatives": Vec::from_iter(request.alternatives().map(Resources::to_string)),
        "count": request.count(),
        "on_offer": request.on_offer(),
        "gang": request.is_gang(),
        "priority": request.priority(),
        "duration": request.duration().map(|it| it.as_secs_f64()),
        "not_before": request.not_before().map(Time::as_secs_f64),
        "waiting_since": due_since(request, scene.now).map(Time::as_secs_f64),
        "expected_start": request.expected_start().map(Time::as_secs_f64),
    })
}
