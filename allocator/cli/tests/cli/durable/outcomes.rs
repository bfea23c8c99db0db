//! The log holds what was decided, and replicas check that they come to what the leader did.

use std::fs;

use serde_json::{Value, json};

use super::clients::events;
use super::group::Group;
use super::load::{STATS, line, stats};
use super::stored::{self, Entry, is_kind};
use crate::served::{add_agents, eventually};

#[test]
fn tasks_stay_where_they_were_although_the_engine_would_now_choose_other_agents() {
    let mut group = Group::of(1);
    let placed = place_tasks(&group, "name");
    assert_ne!(place_tasks(&Group::of(1), "shuffled"), placed);
    group.kill(0);

    // Every cycle in the log is now played under the other order. The checksums sum the settings.
    stored::rewrite(&group, 0, |entry| {
        let entry = replace(
            entry,
            r#""agent_order":"name""#,
            r#""agent_order":"shuffled""#,
        );
        Some(entry).filter(|entry| !is_kind(entry, "checksum"))
    });
    group.start(0);
    let config: Value = group
        .client()
        .replies(r#"{"call":"config"}"#)
        .parse()
        .unwrap();
    assert_eq!(config["config"]["agent_order"], "shuffled");
    assert_eq!(tasks(&group), placed);
}

#[test]
fn a_member_whose_state_differs_stops_and_the_others_go_on() {
    let mut group = Group::of(3);
    let mut client = group.client();
    let mut agents = 0;
    let mut add_agent = || {
        client.call(&add_agents(agents..agents + 1));
        agents += 1;
    };
    // A member stores how far the log is committed only with a later entry.
    for _ in 0..3 {
        add_agent();
        group.settle(3);
    }
    let odd = (group.leader() + 1) % 3;
    group.kill(odd);
    stored::rewrite(&group, odd, |entry| {
        Some(replace(entry, "cpus:24", "cpus:25")).filter(|entry| !is_kind(entry, "checksum"))
    });
    group.start(odd);
    eventually(|| {
        add_agent();
        (group.client().gauge(odd, "diverged") == Some(1)).then_some(())
    });
    assert_has_diverged(&group, odd);
    add_agent();
    assert_eq!(group.client().gauge(group.leader(), "diverged"), Some(0));

    // The manual's remedy.
    assert_eq!(group.stop(odd), Some(1));
    fs::remove_dir_all(group.directory(odd)).unwrap();
    group.start(odd);
    group.settle(3);
}

#[test]
fn a_lone_node_whose_state_differs_stays_stopped_and_gives_a_backup() {
    let mut group = Group::of(1);
    group.client().call(&add_agents(0..2));
    group.client().call(&add_agents(2..3));
    group.kill(0);
    stored::rewrite(&group, 0, |entry| {
        Some(replace(entry, "cpus:24", "cpus:25"))
    });
    let backup = group.folder.path().join("backup");
    for _ in 0..2 {
        group.start(0);
        eventually(|| (group.client().gauge(0, "storage_failed")).map(drop));
        assert_has_diverged(&group, 0);
        fs::write(&backup, group.client().bytes(0, "/v1/backup").unwrap()).unwrap();
        assert_eq!(group.stop(0), Some(1));
    }

    let mut new = Group::plan(1);
    new.start_as(0, new.alone(0).arg("--restore").arg(&backup));
    assert_eq!(stats(&new.client().replies(STATS))["agents"], 3);
}

#[test]
fn a_clean_stop_leaves_a_snapshot_and_no_tail() {
    let mut group = Group::of(3);
    group.client().call(&add_agents(0..5));
    group.settle(3);
    let leader = group.leader();
    for member in [(leader + 1) % 3, leader] {
        assert_eq!(group.stop(member), Some(0));
        let stored = stored::read(&group, member);
        assert!(is_kind(&stored.snapshot[0], "begin"));
        assert_eq!(stored.tail, []);
    }
}

/// Starts tasks one by one, each on the agent that a cycle chooses.
fn place_tasks(group: &Group, agent_order: &str) -> Vec<[Value; 2]> {
    let mut client = group.client();
    let configure = json!({"call": "configure", "agent_order": agent_order});
    let framework = json!({
        "call": "add_framework", "framework": "batch", "roles": ["ml"], "on_request": true,
    });
    client.call(&(line(configure) + &add_agents(0..20) + &line(framework)));
    let mut offers = events(&client, "batch").filter(|event| event["event"] == "offer");
    for task in (0..8).map(|n| format!("t{n}")) {
        client.call(&line(json!({
            "call": "request", "framework": "batch", "role": "ml", "request": task,
            "resources": "cpus:20", "count": 1,
        })));
        let offer = offers.next().unwrap()["offer"].take();
        let tasks = [json!({"task": task, "request": task, "resources": "cpus:20"})];
        client.call(&line(
            json!({"call": "accept", "offer": offer, "tasks": tasks}),
        ));
    }
    tasks(group)
}

fn tasks(group: &Group) -> Vec<[Value; 2]> {
    let page = eventually(|| group.client().json(0, "/v1/state/tasks"));
    let tasks = page["list"].as_array().unwrap().iter();
    Vec::from_iter(tasks.map(|task| [task["task"].clone(), task["agent"].clone()]))
}

fn replace(entry: Entry, old: &str, new: &str) -> Entry {
    if !is_kind(&entry, "call") {
        return entry;
    }
    let line = String::from_utf8(entry.1).unwrap();
    (entry.0, line.replace(old, new).into())
}

#[track_caller]
fn assert_has_diverged(group: &Group, member: usize) {
    let client = group.client();
    for refusal in [
        client.post(member, None, STATS),
        client.get(member, "/health"),
    ] {
        let mut refusal = refusal.unwrap();
        let body: Value = refusal
            .body_mut()
            .read_to_string()
            .unwrap()
            .parse()
            .unwrap();
        assert_eq!(refusal.status(), 503);
        assert_eq!(body["error"]["code"], "diverged");
    }
    assert_eq!(client.gauge(member, "diverged"), Some(1));
    assert_eq!(client.gauge(member, "storage_failed"), Some(0));
    assert!(group.log(member).contains("differs from the leader's"));
}
