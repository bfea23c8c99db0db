//! The allocator's calls and replies as lines of JSON.
//!
//! A [`Session`] owns an allocator and stands between it and a caller who knows agents, frameworks
//! and tasks by name, and offers by number. Each line is parsed into a [`Call`] first, which needs
//! no session and so can happen on any thread. `docs/calls.md` in the repository lists the calls.
//!
//! ```
//! use offerwheel::json::Session;
//!
//! let mut session = Session::new();
//! session.play(&r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#.parse()?)?;
//! session.play(&r#"{"call":"add_framework","framework":"web","roles":["eng"]}"#.parse()?)?;
//!
//! let reply = session.play(&r#"{"call":"allocate","at":1}"#.parse()?)?;
//! assert_eq!(
//!     reply.to_string(),
//!     r#"{"offers":[{"offer":1,"agent":"a1","framework":"web","role":"eng","resources":"cpus:4"}]}"#
//! );
//! # Ok::<(), offerwheel::Error>(())
//! ```

mod call;
mod direct;
mod read;
pub(crate) mod recorded_config;
mod session;
mod write;

pub use crate::command::{Notice, PlainOffer, Reply, Session, Team};
pub use call::{Call, MAX_LINE_BYTES, MAX_RECORDED_LINE_BYTES};
pub use read::{
    MAX_LIST_ITEMS, MAX_PAGE_ITEMS, MAX_PATTERNS_PER_CALL, VERSION, parse_quantities,
    parse_resources,
};
pub use write::error_line;
