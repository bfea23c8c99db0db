//! Who may make a request.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::time::Instant;

use super::access::Caller;
use super::access::table::{self, Need};
use super::context::Context;
use super::refusal::Refusal;
use super::wire::names_loopback;
use super::{body, events};

pub(super) const RUN_HEADER: &str = "offerwheel-run";

/// Checks each request against the table of scopes, and tells the handler who its caller is.
pub(super) async fn admit(
    State(context): State<Arc<Context>>,
    mut request: Request,
    next: Next,
) -> Response {
    match check(&context, &mut request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => {
            let body = request.into_body().into_data_stream();
            body::discard(body, Instant::now(), &context);
            refusal.into_response()
        }
    }
}

/// Adds the headers that name the run, and that keep browsers from taking users' text for a page.
pub(super) async fn stamp(State(context): State<Arc<Context>>, response: Response) -> Response {
    let run = (context.host.run()).map(|run| [(RUN_HEADER, HeaderValue::from(run))]);
    (
        run,
        [(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"))],
        response,
    )
        .into_response()
}

fn check(context: &Context, request: &mut Request) -> Result<(), Refusal> {
    let path = request.uri().path();
    let need = table::of_route(request.method(), path)
        .ok_or_else(|| Refusal::wrong_method(table::methods_of(path)))?;
    let caller = match context.callers.without_token() {
        Some(caller) => check_local(request).map(|()| caller),
        None if need == Need::Nothing => return Ok(()),
        // Another site's page cannot know a token, so the checks on where a request comes from are
        // not needed.
        None => check_token(context, request),
    };
    let caller = caller.and_then(|caller| caller.check_route(need).map(|()| caller));
    #[cfg(feature = "raft")]
    if let (Err(_), super::host::Host::Durable(node)) = (&caller, &context.host) {
        node.report_stranger(request);
    }
    request.extensions_mut().insert(caller?);
    match need {
        Need::Nothing => Ok(()),
        _ => check_run(context.host.run(), request),
    }
}

fn check_token(context: &Context, request: &Request) -> Result<Arc<Caller>, Refusal> {
    let authorization = header(request, AUTHORIZATION.as_str());
    let caller = authorization.and_then(|value| context.callers.find(value));
    caller.ok_or_else(|| {
        let message = "send one of the service's tokens as `Authorization: Bearer TOKEN`";
        Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    })
}

fn check_local(request: &Request) -> Result<(), Refusal> {
    let forbidden = |message| Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", message));
    // This stops DNS rebinding: a page whose name resolves to loopback still sends that name.
    let host = header(request, HOST.as_str()).or(request.uri().authority().map(Authority::as_str));
    if !host.is_some_and(names_loopback) {
        return forbidden("without a token, `Host` must be localhost or a loopback address");
    }
    // Browsers send `Origin` with a page's `POST`, and `Sec-Fetch-Site` even with its images.
    let site = header(request, "sec-fetch-site");
    let from_page = request.headers().contains_key(ORIGIN) || site.is_some_and(|it| it != "none");
    let path = request.uri().path();
    let only_reads = request.method() == Method::GET && path != events::PATH;
    // The page itself holds nothing of the cluster, so a link from anywhere may open it.
    let opens_page = path == "/" && header(request, "sec-fetch-dest") == Some("document");
    if from_page && !(only_reads && (site == Some("same-origin") || opens_page)) {
        return forbidden("without a token, requests from other web pages are refused");
    }
    Ok(())
}

fn check_run(run: Option<u64>, request: &Request) -> Result<(), Refusal> {
    let Some(expected) = request.headers().get(RUN_HEADER) else {
        return Ok(());
    };
    if expected == HeaderValue::from(run.ok_or_else(Refusal::no_leader)?) {
        return Ok(());
    }
    let message = "the service has restarted without the state that it had: register again";
    Err(Refusal::new(
        StatusCode::PRECONDITION_FAILED,
        "restarted",
        message,
    ))
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}
