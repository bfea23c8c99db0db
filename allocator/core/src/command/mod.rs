//! Calls and replies as typed values, and the session that turns the one into the other.
//!
//! Here agents, frameworks and tasks have the caller's names, and offers have numbers. Nothing here
//! knows how a call or a reply is written: `json` reads and writes them. Only `outcome` is a
//! format.

mod call;
mod listing;
mod notice;
mod outcome;
mod registration;
mod reply;
mod session;
mod task;
mod team;

pub(crate) use call::{
    Acceptance, AgentCommand, Command, FrameworkCommand, NewAgent, Settings, Subject,
};
pub(crate) use listing::{Item, ListedAgent, ListedHold, ListedRequest, ListedRole, Query};
pub(crate) use notice::{Filled, Inverse, NoticeKind, NumberedOffer, TaskNotice};
pub use notice::{Notice, PlainOffer};
pub(crate) use outcome::{Outcome, Victims};
pub(crate) use registration::{Digest, Registration};
pub use reply::Reply;
pub(crate) use reply::{Answered, Body, Maintained, Report, Started};
pub use session::Session;
pub(crate) use task::{ArrivingTask, NamedTask};
pub use team::Team;
