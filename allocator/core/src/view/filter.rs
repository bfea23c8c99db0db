use crate::state::Filter;
use crate::value::{AgentId, FrameworkId, Resources, Role, Time};

view! {
    /// An offer filter in force. It has no id: revive its subscription to end it.
    ///
    /// See [`Allocator::decline`](crate::Allocator::decline) for an example.
    FilterView((&'a Filter, Time)): framework, agent, resources, ends
}

impl<'a> FilterView<'a> {
    /// The agent that was declined.
    pub fn agent(&self) -> AgentId {
        self.cluster.state.agents.id(self.slot.0.agent)
    }

    /// The framework that declined it.
    pub fn framework(&self) -> FrameworkId {
        self.cluster.state.frameworks[self.slot.0.member].framework
    }

    /// The role that it was offered in.
    pub fn role(&self) -> &'a Role {
        &self.cluster.state.frameworks[self.slot.0.member].role
    }

    /// What was declined. An offer that lies wholly within these resources is not made.
    pub fn resources(&self) -> &'a Resources {
        &self.slot.0.resources
    }

    /// When it ends, if it has been in force for a cycle by then.
    pub fn ends(&self) -> Time {
        self.slot.1
    }
}
