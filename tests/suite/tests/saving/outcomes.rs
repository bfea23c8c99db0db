//! A recording holds what was decided. Playing it checks the books, and decides nothing.

use std::collections::{BTreeMap, BTreeSet};

use offerwheel::json::{Call, Reply, Session};
use offerwheel::{ErrorKind, Result, Time};
use offerwheel_tests::{Client, Generator};
use serde_json::{Value, json};

use crate::seeded::runs;

#[test]
fn a_player_that_would_decide_otherwise_brings_every_task_back_to_its_agent() {
    let mut would_differ = 0;
    for recording in recordings() {
        let mut same = Session::new();
        let mut other = Session::new();
        for mut line in recording {
            let wanted = play(&mut same, &line).unwrap();
            if let Some(config) = line.pointer_mut("/outcome/config") {
                config["seed"] = 1000.into();
                replace(&mut config["agent_order"], ["spread", "pack"]);
                replace(&mut config["fairness"], ["hdrf", "drf"]);
            }
            if line["call"] == "allocate" {
                let mut copy = Session::restore(&other.save()).unwrap();
                let decided = play(&mut copy, &json!({"call": "allocate", "at": line["at"]}));
                would_differ += usize::from(decided.unwrap() != wanted);
            }
            assert_eq!(play(&mut other, &line), Ok(wanted), "{line}");
            assert_eq!(other.allocator().audit(), Ok(()), "{line}");
            assert_eq!(agents_of_tasks(&other), agents_of_tasks(&same), "{line}");
        }
    }
    assert!(would_differ > 0, "the player never wanted anything else");
}

/// Spoils the offers of a cycle, if they allow it. It is also given the last number before theirs.
type Forgery = fn(&mut Vec<Value>, u64) -> Option<()>;

#[test]
fn an_outcome_whose_books_do_not_add_up_is_refused_and_changes_nothing() {
    // Each spoils the last offer, so that the ones before it would already have been applied.
    let forgeries: [(&str, Forgery); 7] = [
        ("an unknown agent", |offers, _| {
            set(offers, "/agent", "nobody")
        }),
        ("an unknown framework", |offers, _| {
            set(offers, "/framework", "nobody")
        }),
        ("more than is free", |offers, _| {
            set(offers, "/resources", "cpus:1000")
        }),
        ("a fill of no request", |offers, _| {
            set(offers, "/fills/0/request", "none")
        }),
        ("a fill beyond its request", |offers, _| {
            set(offers, "/fills/0/count", 1000)
        }),
        ("the number of an earlier cycle", |offers, last| {
            set(offers, "/offer", last)
        }),
        ("one number twice", |offers, _| {
            let number = offers.iter().rev().nth(1)?["offer"].clone();
            set(offers, "/offer", number)
        }),
    ];
    let mut tried = BTreeSet::new();
    for recording in recordings() {
        let mut session = Session::new();
        let mut last_number = 0;
        for line in recording {
            if let Some(Value::Array(offers)) = line.pointer("/outcome/cycle/offers") {
                let before = session.save();
                for (fault, forge) in forgeries {
                    let mut offers = offers.clone();
                    if forge(&mut offers, last_number).is_some() {
                        let mut forged = line.clone();
                        forged["outcome"]["cycle"]["offers"] = offers.into();
                        assert!(play(&mut session, &forged).is_err(), "{fault}: {forged}");
                        assert!(session.save() == before, "{fault} left a trace: {forged}");
                        assert_eq!(session.allocator().audit(), Ok(()), "{fault}: {forged}");
                        tried.insert(fault);
                    }
                }
                last_number += offers.len() as u64;
            }
            play(&mut session, &line).unwrap();
        }
    }
    assert_eq!(tried.len(), forgeries.len(), "only {tried:?} were tried");
}

/// Here the offer has room for the fill, so only the request stands against it.
#[test]
fn a_fill_may_not_exceed_what_its_request_still_wants() {
    let mut session = Session::new();
    for call in [
        json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4"}),
        json!({"call": "add_framework", "framework": "f", "roles": ["eng"], "on_request": true}),
        json!({"call": "request", "framework": "f", "role": "eng", "request": "r", "resources": "cpus:1", "count": 3}),
    ] {
        play(&mut session, &call).unwrap();
    }
    let mut fill = |number: u64, count: u64| {
        let offer = json!({"offer": number, "agent": "a1", "framework": "f", "role": "eng", "grants": 1,
            "resources": format!("cpus:{count}"), "fills": [{"request": "r", "count": count}]});
        let line = json!({"call": "allocate", "outcome": {"cycle": {"offers": [offer]}}});
        play(&mut session, &line)
            .map(drop)
            .map_err(|error| error.kind())
    };
    assert_eq!(fill(1, 4), Err(ErrorKind::InvalidArgument));
    assert_eq!(fill(1, 2), Ok(()));
    assert_eq!(fill(2, 2), Err(ErrorKind::InvalidArgument));
    assert_eq!(fill(2, 1), Ok(()));
}

#[test]
fn a_client_cannot_send_an_outcome() {
    let call: Call = r#"{"call":"allocate","outcome":{}}"#.parse().unwrap();
    let error = Session::new().serve(&call, Time::ZERO).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidCall);
}

/// The fuzzer would seldom find its way into an outcome from a seed that no longer plays.
#[test]
fn the_fuzzers_seed_of_outcomes_plays() {
    let mut session = Session::new();
    for line in include_str!("../../../../fuzz/seeds/calls/outcomes.jsonl").lines() {
        play(&mut session, &line.parse().unwrap()).expect(line);
    }
}

fn recordings() -> impl Iterator<Item = Vec<Value>> {
    // `replicas` checks these same runs, so here one session is enough to record them.
    runs(100, 150).map(|bytes| {
        let mut session = Session::new();
        let mut recording = Vec::new();
        let mut serve = |session: &mut Session, call: &Call, now: Time| {
            if let Some(reply) = session.serve(call, now).ok().filter(Reply::changed) {
                recording.push(call.recorded_with(&reply, session.now()).parse().unwrap());
            }
        };
        serve(&mut session, &Call::begin(1), Time::ZERO);
        let mut client = Client::new(Generator::any(&bytes, 0), &session);
        while let Some((call, now)) = client.next(&session) {
            if let Ok(call) = call.to_string().parse() {
                serve(&mut session, &call, now);
            }
        }
        recording
    })
}

fn play(session: &mut Session, line: &Value) -> Result<String> {
    Ok(session.play(&line.to_string().parse()?)?.to_string())
}

/// Gives a setting one of `values` that it does not have.
fn replace(setting: &mut Value, values: [&str; 2]) {
    *setting = values[usize::from(*setting == values[0])].into();
}

fn set(offers: &mut [Value], field: &str, value: impl Into<Value>) -> Option<()> {
    *offers.last_mut()?.pointer_mut(field)? = value.into();
    Some(())
}

fn agents_of_tasks(session: &Session) -> BTreeMap<String, &str> {
    let agents = session.allocator().agents();
    let tasks = agents.flat_map(|agent| {
        agent
            .tasks()
            .map(move |it| (it.key().to_string(), agent.name()))
    });
    tasks.collect()
}
