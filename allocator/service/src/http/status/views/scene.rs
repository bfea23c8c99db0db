//! What every view is given to work with.

use offerwheel::{AgentId, AgentView, Allocator, FrameworkId, Key, Time};

use crate::http::status::query::View;

/// A view, with the state that it looks at.
pub(super) struct Scene<'a> {
    pub(super) allocator: &'a Allocator,
    pub(super) view: &'a View,
    pub(super) now: Time,
    /// The agent that the view names, if it is in the cluster.
    pub(super) agent: Option<AgentView<'a>>,
}

impl<'a> Scene<'a> {
    /// The agent that the view names, or else all.
    pub(super) fn agents(&self) -> impl Iterator<Item = AgentView<'a>> {
        let all = self.view.agent.is_none().then(|| self.allocator.agents());
        all.into_iter().flatten().chain(self.agent)
    }

    pub(super) fn has_agent(&self, id: AgentId) -> bool {
        self.view.agent.is_none() || self.agent.is_some_and(|agent| agent.id() == id)
    }

    pub(super) fn agent_name(&self, id: AgentId) -> &'a str {
        self.allocator.agent(id).map_or("", |it| it.name())
    }

    pub(super) fn framework_name(&self, id: FrameworkId) -> &'a str {
        self.allocator.framework(id).map_or("", |it| it.name())
    }
}

/// The text of a key. Keys that come through JSON calls are never numbers.
pub(super) fn name_of(key: &Key) -> &str {
    key.as_text().unwrap_or_default()
}
