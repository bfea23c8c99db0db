//! Reads text files, and the values that people write in them.

mod decode;
pub(crate) mod fault;
mod lines;
pub(crate) mod number;
pub(crate) mod resources;
pub(crate) mod role;
pub(crate) mod source;
pub(crate) mod time;

pub use lines::MAX_UNPACKED_BYTES;
pub(crate) use lines::{LineError, Lines, name_of};

#[cfg(test)]
mod tests;
