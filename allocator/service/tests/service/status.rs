//! What the status page is sent. `tests/browser` looks at the page itself.

use std::sync::{Arc, Mutex};

use offerwheel_service::{Service, Token};
use serde_json::json;

use crate::eventually;
use crate::server::*;

#[test]
fn the_page_needs_no_token_and_may_load_nothing_from_elsewhere() {
    let server = Server::start(Service::new().token(Token::new("s3cret").unwrap()));
    for path in ["/", "/status/page/main.js", "/status/page/page.css"] {
        let response = server.get(path);
        assert_eq!(response.status(), 200);
        let policy = response.headers()["content-security-policy"]
            .to_str()
            .unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    }
}

#[test]
fn the_gauges_come_while_the_allocator_is_stuck() {
    let disk = Arc::new(Mutex::new(()));
    let server = Server::start(Service::new().record(Disk(Arc::clone(&disk))));
    server.calls(&[add_agent("a"), add_framework("eng/web")]);
    let _hung = disk.lock().unwrap();
    let body = add_agent("b").to_string();
    let _clients = [(); 2].map(|()| server.start_post(&body, body.len()));
    eventually(|| server.json("/status/gauges")["cluster"]["waiting_calls"] != 0);
    assert_eq!(server.json("/status/gauges")["roles"][1]["role"], "eng/web");
}

#[test]
fn agents_are_summed_by_any_attribute() {
    let server = Server::start(Service::new());
    let agents = (0..60).map(|n| {
        let (name, attributes) = (format!("a{n}"), format!("rack:r{}", n % 2));
        json!({"call": "add_agent", "agent": name, "resources": "cpus:2", "attributes": attributes})
    });
    server.calls(&Vec::from_iter(agents));
    let all = server.json("/status/view?show=agents&by=rack");
    assert_eq!(
        (&all["total"], &all["group_count"]),
        (&json!(60), &json!(2))
    );
    assert_eq!(all["groups"][1]["resources"][0]["total"], 60.0);
    assert_eq!(
        server.json("/status/view?show=agents&by=rack&value=r1")["total"],
        30
    );
    assert_eq!(
        server.json("/status/view?show=agents&search=a5")["total"],
        11
    );
}

#[test]
fn a_task_comes_with_its_devices() {
    let server = Server::start(Service::new());
    let devices = json!({"gpus": ["1"]});
    let task = json!({
        "task": "t", "framework": "f", "role": "ml", "resources": "gpus:0.5", "devices": devices,
    });
    server.calls(&[
        json!({"call": "add_agent", "agent": "a", "resources": "gpus:2", "tasks": [task]}),
    ]);
    for view in ["show=tasks", "show=list&what=tasks&agent=a"] {
        let page = server.json(&format!("/status/view?{view}"));
        assert_eq!(page["list"][0]["devices"], devices, "{view}");
    }
}

#[test]
fn a_request_for_later_has_not_waited_and_comes_last() {
    let server = Server::start(Service::new());
    let request = |name: &str, not_before: u64| {
        json!({
            "call": "request", "framework": "f", "role": "ml", "request": name,
            "resources": "cpus:1", "count": 1, "not_before": not_before,
        })
    };
    server.calls(&[
        json!({"call": "add_framework", "framework": "f", "roles": ["ml"], "on_request": true}),
        request("later", 9_000_000_000),
        request("due", 1),
    ]);
    let rows = || server.json("/status/view?show=requests")["list"].take();
    eventually(|| rows()[0]["waiting_since"].is_number());
    let later = &rows()[1];
    assert_eq!(later["request"], "later");
    assert!(later["waiting_since"].is_null());
}

#[test]
fn quota_that_applies_to_nothing_is_pointed_out_until_it_applies() {
    let server = Server::start(Service::new());
    let roles = json!({
        "eng": {"limits": "cpus:2;gpu:8;licences:1"}, "ops": {"guarantees": "cpus:1"}, "web": {"weight": 2},
    });
    server.calls(&[
        json!({"call": "set_pool", "resources": "licences:4"}),
        json!({"call": "set_policy", "roles": roles}),
        add_agent("a"),
        add_framework("eng/ml"),
    ]);
    let warnings = || server.json("/status/gauges")["warnings"].take();
    let expected = json!([
        {"role": "eng", "resource": "gpu", "message": r#"role "eng" has a limit on "gpu", which no agent has"#},
        {"role": "ops", "resource": null, "message": r#"role "ops" has a guarantee, but no framework uses it or a role below it"#},
    ]);
    assert_eq!(warnings(), expected);

    server.calls(&[
        json!({"call": "add_agent", "agent": "b", "resources": "gpu:1"}),
        add_requester("ops"),
    ]);
    eventually(|| warnings() == json!([]));
}
