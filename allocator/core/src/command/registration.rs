//! Knowing an `add_agent` when it is sent again.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::call::ArrivingTask;
use crate::{AgentView, Attributes, Resources};

/// All that `add_agent` says of an agent, however it was spelled.
#[derive(Hash)]
pub(crate) struct Registration<'a> {
    pub(crate) total: &'a Resources,
    pub(crate) attributes: &'a Attributes,
    pub(crate) region: Option<&'a str>,
    pub(crate) taints: BTreeSet<&'a str>,
    pub(crate) overcommitted: bool,
    pub(crate) tasks: &'a [ArrivingTask],
}

impl<'a> Registration<'a> {
    /// What would register the agent as it stands, with no tasks.
    pub(super) fn of(agent: &'a AgentView<'_>) -> Self {
        Self {
            total: agent.total(),
            attributes: agent.attributes(),
            region: agent.region(),
            taints: agent.taints().collect(),
            overcommitted: false,
            tasks: &[],
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        Digest(hasher.finish())
    }
}

/// Enough of a [`Registration`] to tell it from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digest(u64);
