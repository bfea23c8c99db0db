use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use offerwheel::json::Session;
use offerwheel_service::Service;
use serde_json::{Value, json};

use crate::eventually;
use crate::server::*;

/// A full cluster in which `poor` waits, too large for `reclaim` to run on the allocator's thread.
fn full_cluster() -> Vec<Value> {
    let agents = (0..600).map(|n| {
        let task = json!({
            "task": format!("t{n}"), "framework": "rich", "role": "rich", "resources": "cpus:4",
            "preemptible": true, "started": 1,
        });
        json!({"call": "add_agent", "agent": format!("a{n}"), "resources": "cpus:4", "tasks": [task]})
    });
    let frameworks = ["rich", "poor"].map(add_requester).into_iter();
    frameworks
        .chain(agents)
        .chain([request("poor", "r", "cpus:4", 3)])
        .collect()
}

#[test]
fn advice_from_a_copy_is_that_of_the_state_at_its_place_among_the_calls() {
    let reclaim = json!({"call": "reclaim"});
    let calls = [reclaim.clone(), request("poor", "r", "cpus:4", 0), reclaim];
    let server = Server::start(Service::new());
    server.calls(&full_cluster());
    let backup = server.get("/v1/backup").body_mut().read_to_vec().unwrap();
    let mut twin = Session::restore(&backup).unwrap();

    let replies = server.calls(&calls);
    let expected = twin.play(&calls[0].to_string().parse().unwrap()).unwrap();
    assert_eq!(replies[0], expected.to_string().parse::<Value>().unwrap());
    assert_ne!(replies[0]["reclaim"], json!([]));
    assert_eq!(replies[2]["reclaim"], json!([]));
}

#[test]
fn calls_cycles_and_the_shutdown_go_ahead_of_endless_questions() {
    let server = Server::start(Service::new());
    server.calls(&full_cluster());
    let questions = [
        json!({"call": "reclaim"}),
        json!({"call": "explain", "framework": "poor", "role": "poor"}),
        json!({"call": "list", "what": "tasks", "limit": 1}),
    ];
    // Hours of work, of which the test sees only the beginning.
    let body = body_of(&questions).repeat(50_000);
    let made = server.metric(r#"calls_total{outcome="ok"}"#);
    let has_answered_all = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..3 {
            let mut socket = server.start_post(&body, body.len());
            let has_answered_all = &has_answered_all;
            scope.spawn(move || {
                let _ = std::io::copy(&mut socket, &mut std::io::sink());
                has_answered_all.store(true, Ordering::Relaxed);
            });
        }
        eventually(|| server.metric(r#"calls_total{outcome="ok"}"#) > made + 9.0);

        let mut events = server.events("poor");
        server.calls(&[add_agent("new")]);
        assert_eq!(next_offer(&mut events)["agent"], "new");
        assert!(!has_answered_all.load(Ordering::Relaxed));
        server.stop().unwrap();
    });
}
