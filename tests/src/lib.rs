//! The reference model of offerwheel, and the means to drive it beside the real allocator.
//!
//! - [`Model`] carries out the manual's rules by scanning everything. It takes each [`Call`] as
//!   plain data, and shares only value types with the allocator.
//! - [`Script`] makes a list of calls on both, and compares all that can be seen after each.
//! - [`measure`] is what rises in the proof that reclaim comes to rest.
//! - [`Profile`] turns arbitrary bytes into such a script, for property tests and fuzzers.
//! - [`sequences`] turns them into JSON calls.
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
mod driver;
mod fact;
mod generate;
mod items;
#[cfg(doctest)]
mod manual;
pub mod measure;
mod model;
pub mod nonsense;
pub mod sequences;

pub use call::{
    AcceptSpec, AgentSpec, Call, FrameworkSpec, Member, OfferName, PartSpec, QuotaSpec,
    RequestSpec, RunningSpec, Settings, SpreadSpec, SubscriptionSpec, TaskSpec,
};
pub use driver::{Failure, Script, Seen, Step};
pub use generate::{BYTES_PER_STEP, Profile};
pub use model::{Model, Outcome, agent_position, pass_start};
