//! Outcomes at the edges of what the books allow.

use offerwheel::json::{Call, Session};
use offerwheel::{ErrorKind, Time};
use serde_json::{Value, json};

const LICENSED: &str = "cpus:1;licence:2";

/// A session with the framework `f` in the role `eng`, which is audited after each line.
struct Player {
    session: Session,
    offers: u64,
}

impl Player {
    /// Its agent `a1` has `resources`.
    fn new(resources: &str) -> Self {
        let mut player = Self::empty();
        player.ok(json!({"call": "add_framework", "framework": "f", "roles": ["eng"], "on_request": true}));
        player.ok(json!({"call": "add_agent", "agent": "a1", "resources": resources}));
        player
    }

    fn empty() -> Self {
        Self {
            session: Session::new(),
            offers: 0,
        }
    }

    /// Of the three gpus of `a1`, the last is down.
    fn with_gpus() -> Self {
        let mut player = Self::new("cpus:8;gpus:3");
        let gpus = json!([{"id": "0"}, {"id": "1"}, {"id": "2", "down": true}]);
        player.ok(json!({"call": "update_agent", "agent": "a1", "devices": {"gpus": gpus}}));
        player
    }

    /// Also checks that a refusal leaves no trace.
    #[track_caller]
    fn play(&mut self, line: Value) -> Result<Value, ErrorKind> {
        let before = self.session.save();
        let reply = self.session.play(&line.to_string().parse().unwrap());
        assert_eq!(self.session.allocator().audit(), Ok(()), "{line}");
        assert!(reply.is_ok() || self.session.save() == before, "{line}");
        let reply = reply.map_err(|error| error.kind())?;
        Ok(reply.to_string().parse().unwrap())
    }

    #[track_caller]
    fn ok(&mut self, line: Value) -> Value {
        self.play(line).unwrap()
    }

    fn request(&mut self, key: &str, resources: &str, count: u64) {
        self.ok(json!({"call": "request", "framework": "f", "role": "eng", "request": key, "resources": resources, "count": count}));
    }

    /// Plays a cycle that takes back the offers `rescinded`, and makes `offers` to `f` on `a1`.
    #[track_caller]
    fn cycle(&mut self, rescinded: &[u64], offers: &[Value]) -> Result<Value, ErrorKind> {
        let mut offers = offers.to_vec();
        for (offer, number) in offers.iter_mut().zip(self.offers + 1..) {
            offer["offer"] = number.into();
            offer["agent"] = "a1".into();
            offer["framework"] = "f".into();
            offer["role"] = "eng".into();
            offer["grants"] = 1.into();
        }
        let outcome = json!({"rescinded": rescinded, "cycle": {"offers": offers}});
        let reply = self.play(json!({"call": "allocate", "outcome": outcome}))?;
        self.offers += offers.len() as u64;
        Ok(reply)
    }
}

/// An offer for so many tasks of one cpu.
fn filling(request: &str, count: u64) -> Value {
    json!({"resources": format!("cpus:{count}"), "fills": [{"request": request, "count": count}]})
}

#[test]
fn an_offer_needs_an_active_agent_and_something_in_it() {
    let mut player = Player::new("cpus:4");
    let refused = Err(ErrorKind::InsufficientResources);
    assert_eq!(player.cycle(&[], &[json!({"resources": ""})]), refused);
    player.ok(json!({"call": "deactivate_agent", "agent": "a1"}));
    assert_eq!(
        player.cycle(&[], &[json!({"resources": "cpus:1"})]),
        refused
    );
}

#[test]
fn the_offers_of_a_cycle_fill_a_request_together_and_in_place_of_those_that_it_rescinds() {
    let mut player = Player::new("cpus:16");
    player.request("r", "cpus:1", 5);
    let refused = Err(ErrorKind::InvalidArgument);
    assert_eq!(
        player.cycle(&[], &[filling("r", 3), filling("r", 3)]),
        refused
    );
    player
        .cycle(&[], &[filling("r", 3), filling("r", 2)])
        .unwrap();
    assert_eq!(player.cycle(&[2], &[filling("r", 3)]), refused);
    player.cycle(&[2], &[filling("r", 2)]).unwrap();
}

#[test]
fn the_offers_of_a_cycle_draw_on_the_pool_together_and_in_place_of_those_that_it_rescinds() {
    let mut player = Player::new("cpus:16");
    player.ok(json!({"call": "set_pool", "resources": "licence:10"}));
    player.request("r", LICENSED, 99);
    let refused = Err(ErrorKind::InsufficientResources);
    assert_eq!(player.cycle(&[], &[filling("r", 6)]), refused);
    assert_eq!(
        player.cycle(&[], &[filling("r", 3), filling("r", 3)]),
        refused
    );
    player
        .cycle(&[], &[filling("r", 3), filling("r", 2)])
        .unwrap();
    assert_eq!(player.cycle(&[], &[filling("r", 1)]), refused);
    assert_eq!(player.cycle(&[1], &[filling("r", 4)]), refused);
    player.cycle(&[1], &[filling("r", 3)]).unwrap();
}

#[test]
fn an_overdrawn_pool_stops_only_the_fills_that_draw_on_it() {
    let mut player = Player::new("cpus:16");
    player.ok(json!({"call": "set_pool", "resources": "licence:2;seat:9"}));
    player.ok(json!({"call": "add_task", "agent": "a1", "task": "t", "framework": "f", "role": "eng", "resources": LICENSED}));
    player.ok(json!({"call": "set_pool", "resources": "licence:1;seat:9"}));
    player.request("both", "cpus:1;licence:1;seat:1", 1);
    player.request("seated", "cpus:1;seat:1", 1);
    assert_eq!(
        player.cycle(&[], &[filling("both", 1)]),
        Err(ErrorKind::InsufficientResources)
    );
    player.cycle(&[], &[filling("seated", 1)]).unwrap();
}

#[test]
fn an_offers_devices_must_add_up_to_its_resources() {
    let mut player = Player::with_gpus();
    let offer =
        |resources: &str, devices: Value| [json!({"resources": resources, "devices": devices})];
    for (resources, devices) in [
        ("gpus:1", json!([])),
        ("gpus:1", json!([["gpus", "0", 500]])),
        ("cpus:1", json!([["gpus", "0", 1000]])),
    ] {
        assert_eq!(
            player.cycle(&[], &offer(resources, devices)),
            Err(ErrorKind::InvalidArgument)
        );
    }
    player
        .cycle(&[], &offer("gpus:1", json!([["gpus", "1", 1000]])))
        .unwrap();
}

#[test]
fn a_fill_names_the_devices_of_each_of_its_tasks() {
    let mut player = Player::with_gpus();
    player.request("r", "gpus:1", 2);
    let mut fill = |count: u64, gpus: &[&str]| {
        let devices = Vec::from_iter(gpus.iter().map(|id| json!({"gpus": [id]})));
        let fill = json!({"request": "r", "count": count, "devices": devices});
        player.cycle(&[], &[json!({"resources": "gpus:2", "fills": [fill]})])
    };
    assert_eq!(fill(2, &[]), Err(ErrorKind::InvalidArgument));
    assert_eq!(fill(2, &["0"]), Err(ErrorKind::InvalidArgument));
    assert_eq!(fill(1, &["0", "1"]), Err(ErrorKind::InvalidArgument));
    fill(2, &["0", "1"]).unwrap();
}

/// The task has both gpus, and yet the reserved one is free, as the task may not use a reservation.
#[test]
fn what_an_overcommitted_agent_offers_without_devices_can_be_played() {
    let mut leader = Player::empty();
    let task = json!({"task": "t", "framework": "f", "role": "eng", "resources": "gpus:2"});
    leader.ok(json!({"call": "add_framework", "framework": "f", "roles": ["eng"]}));
    leader.ok(json!({"call": "add_agent", "agent": "a1", "resources": "gpus:2", "tasks": [task]}));
    leader.ok(json!({"call": "update_agent", "agent": "a1", "resources": "gpus:1;gpus(eng):1"}));
    let mut follower = leader.session.clone();

    let call = Call::allocate();
    let reply = leader.session.serve(&call, Time::ZERO).unwrap();
    assert_eq!(leader.session.allocator().stats().offers, 1);
    let line = call.recorded_with(&reply, Time::ZERO);
    follower.play(&line.parse().unwrap()).unwrap();
    assert_eq!(follower.checksum(), leader.session.checksum());
}

#[test]
fn a_task_lies_on_all_its_devices_even_if_the_outcome_names_too_few() {
    let mut player = Player::with_gpus();
    let outcome = json!({"devices": {"t": {"gpus": ["1"]}}});
    player.ok(json!({"call": "add_task", "agent": "a1", "task": "t", "framework": "f", "role": "eng", "resources": "gpus:2", "outcome": outcome}));
    let tasks = player.ok(json!({"call": "list", "what": "tasks"}));
    assert_eq!(tasks["list"][0]["devices"], json!({"gpus": ["0", "1"]}));
}

#[test]
fn a_fill_is_for_the_part_that_it_names() {
    let mut player = Player::new("cpus:4");
    let parts =
        ["head", "worker"].map(|part| json!({"part": part, "resources": "cpus:1", "count": 1}));
    player.ok(
        json!({"call": "request", "framework": "f", "role": "eng", "request": "r", "parts": parts}),
    );
    let mut fill = |part: &str| {
        let mut offer = filling("r", 1);
        offer["fills"][0]["part"] = part.into();
        let reply = player.cycle(&[], &[offer]);
        reply.map(|mut it| it["offers"][0]["fills"][0]["part"].take())
    };
    assert_eq!(fill("nobody"), Err(ErrorKind::InvalidArgument));
    assert_eq!(fill("worker"), Ok("worker".into()));
}

#[test]
fn the_settings_are_those_of_the_outcome_and_not_todays_defaults() {
    for mut line in [
        json!({"call": "begin", "version": 3, "first_offer": 1}),
        json!({"call": "configure"}),
    ] {
        let mut player = Player::empty();
        line["outcome"] = json!({"config": {"hold_grace": 7}});
        player.ok(line);
        let config = player.ok(json!({"call": "config"}));
        assert_eq!(config["config"]["hold_grace"], 7);
    }
}

#[test]
fn a_recovery_lasts_as_long_as_the_outcome_says() {
    let mut player = Player::empty();
    player.ok(json!({"call": "set_quota", "role": "eng", "guarantees": "cpus:1"}));
    let outcome = json!({"recovery": {"fraction": "1", "timeout_ms": 7000}});
    player.ok(json!({"call": "recover", "expected_agents": 9, "outcome": outcome}));
    player.ok(json!({"call": "allocate"}));
    assert_eq!(player.session.next_wake(), Some(Time::from_secs(7)));
}

#[test]
fn a_question_has_no_outcome() {
    let refusal = Player::empty().play(json!({"call": "stats", "outcome": {}}));
    assert_eq!(refusal, Err(ErrorKind::InvalidCall));
}
