//! Reads a request's body within the limits on size and time.

use axum::body::{BodyDataStream, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::budget::Budget;
use super::context::Context;
use super::exchange::Received;
use super::refusal::Refusal;
use crate::limits::MAX_BODY_BYTES;

pub(super) async fn receive(
    body: &mut BodyDataStream,
    budget: &Budget,
    context: &Context,
) -> Result<Received, Refusal> {
    timeout(context.client_timeout, collect(body, budget))
        .await
        .unwrap_or_else(|_| {
            let message = format!(
                "the body did not arrive within {:?}",
                context.client_timeout
            );
            Err(Refusal::new(
                StatusCode::REQUEST_TIMEOUT,
                "timeout",
                message,
            ))
        })
}

/// Reads the rest of a body in the background, and drops it. Many clients send their whole body
/// before they read, and would otherwise see a reset connection in place of the refusal.
pub(super) fn discard(mut body: BodyDataStream, began: Instant, context: &Context) {
    let to_the_end = async move { while let Some(Ok(_)) = body.next().await {} };
    let to_the_end = context
        .closing
        .clone()
        .run_until_cancelled_owned(to_the_end);
    tokio::spawn(timeout_at(began + context.client_timeout, to_the_end));
}

async fn collect(body: &mut BodyDataStream, budget: &Budget) -> Result<Received, Refusal> {
    let announced = HttpBody::size_hint(body).lower();
    check_size(announced)?;
    let mut received = Received {
        // Reserved pages take no memory until they are written, and reserving saves copies.
        bytes: Vec::with_capacity(announced as usize),
        charge: budget.open(),
    };
    while let Some(chunk) = body.next().await {
        let chunk =
            chunk.map_err(|cause| Refusal::bad_request(format!("the body broke off: {cause}")))?;
        check_size((received.bytes.len() + chunk.len()) as u64)?;
        received.charge.grow(chunk.len())?;
        received.bytes.extend_from_slice(&chunk);
    }
    Ok(received)
}

fn check_size(bytes: u64) -> Result<(), Refusal> {
    if bytes <= MAX_BODY_BYTES as u64 {
        return Ok(());
    }
    let message = format!("a body is at most {MAX_BODY_BYTES} bytes; send the calls in parts");
    Err(Refusal::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        "body_too_large",
        message,
    ))
}
