//! From JSON text to commands and values.

mod advice;
mod agents;
mod calls;
mod devices;
mod flaw;
mod frameworks;
mod json;
mod listing;
mod mesos;
mod offers;
mod policy;
mod requests;
mod resources;
mod scalars;
mod settings;
mod start;
mod tasks;

pub(super) use calls::{Parsed, call, call_names};
pub(super) use frameworks::CAPABILITIES;
pub use frameworks::MAX_PATTERNS_PER_CALL;
pub use json::MAX_LIST_ITEMS;
pub use listing::MAX_PAGE_ITEMS;
pub use resources::{parse_quantities, parse_resources};

pub(super) use settings::config;

pub use start::VERSION;
