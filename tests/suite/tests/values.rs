//! Short ways to write the allocator's values.

use std::str::FromStr;

use offerwheel::Resources;

/// An amount of cpus and one of memory.
pub(crate) type Size = [u64; 2];

#[track_caller]
pub(crate) fn parse<T: FromStr<Err = offerwheel::Error>>(text: &str) -> T {
    text.parse().unwrap()
}

pub(crate) fn resources([cpus, mem]: Size) -> Resources {
    parse(&format!("cpus:{cpus};mem:{mem}"))
}
