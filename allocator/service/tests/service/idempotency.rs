//! `Idempotency-Key`, which needs no data directory.

use offerwheel_service::Service;
use offerwheel_service::limits::MAX_IDEMPOTENCY_KEY_BYTES;
use serde_json::{Value, json};
use ureq::http::Response;

use crate::server::{JSON_LINES, Server, add_agent, body_of, client, lines, refusal};

fn post(server: &Server, key: &str, calls: &[Value]) -> Response<ureq::Body> {
    let request = client().post(server.url("/v1/calls"));
    let request = request.header("Idempotency-Key", key);
    request
        .content_type(JSON_LINES)
        .send(body_of(calls))
        .unwrap()
}

#[test]
fn a_repeat_gets_the_first_replies_and_makes_no_call() {
    let server = Server::start(Service::new());
    let remove = json!({"call": "remove_agent", "agent": "a0"});
    let mut calls = vec![remove.clone(), json!({"call": "stats"})];
    calls.extend((0..600).map(|n| add_agent(&format!("a{n}"))));
    let first = Vec::from_iter(lines(post(&server, "k", &calls)));
    assert_eq!(first[0]["error"]["code"], "unknown_agent");
    assert_eq!(first.len(), calls.len());

    server.calls(&[remove]);
    assert_eq!(Vec::from_iter(lines(post(&server, "k", &calls))), first);
    assert_eq!(server.metric("agents"), 599.0);
    assert_ne!(Vec::from_iter(lines(post(&server, "other", &calls))), first);
}

#[test]
fn a_key_is_for_one_body_and_has_a_limit() {
    let server = Server::start(Service::new());
    let longest = "k".repeat(MAX_IDEMPOTENCY_KEY_BYTES);
    assert_eq!(post(&server, &longest, &[add_agent("a")]).status(), 200);
    let refused = |key: &str| refusal(post(&server, key, &[add_agent("b")]));
    assert_eq!(refused(&longest), "422 key_reused");
    assert_eq!(refused(&(longest + "k")), "400 bad_request");
    assert_eq!(refused(""), "400 bad_request");
    assert_eq!(server.metric("agents"), 1.0);
}
