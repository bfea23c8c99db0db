//! What the page reads from the state. Each view is one pass at most, and describes only one page.

mod agents;
mod devices;
mod groups;
mod requests;
mod tasks;

use offerwheel::{AgentId, AgentView, Allocator, FrameworkId, Key, Time};
use serde_json::Value;

use super::query::{Show, View};
pub(super) use requests::Waiter;

pub(super) fn read(allocator: &Allocator, view: &View, now: Time) -> Value {
    let scope = Scope {
        allocator,
        view,
        now,
        agent: (view.agent.as_ref()).and_then(|name| allocator.agent(allocator.find_agent(name)?)),
    };
    match view.show {
        Show::Agents => agents::agents(&scope),
        Show::Attributes => groups::attributes(&scope),
        Show::Bookings => requests::bookings(&scope),
        Show::Devices => devices::devices(&scope),
        Show::Filters => tasks::filters(&scope),
        Show::Groups => groups::groups(&scope),
        Show::Maintenance => agents::maintenance(&scope),
        Show::Offers => tasks::offers(&scope),
        Show::Requests => requests::requests(&scope),
        Show::Tasks => tasks::tasks(&scope),
    }
}

/// A view, with the state that it looks at.
struct Scope<'a> {
    allocator: &'a Allocator,
    view: &'a View,
    now: Time,
    /// The agent that the view names, if it is in the cluster.
    agent: Option<AgentView<'a>>,
}

impl<'a> Scope<'a> {
    /// The agent that the view names, or else all.
    fn agents(&self) -> impl Iterator<Item = AgentView<'a>> {
        let all = self.view.agent.is_none().then(|| self.allocator.agents());
        all.into_iter().flatten().chain(self.agent)
    }

    fn has_agent(&self, id: AgentId) -> bool {
        self.view.agent.is_none() || self.agent.is_some_and(|agent| agent.id() == id)
    }

    fn agent_name(&self, id: AgentId) -> &'a str {
        self.allocator.agent(id).map_or("", |it| it.name())
    }

    fn framework_name(&self, id: FrameworkId) -> &'a str {
        self.allocator.framework(id).map_or("", |it| it.name())
    }
}

/// The text of a key. Keys that come through JSON calls are never numbers.
fn name_of(key: &Key) -> &str {
    key.as_text().unwrap_or_default()
}
