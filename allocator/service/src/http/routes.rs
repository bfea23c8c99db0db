//! The routes, and the handlers of those that only read. Each needs a row in `access::table`.

use std::sync::Arc;

use axum::extract::State;
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn_with_state, map_response_with_state};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Router};

use super::access::Caller;
use super::context::Context;
use super::host::Host;
use super::offload::offload;
use super::refusal::{Json, Refusal};
use super::{calls, events, guard, openapi, profiler, state, status};

/// The routes that can be mounted among an embedder's own.
#[cfg(feature = "axum-0-8")]
pub(super) fn router(context: &Arc<Context>) -> Router {
    guarded(api(context), context)
}

/// The routes of a service with its own listener, which adds the status page and an answer to
/// unknown paths.
pub(super) fn standalone(context: &Arc<Context>) -> Router {
    let page = status::files().merge(status::data(Arc::clone(context)));
    let stamp = map_response_with_state(Arc::clone(context), guard::stamp);
    guarded(api(context).merge(page), context).fallback(not_found.layer(stamp))
}

/// Puts the guard before `routes`. Routes that are added afterwards do not get it.
fn guarded(routes: Router, context: &Arc<Context>) -> Router {
    routes
        .route_layer(from_fn_with_state(Arc::clone(context), guard::admit))
        .route_layer(map_response_with_state(Arc::clone(context), guard::stamp))
}

fn api(context: &Arc<Context>) -> Router {
    let members = match &context.host {
        Host::Memory { .. } => Router::new(),
        #[cfg(feature = "raft")]
        Host::Durable(node) => super::durable::routes(Arc::clone(node)),
    };
    members
        .route("/v1/calls", post(calls::post))
        .route(events::PATH, get(events::get))
        .route("/v1/state/{what}", get(state::get))
        .route("/v1/backup", get(backup))
        .route("/v1/openapi.json", get(openapi::get))
        .route("/metrics", get(prometheus))
        .route("/metrics/snapshot", get(mesos_snapshot))
        .route("/memory-profiler/statistics", get(profiler::statistics))
        .route("/memory-profiler/state", get(profiler::state))
        .route("/memory-profiler/start", post(profiler::start))
        .route("/memory-profiler/stop", post(profiler::stop))
        .route("/memory-profiler/download/raw", get(profiler::download_raw))
        .route(
            "/memory-profiler/download/pprof",
            get(profiler::download_pprof),
        )
        .route("/health", get(health))
        .with_state(Arc::clone(context))
}

async fn not_found() -> Refusal {
    let message = "the routes are /, /v1/calls, /v1/events, /v1/state/WHAT, /v1/backup, /health, \
                   /v1/openapi.json, /metrics, /metrics/snapshot, and \
                   /memory-profiler/{statistics,state,start,stop,download/raw,download/pprof}";
    Refusal::new(StatusCode::NOT_FOUND, "unknown_route", message)
}

async fn health(State(context): State<Arc<Context>>) -> Result<Json, Refusal> {
    if context.closing.is_cancelled() {
        return Err(Refusal::stopping());
    }
    context.host.health().map(Json)
}

async fn backup(
    State(context): State<Arc<Context>>,
    Extension(caller): Extension<Arc<Caller>>,
) -> Result<impl IntoResponse, Refusal> {
    let _seat = context.take_seat(&caller)?;
    let backup = context.host.backup().await?;
    let age = if backup.is_current {
        "current"
    } else {
        "may-be-stale"
    };
    let media_type = [(CONTENT_TYPE, "application/octet-stream")];
    Ok((media_type, [("offerwheel-backup", age)], backup.saved))
}

async fn prometheus(State(context): State<Arc<Context>>) -> Result<impl IntoResponse, Refusal> {
    let text = offload(move || context.monitor.prometheus()).await?;
    Ok((
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        text,
    ))
}

async fn mesos_snapshot(State(context): State<Arc<Context>>) -> Result<impl IntoResponse, Refusal> {
    let json = offload(move || context.monitor.mesos_snapshot()).await?;
    Ok(([(CONTENT_TYPE, "application/json")], json))
}
