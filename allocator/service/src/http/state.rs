//! `GET /v1/state/WHAT`: the `list` call, with its fields as a query.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::Uri;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::json;

use super::access::Caller;
use super::context::Context;
use super::offload::offload;
use super::questions::Asking;
use super::refusal::Refusal;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    framework: Option<String>,
    role: Option<String>,
    agent: Option<String>,
    limit: Option<u64>,
    after: Option<String>,
}

pub(super) async fn get(
    State(context): State<Arc<Context>>,
    Extension(caller): Extension<Arc<Caller>>,
    what: Result<Path<String>, PathRejection>,
    parameters: Result<Query<ListQuery>, QueryRejection>,
    uri: Uri,
) -> Result<impl IntoResponse, Refusal> {
    let Path(what) = what.map_err(|why| Refusal::bad_request(why.body_text()))?;
    let Query(query) = parameters?;
    let call = json!({
        "call": "list", "what": what, "framework": query.framework, "role": query.role,
        "agent": query.agent, "limit": query.limit, "after": query.after,
    });
    let list = caller.permit(call.to_string().parse()?)?;

    let _seat = context.take_seat(&caller)?;
    let serving = context.host.serving(&uri).await?;
    let mut asking =
        Asking::wait(&context.questions, &caller, [list.call()].into_iter(), None).await;
    if let Some(why) = asking.refusal() {
        return Err(Refusal::busy(why.to_string()));
    }
    let budget = caller.budget.clone();
    let asked = serving.call(1, move |session, now| {
        asking.ask(session.for_questions(), &caller, &list, now)
    });
    let reply = asked.await?.expect("a turn has room for one list");
    serving.confirm().await?;
    let reply = reply?;
    let text = offload(move || format!("{reply}\n")).await?;
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, Body::from(budget.track(text))))
}
