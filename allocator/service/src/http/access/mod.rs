//! Who is calling, and what they may do.

mod caller;
mod streams;
pub(super) mod table;
mod token;
mod tokens;

pub(super) use caller::{Caller, Callers, Permitted, Seat};
pub(super) use streams::TeamStreams;
pub use token::Token;
pub use tokens::{Scope, Tokens};
