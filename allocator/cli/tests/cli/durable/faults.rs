//! No acknowledged call is lost, none is made twice, and no resource is given twice, whatever
//! happens to the processes and the network. `load` has the checks.
//!
//! The seed decides the faults, but not how they fall among the calls. `OFFERWHEEL_ROUNDS` and
//! `OFFERWHEEL_SEED` ask for a longer or another run.

use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;

use super::group::{Group, body_of};
use super::load::{Load, STATS};
use super::relay::{Network, Weather};
use crate::served::{add_agents, eventually};

/// Long enough for the others to elect a leader.
const OUTAGE: Duration = Duration::from_millis(2500);

#[test]
fn one_node_that_is_killed_keeps_its_word() {
    kill_at_random(1);
}

#[test]
fn a_group_whose_members_are_killed_keeps_its_word() {
    kill_at_random(3);
}

fn kill_at_random(size: usize) {
    let mut dice = Rng::with_seed(setting("OFFERWHEEL_SEED", 0));
    let mut group = Group::of(size);
    let load = Load::start(&group);
    for _ in 0..setting("OFFERWHEEL_ROUNDS", 5) {
        load.await_progress();
        let victims = match dice.u8(..4) {
            0 => Vec::from_iter(0..size),
            1 => vec![dice.usize(..size)],
            _ => vec![group.leader()],
        };
        doze(&mut dice, 200);
        victims.iter().for_each(|member| group.kill(*member));
        if victims.len() < size && dice.bool() {
            load.await_progress();
        }
        for member in victims {
            group.start(member);
            // A crash during recovery.
            if dice.u8(..4) == 0 {
                doze(&mut dice, 50);
                group.kill(member);
                group.start(member);
            }
        }
    }
    load.finish(&group);
}

#[test]
fn a_group_on_a_bad_network_keeps_its_word() {
    const SIZE: usize = 5;
    let mut dice = Rng::with_seed(setting("OFFERWHEEL_SEED", 0));
    let mut group = Group::plan(SIZE);
    let network = Network::between(&mut group, dice.u64(..));
    (0..SIZE).for_each(|member| group.start(member));
    let load = Load::start(&group);
    for round in 0..setting("OFFERWHEEL_ROUNDS", 4) {
        load.await_progress();
        let leader = group.leader();
        match round % 4 {
            0 => network.set(Weather::split(&[leader, dice.usize(..SIZE)], SIZE)),
            1 => group.signal(leader, "STOP"),
            2 => network.set(Weather {
                mishaps: dice.u32(2..30),
                ..Weather::default()
            }),
            _ => network.set(Weather {
                cut: (0..8)
                    .map(|_| (dice.usize(..SIZE), dice.usize(..SIZE)))
                    .collect(),
                ..Weather::default()
            }),
        }
        thread::sleep(OUTAGE.mul_f32(0.3 + dice.f32()));
        network.set(Weather::default());
        group.signal(leader, "CONT");
    }
    load.finish(&group);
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
    let (unlimited, mut limited) = (group.command(0), Command::new("sh"));
    limited.args(["-c", r#"ulimit -f 8192 && exec "$0" "$@""#]);
    limited.arg(unlimited.get_program());
    group.start_as(0, limited.args(unlimited.get_args()));
    let (load, client) = (Load::start(&group), group.client());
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

fn doze(dice: &mut Rng, most_millis: u64) {
    thread::sleep(Duration::from_millis(dice.u64(..most_millis)));
}

pub(super) fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}
