//! Who is calling, and what they may do.

mod caller;
mod callers;
mod scope;
mod streams;
pub(super) mod table;
mod token;
mod tokens;

pub(super) use caller::{Caller, Permitted, Seat};
pub(super) use callers::Callers;
pub use scope::Scope;
pub(super) use streams::TeamStreams;
pub use token::Token;
pub use tokens::Tokens;
