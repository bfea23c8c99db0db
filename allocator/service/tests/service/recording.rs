use std::io::{self, Cursor};
use std::thread;

use offerwheel::json::Session;
use offerwheel_service::{Error, Service};
use serde_json::{Value, json};

use crate::server::*;

#[test]
fn a_recording_replays_to_the_same_offers() {
    let (reader, writer) = io::pipe().unwrap();
    let recording = thread::spawn(|| io::read_to_string(reader).unwrap());
    let server = Server::start(Service::new().record(writer));
    server.calls(&[
        json!({"call": "configure", "seed": 7}),
        add_framework("web"),
    ]);

    // Retries, failures, timers and the service's own activations must all come out right.
    let mut offers = Vec::new();
    let mut streams = Vec::new();
    for round in 0..3 {
        let mut events = server.events("web");
        server.calls(&[
            add_agent("a1"),
            add_framework("web"),
            json!({"call": "stats"}),
        ]);
        assert_eq!(
            refusal(server.post(r#"{"call":"release","task":"t"}"#)),
            "200 unknown_task"
        );
        for _ in 0..3 {
            let offer = next_offer(&mut events);
            server.calls(&[decline(&offer, 0.02 * f64::from(round))]);
            offers.push(offer);
        }
        offers.push(next_offer(&mut events));
        streams.push(events);
    }
    server.stop().unwrap();

    let mut session = Session::new();
    let replayed: Vec<Value> = (recording.join().unwrap().lines())
        .flat_map(|line| session.play(&line.parse().unwrap()).unwrap().into_notices())
        .map(|notice| serde_json::from_str::<Value>(&notice.to_string()).unwrap())
        .filter(|notice| notice["event"] == "offer")
        .collect();
    assert_eq!(replayed, offers);
}

#[test]
fn a_full_disk_ends_the_recording_but_not_the_service() {
    let server = Server::start(Service::new().record(Cursor::new([0; 2000])));
    assert_eq!(server.metric("recording"), 1.0);
    server.calls(&Vec::from_iter(
        (0..50).map(|n| add_agent(&format!("b{n}"))),
    ));
    assert_eq!(server.metric("recording"), 0.0);
    server.calls(&[add_agent("a3")]);
    assert!(matches!(server.stop(), Err(Error::Recording(_))));
}
