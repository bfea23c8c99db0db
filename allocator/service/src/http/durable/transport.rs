//! Carries the members' messages over HTTP.

use std::io;

use axum::body::{Body, to_bytes};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use axum::http::{HeaderValue, Request};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use offerwheel_raft::{Sending, Transport};

use crate::http::Token;

pub(super) const PATH: &str = "/v1/raft";
pub(super) const MEDIA_TYPE: &str = "application/octet-stream";

/// No answer has more than a list of members.
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub(super) struct Http {
    client: Client<HttpConnector, Body>,
    /// Tells whoever reads a proxy's log which member is speaking.
    user_agent: String,
    authorization: Option<HeaderValue>,
}

impl Http {
    pub(super) fn new(node: u64, token: Option<&Token>) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Self {
            client: Client::builder(TokioExecutor::new()).build(connector),
            user_agent: format!("offerwheel-node/{node}"),
            authorization: token.map(Token::to_header),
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
        Box::pin(async move {
            let response = client.request(request.map_err(io::Error::other)?).await;
            let (head, body) = response.map_err(io::Error::other)?.into_parts();
            if !head.status.is_success() {
                return Err(io::Error::other(format!("it answers {}", head.status)));
            }
            let answer = to_bytes(Body::new(body), MAX_ANSWER_BYTES).await;
            answer.map(Vec::from).map_err(io::Error::other)
        })
    }
}
