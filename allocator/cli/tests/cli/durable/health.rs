//! What an operator is told of a member that is dead, behind or refused.

use std::fs;

use serde_json::Value;

use super::directory::assert_refused;
use super::group::{Group, TOKEN};
use crate::served::eventually;

/// Waits until the leader finds `member` in `state`, and gives its row.
fn await_state(group: &Group, member: usize, state: &str) -> Value {
    eventually(|| {
        let mut reply = group.client().json(group.leader(), "/v1/members")?;
        Some(reply["members"][member].take()).filter(|row| row["state"] == state)
    })
}

#[test]
fn a_dead_member_of_an_idle_group_is_silent() {
    let mut group = Group::of(3);
    group.settle(3);
    assert_eq!(await_state(&group, 2, "ok")["problem"], Value::Null);
    group.kill(2);
    assert!(await_state(&group, 2, "silent")["problem"].is_string());
    for member in 0..2 {
        group.await_log(
            member,
            &format!("node 3 at {} is silent", group.addresses[2]),
        );
        let metrics = String::from_utf8(group.client().bytes(member, "/metrics").unwrap()).unwrap();
        assert!(metrics.contains(r#"offerwheel_raft_member_state{node="3",state="silent"} 1"#));
    }
    group.start(2);
    assert!(await_state(&group, 2, "ok")["last_heard"].is_number());
    group.await_log(0, "is well again");

    // A survivor has no leader to ask, and gives its own view.
    (1..3).for_each(|member| group.kill(member));
    let last_heard = || {
        let row = group.client().refusal(0, "/v1/members")?["members"][2].take();
        row["last_heard"]
            .as_f64()
            .filter(|_| row["state"] == "silent")
    };
    let first = eventually(last_heard);
    eventually(|| last_heard().filter(|later| *later > first));
}

#[test]
fn a_wrong_token_is_named_in_both_logs() {
    let mut group = Group::of(3);
    group.settle(3);
    group.wipe(2);
    let token = group.folder.path().join("token");
    fs::write(&token, "another").unwrap();
    group.start(2);
    fs::write(&token, TOKEN).unwrap();

    let row = await_state(&group, 2, "refused");
    assert!(row["problem"].as_str().unwrap().contains("tokens differ"));
    group.await_log(0, "node 3 is turned away: their tokens differ");
    group.await_log(2, "401 Unauthorized, so their tokens differ");
}

#[test]
fn an_election_timeout_out_of_range_is_refused() {
    let group = Group::plan(1);
    for millis in ["99", "60001"] {
        assert_refused(
            group.alone(0).args(["--election-timeout-ms", millis]),
            "within 100ms..=60s",
        );
    }
}
