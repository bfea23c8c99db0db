//! Generated calls of every kind, round after round under new names.

use std::collections::BTreeSet;

use offerwheel::json::{Call as Line, Session};
use offerwheel::{Allocator, Result, Stats, Time};
use offerwheel_tests::seeded::runs;
use offerwheel_tests::{Call, Client, Embedder, Generator, Step};
use serde_json::Value;

use crate::heap::Meter;

const CASES: u32 = 64;
const STEPS: usize = 100;

pub(crate) fn the_allocator_does_not_leak() {
    // Without JSON to read and write, a run costs much less.
    for bytes in runs(2 * CASES, STEPS) {
        let mut embedder = Embedder::default();
        for step in Generator::residents() {
            assert!(embedder.take(&step));
        }
        Meter::Counter.assert_levels_off(|round| {
            let mut generator = Generator::any(&bytes, round);
            for step in generator.opening(embedder.allocator()) {
                embedder.take(&step);
            }
            while let Some(step) = generator.next(embedder.allocator()) {
                embedder.take(&step);
            }
            for step in generator.clearing(embedder.allocator()) {
                embedder.take(&step);
            }
            embedder.forget_ended();
            assert_only_residents(embedder.allocator());
        });
    }
}

pub(crate) fn a_session_does_not_leak() {
    for bytes in runs(CASES, STEPS) {
        let mut session = with_residents();
        Meter::Counter.assert_levels_off(|round| {
            serve_round(&mut session, &bytes, round);
            assert_only_residents(session.allocator());
        });
    }
}

/// A leak check says nothing of a call that it never makes, or that always fails.
pub(crate) fn each_call_in_the_manual_succeeds_in_some_run() {
    let made = runs(CASES, STEPS).flat_map(|bytes| serve_round(&mut with_residents(), &bytes, 1));
    let made = BTreeSet::from_iter(made.chain(["begin"]));
    assert_eq!(made, calls_in(include_str!("../../../docs/calls.md")));
}

/// This shows that the calls succeed in the Rust API too, and that no field is lost on the way to JSON.
pub(crate) fn each_step_does_the_same_in_rust_as_in_json() {
    for bytes in runs(2 * CASES, STEPS) {
        let mut generator = Generator::any(&bytes, 1);
        let mut embedder = Embedder::default();
        let mut session = Session::new();
        let mut now = Time::ZERO;
        let mut first =
            (Generator::residents().into_iter()).chain(generator.opening(embedder.allocator()));
        while let Some(step) = first
            .next()
            .or_else(|| generator.next(embedder.allocator()))
        {
            if let Step::Clock(time) = step {
                now = now.max(time);
            }
            // A session's calls all have a time, while some of the allocator's go by the last one.
            embedder.take(&Step::Call(Call::Advance));
            if embedder.take(&step) {
                for call in Client::calls(&step, &session, now) {
                    serve(&mut session, &call, now)
                        .unwrap_or_else(|error| panic!("{call}: {error}"));
                }
            }
            assert_eq!(
                contents(embedder.allocator()),
                contents(session.allocator()),
                "after {step:?}"
            );
        }
    }
}

fn with_residents() -> Session {
    let mut session = Session::new();
    session.metrics();
    session.serve(&Line::begin(1), Time::ZERO).unwrap();
    for step in Generator::residents() {
        for call in Client::calls(&step, &session, Time::ZERO) {
            serve(&mut session, &call, Time::ZERO).unwrap();
        }
    }
    session
}

/// Returns the names of the calls that succeeded.
fn serve_round(session: &mut Session, bytes: &[u8], round: u64) -> BTreeSet<&'static str> {
    let mut client = Client::new(Generator::any(bytes, round), session);
    let mut made = BTreeSet::new();
    while let Some((call, now)) = client.next(session) {
        made.extend(serve(session, &call, now));
    }
    made
}

fn serve(session: &mut Session, call: &Value, now: Time) -> Result<&'static str> {
    let line: Line = call.to_string().parse()?;
    session.serve(&line, now)?;
    Ok(line.name())
}

fn assert_only_residents(allocator: &Allocator) {
    assert_eq!(allocator.audit(), Ok(()));
    let mut residents = Stats::default();
    residents.agents = 1;
    residents.frameworks = 1;
    residents.roles = 1;
    residents.members = 1;
    assert_eq!(allocator.stats(), residents);
}

/// The counts, and all that is on offer or ending.
fn contents(allocator: &Allocator) -> (Stats, BTreeSet<String>) {
    let offers = allocator.offers().map(|offer| {
        let agent = allocator.agent(offer.agent()).unwrap().name();
        format!("{} of {agent} to {}", offer.resources(), offer.role())
    });
    let ending = allocator.tasks().filter(|task| task.is_ending());
    // The two name the tasks of a launch each in its own way.
    let ending = ending.map(|task| task.id().to_string());
    let mut stats = allocator.stats();
    // A role whose past use has faded goes when time advances, which a session does only with a call.
    stats.roles = 0;
    (stats, offers.chain(ending).collect())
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
