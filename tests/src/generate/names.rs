//! The names in a step, which are new in each round of a leak check.
//!
//! Round 0 uses them as they are written: `mem(a):2`. Round 7 makes that `mem_000007(a_000007):2`,
//! so that whatever is kept for a name that has gone piles up. All rounds' names are equally long.

use std::fmt::Debug;
use std::str::FromStr;

use super::values::Author;

/// These two stay from round to round, since what is kept for them can pile up too.
pub(super) const RESIDENT_AGENT: &str = "m0";
pub(super) const RESIDENT_FRAMEWORK: &str = "f0";
pub(super) const RESIDENT_ROLE: &str = "b";

/// The words that mean something to the allocator, and the names that every round shares.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    "cpus", "gpus", "disk", "ports", "mount", "path", "revocable", "shared", "volume",
    "zone", RESIDENT_AGENT, RESIDENT_FRAMEWORK, RESIDENT_ROLE,
];

impl Author<'_> {
    /// `text` with this round's names in it.
    pub(super) fn name(&self, text: &str) -> String {
        let mut named = String::new();
        for piece in text.split_inclusive(|it: char| !it.is_alphanumeric()) {
            let word = piece.trim_end_matches(|it: char| !it.is_alphanumeric());
            named += word;
            if self.round > 0 && word.starts_with(char::is_alphabetic) && !KEPT.contains(&word) {
                named += &format!("_{:06}", self.round);
            }
            named += &piece[word.len()..];
        }
        named
    }

    pub(super) fn parse<T: FromStr<Err: Debug>>(&self, text: &str) -> T {
        (self.name(text).parse()).expect("the generator writes valid text")
    }

    pub(super) fn parsed<T: FromStr<Err: Debug>>(&self, choices: &[&str]) -> T {
        self.parse(self.dice.pick(choices))
    }

    /// This round's key for a task, a group, a request or a part.
    pub(super) fn key(&self, number: u64) -> u64 {
        match self.round {
            0 => number,
            round => (1_000_000 + round) * 1_000_000 + number,
        }
    }

    /// One of `choices`, scaled so that each round has priorities of its own.
    pub(super) fn priority(&self, choices: &[i32]) -> i32 {
        let scale = 1 + self.round as i32;
        (self.extreme(&[i32::MIN, i32::MAX])).unwrap_or_else(|| scale * self.dice.pick(choices))
    }

    /// The long names take more than one round of the ring's hash.
    pub(super) fn agent_names(&self) -> impl Iterator<Item = String> {
        (0..self.agents).map(|n| self.name(&format!("{}{n}", ["m", "machine-"][n % 2])))
    }

    pub(super) fn framework_names(&self) -> impl Iterator<Item = String> {
        (0..self.frameworks).map(|n| self.name(&format!("f{n}")))
    }
}
