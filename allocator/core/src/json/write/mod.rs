//! From replies and notices to JSON text.
//!
//! Each `…Fields` type borrows from a typed value, and lists the keys that it is written with.

mod devices;
mod error;
mod line;
mod listing;
mod notice;
mod reply;
mod report;
mod settings;
mod values;

pub use error::error_line;

pub(super) use line::to_line;

pub(super) use settings::{configure_call, settings};
