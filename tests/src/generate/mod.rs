//! Turns arbitrary bytes into scripts that mostly make sense.
//!
//! Each step is chosen in view of the allocator's state, so that offers are answered and tasks fit.
//! Worlds are small and amounts coarse, so that features meet and ties are common.
//!
//! A new call takes one move in `steps.rs`, and a new field one line where its spec is made.

mod devices;
mod dice;
mod feature;
mod generator;
mod jobs;
mod names;
mod profile;
mod replies;
mod sharing;
mod steps;
mod time;
mod values;
mod view;

pub use generator::{BYTES_PER_STEP, Generator};
pub use profile::Profile;
