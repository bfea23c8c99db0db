//! What an operator does to a group.

use std::fs;

use serde_json::Value;

use super::group::{Group, free_address};
use super::load::{Load, STATS, stats};
use crate::served::{add_agents, eventually};

#[test]
fn a_member_that_lost_its_disk_is_replaced_under_load() {
    let mut group = Group::of(3);
    let load = Load::start(&group);
    // The log is cut by then, so the newcomer needs the snapshot.
    eventually(|| (group.directory(0).join("snapshot").exists()).then_some(()));
    let lost = group.leader();
    group.await_voters(3);
    group.wipe(lost);
    group.start(lost);
    eventually(|| (group.client().gauge(lost, "agents") > Some(0)).then_some(()));
    load.finish(&group);

    // It counts towards a majority.
    group.kill((lost + 1) % 3);
    group.client().call(&add_agents(0..1));
}

#[test]
fn a_follower_shows_the_status_page_from_its_own_state() {
    let group = Group::of(3);
    group.client().call(&add_agents(0..2));
    group.settle(3);
    let follower = (group.leader() + 1) % 3;
    let read = |path| group.client().json(follower, path).unwrap();
    eventually(|| (read("/status/view?show=agents")["total"] == 2).then_some(()));
    assert_eq!(read("/status/gauges")["health"]["role"], "follower");
}

#[test]
fn a_replacement_can_have_another_address() {
    let mut group = Group::of(3);
    group.client().call(&add_agents(0..2));
    group.settle(3);
    group.wipe(2);
    group.addresses[2] = free_address();
    group.peers = group.addresses.clone();
    group.start(2);
    group.settle(3);
    assert_eq!(group.client().gauge(2, "agents"), Some(2));
}

#[test]
fn members_that_lost_their_disks_do_not_outvote_the_one_that_remembers() {
    let mut group = Group::of(3);
    group.client().call(&add_agents(0..2));
    group.settle(3);
    (0..3).for_each(|member| group.kill(member));
    group.start(0);
    eventually(|| group.client().gauge(0, "raft_term"));
    for member in [1, 2] {
        fs::remove_dir_all(group.directory(member)).unwrap();
        group.start(member);
    }
    eventually(|| group.log(2).contains("it has no leader").then_some(()));
    for member in 0..3 {
        let refusal = group.client().post(member, None, STATS).unwrap();
        assert_eq!(refusal.status(), 503);
        assert_eq!(refusal.headers()["retry-after"], "1");
    }
}

#[test]
fn a_backup_begins_a_new_run_that_grows_into_a_group() {
    let old = Group::of(1);
    old.client().call(&add_agents(0..3));
    let mut new = Group::plan(3);
    let backup = new.folder.path().join("backup");
    fs::write(&backup, old.client().bytes(0, "/v1/backup").unwrap()).unwrap();

    new.start_as(0, new.alone(0).arg("--restore").arg(&backup));
    assert_eq!(stats(&new.client().replies(STATS))["agents"], 3);
    let run = |group: &Group| group.client().json(0, "/health").unwrap()["run"].take();
    assert_ne!(run(&new), run(&old));
    assert_eq!(new.stop(0), Some(0));

    (0..3).for_each(|member| new.start(member));
    new.settle(3);
    new.kill(0);
    assert_eq!(stats(&new.client().replies(STATS))["agents"], 3);
}

#[test]
fn members_are_restarted_one_at_a_time_under_load() {
    let mut group = Group::of(3);
    let load = Load::start(&group);
    for member in 0..3 {
        load.await_progress();
        assert_eq!(group.stop(member), Some(0));
        load.await_progress();
        group.start(member);
    }
    load.finish(&group);
}

#[test]
fn a_failover_applies_a_policy_only_if_it_is_not_the_one_last_applied() {
    let mut group = Group::plan(3);
    let start = |group: &mut Group, member: usize, seed: u64| {
        let file = group.directory(member).with_extension("toml");
        fs::write(&file, format!("seed = {seed}\n")).unwrap();
        group.start_as(member, group.command(member).arg("--policy").arg(file));
    };
    let mut client = group.client();
    let assert_seed = |group: &Group, seed: u64| {
        let reply = group.client().replies(r#"{"call":"config"}"#);
        assert_eq!(reply.parse::<Value>().unwrap()["config"]["seed"], seed);
    };
    (0..3).for_each(|member| start(&mut group, member, 1));
    assert_seed(&group, 1);
    client.call(r#"{"call":"configure","seed":8}"#);
    group.settle(3);
    let first = group.leader();
    group.kill(first);
    assert_seed(&group, 8);

    // Whichever of them leads next has another file.
    let second = group.leader();
    let third = 3 - first - second;
    group.kill(second);
    group.kill(third);
    start(&mut group, first, 2);
    start(&mut group, third, 2);
    assert_seed(&group, 2);
}

#[test]
fn a_member_is_removed_for_good() {
    let mut group = Group::of(3);
    group.settle(3);
    let client = group.client();
    let leader = group.leader();
    let remove = |member: usize| {
        let path = format!("/v1/members/{}", member + 1);
        client.delete(leader, &path).status()
    };
    let other = (leader + 1) % 3;
    group.kill(other);
    assert_eq!([leader, other, other].map(remove), [409, 200, 404]);
    group.settle(2);
}
