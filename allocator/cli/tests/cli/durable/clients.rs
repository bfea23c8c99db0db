//! What clients see of a group.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::group::{Client, Group, body_of};
use super::load::{STATS, line, stats};
use crate::served::{add_agents, add_framework, eventually};

#[test]
fn a_follower_names_the_leader_and_redirects_to_it() {
    let group = Group::of(3);
    group.client().call(&add_agents(0..1));
    group.settle(3);
    let client = group.client();
    let leader = group.leader();
    let follower = (leader + 1) % 3;
    let run = client.json(leader, "/health").unwrap()["run"].take();
    let expected = json!({
        "status": "ok", "run": run, "durable": true,
        "node": follower + 1, "role": "follower", "leader": leader + 1,
    });
    assert_eq!(client.json(follower, "/health").unwrap(), expected);

    let events = "/v1/events?framework=a%20b";
    let responses = [
        ("/v1/calls", client.post(follower, None, STATS)),
        (events, client.get(follower, events)),
    ];
    for (path, response) in responses {
        let response = response.unwrap();
        let address = &group.addresses[leader];
        assert_eq!(response.status(), 307);
        assert_eq!(
            response.headers()["location"],
            format!("http://{address}{path}")
        );
    }

    let metrics = |member| String::from_utf8(client.bytes(member, "/metrics").unwrap()).unwrap();
    for sample in [
        r#"raft_role{role="follower"} 1"#,
        "agents 1",
        "raft_voters 3",
    ] {
        assert!(metrics(follower).contains(&format!("\nofferwheel_{sample}\n")));
    }
    assert!(!metrics(follower).contains("sync_duration_seconds_count 0\n"));
    let caught_up = format!("offerwheel_raft_lag{{node=\"{}\"}} 0\n", follower + 1);
    eventually(|| metrics(leader).contains(&caught_up).then_some(()));
}

#[test]
fn a_repeat_on_the_next_leader_gets_the_first_reply() {
    let mut group = Group::of(3);
    // On a slow machine, two may have founded the group before the third has started.
    group.settle(3);
    let mut client = group.client();
    let body = format!("{STATS}\n{}{STATS}\nnonsense", add_agents(0..300));
    let send = |client: &Client| body_of(client.post(client.member, Some("once"), &body)?);
    let first = client.in_turn(send);
    group.kill(client.member);
    client.call(&line(json!({"call": "remove_agent", "agent": "a0"})));
    assert_eq!(client.in_turn(send), first);
    assert_eq!(stats(&client.replies(STATS))["agents"], 299);
}

#[test]
fn a_framework_keeps_its_filters_holds_and_offers_through_a_stop_and_a_crash() {
    let mut group = Group::of(1);
    let mut client = group.client();
    let batch = json!({
        "call": "add_framework", "framework": "batch", "roles": ["ml"], "on_request": true,
    });
    client.call(&(add_agents(0..2) + &add_framework("web", "eng") + &line(batch)));
    let mut stream = events(&client, "web");
    let declined = stream.next().unwrap();
    let kept = stream.next().unwrap();
    let decline = json!({"call": "decline", "offer": declined["offer"], "refuse_seconds": 3600});
    let request = json!({
        "call": "request", "framework": "batch", "role": "ml", "request": "big",
        "resources": "cpus:24", "count": 2, "gang": true, "hold": true,
    });
    client.call(&(line(decline) + &line(request)));
    let before = eventually(|| Some(stats(&client.replies(STATS))).filter(|it| it["holds"] == 1));
    assert_eq!([&before["filters"], &before["offers"]], [1, 1]);

    for is_crash in [false, true] {
        match is_crash {
            true => group.kill(0),
            false => assert_eq!(group.stop(0), Some(0)),
        }
        group.start(0);
        stream = events(&client, "web");
        assert_eq!(stream.next().unwrap(), kept);
        assert_eq!(stats(&client.replies(STATS)), before);
    }
}

pub(super) fn events(client: &Client, framework: &str) -> impl Iterator<Item = Value> + use<> {
    let path = format!("/v1/events?framework={framework}");
    let stream = eventually(|| client.get(0, &path).filter(|it| it.status() == 200));
    let lines = BufReader::new(stream.into_body().into_reader()).lines();
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}
