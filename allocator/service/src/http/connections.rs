//! Accepts connections and serves them, within limits that axum's own server does not set.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{self, Poll};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, ReadBuf, ReadHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::task::TaskTracker;

use super::context::Context;
use super::events;
use super::guard::RUN_HEADER;
use super::refusal::Refusal;
use super::wire::Wire;
use crate::limits::{MAX_HEAD_BYTES, SPARE_CONNECTIONS};
use crate::lock::lock;

/// How long a client that is turned away has to finish sending, so that it can read the refusal.
const LINGER: Duration = Duration::from_secs(2);

/// A failure to accept is mostly a lack of descriptors, which trying again at once cannot cure.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

/// A connection, with TLS or without.
type Socket = Box<dyn Duplex>;

trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Accepts connections until the shutdown begins.
pub(super) async fn accept(
    listener: TcpListener,
    wire: Wire,
    router: Router,
    context: Arc<Context>,
) {
    let open = TaskTracker::new();
    let lingering = Arc::new(Semaphore::new(SPARE_CONNECTIONS));
    while let Some(accepted) = context.closing.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((socket, _)) if open.len() < context.max_connections() => {
                let connection = serve(socket, wire.clone(), router.clone(), Arc::clone(&context));
                context.tasks.spawn(open.track_future(connection));
            }
            Ok((socket, _)) => {
                // While too many refused connections are open, further clients wait in the kernel's
                // queue.
                let place = Arc::clone(&lingering).acquire_owned().await;
                let opening = handshake(socket, wire.clone());
                let run = context.host.run();
                tokio::spawn(async move {
                    let busy = Refusal::busy("the service has as many connections as it allows");
                    let refused = async { turn_away(opening.await?, busy, run).await };
                    let _ = timeout(LINGER, refused).await;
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

async fn handshake(socket: TcpStream, wire: Wire) -> io::Result<Socket> {
    // Without this, an offer could wait until the client has acknowledged the packet before it.
    let _ = socket.set_nodelay(true);
    match wire {
        Wire::Loopback | Wire::Plaintext => Ok(Box::new(socket)),
        #[cfg(feature = "tls")]
        Wire::Tls(tls) => {
            let mut first = [0];
            socket.peek(&mut first).await?;
            // An HTTP method begins with a capital, and a TLS record never does.
            if first[0].is_ascii_uppercase() {
                let _ = timeout(
                    LINGER,
                    turn_away(Box::new(socket), Refusal::tls_required(), None),
                )
                .await;
                return Err(io::Error::other("the client speaks plain HTTP"));
            }
            Ok(Box::new(tls.acceptor().accept(socket).await?))
        }
    }
}

async fn serve(socket: TcpStream, wire: Wire, router: Router, context: Arc<Context>) {
    let opening = timeout(context.client_timeout, handshake(socket, wire));
    let socket = match context.closing.run_until_cancelled(opening).await {
        Some(Ok(Ok(socket))) => socket,
        Some(Ok(Err(failure))) => return tracing::debug!(%failure, "a handshake failed"),
        Some(Err(_)) | None => return,
    };
    let (reader, writer) = tokio::io::split(socket);
    let reader = SharedReader::new(reader);
    let mut writer = TimeoutWriter::new(writer);
    writer.set_timeout(Some(context.client_timeout));

    let is_stream = watch::Sender::new(false);
    let router = TowerToHyperService::new(router);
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

/// Sends a refusal, and then reads until the client is done. Closing with a request unread would
/// reset the connection, and the client might not see the refusal.
async fn turn_away(mut socket: Socket, refusal: Refusal, run: Option<u64>) -> io::Result<u64> {
    let status = refusal.status;
    let body = refusal.to_json();
    let run = run.map_or_else(String::new, |run| format!("{RUN_HEADER}: {run}\r\n"));
    let response = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\nretry-after: 1\r\n{run}\
         content-type: application/json\r\n\r\n{body}\n"
    );
    socket.write_all(response.as_bytes()).await?;
    socket.shutdown().await?;
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
}

/// The reading half of a socket, shared between hyper and the connection's task.
///
/// When half-closes are allowed, hyper does not read while it answers. The task has to watch the
/// socket itself to notice that the client of an event stream has left.
struct SharedReader(Mutex<BufReader<ReadHalf<Socket>>>);

impl SharedReader {
    /// A buffer of one byte is enough to look ahead, and hyper's larger reads bypass it.
    fn new(reader: ReadHalf<Socket>) -> Self {
        Self(Mutex::new(BufReader::with_capacity(1, reader)))
    }

    async fn hang_up_during(&self, mut is_stream: watch::Receiver<bool>) {
        loop {
            let has_left = async {
                let peek = |task: &mut task::Context<'_>| {
                    Pin::new(&mut *lock(&self.0))
                        .poll_fill_buf(task)
                        .map_ok(<[u8]>::len)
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
}

impl AsyncRead for &SharedReader {
    fn poll_read(
        self: Pin<&mut Self>,
        task: &mut task::Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *lock(&self.0)).poll_read(task, buffer)
    }
}
