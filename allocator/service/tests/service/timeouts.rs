//! Offers that nobody answers.

use std::io;
use std::time::Duration;

use offerwheel::json::Session;
use offerwheel::{Allocator, Config};
use offerwheel_service::{Driver, Service};
use serde_json::{Value, json};

use crate::server::*;

fn timeout(server: &Server) -> Value {
    server.calls(&[json!({"call": "config"})])[0]["config"]["offer_timeout"].take()
}

fn set_timeout(timeout: impl Into<Value>) -> Value {
    json!({"call": "configure", "offer_timeout": timeout.into()})
}

#[test]
fn offers_time_out_after_a_minute_unless_the_caller_has_chosen() {
    let with = |config| Service::new().config(config);
    let reset = set_timeout(Value::Null).to_string().parse().unwrap();
    let off = Config::new().without_offer_timeout();
    for (service, expected) in [
        (Service::new(), json!(60)),
        (with(Config::new().seed(7)), json!(60)),
        (
            with(Config::new().offer_timeout(Duration::from_secs(9))),
            json!(9),
        ),
        (with(off.clone()), json!(false)),
        (with(off).policy([reset]), json!(60)),
    ] {
        assert_eq!(timeout(&Server::start(service)), expected);
    }
}

#[test]
fn a_recording_holds_the_timeout_that_the_service_chose() {
    for calls in [
        vec![add_agent("a1")],
        vec![set_timeout(false), set_timeout(Value::Null)],
    ] {
        let (reader, writer) = io::pipe().unwrap();
        let server = Server::start(Service::new().record(writer));
        server.calls(&calls);
        server.stop().unwrap();
        let mut replayed = Session::new();
        for line in io::read_to_string(reader).unwrap().lines() {
            replayed.play(&line.parse().unwrap()).unwrap();
        }
        let expected = Config::new().offer_timeout(Duration::from_secs(60));
        assert_eq!(replayed.allocator().config(), &expected);
    }
}

#[cfg(feature = "raft")]
#[test]
fn a_new_directory_gets_the_default_and_an_old_one_keeps_its_setting() {
    let folder = tempfile::tempdir().unwrap();
    for (found, next) in [
        (json!(60), json!(false)),
        (json!(false), json!(null)),
        (json!(60), json!(1)),
    ] {
        let directory = offerwheel_service::DataDir::open(folder.path()).unwrap();
        let server = Server::start(Service::new().data_dir(directory));
        assert_eq!(timeout(&server), found);
        server.calls(&[set_timeout(next)]);
        server.stop().unwrap();
    }
}

#[tokio::test]
async fn a_driver_has_the_default_too() {
    let off = Config::new().without_offer_timeout();
    let mut turned_off = Allocator::default();
    turned_off.configure(off.clone()).unwrap();
    let restored = Allocator::restore(&Allocator::default().save()).unwrap();
    for (allocator, expected) in [
        (
            Allocator::default(),
            Config::new().offer_timeout(Duration::from_secs(60)),
        ),
        (turned_off, off.clone()),
        (restored, off),
    ] {
        let allocator = Driver::new(allocator).run(async {}).await.unwrap();
        assert_eq!(allocator.config(), &expected);
    }
}

#[test]
fn a_client_that_never_answers_loses_its_stream_and_is_offered_no_more() {
    let server = Server::start(Service::new());
    server.calls(&[set_timeout(0.05), add_agent("a1"), add_framework("hung")]);
    let mut events = server.events("hung");
    events.find(|event| event["event"] == "rescind").unwrap();
    // This is offered at once, where the first agent is filtered for some seconds.
    server.calls(&[add_agent("a2")]);
    assert_eq!(
        events.last().unwrap(),
        json!({"event": "end", "reason": "unanswered"})
    );
    assert_eq!(
        server.json("/v1/state/frameworks")["list"][0]["active"],
        false
    );

    server.calls(&[set_timeout(false)]);
    next_offer(&mut server.events("hung"));
}
