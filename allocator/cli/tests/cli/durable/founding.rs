//! Members that start late, in any order, twice, or with the wrong directory. Each case ends with
//! one group that has all the data, or with a refusal that says what to do.

use std::fs;
use std::path::Path;

use super::directory::assert_refused;
use super::group::{Group, free_address};
use super::load::{STATS, stats};
use crate::served::{add_agents, eventually};

const KEEP_ONE: &str =
    "keep the directories of one group, and restart the other members with empty ones";

/// A plan for three, whose first member has run alone, has two agents, and is down.
fn about_to_grow() -> Group {
    let mut group = Group::plan(3);
    group.start_as(0, &mut group.alone(0));
    group.client().call(&add_agents(0..2));
    group.kill(0);
    group
}

fn with_two_agents() -> Group {
    let group = Group::of(3);
    group.client().call(&add_agents(0..2));
    group.settle(3);
    group
}

#[track_caller]
fn assert_is_whole(group: &Group) {
    group.settle(3);
    assert_eq!(stats(&group.client().replies(STATS))["agents"], 2);
}

fn copy_directory(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

#[test]
fn empty_members_wait_for_the_one_with_the_data() {
    let mut group = about_to_grow();
    for member in [2, 1] {
        group.start(member);
    }
    for member in [1, 2] {
        group.await_log(member, "if it has never run, pass --bootstrap");
        assert_eq!(
            group.client().post(member, None, STATS).unwrap().status(),
            503
        );
    }
    group.start(0);
    assert_is_whole(&group);
}

#[test]
fn a_node_grows_whichever_member_starts_first() {
    for order in [[0, 2, 1], [1, 0, 2]] {
        let mut group = about_to_grow();
        for member in order {
            group.start(member);
            eventually(|| group.client().gauge(member, "raft_term"));
        }
        assert_is_whole(&group);
    }
}

#[test]
fn bootstrap_founds_a_group_once_and_needs_a_majority() {
    let mut group = Group::plan(3);
    group.start_as(2, group.command(2).arg("--bootstrap"));
    group.await_log(2, "a majority must be running");
    group.start(1);
    group.client().call(&add_agents(0..2));
    group.start(0);
    assert_is_whole(&group);

    group.kill(2);
    assert_refused(
        group.command(2).arg("--bootstrap"),
        "start it without bootstrapping",
    );
    // With an empty directory it joins the group that there is.
    fs::remove_dir_all(group.directory(2)).unwrap();
    group.start_as(2, group.command(2).arg("--bootstrap"));
    assert_is_whole(&group);
}

#[test]
fn members_that_were_given_different_peers_found_nothing() {
    let mut group = Group::plan(3);
    (0..2).for_each(|member| group.start(member));
    group.peers.push(free_address());
    group.start(2);
    group.await_log(0, "node 3 was given other peers");
    assert_eq!(group.client().post(0, None, STATS).unwrap().status(), 503);
}

#[test]
fn of_two_groups_on_one_list_of_peers_only_the_larger_serves() {
    let mut group = about_to_grow();
    for member in [1, 2] {
        group.start_as(member, group.command(member).arg("--bootstrap"));
    }
    group.client().replies(STATS);
    group.start(0);
    (0..3).for_each(|member| group.await_log(member, KEEP_ONE));
    let refusal = eventually(|| group.client().refusal(0, "/health"));
    assert_eq!(refusal["error"]["code"], "other_group");
    assert_eq!(group.client().post(0, None, STATS).unwrap().status(), 503);

    for member in [1, 2] {
        group.wipe(member);
        group.start(member);
    }
    assert_is_whole(&group);
}

#[test]
fn a_member_with_the_directory_of_another_group_is_refused() {
    let mut other = Group::plan(3);
    other.start_as(2, &mut other.alone(2));
    other.client().call(&add_agents(0..7));
    other.kill(2);

    let mut group = with_two_agents();
    group.wipe(2);
    copy_directory(&other.directory(2), &group.directory(2));
    group.start(2);
    (0..3).for_each(|member| group.await_log(member, KEEP_ONE));
    assert_eq!(group.client().post(2, None, STATS).unwrap().status(), 503);

    group.wipe(2);
    group.start(2);
    assert_is_whole(&group);
}

#[test]
fn a_restored_node_and_the_members_that_it_leaves_behind_refuse_each_other() {
    let mut group = with_two_agents();
    let backup = group.folder.path().join("backup");
    fs::write(&backup, group.client().bytes(2, "/v1/backup").unwrap()).unwrap();
    (0..2).for_each(|member| group.wipe(member));
    group.start_as(0, group.alone(0).arg("--restore").arg(&backup));
    group.await_log(0, "node 3 is turned away");
    eventually(|| group.client().bytes(0, "/v1/backup"));
    assert_eq!(group.stop(0), Some(0));

    (0..2).for_each(|member| group.start(member));
    (0..3).for_each(|member| group.await_log(member, KEEP_ONE));
    group.wipe(2);
    group.start(2);
    assert_is_whole(&group);
}

#[test]
fn a_copy_from_before_a_node_grew_does_not_lead_alone() {
    let mut group = about_to_grow();
    let copy = group.folder.path().join("copy");
    copy_directory(&group.directory(0), &copy);
    (0..3).for_each(|member| group.start(member));
    group.settle(3);
    group.wipe(0);
    group.client().call(&add_agents(2..3));

    copy_directory(&copy, &group.directory(0));
    group.start(0);
    // A leader that saw it store more refuses it. Any other brings it up to date.
    eventually(|| {
        assert_eq!(stats(&group.client().replies(STATS))["agents"], 3);
        let is_refused = (1..3).any(|member| group.log(member).contains("an old copy"));
        (is_refused || group.client().gauge(0, "agents") == Some(3)).then_some(())
    });
}

#[test]
fn a_follower_that_has_forgotten_entries_is_refused() {
    // With so long a timeout the leader stays, and remembers what each member has stored.
    let mut group = Group::plan(3);
    let start = |group: &mut Group, member| {
        group.start_as(
            member,
            group
                .command(member)
                .args(["--election-timeout-ms", "5000"]),
        );
    };
    (0..3).for_each(|member| start(&mut group, member));
    group.settle(3);
    let leader = group.leader();
    let follower = (leader + 1) % 3;
    let copy = group.folder.path().join("copy");
    group.kill(follower);
    copy_directory(&group.directory(follower), &copy);
    start(&mut group, follower);
    for n in 0..2 {
        group.client().call(&add_agents(n..n + 1));
        group.settle(3);
    }

    group.wipe(follower);
    copy_directory(&copy, &group.directory(follower));
    start(&mut group, follower);
    eventually(|| {
        let members = group.client().json(leader, "/v1/members")?;
        members["members"][follower]["problem"]
            .as_str()?
            .contains("an old copy")
            .then_some(())
    });
    group.wipe(follower);
    start(&mut group, follower);
    assert_is_whole(&group);
}

/// Its log begins with a group of itself alone, and is longer than one message.
#[test]
fn the_node_that_a_group_grew_from_is_replaced() {
    let mut group = Group::plan(3);
    group.start_as(0, &mut group.alone(0));
    let mut client = group.client();
    client.call(&add_agents(0..2));
    (0..320).for_each(|_| client.call(r#"{"call":"set_weight","role":"eng","weight":2}"#));
    (1..3).for_each(|member| group.start(member));
    group.settle(3);

    group.wipe(0);
    group.start(0);
    assert_is_whole(&group);
}

#[test]
fn a_second_copy_of_a_running_member_waits_until_the_first_is_gone() {
    let mut group = with_two_agents();
    let mut twin = Group::plan(3);
    twin.peers[..2].clone_from_slice(&group.peers[..2]);
    twin.addresses[..2].clone_from_slice(&group.addresses[..2]);
    twin.start(2);
    // On a busy machine the first may be silent for long enough to be replaced.
    eventually(|| {
        let has_joined = twin.client().gauge(2, "agents") == Some(2);
        (has_joined || twin.log(2).contains("stop one of the two")).then_some(())
    });
    group.kill(2);
    assert_is_whole(&twin);
}

#[test]
fn a_member_that_was_removed_is_told_so_and_can_join_afresh() {
    let mut group = with_two_agents();
    group.kill(2);
    let client = group.client();
    eventually(|| {
        let status = client.delete(group.leader(), "/v1/members/3").status();
        matches!(status.as_u16(), 200 | 404).then_some(())
    });
    group.settle(2);
    group.start(2);
    group.await_log(2, "node 3 has been removed from the group");
    group.wipe(2);
    group.start(2);
    assert_is_whole(&group);
}
