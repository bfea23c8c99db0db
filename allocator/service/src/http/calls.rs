//! `POST /v1/calls`.
//!
//! No call is made until the whole body is in, and then all are, even if the client leaves.
//! Parsing happens off the allocator's thread.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use axum::body::{Body, BodyDataStream};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::body::{self, Received};
use super::context::{Context, JSON_LINES, offload};
use super::exchange::{Exchange, PIECE_BYTES};
use super::host::Serving;
use super::idempotency;
use super::journal::Ticket;
use super::refusal::Refusal;

/// A request whose calls will be made.
struct Admitted {
    serving: Serving,
    key: Option<Arc<str>>,
    body: Received,
    seat: OwnedSemaphorePermit,
}

pub(super) async fn post(
    State(context): State<Arc<Context>>,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Result<impl IntoResponse, Refusal> {
    let mut body = body.into_data_stream();
    let admitted = admit(&context, &uri, &headers, &mut body).await;
    let admitted = admitted.inspect_err(|_| body::discard(body, &context))?;

    let (sender, mut pieces) = mpsc::channel(1);
    context.tasks.spawn(async move {
        if let Err(refusal) = answer(admitted, &sender).await {
            let _ = sender.send(Err(refusal)).await;
        }
    });

    // The status waits for the first piece, which for most requests is the whole answer.
    let first = pieces
        .recv()
        .await
        .unwrap_or_else(|| Err(Refusal::stopping()))?;
    let body = if first.len() < PIECE_BYTES {
        Body::from(first)
    } else {
        let rest = stream::poll_fn(move |task| pieces.poll_recv(task))
            .map(|piece| piece.unwrap_or_else(|refusal| format!("{}\n", refusal.to_json())));
        Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>))
    };
    Ok(([(CONTENT_TYPE, JSON_LINES)], body))
}

async fn admit(
    context: &Context,
    uri: &Uri,
    headers: &HeaderMap,
    body: &mut BodyDataStream,
) -> Result<Admitted, Refusal> {
    // A web page cannot send this type without asking first, and nothing here says yes.
    let content_type = headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let media_type = content_type.and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(JSON_LINES)) {
        let message = format!("send calls with `Content-Type: {JSON_LINES}`");
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "wrong_content_type",
            message,
        ));
    }
    Ok(Admitted {
        key: idempotency::key(headers)?,
        seat: context.take_seat()?,
        serving: context.host.serving(uri).await?,
        body: body::receive(body, context).await?,
    })
}

/// Makes the calls and sends their replies. Only the last piece is shorter than [`PIECE_BYTES`].
async fn answer(
    request: Admitted,
    pieces: &mpsc::Sender<Result<String, Refusal>>,
) -> Result<(), Refusal> {
    let (serving, _seat) = (request.serving, request.seat);
    let mut exchange = offload(|| Exchange::new(request.body, request.key).parse()).await?;
    let mut ticket = Ticket::default();
    loop {
        let finished = exchange.waiting() == 0;
        if finished || exchange.output.len() >= PIECE_BYTES {
            serving.journal.synced(ticket).await?;
            // The client may have left, which stops nothing.
            let _ = pieces.send(Ok(mem::take(&mut exchange.output))).await;
        }
        if finished {
            return Ok(());
        }
        let served = serving.call(exchange.waiting(), move |session, now| {
            let ticket = session.serve_batch(&mut exchange, now);
            (ticket, exchange)
        });
        let (served, rest) = served.await?;
        ticket = served?;
        exchange = offload(|| rest.parse()).await?;
    }
}
