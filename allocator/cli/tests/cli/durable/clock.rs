//! Machines whose clocks are wrong. Only a debug build lets a test step its clock.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::group::{Client, Group, body_of};
use super::load::line;
use crate::served::add_agents;

const DAY: u64 = 24 * 60 * 60;

#[test]
fn a_lone_node_follows_its_clock_over_a_stop_and_is_set_back_only_when_asked() {
    let mut group = Group::plan(1);
    let mut client = group.client();
    start(&mut group, 0, 0);
    client.call(&add_agents(0..1));
    group.kill(0);

    // This may be a weekend, for all that the node can tell.
    start(&mut group, 0, 3);
    assert_eq!(days_ahead(&group), 3);
    let add = |client: &Client| body_of(client.post(0, Some("once"), &add_task())?);
    let first_reply = client.in_turn(add);
    group.kill(0);

    start(&mut group, 0, 0);
    assert_eq!(days_ahead(&group), 3);
    group.await_log(0, "PUT /v1/clock");
    set_time(&group);
    assert_eq!(days_ahead(&group), 0);
    assert_eq!(client.in_turn(add), first_reply);
    let tasks = client.replies(r#"{"call":"list","what":"tasks"}"#);
    assert_eq!(
        days_from_now(&tasks.parse::<Value>().unwrap()["list"][0]["started"]),
        0
    );
    group.kill(0);
    start(&mut group, 0, 0);
    assert_eq!(days_ahead(&group), 0);

    // A running service takes a step only when asked, too.
    step(&group, 0, 1);
    assert_eq!(days_ahead(&group), 0);
    set_time(&group);
    assert_eq!(days_ahead(&group), 1);
}

#[test]
fn a_restored_backup_that_is_set_back_keeps_work_out_of_maintenance_again() {
    let mut fast = Group::plan(1);
    start(&mut fast, 0, 2);
    let tomorrow = unix_seconds() as u64 + DAY;
    let calls = [
        json!({"call": "set_maintenance", "agent": "a0", "start": tomorrow, "duration": 3600}),
        json!({"call": "add_framework", "framework": "batch", "roles": ["ml"], "on_request": true}),
    ];
    fast.client()
        .call(&(add_agents(0..1) + &calls.map(line).concat()));
    let mut group = Group::plan(1);
    let backup = group.folder.path().join("backup");
    fs::write(&backup, fast.client().bytes(0, "/v1/backup").unwrap()).unwrap();
    group.start_as(0, group.alone(0).arg("--restore").arg(&backup));
    assert_eq!(days_ahead(&group), 2);

    set_time(&group);
    let request = |name, duration| {
        line(json!({
            "call": "request", "framework": "batch", "role": "ml", "request": name,
            "resources": "cpus:1;mem:64", "count": 1, "duration": duration,
        }))
    };
    let mut client = group.client();
    client.call(&(request("long", 2 * DAY) + &request("short", 60)));
    let offer = super::clients::events(&client, "batch")
        .next()
        .unwrap()
        .to_string();
    assert!(
        offer.contains("short") && !offer.contains("long"),
        "{offer}"
    );
}

#[test]
fn a_leader_whose_clock_is_fast_does_not_move_the_group() {
    let mut group = Group::plan(3);
    (0..3).for_each(|member| start(&mut group, member, 0));
    group.settle(3);
    (0..3).for_each(|member| group.kill(member));
    // Either of the two may win, so each has a turn at being fast.
    for fast in 0..2 {
        (0..2).for_each(|member| start(&mut group, member, u64::from(member == fast)));
        assert_eq!(days_ahead(&group), 0);
        group.client().call(&add_agents(fast..fast + 1));
        (0..2).for_each(|member| group.kill(member));
    }

    // When the clocks agree, the time has really passed.
    (0..2).for_each(|member| start(&mut group, member, 3));
    assert_eq!(days_ahead(&group), 3);
}

fn start(group: &mut Group, member: usize, days_fast: u64) {
    step(group, member, days_fast);
    group.start(member);
}

fn step(group: &Group, member: usize, days_fast: u64) {
    group.step_clock(member, Duration::from_secs(days_fast * DAY));
}

fn set_time(group: &Group) {
    group
        .client()
        .in_turn(|client| body_of(client.put(client.member, "/v1/clock")?));
}

fn days_ahead(group: &Group) -> i64 {
    let clock = group
        .client()
        .in_turn(|client| client.json(client.member, "/v1/clock"));
    days_from_now(&clock["service"])
}

fn days_from_now(seconds: &Value) -> i64 {
    ((seconds.as_f64().unwrap() - unix_seconds()) / DAY as f64).round() as i64
}

fn unix_seconds() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

fn add_task() -> String {
    line(json!({
        "call": "add_task", "task": "t", "agent": "a0", "framework": "web", "role": "eng",
        "resources": "cpus:1",
    }))
}
