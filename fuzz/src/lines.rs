//! A mutator for lines of JSON, which leaves most of them well formed.

use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::Value;

use crate::{Alteration, Donors};

/// How many lines lend their values to the one that is altered.
const DONOR_LINES: usize = 6;

/// Changes the first `size` bytes of `data`, and returns their new number, as `fuzz_mutator!` asks.
pub fn mutate_lines(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    match mutated(&data[..size], &mut Rng::with_seed(seed.into())) {
        Some(text) if text.len() <= max_size => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
}

/// Gives `None` to leave the change to libFuzzer, which has the dictionary.
fn mutated(bytes: &[u8], rng: &mut Rng) -> Option<String> {
    let mut lines = Vec::from_iter(str::from_utf8(bytes).ok()?.lines());
    let at = rng.choice(0..lines.len())?;
    let other = rng.usize(..lines.len());
    let line;
    match rng.u8(..12) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(other, lines[at]),
        2 => lines.swap(at, other),
        3 => lines.truncate(at + 1),
        4..8 => {
            line = altered(&lines, at, rng)?;
            lines[at] = &line;
        }
        _ => return None,
    }
    Some(lines.join("\n"))
}

fn altered(lines: &[&str], at: usize, rng: &mut Rng) -> Option<String> {
    let mut donors = Donors::default();
    for line in rng.choose_multiple(lines, DONOR_LINES) {
        donors.add("", &line.parse().unwrap_or(Value::Null));
    }
    let mut value = lines[at].parse().ok()?;
    let dice = rng.u64(..).to_le_bytes();
    let alteration = Alteration::arbitrary(&mut Unstructured::new(&dice)).ok()?;
    alteration.apply("", &mut value, &donors);
    Some(value.to_string())
}
