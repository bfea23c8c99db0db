//! Carries the members' messages over HTTP.

use std::error::Error;
use std::sync::Arc;
use std::task::{self, Poll};
use std::{io, iter};

use axum::body::{Body, to_bytes};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use axum::http::{HeaderValue, Request, StatusCode, Uri};
use futures_util::future::BoxFuture;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use offerwheel_raft::{Sending, Transport};
use tokio::net::TcpStream;
use tower_service::Service;

use super::clocks::Clocks;
use crate::http::access::Token;
use crate::http::wire::Wire;

pub(super) const PATH: &str = "/v1/raft";
pub(super) const MEDIA_TYPE: &str = "application/octet-stream";

/// What both ends log when one member refuses the other's token.
pub(super) const TOKENS_DIFFER: &str = "their tokens differ; give every member the same token";

/// A member's `User-Agent` is this, followed by its number.
const AGENT_NAME: &str = "offerwheel-node/";

/// The largest answer to a member's message is a list of members, which is far below this.
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub(super) struct HttpTransport {
    client: Client<Connector, Body>,
    wire: Wire,
    /// Tells whoever reads a proxy's log which member is speaking.
    user_agent: String,
    authorization: Option<HeaderValue>,
    clocks: Arc<Clocks>,
}

impl HttpTransport {
    pub(super) fn new(node: u64, wire: Wire, token: Option<&Token>, clocks: Arc<Clocks>) -> Self {
        Self {
            client: Client::builder(TokioExecutor::new()).build(Connector(wire.clone())),
            wire,
            user_agent: format!("{AGENT_NAME}{node}"),
            authorization: token.map(Token::to_header),
            clocks,
        }
    }
}

impl Transport for HttpTransport {
    fn send(&self, address: &str, message: Vec<u8>) -> Sending {
        let mut request =
            Request::post(self.wire.url(address, PATH)).header(USER_AGENT, &self.user_agent);
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let request = request
            .header(CONTENT_TYPE, MEDIA_TYPE)
            .body(message.into());
        let client = self.client.clone();
        let clocks = Arc::clone(&self.clocks);
        let address = address.to_owned();
        Box::pin(async move {
            let response = client.request(request.map_err(io::Error::other)?).await;
            let (head, body) = response.map_err(|why| root_cause(&why))?.into_parts();
            if matches!(
                head.status,
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
            ) {
                let why = format!("it answers {}, so {TOKENS_DIFFER}", head.status);
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
            }
            if head.status == StatusCode::UPGRADE_REQUIRED {
                return Err(io::Error::other("it speaks TLS, and this member does not"));
            }
            if !head.status.is_success() {
                return Err(io::Error::other(format!("it answers {}", head.status)));
            }
            clocks.hear(address, &head.headers);
            let answer = to_bytes(Body::new(body), MAX_ANSWER_BYTES).await;
            answer.map(Vec::from).map_err(io::Error::other)
        })
    }
}

/// Opens connections to other members, trusting the authorities that were read last.
#[derive(Clone)]
struct Connector(Wire);

impl Service<Uri> for Connector {
    type Response = MaybeHttpsStream<TokioIo<TcpStream>>;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.enforce_http(false);
        match &self.0 {
            Wire::Tls(tls) => HttpsConnector::from((tcp, tls.client_config())).call(uri),
            _ => Box::pin(async move { Ok(MaybeHttpsStream::Http(tcp.call(uri).await?)) }),
        }
    }
}

/// The member that a request says it comes from.
pub(super) fn sender(request: &Request<Body>) -> Option<u64> {
    let agent = request.headers().get(USER_AGENT)?.to_str().ok()?;
    agent.strip_prefix(AGENT_NAME)?.parse().ok()
}

/// Finds the innermost cause of an error, since hyper's own message names only the step that
/// failed.
fn root_cause(error: &(dyn Error + 'static)) -> io::Error {
    let root = iter::successors(Some(error), |&error| error.source()).last();
    io::Error::other(root.unwrap_or(error).to_string())
}
