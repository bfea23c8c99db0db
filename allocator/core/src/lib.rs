//! A hierarchical DRF offer allocator for cluster schedulers, in the tradition of Apache Mesos.
//!
//! You tell an [`Allocator`] about machines ([`Agent`]s) and consumers ([`Framework`]s), which
//! belong to [`Role`]s in a tree of tenants with weights and [`Quota`]. Each cycle it lends free
//! [`Resources`] to whoever is furthest behind their fair share, as an [`Offer`]. You accept it,
//! which makes tasks that you later release, or decline it.
//!
//! The allocator has no clock, thread or I/O, so you drive it:
//!
//! 1. Make calls as things happen.
//! 2. Call [`allocate`](Allocator::allocate) with the time.
//! 3. Take each [`Event`] from [`poll_event`](Allocator::poll_event), and answer it, now or later.
//! 4. Sleep until [`next_wake`](Allocator::next_wake) or the next call.
//!
//! # Asking for tasks
//!
//! The easiest way is to say what you need with a [`Request`]. You are then offered exactly that,
//! and have nothing to decline. Gangs, holds and preemption all build on requests.
//!
//! ```
#![doc = include_str!("../examples/requests.rs")]
//! ```
//!
//! # Taking plain offers
//!
//! A framework that makes no requests is offered whatever is free, as in Mesos. Declining sets a
//! filter on a timer, and [`revive`](Allocator::revive) frees both at once.
//!
//! ```
#![doc = include_str!("../examples/offers.rs")]
//! ```
//!
//! # Testing your scheduler
//!
//! The same calls always give the same offers, so a scheduler can be tested in virtual time.
//! [`audit`](Allocator::audit) checks the allocator's own books, and [`stats`](Allocator::stats)
//! equals [`Stats::default`] once you have removed all that you added.
//!
//! # Features
//!
//! `json` adds the module of that name: every call as a line of JSON, to record and replay.
//!
//! `save` adds `Allocator::save` and `Allocator::restore`: the whole state as bytes, to carry on
//! from after a restart.

#![forbid(unsafe_code)]

// From the bottom up: each module uses only those before it.
mod value;

mod audit;
mod spec;
mod store;

mod state;

#[cfg(feature = "save")]
mod save;

mod index;

mod placement;

mod cycle;

mod change;

mod advice;
mod metrics;

mod view;

mod allocator;

#[cfg(feature = "json")]
mod command;
#[cfg(feature = "json")]
pub mod json;

pub use advice::{Census, Explanation, Reason};
pub use allocator::Allocator;
pub use audit::AuditError;
pub use metrics::{Metrics, ResourceMetrics, RoleMetrics, RoleResourceMetrics, Snapshot};
pub use spec::{
    Accept, Advice, Agent, AgentOrder, AgentUpdate, Alternative, Answer, BackfillOrder, Capability,
    Config, Counters, EndReason, Event, Fairness, Fill, FilterEnd, Framework, InverseOffer,
    Launched, LaunchedTask, Offer, Part, Placement, Policy, Quota, ReclaimReason, Recovery,
    Request, Rescind, RunningTask, Spread, Stats, Subscription, Task, TaskEvent, TaskRef, Window,
};
pub use value::{
    AgentId, Amount, Attributes, Constraint, Constraints, Device, DeviceChoice, DeviceIds, Error,
    ErrorKind, FrameworkId, Key, OfferId, Operation, Quantities, Reservation, Resource,
    ResourceSeconds, Resources, Result, Role, TaskId, Time, limits,
};
pub use view::{AgentView, DeviceView, FilterView, FrameworkView, RequestView, RoleView, TaskView};
