//! `POST /v1/calls`.
//!
//! No call is made until the whole body is in, and then all are, even if the client leaves.
//! Parsing happens off the allocator's thread.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::access::{Caller, Seat};
use super::body;
use super::context::{Context, JSON_LINES};
use super::exchange::{Exchange, Received};
use super::idempotency;
use super::journal::Ticket;
use super::offload::offload;
use super::questions::Asking;
use super::refusal::Refusal;
use super::serving::Serving;

/// Replies are sent as soon as they come to this many bytes, so that they take bounded memory.
const PIECE_BYTES: usize = 64 << 10;

/// A request whose calls will be made.
struct Admitted {
    serving: Serving,
    key: Option<Arc<str>>,
    body: Received,
    seat: Seat,
    caller: Arc<Caller>,
}

struct Piece {
    replies: Bytes,
    is_last: bool,
}

pub(super) async fn post(
    State(context): State<Arc<Context>>,
    Extension(caller): Extension<Arc<Caller>>,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Result<impl IntoResponse, Refusal> {
    let mut body = body.into_data_stream();
    let began = Instant::now();
    let admitted = admit(&context, caller, &uri, &headers, &mut body).await;
    let admitted = admitted.inspect_err(|_| body::discard(body, began, &context))?;

    let (sender, mut pieces) = mpsc::channel(1);
    context.tasks.clone().spawn(async move {
        if let Err(refusal) = answer(admitted, &context, &sender).await {
            let _ = sender.send(Err(refusal)).await;
        }
    });

    // The status waits for the first piece, which for most requests is the whole answer.
    let first = pieces
        .recv()
        .await
        .unwrap_or_else(|| Err(Refusal::stopping()))?;
    let body = if first.is_last {
        Body::from(first.replies)
    } else {
        let rest = stream::poll_fn(move |task| pieces.poll_recv(task));
        let pieces = stream::iter([Ok(first)])
            .chain(rest)
            .map(|piece| match piece {
                Ok(piece) => piece.replies,
                Err(refusal) => format!("{}\n", refusal.to_json()).into(),
            });
        Body::from_stream(pieces.map(Ok::<_, Infallible>))
    };
    Ok(([(CONTENT_TYPE, JSON_LINES)], body))
}

async fn admit(
    context: &Context,
    caller: Arc<Caller>,
    uri: &Uri,
    headers: &HeaderMap,
    body: &mut BodyDataStream,
) -> Result<Admitted, Refusal> {
    // A browser asks the server's leave before a page from another site may send this type. The
    // service never gives it, so such pages cannot make calls.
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
        seat: context.take_seat(&caller)?,
        serving: context.host.serving(uri).await?,
        body: body::receive(body, &caller.budget, context).await?,
        caller,
    })
}

/// Makes the calls and sends their replies.
async fn answer(
    request: Admitted,
    context: &Context,
    pieces: &mpsc::Sender<Result<Piece, Refusal>>,
) -> Result<(), Refusal> {
    let Admitted {
        serving,
        key,
        body,
        seat: _seat,
        caller,
    } = request;
    let sender = Arc::clone(&caller);
    let exchange = offload(|| Exchange::new(sender, body, key).map(Exchange::parse));
    let mut exchange = exchange.await??;
    let mut ticket = Ticket::default();
    let mut ready = None;
    loop {
        let is_last = exchange.waiting() == 0;
        if is_last || exchange.output.len() >= PIECE_BYTES {
            let replies = caller.budget.track(mem::take(&mut exchange.output));
            serving.journal.synced(ticket).await?;
            // The client may have left, but the rest of its calls are still made.
            let _ = pieces.send(Ok(Piece { replies, is_last })).await;
        }
        if is_last {
            return Ok(());
        }
        let mut asking =
            Asking::wait(&context.questions, &caller, exchange.calls(), ready.take()).await;
        let served = serving.call(exchange.waiting(), move |session, now| {
            let ticket = session.serve_batch(&mut exchange, &mut asking, now);
            (ticket, exchange, asking.finish())
        });
        let (served, rest, set_aside) = served.await?;
        ticket = served?;
        if let Some(question) = set_aside {
            ready = Some(question.answer(&context.questions).await);
        }
        exchange = offload(|| rest.parse()).await?;
    }
}
