//! The status page: its files, and the routes that they read.
//!
//! Those routes are the page's own, and change with it. However many pages are open, each kind of
//! answer takes a small share of the time, and is given to all who ask while it is fresh.

mod agents;
mod cache;
mod gauges;
mod views;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::Uri;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;

use super::context::{Context, offload};
use super::refusal::Refusal;
use super::turns::Turn;
use cache::Cache;
use views::{Show, View};

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The path, type and text of each.
#[rustfmt::skip]
const FILES: [(&str, &str, &str); 7] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/status/page/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/status/page/main.js", SCRIPT, include_str!("page/main.js")),
    ("/status/page/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/status/page/format.js", SCRIPT, include_str!("page/format.js")),
    ("/status/page/gauges.js", SCRIPT, include_str!("page/gauges.js")),
    ("/status/page/views.js", SCRIPT, include_str!("page/views.js")),
];

/// Even if a name were ever taken for markup, it could run nothing and send nothing anywhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

struct Status {
    context: Arc<Context>,
    /// Apart from the others, since it must not wait for the allocator as they do.
    gauges: Cache,
    views: Cache,
    /// Apart from the views, so that slow reasons do not keep the rows from showing.
    reasons: Cache,
}

pub(super) fn files() -> Router {
    FILES
        .into_iter()
        .fold(Router::new(), |routes, (path, media_type, text)| {
            let headers = [
                (CONTENT_TYPE, media_type),
                (CONTENT_SECURITY_POLICY, POLICY),
                (CACHE_CONTROL, "no-cache"),
            ];
            routes.route(path, get((headers, text)))
        })
}

pub(super) fn data(context: Arc<Context>) -> Router {
    let status = Status {
        context,
        gauges: Cache::new(Duration::from_secs(1)),
        views: Cache::new(Duration::from_secs(2)),
        reasons: Cache::new(Duration::from_secs(2)),
    };
    Router::new()
        .route("/status/gauges", get(gauges))
        .route("/status/view", get(view))
        .with_state(Arc::new(status))
}

async fn gauges(State(status): State<Arc<Status>>) -> Result<impl IntoResponse, Refusal> {
    let context = Arc::clone(&status.context);
    let read =
        async |mut turn: Turn| offload(move || (turn.run(|| gauges::read(&context)), turn)).await;
    status.gauges.get("", read).await.map(json)
}

async fn view(
    State(status): State<Arc<Status>>,
    uri: Uri,
    view: Result<Query<View>, QueryRejection>,
) -> Result<impl IntoResponse, Refusal> {
    let Query(view) = view?;
    let cache = match view.show {
        Show::Reason => &status.reasons,
        _ => &status.views,
    };
    let host = &status.context.host;
    // The turn goes with the work, so that a stuck allocator is sent no more of it.
    let read = async |mut turn: Turn| {
        let seen = host.look(move |session, now| (turn.run(|| view.read(session, now)), turn));
        let (text, turn) = seen.await?;
        Ok((text?, turn))
    };
    let answer = cache.get(uri.query().unwrap_or_default(), read);
    let answer = status.context.closing.run_until_cancelled(answer).await;
    answer.ok_or_else(Refusal::stopping)?.map(json)
}

fn json(body: Bytes) -> impl IntoResponse {
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, body)
}
