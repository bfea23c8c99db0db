//! Reads jemalloc's counters.

use std::fmt::Display;
use std::hint::black_box;
use std::sync::LazyLock;

use tikv_jemalloc_ctl::{self as ctl, stats_print};

use super::stats::Stats;
use crate::error::{Error, ErrorKind, Result};

/// The heap's totals as of now.
///
/// The [module's documentation](crate::heap) has an example.
///
/// # Errors
/// [`ErrorKind::Unavailable`] unless jemalloc is compiled in and is the global allocator.
pub fn stats() -> Result<Stats> {
    ensure_in_use()?;
    // jemalloc answers from a copy, which only a new epoch refreshes.
    ctl::epoch::advance().map_err(refused)?;
    let bytes = |read: ctl::Result<usize>| read.map(|bytes| bytes as u64).map_err(refused);
    Ok(Stats {
        allocated: bytes(ctl::stats::allocated::read())?,
        active: bytes(ctl::stats::active::read())?,
        metadata: bytes(ctl::stats::metadata::read())?,
        resident: bytes(ctl::stats::resident::read())?,
        mapped: bytes(ctl::stats::mapped::read())?,
        retained: bytes(ctl::stats::retained::read())?,
    })
}

/// jemalloc's own report as JSON, by size class, in a layout that is jemalloc's to change.
///
/// ```
/// match offerwheel_memory::heap::report() {
///     Ok(json) => println!("{json}"),
///     Err(why) => println!("there is no report: {why}"),
/// }
/// ```
///
/// # Errors
/// As for [`stats`].
pub fn report() -> Result<String> {
    ensure_in_use()?;
    let mut options = stats_print::Options::default();
    options.json_format = true;
    options.skip_per_arena = true;
    options.skip_mutex_statistics = true;
    let mut json = Vec::new();
    stats_print::stats_print(&mut json, options).map_err(refused)?;
    String::from_utf8(json).map_err(refused)
}

/// jemalloc can be linked without being used, and would then describe an empty heap.
pub(super) fn ensure_in_use() -> Result<()> {
    static IN_USE: LazyLock<bool> = LazyLock::new(|| {
        let before = allocated_by_this_thread();
        drop(black_box(Box::new(0_u64)));
        allocated_by_this_thread() != before
    });
    if *IN_USE {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Unavailable,
        "jemalloc is not this program's global allocator",
    ))
}

pub(super) fn refused(cause: impl Display) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("jemalloc refused the request: {cause}"),
    )
}

#[expect(unsafe_code, reason = "there is no safe wrapper for this key")]
fn allocated_by_this_thread() -> Option<u64> {
    // SAFETY: jemalloc documents `thread.allocated` as a readable `uint64_t`.
    unsafe { ctl::raw::read::<u64>(b"thread.allocated\0") }.ok()
}
