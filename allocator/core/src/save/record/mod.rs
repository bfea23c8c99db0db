//! Format 2. Postcard writes fields and variants by position, so once a format is released **none
//! of its records may change**. To change one, move it to a module like [`format_1`], with its
//! conversion.
//!
//! Times and spans are in milliseconds, and amounts in thousandths.

mod cluster;
mod enums;
pub(crate) mod format_1;
#[cfg(feature = "json")]
mod session;
mod values;

pub(crate) use cluster::*;
pub(crate) use enums::*;
#[cfg(feature = "json")]
pub(crate) use session::*;
pub(crate) use values::*;
