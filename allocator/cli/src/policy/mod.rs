//! A policy: the roles' terms, the pool and the settings, as `simulate` and `serve` read them.

mod calls;
mod file;
mod method;
mod model;
mod values;

pub use file::read_policy;
pub(crate) use method::{Hold, Method, StyleName};
pub(crate) use model::{Policy, RolePolicy, Settings, Timeout};
pub(crate) use values::role_named;

#[cfg(test)]
mod tests;
