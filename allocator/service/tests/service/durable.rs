//! What of a data directory can be seen in one process. The command's tests kill real ones.

use std::time::Duration;

use offerwheel::json::Session;
use offerwheel_service::{DataDir, Error, Service};
use serde_json::json;

use crate::eventually;
use crate::server::{Server, add_agent, add_framework, next_offer};

#[test]
fn a_framework_that_does_not_come_back_loses_its_offers_after_the_grace() {
    let folder = tempfile::tempdir().unwrap();
    let durable = || Service::new().data_dir(DataDir::open(folder.path()).unwrap());
    let server = Server::start(durable());
    server.calls(&[add_agent("a1"), add_framework("gone")]);
    let mut events = server.events("gone");
    next_offer(&mut events);
    server.stop().unwrap();

    let server = Server::start(durable().client_timeout(Duration::from_millis(500)));
    eventually(|| server.calls(&[json!({"call": "stats"})])[0]["stats"]["offers"] == 0);
    server.calls(&[add_framework("next")]);
    assert_eq!(next_offer(&mut server.events("next"))["agent"], "a1");
}

#[test]
fn time_goes_on_from_that_of_a_leader_whose_clock_was_ahead() {
    let mut ahead = Session::new();
    let calls = [
        json!({"call": "add_agent", "agent": "a1", "resources": "cpus:1", "at": 32e9}),
        add_framework("web"),
    ];
    for call in calls {
        ahead.play(&call.to_string().parse().unwrap()).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let directory = DataDir::open(folder.path()).unwrap();
    let server = Server::start(Service::new().data_dir(directory.restore(ahead.save()).unwrap()));

    // The filter ends only if the clock runs.
    let mut events = server.events("web");
    server.calls(&[crate::server::decline(&next_offer(&mut events), 0.01)]);
    next_offer(&mut events);
    let backup = server.get("/v1/backup").body_mut().read_to_vec().unwrap();
    assert!(Session::restore(&backup).unwrap().now() > ahead.now());
}

#[test]
fn a_service_with_a_data_directory_is_not_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::new().data_dir(DataDir::open(folder.path()).unwrap());
    let server = Server::start(service.record(Vec::new()));
    assert!(matches!(server.stop(), Err(Error::DataDir(_))));
}
