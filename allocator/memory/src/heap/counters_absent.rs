//! The answers of a build without jemalloc.

use super::stats::Stats;
use crate::error::{Error, ErrorKind, Result};

/// The heap's totals as of now.
///
/// The [module's documentation](crate::heap) has an example.
///
/// # Errors
/// [`ErrorKind::Unavailable`] unless jemalloc is compiled in and is the global allocator.
pub fn stats() -> Result<Stats> {
    Err(absent())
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
    Err(absent())
}

fn absent() -> Error {
    let reason = if cfg!(unix) {
        "this program was built without the `jemalloc` feature"
    } else {
        "jemalloc is not supported on this target"
    };
    Error::new(ErrorKind::Unavailable, reason)
}
