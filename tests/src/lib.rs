//! The reference model of offerwheel, and the means to drive it beside the real allocator.
//!
//! - [`Model`] carries out the manual's rules by scanning everything. It takes each [`Call`] as
//!   plain data, and shares only value types with the allocator.
//! - [`Script`] makes a list of calls on both, and compares all that can be seen after each.
//! - [`measure`] is what rises in the proof that reclaim comes to rest.
//! - [`Generator`] turns arbitrary bytes into steps, in the kind of world that a [`Profile`] names.
//!   Every test of random calls draws from it, and so does the fuzzer.
//! - [`Embedder`] takes those steps on an allocator alone, and [`Client`] writes them as JSON calls.
//! - [`Replicas`] serves JSON calls, and checks that restoring and recording change nothing.
//!
//! ```
//! use offerwheel_tests::Profile;
//!
//! let bytes: Vec<u8> = (0..2000u32).map(|n| (n * n % 251) as u8).collect();
//! if let Err(failure) = Profile::EVERYTHING.play(&bytes) {
//!     panic!("{}", failure.minimized());
//! }
//! ```

mod call;
mod client;
mod driver;
mod embedder;
mod fact;
mod generate;
mod items;
#[cfg(doctest)]
mod manual;
pub mod measure;
mod model;
pub mod nonsense;
mod replicas;
pub mod seeded;
mod task_keys;

pub use call::{
    AcceptSpec, AgentSpec, AlternativeSpec, Call, ChoiceSpec, ConstraintsSpec, DeviceSpec,
    FrameworkSpec, Member, OfferName, PartSpec, QuotaSpec, RequestSpec, RunningSpec, Settings,
    SpreadSpec, SubscriptionSpec, TaskSpec,
};
pub use client::{Client, LISTS};
pub use driver::{Failure, Script, Seen, Step};
pub use embedder::Embedder;
pub use generate::{BYTES_PER_STEP, Generator, Profile};
pub use model::{Model, Outcome, agent_position, pass_start};
pub use replicas::Replicas;
