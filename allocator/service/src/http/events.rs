//! `GET /v1/events`.

use std::convert::Infallible;
use std::iter;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::Uri;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::{FutureExt, stream};
use offerwheel::json::Notice;
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::access::{Caller, Seat};
use super::context::{Context, JSON_LINES};
use super::journal::Journal;
use super::refusal::Refusal;
use crate::engine::MailboxReader;
use crate::limits::HEARTBEAT_INTERVAL;
use crate::stream_end::StreamEnd;

pub(super) const PATH: &str = "/v1/events";

/// How many events go into one write.
const CHUNK_EVENTS: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EventsQuery {
    framework: String,
}

pub(super) async fn get(
    State(context): State<Arc<Context>>,
    Extension(caller): Extension<Arc<Caller>>,
    uri: Uri,
    parameters: Result<Query<EventsQuery>, QueryRejection>,
) -> Result<impl IntoResponse, Refusal> {
    let Query(EventsQuery { framework }) = parameters?;
    let seat = context.take_seat(&caller)?;
    let serving = context.host.serving(&uri).await?;
    let lost = caller.revoked.child_token();
    let ended = lost.clone().drop_guard();
    let watched = lost.clone();
    let subscribed =
        (serving.queue).subscribe(move |session| session.find_stream(&caller, &framework, watched));
    let subscribed = subscribed.await.map_err(|_| serving.has_stopped())?;
    serving.confirm().await?;

    let feed = Feed {
        events: subscribed?,
        journal: serving.journal,
        context,
        lost,
        _ended: ended,
        _seat: seat,
    };
    let chunks = stream::unfold(Some(feed), async |feed| {
        let mut feed = feed?;
        let (chunk, feed) = match feed.next_chunk().await {
            Ok(chunk) => (chunk, Some(feed)),
            Err(end) => (
                format!("{}\n", json!({"event": "end", "reason": end.code()})),
                None,
            ),
        };
        Some((Ok::<_, Infallible>(chunk), feed))
    });
    Ok((
        [(CONTENT_TYPE, JSON_LINES), (CACHE_CONTROL, "no-store")],
        Body::from_stream(chunks),
    ))
}

/// One open event stream. The server drops it with the connection, which deactivates the framework.
struct Feed {
    events: MailboxReader<Notice>,
    journal: Journal,
    context: Arc<Context>,
    /// Cancelled when the caller may no longer read this framework's events.
    lost: CancellationToken,
    _ended: DropGuard,
    _seat: Seat,
}

impl Feed {
    async fn next_chunk(&mut self) -> Result<String, StreamEnd> {
        let first = tokio::select! {
            biased;
            () = self.context.closing.cancelled() => return Err(StreamEnd::Shutdown),
            () = self.lost.cancelled() => return Err(StreamEnd::Forbidden),
            event = self.events.recv() => event?,
            // A peer that has vanished is noticed only when something is written to it.
            () = sleep(HEARTBEAT_INTERVAL) => return Ok("{\"event\":\"heartbeat\"}\n".to_owned()),
        };
        let ready = iter::from_fn(|| self.events.recv().now_or_never()?.ok());
        let events = iter::once(first).chain(ready).take(CHUNK_EVENTS);
        let chunk = events.map(|event| format!("{event}\n")).collect();
        if self.lost.is_cancelled() {
            return Err(StreamEnd::Forbidden);
        }
        let synced = self.journal.synced(self.journal.latest()).await;
        synced.map(|()| chunk).map_err(|_| StreamEnd::Shutdown)
    }
}
