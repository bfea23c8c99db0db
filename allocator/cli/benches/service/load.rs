//! The clients that load the service.

use std::fmt::Write;
use std::io::{BufRead, BufReader, Read};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::served::{Served, add_agents, add_framework};

const AGENTS: usize = 2000;
const FRAMEWORKS: usize = 8;

/// Fewer than there are agents, so that no framework filters them all and waits forever.
const DECLINES_PER_REVIVE: usize = AGENTS / 2;
const DECLINES_PER_STREAM: usize = 5 * AGENTS;

pub(crate) struct Tally {
    pub(crate) calls: u64,
    pub(crate) drops: u64,
}

/// A service with agents and frameworks, each in a role of its own.
pub(crate) fn cluster(serve: &mut Command) -> Served {
    let served = Served::start(serve.args(["--cycle-interval-ms", "1"]));
    served.call(&add_agents(0..AGENTS));
    for n in 0..FRAMEWORKS {
        served.call(&add_framework(&format!("f{n}"), &format!("team/r{n}")));
    }
    served
}

/// Every framework declines for a year, revives, and now and then drops its stream with offers
/// unanswered. Returns once `enough` says so of the calls made, and nothing is left behind.
pub(crate) fn decline_and_revive(served: &Served, enough: impl Fn(u64) -> bool + Sync) -> Tally {
    let calls = AtomicU64::new(0);
    let drops = AtomicU64::new(0);
    let add_calls = |count| enough(calls.fetch_add(count, Ordering::Relaxed) + count);
    let schedule = |framework: String| {
        while !add_calls(0) {
            decline_on_one_stream(served, &framework, add_calls);
            drops.fetch_add(1, Ordering::Relaxed);
        }
    };
    thread::scope(|scope| {
        for n in 0..FRAMEWORKS {
            scope.spawn(move || schedule(format!("f{n}")));
        }
    });
    while served.gauge("streams") != Some(0) {
        thread::yield_now();
    }
    assert_eq!(
        [served.gauge("offers"), served.gauge("timers")],
        [Some(0); 2]
    );
    Tally {
        calls: calls.into_inner(),
        drops: drops.into_inner(),
    }
}

/// Every framework reads its stream on one thread, and on another declines all that has come so far.
/// Returns how many calls they made, which is a few more than `wanted`.
///
/// The clients of [`decline_and_revive`] answer after each read. Over TLS that gives one record of
/// 16 KiB, so they would send smaller bodies than in the clear, and not the same load.
pub(crate) fn decline_as_read(served: &Served, wanted: u64) -> u64 {
    let calls = AtomicU64::new(0);
    let schedule = |framework: String| {
        let (sender, offers) = mpsc::channel();
        let lines = served.events(&framework).lines().map_while(Result::ok);
        // It ends with the service.
        thread::spawn(move || {
            let mut numbers = lines.filter_map(|line| offer_in(&line));
            numbers.try_for_each(|number| sender.send(number))
        });
        let mut declined = 0;
        while calls.load(Ordering::Relaxed) < wanted {
            if let Ok(first) = offers.recv_timeout(Duration::from_millis(10)) {
                let come = [first].into_iter().chain(offers.try_iter());
                let body = declines(&framework, come, &mut declined);
                served.call(&body);
                calls.fetch_add(body.lines().count() as u64, Ordering::Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        for n in 0..FRAMEWORKS {
            scope.spawn(move || schedule(format!("f{n}")));
        }
    });
    calls.into_inner()
}

/// Keeps the allocator's thread busy with calls that each look at every agent.
pub(crate) fn ask_costly_questions(served: &Served, is_done: impl Fn() -> bool) {
    let questions =
        "{\"call\":\"explain\",\"framework\":\"f0\",\"role\":\"team/r0\"}\n".repeat(256);
    while !is_done() {
        served.call(&questions);
    }
}

/// `add_calls` counts calls, and says whether there have been enough.
fn decline_on_one_stream(served: &Served, framework: &str, add_calls: impl Fn(u64) -> bool) {
    let mut events = served.events(framework);
    let mut declined = 0;
    loop {
        let offers = read_offers(&mut events);
        if declined >= DECLINES_PER_STREAM {
            return;
        }
        let body = declines(framework, offers, &mut declined);
        served.call(&body);
        if add_calls(body.lines().count() as u64) {
            return;
        }
    }
}

/// The calls that decline these offers for a year, with a revive now and then.
fn declines(
    framework: &str,
    offers: impl IntoIterator<Item = u64>,
    declined: &mut usize,
) -> String {
    let mut body = String::new();
    for offer in offers {
        writeln!(
            body,
            r#"{{"call":"decline","offer":{offer},"refuse_seconds":31536000}}"#
        )
        .unwrap();
        *declined += 1;
        if declined.is_multiple_of(DECLINES_PER_REVIVE) {
            writeln!(body, r#"{{"call":"revive","framework":"{framework}"}}"#).unwrap();
        }
    }
    body
}

/// It looks for the number without parsing JSON, to leave the processor to the service.
fn offer_in(event: &str) -> Option<u64> {
    let rest = event.strip_prefix(r#"{"event":"offer","offer":"#)?;
    Some(rest.split(',').next().unwrap().parse().unwrap())
}

/// Waits for an event, and returns the numbers of the offers among those that came with it.
fn read_offers(events: &mut BufReader<impl Read>) -> Vec<u64> {
    let mut offers = Vec::new();
    let mut line = String::new();
    loop {
        line.clear();
        assert_ne!(
            events.read_line(&mut line).unwrap(),
            0,
            "the service ended the stream"
        );
        offers.extend(offer_in(&line));
        if events.buffer().is_empty() {
            return offers;
        }
    }
}
