//! A leak check says nothing of a call that it never makes, or that always fails.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;

use offerwheel::{Allocator, Stats};
use offerwheel_leakcheck::{Cue, Scheduler, Step};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::director::Director;
use crate::own::{Own, scripts};
use crate::session::Json;
use crate::setup::{CASES, SETUPS, Setup, TIMED_DRF, TIMED_HDRF};
use crate::typed::Typed;
use crate::values;

#[test]
fn every_call_in_the_manual_succeeds_in_some_script() {
    let mut made = BTreeSet::new();
    for (setup, steps) in first_rounds() {
        let mut json = Director::new(Json::new(setup));
        steps.iter().for_each(|step| json.step(step).unwrap());
        made.extend(json.scheduler.made);
    }
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/calls.md");
    assert_eq!(made, calls_in(&fs::read_to_string(manual).unwrap()));
}

/// So the calls of the Rust API succeed too.
#[test]
fn each_step_does_the_same_in_rust_as_in_json() {
    let mut has_held = false;
    for (setup, steps) in first_rounds() {
        let mut json = Director::new(Json::new(setup));
        let mut typed = Director::new(Typed::new(setup));
        for step in &steps {
            json.step(step).unwrap();
            typed.step(step).unwrap();
            assert_eq!(counts(&typed), counts(&json), "after {step}, in {setup:?}");
            has_held |= typed.allocator().stats().holds > 0;
        }
    }
    assert!(has_held, "no request has begun a hold");
}

#[test]
fn each_timed_setup_books_a_start_and_backfills_and_counts_past_use() {
    for timed in [TIMED_DRF, TIMED_HDRF] {
        let (mut has_backfilled, mut has_past_use) = (false, false);
        for (setup, steps) in first_rounds() {
            if setup.seed != timed.seed {
                continue;
            }
            let mut typed = Director::new(Typed::new(setup));
            for step in &steps {
                typed.step(step).unwrap();
                let allocator = typed.allocator();
                has_past_use |= allocator.roles().any(|role| !role.past_use().is_empty());
                if let Step::Own(Own::Backfill, cue) = step {
                    has_backfilled |= has_passed_a_booking(allocator, cue);
                }
            }
        }
        assert!(has_backfilled && has_past_use, "{timed:?}");
    }
}

/// Whether the cue's short request has been filled while its other one has booked the same agent.
fn has_passed_a_booking(allocator: &Allocator, cue: &Cue) -> bool {
    let find = |key: &str| {
        allocator
            .requests()
            .find(|it| it.key().as_text() == Some(key))
    };
    find(&cue.fresh_name).is_some_and(|booked| booked.expected_start().is_some())
        && find(&values::short_request(cue)).is_none()
}

/// The start of each script that a session is checked on.
fn first_rounds() -> Vec<(Setup, Vec<Step<Own>>)> {
    let rounds = RefCell::new(Vec::new());
    for setup in SETUPS {
        let config = Config {
            cases: CASES,
            rng_seed: RngSeed::Fixed(setup.seed),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&scripts(setup), |script| {
            let steps = [script.opening(), script.round(0)].concat();
            rounds.borrow_mut().push((setup, steps));
            Ok(())
        });
        outcome.unwrap();
    }
    rounds.into_inner()
}

/// All but the frameworks, since only a session removes a placeholder with its last task.
fn counts(scheduler: &impl Scheduler<Own>) -> (Stats, usize) {
    let allocator = scheduler.allocator();
    let mut stats = allocator.stats();
    stats.frameworks = 0;
    (
        stats,
        allocator.tasks().filter(|task| task.is_ending()).count(),
    )
}

/// The names in the first column of each table of calls.
fn calls_in(manual: &str) -> BTreeSet<&str> {
    let tables = manual
        .split("\n\n")
        .filter(|block| block.starts_with("| call |"));
    let cells = tables
        .flat_map(str::lines)
        .filter_map(|row| row.split('|').nth(1));
    cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect()
}
