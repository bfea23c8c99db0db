//! The settings and the policy that a service is started with.

use std::io;

use offerwheel::Config;
use offerwheel::json::{Call, Session};
use offerwheel_service::{Error, Service};
use serde_json::{Value, json};

use crate::server::{Server, add_agent};

#[test]
fn a_policy_overrides_the_config_and_clients_override_both() {
    let config = Config::default().seed(7).region("north");
    let server = Server::start(Service::new().policy(policy(1, 2)).config(config));
    assert_eq!(seed_and_weight(&server), (1, 2.0));
    assert_eq!(settings(&server)["region"], "north");

    server.calls(&[add_agent("a1"), configure(3), add_agent("a2")]);
    assert_eq!(seed_and_weight(&server), (3, 2.0));
    assert_eq!(server.metric("agents"), 2.0);
}

#[test]
fn a_recording_holds_the_policy() {
    let (reader, writer) = io::pipe().unwrap();
    let server = Server::start(Service::new().policy(policy(1, 2)).record(writer));
    let backup = server.get("/v1/backup").body_mut().read_to_vec().unwrap();
    server.stop().unwrap();
    let mut replayed = Session::new();
    for line in io::read_to_string(reader).unwrap().lines() {
        replayed.play(&line.parse().unwrap()).unwrap();
    }
    assert_eq!(replayed.save(), backup);
}

#[test]
fn a_service_whose_policy_is_refused_does_not_start() {
    let calls = [configure(1), json!({"call": "release", "task": "none"})];
    let server = Server::start(Service::new().policy(calls.map(parse)));
    assert!(matches!(server.stop(), Err(Error::Allocator(_))));
}

#[cfg(feature = "raft")]
mod durable {
    use offerwheel_service::DataDir;
    use tempfile::TempDir;

    use super::*;

    fn start(folder: &TempDir, service: Service) -> Server {
        Server::start(service.data_dir(DataDir::open(folder.path()).unwrap()))
    }

    #[test]
    fn a_policy_is_applied_again_only_when_it_has_changed() {
        let folder = tempfile::tempdir().unwrap();
        let server = start(&folder, Service::new().policy(policy(1, 2)));
        assert_eq!(seed_and_weight(&server), (1, 2.0));
        let set_weight = json!({"call": "set_weight", "role": "eng", "weight": 9});
        server.calls(&[configure(8), set_weight]);
        server.stop().unwrap();

        for (service, expected) in [
            (Service::new().policy(policy(1, 2)), (8, 9.0)),
            (Service::new(), (8, 9.0)),
            (Service::new().policy(policy(1, 2)), (8, 9.0)),
            (Service::new().policy(policy(1, 3)), (1, 3.0)),
        ] {
            let server = start(&folder, service);
            assert_eq!(seed_and_weight(&server), expected);
            server.stop().unwrap();
        }
    }

    #[test]
    fn a_config_is_applied_again_only_when_it_has_changed() {
        let folder = tempfile::tempdir().unwrap();
        for (seed, expected) in [(1, 1), (1, 8), (2, 2)] {
            let server = start(&folder, Service::new().config(Config::default().seed(seed)));
            assert_eq!(settings(&server)["seed"], expected);
            server.calls(&[configure(8)]);
            server.stop().unwrap();
        }
    }

    #[test]
    fn a_policy_that_the_state_refuses_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let server = start(&folder, Service::new().policy(policy(1, 2)));
        server.calls(&[add_agent("a1")]);
        server.stop().unwrap();

        let clash = json!({"call": "add_agent", "agent": "a1", "resources": "cpus:1"});
        let calls = policy(5, 6).into_iter().chain([parse(clash)]);
        let server = start(&folder, Service::new().policy(calls));
        assert_eq!(seed_and_weight(&server), (1, 2.0));
    }
}

fn policy(seed: u64, weight: u64) -> [Call; 2] {
    let set_policy = json!({"call": "set_policy", "roles": {"eng": {"weight": weight}}});
    [configure(seed), set_policy].map(parse)
}

fn configure(seed: u64) -> Value {
    json!({"call": "configure", "seed": seed})
}

fn parse(call: Value) -> Call {
    call.to_string().parse().unwrap()
}

fn settings(server: &Server) -> Value {
    server.calls(&[json!({"call": "config"})])[0]["config"].take()
}

fn seed_and_weight(server: &Server) -> (u64, f64) {
    let weight = server.json("/v1/state/roles")["list"][0]["weight"].as_f64();
    (settings(server)["seed"].as_u64().unwrap(), weight.unwrap())
}
