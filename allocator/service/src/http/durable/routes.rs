//! The routes that only a service with a data directory has.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use offerwheel::Time;
use offerwheel_raft::Member;
use serde_json::json;

use super::clocks::Clocks;
use super::node::{Node, describe};
use super::transport::{MEDIA_TYPE, PATH};
use crate::http::refusal::{Json, Refusal};
use crate::limits::MAX_MEMBER_MESSAGE_BYTES;

pub(in crate::http) fn routes<S>(node: Arc<Node>) -> Router<S> {
    Router::new()
        .route(PATH, post(receive))
        .route("/v1/clock", get(clock).put(set_clock))
        .route("/v1/members", get(members))
        .route("/v1/members/{node}", delete(remove))
        .with_state(node)
}

async fn receive(State(node): State<Arc<Node>>, body: Body) -> Result<impl IntoResponse, Refusal> {
    let member = member(&node)?;
    let message = to_bytes(body, MAX_MEMBER_MESSAGE_BYTES).await;
    let message = message.map_err(|why| Refusal::bad_request(why.to_string()))?;
    // The sender may stop waiting, which must not leave a change of members half made.
    let answer = tokio::spawn(async move { member.receive(&message).await }).await;
    let answer = answer.map_err(|_| Refusal::stopping())?;
    Ok(([(CONTENT_TYPE, MEDIA_TYPE)], Clocks::tell(), answer))
}

/// Lists the members. If this member cannot confirm that it leads, its own view comes with the
/// refusal.
async fn members(State(node): State<Arc<Node>>, uri: Uri) -> Result<Response, Refusal> {
    let confirmed = async { node.serving(&uri).await?.confirm().await }.await;
    let status = member(&node)?.status();
    let mut body = (confirmed.as_ref().err()).map_or(json!({}), Refusal::to_json);
    body["members"] = describe(status.members);
    body["others"] = describe(status.others);
    Ok((confirmed.into_response().into_parts().0, Json(body)).into_response())
}

async fn remove(
    State(node): State<Arc<Node>>,
    id: Result<Path<u64>, PathRejection>,
    uri: Uri,
) -> Result<Json, Refusal> {
    let Path(id) = id.map_err(|_| Refusal::bad_request("a node is a whole number"))?;
    node.serving(&uri).await?;
    let removed = member(&node)?.remove(id).await;
    removed.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Refusal::new(StatusCode::NOT_FOUND, "unknown_node", error.to_string())
        }
        io::ErrorKind::InvalidInput => {
            Refusal::new(StatusCode::CONFLICT, "is_leader", error.to_string())
        }
        _ => Refusal::interrupted(),
    })?;
    Ok(Json(json!({"ok": true})))
}

async fn clock(State(node): State<Arc<Node>>, uri: Uri) -> Result<Json, Refusal> {
    let service = node.serving(&uri).await?.call(1, |_, now| now).await?;
    let seconds = |time: Time| time.duration_since(Time::ZERO).as_secs_f64();
    let clock = node.clocks.agreed();
    Ok(Json(
        json!({"service": seconds(service), "clock": seconds(clock)}),
    ))
}

async fn set_clock(State(node): State<Arc<Node>>, uri: Uri) -> Result<Json, Refusal> {
    node.serving(&uri).await?;
    match node.clocks.request_setting().await {
        true => Ok(Json(json!({"ok": true}))),
        false => Err(Refusal::interrupted()),
    }
}

fn member(node: &Node) -> Result<Member, Refusal> {
    node.member.get().cloned().ok_or_else(Refusal::no_leader)
}
