//! How property tests are run.

use std::ops::Range;
use std::str::FromStr;

use proptest::prelude::Rng;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::generate::BYTES_PER_STEP;

/// The same `cases` on every run, unless `PROPTEST_CASES` or `OFFERWHEEL_SEED` asks for others.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases: from_environment("PROPTEST_CASES").unwrap_or(cases),
        rng_seed: RngSeed::Fixed(from_environment("OFFERWHEEL_SEED").unwrap_or(0)),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The cases that `OFFERWHEEL_ONLY` names, as `17` or `100..200`, if it is set.
pub fn only_cases() -> Option<Range<u32>> {
    const NAME: &str = "OFFERWHEEL_ONLY";
    let text = std::env::var(NAME).ok()?;
    Some(match text.split_once("..") {
        Some((start, end)) => number(NAME, start)..number(NAME, end),
        None => number(NAME, &text)..number::<u32>(NAME, &text) + 1,
    })
}

/// The random bytes of `cases` runs, each of `steps` steps. It prints the number of each run, which
/// `OFFERWHEEL_ONLY` takes.
pub fn runs(cases: u32, steps: usize) -> impl Iterator<Item = Vec<u8>> {
    let config = seeded(cases);
    let cases = only_cases().unwrap_or(0..config.cases);
    let mut rng = TestRunner::new(config).new_rng();
    (0..cases.end).filter_map(move |case| {
        let mut bytes = vec![0; steps * BYTES_PER_STEP];
        rng.fill_bytes(&mut bytes);
        cases.contains(&case).then(|| {
            print!("case {case}; ");
            bytes
        })
    })
}

fn from_environment<T: FromStr>(name: &str) -> Option<T> {
    Some(number(name, &std::env::var(name).ok()?))
}

fn number<T: FromStr>(name: &str, text: &str) -> T {
    (text.parse()).unwrap_or_else(|_| panic!("{text:?} in {name} must be a whole number"))
}
