//! What callers hand to the allocator, and the events that it hands back.

mod accept;
mod advice;
mod agent;
mod alternative;
mod config;
mod event;
mod framework;
mod launched;
mod maintenance;
mod offer;
mod policy;
mod quota;
mod recovery;
mod request;
mod stats;
mod task;
mod task_event;
mod topology;
mod words;

pub use accept::{Accept, Launched};
pub use advice::{Advice, Placement, ReclaimReason};
pub use agent::{Agent, AgentUpdate};
pub use alternative::Alternative;
pub use config::{AgentOrder, BackfillOrder, Config, Fairness};
pub use event::{Event, InverseOffer, Rescind};
pub use framework::{Capability, Framework, Subscription};
pub use launched::LaunchedTask;
pub use maintenance::{Answer, Window};
pub use offer::{Fill, Offer};
pub use policy::Policy;
pub use quota::Quota;
pub use recovery::Recovery;
pub use request::{Part, Request};
pub use stats::{Counters, FilterEnd, Stats};
pub use task::{RunningTask, Task, TaskRef};
pub use task_event::{EndReason, TaskEvent};
pub use topology::Spread;

pub(crate) use framework::Capabilities;
pub(crate) use launched::task_names;
pub(crate) use offer::Fills;
pub(crate) use request::{Origin, RequestIx};
pub(crate) use topology::Topology;

#[cfg(any(feature = "json", feature = "save"))]
pub(crate) use config::OfferTimeout;
