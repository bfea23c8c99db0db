use std::sync::{Arc, Mutex};

use offerwheel_service::Service;
use offerwheel_service::limits::QUEUE_CAPACITY;
use serde_json::{Value, json};

use crate::server::*;
use crate::{eventually, sample};

fn snapshot(server: &Server) -> Value {
    serde_json::from_str(&server.text("/metrics/snapshot")).unwrap()
}

#[test]
fn metrics_and_health_answer_while_the_allocator_is_blocked_and_its_queue_full() {
    let disk = Arc::new(Mutex::new(()));
    let server = Server::start(Service::new().record(Disk(Arc::clone(&disk))));
    server.calls(&[add_agent("a"), add_agent("b")]);
    eventually(|| server.metric("cycle_duration_seconds_count") == 1.0);
    let send = |name: String| {
        let body = add_agent(&name).to_string();
        server.start_post(&body, body.len())
    };

    let hung = disk.lock().unwrap();
    let mut clients = vec![send("c".into())];
    eventually(|| server.metric("agents") == 3.0);
    let waiting = QUEUE_CAPACITY + 20;
    clients.extend((0..waiting).map(|n| send(format!("late{n}"))));
    eventually(|| server.metric("waiting_calls") == waiting as f64);

    assert_eq!(server.metric(r#"resource_capacity{resource="cpus"}"#), 12.0);
    let snapshot = snapshot(&server);
    assert_eq!(snapshot["allocator/mesos/resources/cpus/total"], 12.0);
    assert_eq!(snapshot["allocator/mesos/event_queue_dispatches"], waiting);
    assert_eq!(lines(server.get("/health")).next().unwrap()["status"], "ok");

    drop(hung);
    assert!(
        clients
            .into_iter()
            .all(|client| read_to_end(client).ends_with("{\"ok\":true}\n"))
    );
    assert_eq!(server.metric("agents"), 3.0 + waiting as f64);
    assert_eq!(server.metric("waiting_calls"), 0.0);
}

#[test]
fn both_formats_give_shares_quota_and_filters_as_of_the_last_call() {
    let server = Server::start(Service::new());
    server.calls(&[
        json!({"call": "configure", "agent_order": "name"}),
        json!({"call": "add_agent", "agent": "a1", "resources": "cpus:8;fpgas:2"}),
        json!({"call": "set_quota", "role": "eng", "guarantees": "cpus:1", "limits": "cpus:6"}),
        add_framework("eng/web"),
    ]);
    let mut events = server.events("eng/web");
    let task = json!({"task": "t1", "resources": "cpus:2.5"});
    let offer = &next_offer(&mut events)["offer"];
    server.calls(&[
        json!({"call": "accept", "offer": offer, "tasks": [task], "refuse_seconds": 3600}),
    ]);

    let text = server.text("/metrics");
    let snapshot = snapshot(&server);
    let eng = |name| format!(r#"role_{name}{{role="eng",resource="cpus"}}"#);
    for (series, key, value) in [
        (
            r#"resource_capacity{resource="fpgas"}"#,
            "mesos/resources/fpgas/total",
            2.0,
        ),
        (
            r#"resource_held{resource="cpus"}"#,
            "mesos/resources/cpus/offered_or_allocated",
            2.5,
        ),
        (
            r#"role_share{role="eng/web"}"#,
            "mesos/roles/eng/web/shares/dominant",
            0.3125,
        ),
        (
            r#"role_filters{role="eng/web"}"#,
            "mesos/offer_filters/roles/eng/web/active",
            1.0,
        ),
        (
            &eng("guarantee"),
            "mesos/quota/roles/eng/resources/cpus/guarantee",
            1.0,
        ),
        (
            &eng("limit"),
            "mesos/quota/roles/eng/resources/cpus/limit",
            6.0,
        ),
        (
            &eng("consumed"),
            "mesos/quota/roles/eng/resources/cpus/consumed",
            2.5,
        ),
        (
            &eng("held"),
            "mesos/quota/roles/eng/resources/cpus/offered_or_allocated",
            2.5,
        ),
        ("timers", "offerwheel/timers", 1.0),
    ] {
        assert_eq!(sample(&text, series), Some(value), "{series}");
        assert_eq!(
            snapshot[format!("allocator/{key}")].as_f64(),
            Some(value),
            "{key}"
        );
    }

    server.calls(&[
        // The offer that follows would have a timer of its own.
        json!({"call": "configure", "offer_timeout": false}),
        json!({"call": "revive", "framework": "eng/web"}),
    ]);
    assert_eq!(
        server.metric(r#"filters_ended_total{cause="revived"}"#),
        1.0
    );
    assert_eq!(server.metric("timers"), 0.0);
}

#[test]
fn past_use_has_a_series_only_where_there_is_some() {
    let server = Server::start(Service::new());
    server.calls(&[
        // So long that nothing fades while the test runs.
        json!({"call": "configure", "usage_half_life": 1e9, "max_holds": 1, "backfill_order": "shortest"}),
        add_agent("a1"),
        json!({"call": "set_quota", "role": "ops", "limits": "cpus:6"}),
        json!({"call": "set_past_use", "role": "eng/web", "past_use": "cpus:2.5"}),
    ]);
    let text = server.text("/metrics");
    let cpus = |name, role| {
        sample(
            &text,
            &format!(r#"role_{name}{{role="{role}",resource="cpus"}}"#),
        )
    };
    assert_eq!(cpus("past_use", "eng/web"), Some(2.5));
    assert_eq!(cpus("past_use", "eng"), Some(2.5));
    assert_eq!(cpus("limit", "ops"), Some(6.0));
    assert_eq!(cpus("past_use", "ops"), None);
}

#[test]
fn a_queue_shows_in_each_role_above_it_until_it_is_gone() {
    let server = Server::start(Service::new());
    server.calls(&[
        add_requester("eng/web"),
        request("eng/web", "r", "cpus:1.5", 4),
    ]);
    let series = [
        r#"role_waiting{role="eng",resource="cpus"}"#,
        r#"role_waiting_requests{role="eng/web"}"#,
    ];
    assert_eq!(series.map(|it| server.metric(it)), [6.0, 1.0]);
    let age = r#"role_oldest_request_seconds{role="eng"}"#;
    let first = server.metric(age);
    eventually(|| server.metric(age) > first);

    server.calls(&[request("eng/web", "r", "cpus:1.5", 0)]);
    let text = server.text("/metrics");
    for series in series.into_iter().chain([age]) {
        assert_eq!(sample(&text, series).unwrap_or(0.0), 0.0, "{series}");
    }
}

#[test]
fn an_empty_service_has_the_keys_that_mesos_always_has() {
    let snapshot = snapshot(&Server::start(Service::new()));
    for key in [
        "event_queue_dispatches",
        "mesos/allocation_runs",
        "mesos/allocation_run_ms/p9999",
        "mesos/allocation_run_latency_ms/count",
        "mesos/resources/disk/offered_or_allocated",
    ] {
        assert_eq!(
            snapshot[format!("allocator/{key}")].as_f64(),
            Some(0.0),
            "{key}"
        );
    }
}

#[test]
fn a_role_s_name_stays_text_and_its_series_leave_with_it() {
    let server = Server::start(Service::new());
    let role = r#"odd"role\n<é>"#;
    server.calls(&[add_agent("a1"), add_framework(role)]);
    assert_eq!(server.metric(r#"role_weight{role="odd\"role\\n<é>"}"#), 1.0);
    assert!(snapshot(&server)[format!("allocator/mesos/roles/{role}/shares/dominant")].is_number());

    server.calls(&[json!({"call": "remove_framework", "framework": role})]);
    assert!(!(server.text("/metrics") + &server.text("/metrics/snapshot")).contains("odd"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_reports_its_own_memory() {
    assert!(Server::start(Service::new()).metric("process_mem_total_bytes") > 1e5);
}

#[test]
fn under_the_system_allocator_the_profiler_says_why_it_is_unavailable() {
    let server = Server::start(Service::new());
    let state = lines(server.get("/memory-profiler/state")).next().unwrap();
    assert_eq!(state["available"], false);
    assert!(state["reason"].as_str().unwrap().contains("jemalloc"));
    for path in ["statistics", "download/raw", "download/pprof"] {
        assert_eq!(
            refusal(server.get(&format!("/memory-profiler/{path}"))),
            "501 unavailable"
        );
    }
    assert_eq!(
        sample(&server.text("/metrics"), "heap_allocated_bytes"),
        None
    );
}
