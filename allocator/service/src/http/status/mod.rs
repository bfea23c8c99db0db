//! The status page: its files, and the routes that they read.
//!
//! Those routes are the page's own, and change with it. However many pages are open, each kind of
//! work takes a small share of the time, and its answer is given to all who ask while it is fresh.

mod cache;
mod gauges;
mod paging;
mod query;
mod roles;
mod search;
mod views;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::Uri;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use offerwheel::{Allocator, Time};
use serde_json::Value;

use super::context::Context;
use super::offload::offload;
use super::refusal::Refusal;
use super::turns::{Turn, Turns};
use cache::Cache;
use gauges::Gauges;
use query::View;
use views::Waiter;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The path, media type and text of each file.
#[rustfmt::skip]
const FILES: [(&str, &str, &str); 16] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/status/page/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/status/page/address.js", SCRIPT, include_str!("page/address.js")),
    ("/status/page/agents.js", SCRIPT, include_str!("page/agents.js")),
    ("/status/page/cluster.js", SCRIPT, include_str!("page/cluster.js")),
    ("/status/page/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/status/page/feed.js", SCRIPT, include_str!("page/feed.js")),
    ("/status/page/format.js", SCRIPT, include_str!("page/format.js")),
    ("/status/page/main.js", SCRIPT, include_str!("page/main.js")),
    ("/status/page/patch.js", SCRIPT, include_str!("page/patch.js")),
    ("/status/page/roles.js", SCRIPT, include_str!("page/roles.js")),
    ("/status/page/screens.js", SCRIPT, include_str!("page/screens.js")),
    ("/status/page/section.js", SCRIPT, include_str!("page/section.js")),
    ("/status/page/table.js", SCRIPT, include_str!("page/table.js")),
    ("/status/page/timeline.js", SCRIPT, include_str!("page/timeline.js")),
    ("/status/page/work.js", SCRIPT, include_str!("page/work.js")),
];

/// Even if a name were ever taken for markup, it could run nothing and send nothing anywhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// The state of the page's routes. Each kind of work has its own queue, so that none waits behind
/// another.
struct StatusPage {
    context: Arc<Context>,
    gauges: Cache<Arc<Gauges>>,
    answers: Cache<Bytes>,
    /// Turns to read the gauges, which never wait for the allocator.
    readings: Turns,
    /// Turns for views that somebody has just opened. These are rare, so most need not wait.
    openings: Turns,
    /// Turns for views that a page already shows.
    refreshes: Turns,
    /// Turns to explain why a request waits. These cost most, since each runs a cycle.
    reasons: Turns,
}

type PageState = State<Arc<StatusPage>>;
type Asked<T> = Result<Query<T>, QueryRejection>;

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
    let fiftieth = || Turns::new(50, Duration::from_millis(200));
    let status = StatusPage {
        context,
        gauges: Cache::new(),
        answers: Cache::new(),
        readings: fiftieth(),
        // The burst is enough for dozens of searches of a large cluster.
        openings: Turns::new(25, Duration::from_secs(1)),
        refreshes: fiftieth(),
        reasons: fiftieth(),
    };
    Router::new()
        .route("/status/gauges", get(gauges))
        .route("/status/roles", get(roles))
        .route("/status/view", get(view))
        .route("/status/refresh", get(refresh))
        .route("/status/reason", get(reason))
        .with_state(Arc::new(status))
}

async fn gauges(State(status): PageState) -> Result<Response, Refusal> {
    let gauges = status.gauges().await?;
    Ok(json(gauges.cluster(&status.context.host).to_string()))
}

async fn roles(State(status): PageState, view: Asked<View>) -> Result<Response, Refusal> {
    let Query(view) = view?;
    let gauges = status.gauges().await?;
    let page = offload(move || roles::page(&gauges, &view)).await?;
    Ok(json(page.to_string()))
}

async fn view(State(status): PageState, uri: Uri, view: Asked<View>) -> Result<Response, Refusal> {
    let Query(view) = view?;
    let read = move |allocator: &Allocator, now| views::read(allocator, &view, now);
    status.look(&status.openings, &uri, read).await
}

async fn refresh(
    State(status): PageState,
    uri: Uri,
    view: Asked<View>,
) -> Result<Response, Refusal> {
    let Query(view) = view?;
    let read = move |allocator: &Allocator, now| views::read(allocator, &view, now);
    status.look(&status.refreshes, &uri, read).await
}

async fn reason(
    State(status): PageState,
    uri: Uri,
    who: Asked<Waiter>,
) -> Result<Response, Refusal> {
    let Query(who) = who?;
    let read = move |allocator: &Allocator, now| who.reason(allocator, now);
    status.look(&status.reasons, &uri, read).await
}

impl StatusPage {
    async fn gauges(&self) -> Result<Arc<Gauges>, Refusal> {
        let monitor = self.context.monitor.clone();
        let read = async |mut turn: Turn| {
            offload(move || (turn.run(|| Arc::new(Gauges::read(&monitor))), turn)).await
        };
        self.gauges.get("", &self.readings, read).await
    }

    /// Answers with what `read` finds in the state, and adds the time of that as `now`.
    async fn look(
        &self,
        turns: &Turns,
        uri: &Uri,
        read: impl FnOnce(&Allocator, Time) -> Value + Send + 'static,
    ) -> Result<Response, Refusal> {
        let host = &self.context.host;
        // The work holds the turn until it has run, so a stuck allocator is sent no more of it.
        let read = async |mut turn: Turn| {
            let seen = host
                .look(move |session, now| (turn.run(|| read(session.allocator(), now)), now, turn));
            let (mut answer, now, turn) = seen.await?;
            answer["now"] = now.as_secs_f64().into();
            Ok((Bytes::from(answer.to_string()), turn))
        };
        let answer = (self.answers).get(uri.query().unwrap_or_default(), turns, read);
        let answer = self.context.closing.run_until_cancelled(answer).await;
        answer.ok_or_else(Refusal::stopping)?.map(json)
    }
}

fn json(body: impl Into<Bytes>) -> Response {
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, body.into()).into_response()
}
