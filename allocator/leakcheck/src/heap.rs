//! Telling a heap that keeps growing from one that has grown.

use std::fmt::Debug;
use std::hint::black_box;

use dhat::{HeapStats, Profiler};

use crate::play::{Scheduler, play};
use crate::script::Script;

/// Each stretch of rounds ends this many times as late as the one before: at 6, 18, 54 and so on. A
/// collection that leaks then doubles its capacity at least once in every stretch.
const STRETCH: u64 = 3;
/// The heap must grow in this many stretches in a row. Tables that double once and then stop do not
/// do that.
const STRETCHES: u32 = 4;

pub(crate) fn rounds_to_fail(warm_up: u64) -> u64 {
    warm_up.saturating_mul(STRETCH.pow(STRETCHES))
}

pub(crate) fn is_dhat_global() -> bool {
    let _profiler = counting_profiler();
    drop(black_box(Box::new(0u8)));
    HeapStats::get().total_blocks > 0
}

/// Plays rounds until a whole stretch leaves the live heap no higher than it has been. If none
/// does, it returns the bytes that a round of the last stretch added.
pub(crate) fn growth<T: Clone + Debug, S: Scheduler<T>>(
    script: &Script<T>,
    new: impl Fn() -> S,
    warm_up: u64,
) -> Result<Option<f64>, String> {
    let _profiler = counting_profiler();
    let mut scheduler = new();
    play(&mut scheduler, &script.opening())?;
    let mut highest_in = |mut rounds: std::ops::Range<u64>| {
        rounds.try_fold(0, |highest: usize, round| {
            play(&mut scheduler, &script.round(round))?;
            Ok::<_, String>(highest.max(HeapStats::get().curr_bytes))
        })
    };

    let mut rounds = warm_up;
    let mut highest = highest_in(0..warm_up)?;
    let mut bytes_a_round = 0.0;
    for _ in 0..STRETCHES {
        let end = rounds.saturating_mul(STRETCH);
        let height = highest_in(rounds..end)?;
        if height <= highest {
            return Ok(None);
        }
        bytes_a_round = (height - highest) as f64 / (end - rounds) as f64;
        rounds = end;
        highest = height;
    }
    Ok(Some(bytes_a_round))
}

/// Backtraces are most of dhat's cost, so this takes the shortest that it allows.
fn counting_profiler() -> Profiler {
    Profiler::builder()
        .testing()
        .trim_backtraces(Some(1))
        .build()
}
