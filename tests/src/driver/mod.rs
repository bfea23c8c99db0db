//! Makes the same calls on the allocator and the model, and compares them.

mod builders;
mod cycles;
mod observe;
mod pair;
mod script;
mod subject;
mod twins;

pub(crate) use builders::config;
pub use pair::{Seen, Step};
pub use script::{Failure, Script};
pub(crate) use subject::Subject;
