//! A recording with one outcome altered. That line is applied or refused whole, and the session
//! carries on.
#![no_main]

use std::sync::OnceLock;
use std::{env, iter};

use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
use libfuzzer_sys::fuzz_target;
use offerwheel::json::{Call, Session};
use offerwheel_fuzz::{Alteration, Donors};
use offerwheel_tests::nonsense::restore_and_use;
use offerwheel_tests::{BYTES_PER_STEP, Client, Generator};
use serde_json::Value;

const RECORDINGS: usize = 128;
const STEPS: usize = 120;
/// How many lines are played after the altered one.
const LATER_LINES: usize = 6;

/// The calls of a generated run, with their outcomes.
#[derive(Default)]
struct Recording {
    calls: Vec<Call>,
    /// The lines whose outcomes have something in them.
    stops: Vec<Stop>,
    /// Each stop's number, once for each byte of its outcome, as a long one has more to alter.
    tickets: Vec<usize>,
    donors: Donors,
}

struct Stop {
    /// The session before the line.
    saved: Vec<u8>,
    line: Value,
    index: usize,
}

fuzz_target!(|bytes: &[u8]| {
    static MADE: [OnceLock<Recording>; RECORDINGS] = [const { OnceLock::new() }; RECORDINGS];
    if let [seed, low, high, rest @ ..] = bytes {
        let seed = usize::from(*seed) % RECORDINGS;
        let recording = MADE[seed].get_or_init(|| Recording::generate(seed as u64));
        let mut dice = Unstructured::new(rest);
        let mut alterations = Vec::new();
        while !dice.is_empty() {
            alterations.extend(Alteration::arbitrary(&mut dice));
        }
        let ticket = usize::from(u16::from_le_bytes([*low, *high]));
        if let Some(ticket) = ticket.checked_rem(recording.tickets.len()) {
            recording.play_altered(&recording.stops[recording.tickets[ticket]], &alterations);
        }
    }
});

impl Recording {
    fn generate(seed: u64) -> Self {
        let mut bytes = vec![0; STEPS * BYTES_PER_STEP];
        Rng::with_seed(seed).fill(&mut bytes);
        let mut recording = Self::default();
        let mut session = Session::new();
        let mut client = Client::new(Generator::any(&bytes, 0), &session);
        while let Some((call, now)) = client.next(&session) {
            let Ok(call) = call.to_string().parse::<Call>() else {
                continue;
            };
            let saved = session.save();
            if let Ok(reply) = session.serve(&call, now)
                && reply.changed()
            {
                recording.push(saved, &call.recorded_with(&reply, session.now()));
            }
        }
        recording
    }

    fn push(&mut self, saved: Vec<u8>, text: &str) {
        let line: Value = text.parse().unwrap();
        self.donors.add("", &line);
        if line["outcome"].as_object().is_some_and(|it| !it.is_empty()) {
            let index = self.calls.len();
            let length = line["outcome"].to_string().len();
            self.tickets
                .extend(iter::repeat_n(self.stops.len(), length));
            self.stops.push(Stop { saved, line, index });
        }
        self.calls.push(text.parse().unwrap());
    }

    fn play_altered(&self, stop: &Stop, alterations: &[Alteration]) {
        let mut line = stop.line.clone();
        for alteration in alterations {
            alteration.apply("outcome", &mut line["outcome"], &self.donors);
        }
        let Ok(altered) = line.to_string().parse::<Call>() else {
            return;
        };
        let (earlier, from_here) = self.calls.split_at(stop.index);
        let later = from_here.iter().skip(1).take(LATER_LINES);
        if env::var_os("PRINT_CALLS").is_some() {
            let calls = earlier.iter().chain([&altered]).chain(later.clone());
            calls.for_each(|call| println!("{call}"));
        }

        let mut session = Session::restore(&stop.saved).unwrap();
        if session.play(&altered).is_err() {
            assert!(session.save() == stop.saved, "a refusal left a trace");
            assert_eq!(session.allocator().audit(), Ok(()), "once refused");
            session.play(&from_here[0]).expect("the true line plays");
            return;
        }
        assert_eq!(session.allocator().audit(), Ok(()), "once applied");
        restore_and_use(&session.save()).expect("what was applied can be restored");
        // They were decided on another state, so they may well be refused.
        later.for_each(|call| drop(session.play(call)));
        assert_eq!(session.allocator().audit(), Ok(()), "some lines later");
    }
}
