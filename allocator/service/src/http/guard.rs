//! Who may make a request.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::time::Instant;

use super::context::Context;
use super::refusal::Refusal;
use super::token::Token;
use super::{body, events};

pub(super) const RUN_HEADER: &str = "offerwheel-run";

#[derive(Clone)]
pub(super) struct Guard {
    pub(super) context: Arc<Context>,
    pub(super) token: Option<Token>,
}

/// Guards every route that shows or changes the state.
pub(super) async fn protected(
    State(guard): State<Guard>,
    request: Request,
    next: Next,
) -> Response {
    let admitted = match &guard.token {
        // A web page does not have the token, so where the request comes from no longer matters.
        Some(token) => check_token(token, &request),
        None => check_local(&request),
    };
    #[cfg(feature = "raft")]
    if let (Err(_), super::host::Host::Durable(node)) = (&admitted, &guard.context.host) {
        node.report_stranger(&request);
    }
    match admitted.and_then(|()| check_run(guard.context.host.run(), &request)) {
        Ok(()) => next.run(request).await,
        Err(refusal) => {
            let body = request.into_body().into_data_stream();
            body::discard(body, Instant::now(), &guard.context);
            refusal.into_response()
        }
    }
}

/// Guards `/health` and the status page's files, which need no token.
pub(super) async fn public(
    State(guard): State<Guard>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if guard.token.is_none() {
        check_local(&request)?;
    }
    Ok(next.run(request).await)
}

/// Tells clients which run answered, and browsers that users' text is never a page.
pub(super) async fn stamp(State(context): State<Arc<Context>>, response: Response) -> Response {
    let run = (context.host.run()).map(|run| [(RUN_HEADER, HeaderValue::from(run))]);
    (
        run,
        [(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"))],
        response,
    )
        .into_response()
}

fn check_token(token: &Token, request: &Request) -> Result<(), Refusal> {
    if header(request, AUTHORIZATION.as_str()).is_some_and(|value| token.admits(value)) {
        return Ok(());
    }
    let message = "send the service's token as `Authorization: Bearer TOKEN`";
    Err(Refusal::new(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        message,
    ))
}

fn check_local(request: &Request) -> Result<(), Refusal> {
    let forbidden = |message| Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", message));
    // A page whose own name is made to resolve to loopback still sends that name.
    let host = header(request, HOST.as_str()).or(request.uri().authority().map(Authority::as_str));
    if !host.is_some_and(names_loopback) {
        return forbidden("without a token, `Host` must be localhost or a loopback address");
    }
    // Browsers mark a page's `POST` with the first, and even its images with the second.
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

fn names_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name
            .parse::<IpAddr>()
            .is_ok_and(|address| address.to_canonical().is_loopback())
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}
