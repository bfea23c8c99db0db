//! What the page shows without the allocator's help, from the same gauges as the metrics.

use offerwheel::{Amount, RoleMetrics, Time};
use offerwheel_memory::heap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::engine::unix_time;
use crate::http::context::Context;
use crate::http::idle_quota::{self, MAX_SHOWN, Warning};

#[derive(Serialize)]
struct Gauges<'a> {
    cluster: Value,
    roles: Vec<Role<'a>>,
    warnings: Vec<Warning>,
    /// How many are left out of those.
    more_warnings: usize,
}

/// Typed, since there can be thousands.
#[derive(Serialize)]
struct Role<'a> {
    role: &'a str,
    weight: f64,
    share: f64,
    filters: u64,
    waiting: u64,
    waiting_since: Option<f64>,
    resources: Vec<Use<'a>>,
}

#[derive(Serialize)]
struct Use<'a> {
    name: &'a str,
    held: f64,
    consumed: f64,
    past_use: f64,
    waiting: f64,
    guarantee: Option<f64>,
    limit: Option<f64>,
}

pub(super) fn read(context: &Context) -> String {
    let (snapshot, waiting_calls) = context.monitor.snapshot();
    let stats = snapshot.stats;
    let resources = (snapshot.resources.iter())
        .map(|it| json!({"name": it.name, "total": it.total.as_f64(), "held": it.held.as_f64()}));
    let cluster = json!({
        "now": seconds(unix_time()),
        "health": context.host.health().unwrap_or_else(|refusal| refusal.to_json()),
        "resources": Vec::from_iter(resources),
        "agents": stats.agents,
        "frameworks": stats.frameworks,
        "tasks": stats.tasks,
        "offers": stats.offers,
        "holds": stats.holds,
        "filters": stats.filters,
        "waiting_calls": waiting_calls,
        "heap": heap::stats().ok().map(|heap| heap.allocated),
    });
    let roles = snapshot.roles.iter().map(role).collect();
    let mut warnings = idle_quota::warnings(&snapshot);
    let more_warnings = warnings.len().saturating_sub(MAX_SHOWN);
    warnings.truncate(MAX_SHOWN);
    let gauges = Gauges {
        cluster,
        roles,
        warnings,
        more_warnings,
    };
    serde_json::to_string(&gauges).expect("every key is text")
}

pub(super) fn seconds(time: Time) -> f64 {
    time.duration_since(Time::ZERO).as_secs_f64()
}

fn role(role: &RoleMetrics) -> Role<'_> {
    let resources = role.resources.iter().map(|it| Use {
        name: &it.name,
        held: it.held.as_f64(),
        consumed: it.consumed.as_f64(),
        past_use: it.past_use.as_f64(),
        waiting: it.waiting.as_f64(),
        guarantee: it.guarantee.map(Amount::as_f64),
        limit: it.limit.map(Amount::as_f64),
    });
    Role {
        role: role.role.as_str(),
        weight: role.weight,
        share: role.share,
        filters: role.filters,
        waiting: role.waiting_requests,
        waiting_since: role.waiting_since.map(seconds),
        resources: resources.collect(),
    }
}
