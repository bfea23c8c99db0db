//! What the status page is sent. `tests/browser` looks at the page itself.

use std::sync::{Arc, Mutex};

use offerwheel_service::{Service, Token};
use serde_json::{Value, json};

use crate::eventually;
use crate::server::*;

/// One field of each row of a table.
fn column(server: &Server, path: &str, field: &str) -> Value {
    let page = server.json(&format!("/status/{path}"));
    let rows = page["rows"].as_array().unwrap();
    rows.iter().map(|row| row[field].clone()).collect()
}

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
    eventually(|| server.json("/status/gauges")["waiting_calls"] != 0);
    assert_eq!(server.json("/status/roles")["rows"][1]["role"], "eng/web");
}

#[test]
fn agents_are_summed_by_any_attribute() {
    let server = Server::start(Service::new());
    let agents = (0..60).map(|n| {
        let name = format!("a{n}");
        let attributes = format!("rack:r{}", n % 2);
        json!({"call": "add_agent", "agent": name, "resources": "cpus:2", "attributes": attributes})
    });
    server.calls(&Vec::from_iter(agents));
    server.calls(&[add_agent("loose")]);
    let groups = |field| column(&server, "view?show=groups&by=rack", field);
    assert_eq!(groups("value"), json!(["r0", "r1", null]));
    assert_eq!(groups("agents"), json!([30, 30, 1]));
    assert_eq!(groups("resources")[1][0]["total"], 60.0);
    let total = |query| server.json(&format!("/status/view?show=agents&{query}"))["total"].take();
    assert_eq!(total("by=rack&value=r1"), 30);
    assert_eq!(total("by=rack"), 1);
}

#[test]
fn the_pages_of_a_table_have_every_row_once_and_in_order() {
    let server = Server::start(Service::new());
    let name = |n: usize| format!("a{n}");
    server.calls(&Vec::from_iter(
        (0..310).map(|n| add_agent(&name(n * 77 % 310))),
    ));
    let page = |order: &str, page: usize| {
        let path = format!("view?show=agents&{order}&page={page}");
        column(&server, &path, "agent").as_array().unwrap().clone()
    };
    let all = |order| Vec::from_iter((1..=13).flat_map(|number| page(order, number)));
    let names = || (0..310).map(name);
    assert_eq!(all("sort=name"), Vec::from_iter(names()));
    assert_eq!(all("descending=true"), Vec::from_iter(names().rev()));
    // All are equally full, so their names decide.
    assert_eq!(all("sort=use&descending=true"), Vec::from_iter(names()));
    assert_eq!(page("sort=name", usize::MAX), page("sort=name", 13));
}

#[test]
fn a_search_gives_whole_names_first_in_any_case() {
    let server = Server::start(Service::new());
    let agents = [
        ("a-r1", "rack:r10"),
        ("b", "rack:R1"),
        ("R1", "rack:r2"),
        ("Ünï", "os:linux"),
    ];
    server.calls(&agents.map(|(name, attributes)| {
        json!({"call": "add_agent", "agent": name, "resources": "cpus:1", "attributes": attributes})
    }));
    let found = |text| column(&server, &format!("view?show=agents&search={text}"), "agent");
    assert_eq!(found("r1"), json!(["R1", "b", "a-r1"]));
    assert_eq!(found("Rack:r1"), json!(["b", "a-r1"]));
    assert_eq!(found("%C3%BCN"), json!(["Ünï"]));
    assert_eq!(found("os:r1"), json!([]));
}

#[test]
fn the_tree_of_roles_has_as_many_levels_as_fit_and_follows_their_tiers() {
    let server = Server::start(Service::new());
    let teams = (0..30).map(|n| format!("big/team{n}"));
    let roles = Vec::from_iter(teams.chain(["small/a/b".into()]));
    server.calls(&[json!({"call": "add_framework", "framework": "f", "roles": roles})]);
    assert_eq!(column(&server, "roles", "hidden_children"), json!([30, 1]));
    assert_eq!(
        column(&server, "roles?role=small", "depth"),
        json!([0, 1, 2])
    );
    assert_eq!(server.json("/status/roles?role=big")["total"], 31);

    server.calls(&[json!({"call": "set_policy", "roles": {"small": {"tier": 2}}})]);
    eventually(|| column(&server, "roles?sort=tier&descending=true", "tier") == json!([2, 0]));
}

#[test]
fn a_request_comes_with_its_parts_minimums_and_alternatives() {
    let server = Server::start(Service::new());
    let mut elastic = request("ml", "elastic", "cpus:1", 100);
    elastic["min_count"] = 4.into();
    elastic["alternatives"] = json!([{}, {"resources": "cpus:2"}]);
    let parts = json!([
        {"part": "head", "resources": "cpus:1", "count": 1},
        {"part": "workers", "resources": "cpus:2", "count": 8, "min_count": 2},
    ]);
    let of_parts = json!({"call": "request", "framework": "ml", "role": "ml", "request": "of-parts", "parts": parts});
    server.calls(&[add_requester("ml"), elastic, of_parts]);
    let field = |field| column(&server, "view?show=requests", field);
    assert_eq!(field("alternatives"), json!([["cpus:1", "cpus:2"], []]));
    let parts = field("parts");
    let minimums = [&parts[0][0], &parts[1][0], &parts[1][1]].map(|it| it["min_count"].as_u64());
    assert_eq!(minimums, [Some(4), None, Some(2)]);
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
    for view in ["show=tasks", "show=tasks&agent=a"] {
        let page = server.json(&format!("/status/view?{view}"));
        assert_eq!(page["rows"][0]["devices"], devices, "{view}");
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
    let rows = || server.json("/status/view?show=requests&sort=waited")["rows"].take();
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
