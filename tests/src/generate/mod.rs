//! Turns arbitrary bytes into scripts that mostly make sense.
//!
//! Each step is chosen in view of the model's state, so that offers are answered and tasks fit.
//! Worlds are small and amounts coarse, so that features meet and ties are common.

mod dice;
mod feature;
mod jobs;
mod profile;
mod replies;
mod steps;
mod time;
mod values;

pub use profile::{BYTES_PER_STEP, Profile};
