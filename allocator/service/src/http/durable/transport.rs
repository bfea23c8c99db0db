//! Carries the members' messages over HTTP.

use std::error::Error;
use std::sync::Arc;
use std::{io, iter};

use axum::body::{Body, to_bytes};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use axum::http::{HeaderValue, Request, StatusCode};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use offerwheel_raft::{Sending, Transport};

use super::clocks::Clocks;
use crate::http::Token;

pub(super) const PATH: &str = "/v1/raft";
pub(super) const MEDIA_TYPE: &str = "application/octet-stream";

/// What is said at both ends when a member's message is not let in.
pub(super) const TOKENS_DIFFER: &str = "their tokens differ; give every member the same token";

/// The sender's number follows this.
const AGENT_NAME: &str = "offerwheel-node/";

/// No answer has more than a list of members.
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub(super) struct Http {
    client: Client<HttpConnector, Body>,
    /// Tells whoever reads a proxy's log which member is speaking.
    user_agent: String,
    authorization: Option<HeaderValue>,
    clocks: Arc<Clocks>,
}

impl Http {
    pub(super) fn new(node: u64, token: Option<&Token>, clocks: Arc<Clocks>) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Self {
            client: Client::builder(TokioExecutor::new()).build(connector),
            user_agent: format!("{AGENT_NAME}{node}"),
            authorization: token.map(Token::to_header),
            clocks,
        }
    }
}

impl Transport for Http {
    fn send(&self, address: &str, message: Vec<u8>) -> Sending {
        let mut request =
            Request::post(format!("http://{address}{PATH}")).header(USER_AGENT, &self.user_agent);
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
            if !head.status.is_success() {
                return Err(io::Error::other(format!("it answers {}", head.status)));
            }
            clocks.hear(address, &head.headers);
            let answer = to_bytes(Body::new(body), MAX_ANSWER_BYTES).await;
            answer.map(Vec::from).map_err(io::Error::other)
        })
    }
}

/// The member that a request says it comes from.
pub(super) fn sender(request: &Request<Body>) -> Option<u64> {
    let agent = request.headers().get(USER_AGENT)?.to_str().ok()?;
    agent.strip_prefix(AGENT_NAME)?.parse().ok()
}

/// hyper's own message names only the step that failed.
fn root_cause(error: &(dyn Error + 'static)) -> io::Error {
    let root = iter::successors(Some(error), |&error| error.source()).last();
    io::Error::other(root.unwrap_or(error).to_string())
}
