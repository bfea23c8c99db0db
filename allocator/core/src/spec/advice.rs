//! Advice to end tasks.

use super::request::RequestIx;
use super::task::TaskRef;
use crate::value::{AgentId, FrameworkId, Handle, Key, Role};

/// Tasks whose end would make room for one request. See [`reclaim`](crate::Allocator::reclaim).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub(crate) handle: Handle<RequestIx>,
    pub(crate) framework: FrameworkId,
    pub(crate) role: Role,
    pub(crate) request: Key,
    pub(crate) policy: u64,
    pub(crate) placements: Vec<Placement>,
}

impl Advice {
    /// Who asked.
    pub fn framework(&self) -> FrameworkId {
        self.framework
    }

    /// The role that it asked in.
    pub fn role(&self) -> &Role {
        &self.role
    }

    /// The request's key.
    pub fn request(&self) -> &Key {
        &self.request
    }

    /// Where its tasks would go, each agent once.
    pub fn placements(&self) -> &[Placement] {
        &self.placements
    }

    /// The tasks to end, over all placements.
    pub fn victims(&self) -> impl Iterator<Item = &TaskRef> {
        self.placements.iter().flat_map(Placement::victims)
    }
}

/// Room for some of a request's tasks on one agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub(crate) agent: AgentId,
    pub(crate) count: u64,
    pub(crate) victims: Vec<TaskRef>,
}

impl Placement {
    /// Where.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// How many of the requested tasks would go there.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The tasks to end for that, with the rest of their groups wherever those run. Empty where
    /// part of a gang fits already.
    pub fn victims(&self) -> &[TaskRef] {
        &self.victims
    }
}
