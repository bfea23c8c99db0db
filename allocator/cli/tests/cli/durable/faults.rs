//! One kind of fault at a time, with the checks of `load`. `mixed` has them all together.
//!
//! The seed decides the faults, but not how they fall among the calls. `OFFERWHEEL_ROUNDS` and
//! `OFFERWHEEL_SEED` ask for a longer or another run.

use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;

use super::group::{Group, body_of};
use super::load::{Load, STATS, stats};
use super::relay::{Network, Weather};
use crate::served::{add_agents, eventually};

#[test]
fn one_node_that_is_killed_keeps_its_word() {
    let mut dice = Rng::with_seed(setting("OFFERWHEEL_SEED", 0));
    let mut group = Group::of(1);
    let load = Load::start(&group);
    for _ in 0..setting("OFFERWHEEL_ROUNDS", 5) {
        load.await_progress();
        doze(&mut dice, 200);
        group.kill(0);
        restart(&mut group, 0, &mut dice);
    }
    load.finish(&group);
}

#[test]
fn a_group_serves_and_fails_over_at_a_round_trip_of_200_ms() {
    serve_from_afar(Duration::from_millis(200), &[]);
}

#[test]
fn a_longer_election_timeout_allows_a_longer_round_trip() {
    serve_from_afar(
        Duration::from_millis(600),
        &["--election-timeout-ms", "3000"],
    );
}

fn serve_from_afar(round_trip: Duration, flags: &[&str]) {
    let mut group = Group::plan(3);
    let network = Network::between(&mut group, 0);
    (0..3).for_each(|member| group.start_as(member, group.command(member).args(flags)));
    group.settle(3);
    network.set(Weather {
        delay: round_trip / 2,
        ..Weather::default()
    });
    let mut client = group.client();
    (0..2).for_each(|n| client.call(&add_agents(n..n + 1)));
    group.kill(group.leader());
    client.call(&add_agents(2..3));
    assert_eq!(stats(&client.replies(STATS))["agents"], 3);
}

#[test]
fn a_leader_that_is_cut_off_hands_out_nothing() {
    let mut group = Group::plan(3);
    let network = Network::between(&mut group, 0);
    (0..3).for_each(|member| group.start(member));
    group.settle(3);
    let mut client = group.client();
    client.call(&crate::served::add_framework("web", "eng"));
    let path = "/v1/events?framework=web";
    let stream = client.in_turn(|it| it.get(it.member, path).filter(|it| it.status() == 200));
    let leader = client.member;

    network.set(Weather::split(&[leader], 3));
    for body in [&add_agents(0..1), STATS] {
        assert_ne!(client.post(leader, None, body).unwrap().status(), 200);
    }
    let events = String::from_utf8(body_of(stream).unwrap()).unwrap();
    assert_eq!(events, "{\"event\":\"end\",\"reason\":\"shutdown\"}\n");

    client.call(&add_agents(1..3));
    network.set(Weather::default());
    group.settle(3);
    assert_eq!(client.gauge(leader, "agents"), Some(2));
}

#[test]
fn a_full_disk_refuses_calls_and_loses_nothing() {
    let mut group = Group::plan(1);
    // No file may grow past a few megabytes.
    let unlimited = group.command(0);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -f 8192 && exec "$0" "$@""#]);
    limited.arg(unlimited.get_program());
    group.start_as(0, limited.args(unlimited.get_args()));
    let load = Load::start(&group);
    let client = group.client();
    eventually(|| (client.gauge(0, "storage_failed") == Some(1)).then_some(()));

    for mut refusal in [client.post(0, None, STATS), client.get(0, "/health")].map(Option::unwrap) {
        let message = refusal.body_mut().read_to_string().unwrap();
        assert_eq!(refusal.status(), 503);
        assert!(message.contains("File too large"), "{message}");
    }
    assert!(client.gauge(0, "agents") > Some(0));
    assert_eq!(group.stop(0), Some(1));
    group.start(0);
    load.finish(&group);
}

/// Starts a member, and now and then has it crash as it recovers.
pub(super) fn restart(group: &mut Group, member: usize, dice: &mut Rng) {
    group.start(member);
    if dice.u8(..4) == 0 {
        doze(dice, 50);
        group.kill(member);
        group.start(member);
    }
}

pub(super) fn doze(dice: &mut Rng, most_millis: u64) {
    thread::sleep(Duration::from_millis(dice.u64(..most_millis)));
}

pub(super) fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}
