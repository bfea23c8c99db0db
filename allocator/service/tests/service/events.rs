use offerwheel_service::Service;
use serde_json::json;

use crate::server::*;

#[test]
fn a_stream_carries_offers_inverse_offers_and_rescinds_and_says_why_it_ends() {
    let server = Server::start(Service::new());
    let name = "web & \"co\" ?";
    let framework = json!({"call": "add_framework", "framework": name, "roles": ["web"]});
    server.calls(&[add_agent("a1"), framework]);
    let mut events = server.events(name);
    let offer = events.next().unwrap();
    assert_eq!(
        (&offer["framework"], &offer["resources"]),
        (&json!(name), &json!("cpus:4;mem:1024"))
    );

    server.calls(&[json!({"call": "set_maintenance", "agent": "a1", "start": 0})]);
    assert_eq!(
        events.next().unwrap(),
        json!({"event": "rescind", "offer": offer["offer"]})
    );
    assert_eq!(events.next().unwrap()["event"], "offer");
    assert_eq!(events.next().unwrap()["event"], "inverse_offer");

    server.stop().unwrap();
    assert_eq!(
        Vec::from_iter(events),
        [json!({"event": "end", "reason": "shutdown"})]
    );
}

#[test]
fn offers_of_a_client_s_own_cycle_are_streamed_too() {
    let server = Server::start(Service::new());
    let replies = server.calls(&[
        add_agent("a1"),
        add_framework("web"),
        json!({"call": "allocate"}),
    ]);
    assert_eq!(
        next_offer(&mut server.events("web"))["offer"],
        replies[2]["offers"][0]["offer"]
    );
}

#[test]
fn a_dropped_connection_returns_its_offers_and_a_new_one_reactivates() {
    let server = Server::start(Service::new());
    server.calls(&[add_agent("a1"), add_framework("web")]);
    let mut web = server.events("web");
    next_offer(&mut web);
    server.calls(&[add_framework("batch")]);
    let mut batch = server.events("batch");

    drop(web);
    let offer = next_offer(&mut batch);
    server.calls(&[decline(&offer, 3600.0)]);
    assert_eq!(next_offer(&mut server.events("web"))["agent"], "a1");
}

#[test]
fn a_stream_ends_when_its_framework_is_removed_or_taken_over() {
    let server = Server::start(Service::new());
    server.calls(&[add_framework("web")]);
    let old = server.events("web");
    let new = server.events("web");
    assert_eq!(old.last().unwrap()["reason"], "replaced");
    server.calls(&[
        json!({"call": "remove_framework", "framework": "web"}),
        add_framework("web"),
    ]);
    assert_eq!(new.last().unwrap()["reason"], "removed");
}

#[test]
fn a_request_that_cannot_be_a_stream_opens_none() {
    let server = Server::start(Service::new());
    server.calls(&[add_framework("web")]);
    assert_eq!(refusal(server.get("/v1/events")), "400 bad_request");
    assert_eq!(
        refusal(server.get("/v1/events?framework=web&role=x")),
        "400 bad_request"
    );
    assert_eq!(
        client()
            .head(server.url("/v1/events?framework=web"))
            .call()
            .unwrap()
            .status(),
        405
    );
    assert_eq!(
        server.metric("streams") + server.metric(r#"streams_ended_total{reason="closed"}"#),
        0.0
    );
}
