//! Accepts connections and serves them, within limits that axum's own server does not set.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{self, Poll};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::net::tcp::ReadHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::task::TaskTracker;

use super::context::Context;
use super::events;
use super::guard::RUN_HEADER;
use super::refusal::Refusal;
use crate::limits::{MAX_HEAD_BYTES, SPARE_CONNECTIONS};

/// How long a client that is turned away has to finish sending, and so to see why.
const LINGER: Duration = Duration::from_secs(2);

/// A failure to accept is mostly a lack of descriptors, which trying again at once cannot cure.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

/// Runs until the shutdown begins.
pub(super) async fn accept(listener: TcpListener, router: Router, context: Arc<Context>) {
    let open = TaskTracker::new();
    let lingering = Arc::new(Semaphore::new(SPARE_CONNECTIONS));
    while let Some(accepted) = context.closing.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((socket, _)) if open.len() < context.max_connections() => {
                let connection = serve(socket, router.clone(), Arc::clone(&context));
                context.tasks.spawn(open.track_future(connection));
            }
            Ok((socket, _)) => {
                // While too many linger, further clients wait in the kernel's queue.
                let place = Arc::clone(&lingering).acquire_owned().await;
                let refused = timeout(LINGER, turn_away(socket, context.host.run()));
                tokio::spawn(async move {
                    let _ = refused.await;
                    drop(place);
                });
            }
            Err(failure) => {
                tracing::warn!(%failure, "cannot accept a connection");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

async fn serve(mut socket: TcpStream, router: Router, context: Arc<Context>) {
    // An offer should not wait for the acknowledgement of the one before.
    let _ = socket.set_nodelay(true);
    let (reader, writer) = socket.split();
    let (reader, mut writer) = (SharedReader(Mutex::new(reader)), TimeoutWriter::new(writer));
    writer.set_timeout(Some(context.client_timeout));

    let (is_stream, router) = (watch::Sender::new(false), TowerToHyperService::new(router));
    let service = service_fn(|request| {
        is_stream.send_replace(request.uri().path() == events::PATH);
        router.call(request)
    });
    let mut connection = pin!(
        http1::Builder::new()
            // Otherwise the calls of a client that closes right after sending them are dropped.
            .half_close(true)
            .timer(TokioTimer::new())
            .header_read_timeout(context.client_timeout)
            .max_header_size(MAX_HEAD_BYTES)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(
                TokioIo::new(tokio::io::join(&reader, Box::pin(writer))),
                service
            )
    );
    let outcome = tokio::select! {
        biased;
        outcome = connection.as_mut() => outcome,
        () = reader.hang_up_during(is_stream.subscribe()) => return,
        () = context.closing.cancelled() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(failure) = outcome {
        tracing::debug!(%failure, "a connection broke");
    }
}

/// Reads on after the reply, since closing with a request unread resets the connection.
async fn turn_away(mut socket: TcpStream, run: Option<u64>) -> io::Result<u64> {
    let body = Refusal::busy("the service has as many connections as it allows").to_json();
    let run = run.map_or_else(String::new, |run| format!("{RUN_HEADER}: {run}\r\n"));
    let response = format!(
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\n{run}\
         content-type: application/json\r\n\r\n{body}\n"
    );
    socket.write_all(response.as_bytes()).await?;
    socket.shutdown().await?;
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
}

/// With a half-close allowed, hyper does not look at the socket while it answers. So a connection's
/// task shares it with hyper, to see the client of an event stream leave.
struct SharedReader<'a>(Mutex<ReadHalf<'a>>);

impl<'a> SharedReader<'a> {
    async fn hang_up_during(&self, mut is_stream: watch::Receiver<bool>) {
        loop {
            let has_left = async {
                let mut byte = [0];
                let peek = |task: &mut task::Context<'_>| {
                    self.lock().poll_peek(task, &mut ReadBuf::new(&mut byte))
                };
                matches!(poll_fn(peek).await, Ok(0) | Err(_))
            };
            let is_watched = *is_stream.borrow_and_update();
            tokio::select! {
                biased;
                _ = is_stream.changed() => {}
                true = has_left, if is_watched => return,
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, ReadHalf<'a>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AsyncRead for &SharedReader<'_> {
    fn poll_read(
        self: Pin<&mut Self>,
        task: &mut task::Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.lock()).poll_read(task, buffer)
    }
}
