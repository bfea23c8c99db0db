//! Leak checks for a scheduler that embeds [`offerwheel`].
//!
//! Implement [`Scheduler`] to pass each [`Step`] on to your code, and call [`assert_no_leaks`] from
//! a test. It makes up [`Script`]s, and plays each round after round with ever-new names. It fails
//! if the live heap keeps growing, if [`audit`](offerwheel::Allocator::audit) fails, or if the
//! allocator has anything left once all has been removed.
//!
//! ```
//! use offerwheel::{Agent, Allocator};
//! use offerwheel_leakcheck::{Alloc, Scheduler, Step, StepResult, assert_no_leaks};
//!
//! #[global_allocator]
//! static HEAP: Alloc = Alloc;
//!
//! #[derive(Default)]
//! struct Inventory(Allocator);
//!
//! impl Scheduler for Inventory {
//!     fn allocator(&self) -> &Allocator {
//!         &self.0
//!     }
//!
//!     fn step(&mut self, step: &Step) -> StepResult {
//!         match step {
//!             Step::AgentJoins(agent) => {
//!                 self.0.add_agent(Agent::new(&agent.name, agent.resources.clone()))?;
//!             }
//!             Step::AgentLeaves(name) => {
//!                 self.0.remove_agent(self.0.find_agent(name).ok_or("no such agent")?)?;
//!             }
//!             _ => {}
//!         }
//!         Ok(())
//!     }
//! }
//!
//! assert_no_leaks(Inventory::default);
//! ```
//!
//! `docs/embedding.md` in the repository shows a leak being found.

#![forbid(unsafe_code)]

mod check;
mod failure;
mod fault;
mod heap;
mod isolation;
mod play;
mod progress;
mod script;
mod sites;
mod step;
mod strategy;

pub use check::{LeakCheck, assert_no_leaks};
/// The global allocator that a test binary must have: `#[global_allocator] static HEAP: Alloc = Alloc;`
pub use dhat::Alloc;
pub use failure::Failure;
pub use play::{Scheduler, StepResult};
pub use script::Script;
pub use step::{Cue, Job, Machine, Step, Team};
pub use strategy::{scripts, scripts_with};
