//! The allocator over HTTP.

mod access;
mod body;
mod budget;
mod calls;
mod connections;
mod context;
#[cfg(feature = "raft")]
mod durable;
mod events;
mod exchange;
mod guard;
mod host;
mod idempotency;
mod idle_quota;
mod journal;
mod offload;
mod openapi;
mod policy;
mod profiler;
mod questions;
mod recorder;
mod refusal;
mod routes;
mod service;
mod serving;
mod session;
mod state;
mod status;
#[cfg(feature = "tls")]
mod tls;
mod turns;
mod wire;

pub use access::{Scope, Token, Tokens};
#[cfg(feature = "raft")]
pub use durable::DataDir;
pub use service::Service;
#[cfg(feature = "tls")]
pub use tls::Tls;
