//! The table of routes, and those that only read.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{ALLOW, CONTENT_TYPE};
use axum::middleware::{from_fn_with_state, map_response_with_state};
use axum::response::IntoResponse;
use axum::routing::{get, post};

use super::context::{Context, offload};
use super::guard::{self, Guard};
use super::host::Host;
use super::refusal::{Json, Refusal};
use super::{calls, events, openapi, profiler, state, status};

/// The routes that can be mounted among an embedder's own.
pub(super) fn router(guard: &Guard) -> Router {
    let context = &guard.context;
    let only_get = async || ([(ALLOW, "GET")], wrong_method().await);
    let public = from_fn_with_state(guard.clone(), guard::public);
    let members = match &context.host {
        Host::Memory { .. } => Router::new(),
        #[cfg(feature = "raft")]
        Host::Durable(node) => super::durable::routes(Arc::clone(node)),
    };
    members
        .route("/v1/calls", post(calls::post))
        // Opening a stream changes the framework, which `HEAD` must not do.
        .route(
            events::PATH,
            get(events::get).head(only_get).fallback(only_get),
        )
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
        .method_not_allowed_fallback(wrong_method)
        .route_layer(from_fn_with_state(guard.clone(), guard::protected))
        .route("/health", get(health).fallback(wrong_method).layer(public))
        .route_layer(map_response_with_state(Arc::clone(context), guard::stamp))
        .with_state(Arc::clone(context))
}

/// The status page and the answer to every other path, for a service with a listener of its own.
pub(super) fn standalone(guard: &Guard) -> Router {
    let guarded = |routes: Router| routes.method_not_allowed_fallback(wrong_method);
    let public = from_fn_with_state(guard.clone(), guard::public);
    let protected = from_fn_with_state(guard.clone(), guard::protected);
    (guarded(status::files()).route_layer(public))
        .merge(guarded(status::data(Arc::clone(&guard.context))).route_layer(protected))
        .fallback(not_found)
        .layer(map_response_with_state(
            Arc::clone(&guard.context),
            guard::stamp,
        ))
        .merge(router(guard))
}

async fn not_found() -> Refusal {
    let message = "the routes are /, /v1/calls, /v1/events, /v1/state/WHAT, /v1/backup, /health, \
                   /metrics, /metrics/snapshot, and \
                   /memory-profiler/{statistics,state,start,stop,download/raw,download/pprof}";
    Refusal::new(StatusCode::NOT_FOUND, "unknown_route", message)
}

async fn wrong_method() -> Refusal {
    let message = "calls, and starting or stopping a profile, take POST; the rest take GET";
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message)
}

async fn health(State(context): State<Arc<Context>>) -> Result<Json, Refusal> {
    if context.closing.is_cancelled() {
        return Err(Refusal::stopping());
    }
    context.host.health().map(Json)
}

async fn backup(State(context): State<Arc<Context>>) -> Result<impl IntoResponse, Refusal> {
    let _seat = context.take_seat()?;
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
