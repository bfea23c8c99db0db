//! Clients that leave early.

use std::net::Shutdown;

use offerwheel_service::Service;

use crate::eventually;
use crate::server::*;

#[test]
fn a_whole_request_is_made_though_its_client_leaves_at_once() {
    let server = Server::start(Service::new());
    for n in 0..100 {
        let padding = " ".repeat([0, 200_000][n / 2 % 2]);
        let body = format!("{padding}{}", add_agent(&format!("a{n}")));
        let socket = server.start_post(&body, body.len());
        if n % 2 == 0 {
            socket.shutdown(Shutdown::Write).unwrap();
            assert!(read_to_end(socket).ends_with("{\"ok\":true}\n"));
        }
    }
    eventually(|| server.metric("agents") == 100.0);
}

#[test]
fn half_a_request_makes_no_call() {
    let server = Server::start(Service::new());
    let body = body_of(&[add_agent("a1")]);
    let socket = server.start_post(&body, body.len() + 1);
    socket.shutdown(Shutdown::Write).unwrap();
    assert!(read_to_end(socket).starts_with("HTTP/1.1 400"));
    assert_eq!(server.metric("agents"), 0.0);
}

#[test]
fn a_silent_stream_notices_that_its_client_has_left() {
    let server = Server::start(Service::new());
    server.calls(&[add_framework("web")]);
    let socket = server.connect("GET /v1/events?framework=web HTTP/1.1\r\nhost: localhost\r\n\r\n");
    eventually(|| server.metric("streams") == 1.0);
    // It can still be written to, so a heartbeat would not find this out.
    socket.shutdown(Shutdown::Write).unwrap();
    eventually(|| server.metric(r#"streams_ended_total{reason="closed"}"#) == 1.0);
}
