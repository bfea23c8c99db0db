//! Advice to end tasks.

use super::request::RequestIx;
use super::task::TaskRef;
use crate::value::{AgentId, FrameworkId, Handle, Key, Role};

/// Tasks whose end would make room for one request. See [`reclaim`](crate::Allocator::reclaim).
///
/// See [`Allocator::reclaim`](crate::Allocator::reclaim) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub(crate) handle: Handle<RequestIx>,
    pub(crate) framework: FrameworkId,
    pub(crate) role: Role,
    pub(crate) request: Key,
    pub(crate) alternative: Option<u8>,
    pub(crate) policy: u64,
    pub(crate) placements: Vec<Placement>,
}

impl Advice {
    /// The framework that made the request.
    pub fn framework(&self) -> FrameworkId {
        self.framework
    }

    /// The role that the request was made in.
    pub fn role(&self) -> &Role {
        &self.role
    }

    /// The request's key.
    pub fn request(&self) -> &Key {
        &self.request
    }

    /// Which of the request's [alternatives](crate::Request::alternatives) it makes room for.
    pub fn alternative(&self) -> Option<usize> {
        self.alternative.map(Into::into)
    }

    /// Where its tasks would go, each agent once for each part.
    pub fn placements(&self) -> &[Placement] {
        &self.placements
    }

    /// The tasks to end, over all placements.
    pub fn victims(&self) -> impl Iterator<Item = &TaskRef> {
        self.placements.iter().flat_map(Placement::victims)
    }
}

/// Room for some of a request's tasks on one agent.
///
/// See [`Allocator::reclaim`](crate::Allocator::reclaim) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub(crate) agent: AgentId,
    pub(crate) part: Option<Key>,
    pub(crate) count: u64,
    pub(crate) reason: Option<ReclaimReason>,
    pub(crate) victims: Vec<TaskRef>,
}

impl Placement {
    /// The agent that has the room.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// Which of the request's [parts](crate::Part) the tasks are, if it has any.
    pub fn part(&self) -> Option<&Key> {
        self.part.as_ref()
    }

    /// Why its victims may be ended. If it has none, this is the reason for the whole advice. Where
    /// reasons differ, it is the one that is tried last.
    pub fn reason(&self) -> Option<ReclaimReason> {
        self.reason
    }

    /// How many of the requested tasks would go there.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The tasks to end for this room, or none if the room is there already. They need not run on
    /// this agent: a victim's group ends with it, and a task anywhere can free quota.
    pub fn victims(&self) -> &[TaskRef] {
        &self.victims
    }
}

/// What entitles a request to another task's resources. They are tried in this order.
///
/// See [`Allocator::reclaim`](crate::Allocator::reclaim) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ReclaimReason {
    /// The request lies within a guarantee, and the task is borrowed.
    Guarantee,
    /// The requester is behind the task's owner in the fair order, and does not pass it.
    Fairness,
    /// The task is the subscription's own, and has a lower priority.
    Priority,
}

impl ReclaimReason {
    pub(crate) const ALL: [Self; 3] = [Self::Guarantee, Self::Fairness, Self::Priority];

    /// Its name in JSON, such as `guarantee`.
    pub fn code(self) -> &'static str {
        self.word()
    }
}
