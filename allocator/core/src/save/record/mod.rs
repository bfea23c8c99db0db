//! Version 1 of the format. Postcard writes fields and variants by position, so **nothing here may
//! change**: a new fact needs a new version, with records of its own beside these.
//!
//! Times and spans are in milliseconds, and amounts in thousandths.

mod cluster;
mod enums;
#[cfg(feature = "json")]
mod session;
mod values;

pub(crate) use cluster::*;
pub(crate) use enums::*;
#[cfg(feature = "json")]
pub(crate) use session::*;
pub(crate) use values::*;
