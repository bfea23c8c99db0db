//! A page of the state, in the caller's names.

use super::{Session, agents, frameworks};
use crate::command::{
    ArrivingTask, Item, ListedAgent, ListedHold, ListedRequest, ListedRole, NamedTask, Query,
    Reply, Team,
};
use crate::view::listing::{ListKind, PageEntry};
use crate::{AgentView, RequestView, Result, RoleView, TaskView, Time};

impl Session {
    pub(super) fn list(&self, query: &Query, team: Option<&Team>, now: Time) -> Result<Reply> {
        let allocator = &self.allocator;
        // A placeholder is accepted, so that a scheduler can find its tasks before it registers
        // again.
        let find = |name| {
            (allocator.find_framework(name))
                .map_or_else(|| self.frameworks.find(allocator, name), Ok)
        };
        let framework = query.framework.as_deref().map(find).transpose()?;
        let agent = query
            .agent
            .as_ref()
            .map(|name| agents::find(allocator, name));
        let named = (framework, query.role.as_ref(), agent.transpose()?);
        // Agents and roles are for all to see, but not which agents run a role's tasks.
        let shows_work = match query.kind {
            ListKind::Agents => query.role.is_some(),
            ListKind::Roles => query.agent.is_some(),
            _ => true,
        };
        let visible = team
            .filter(|_| shows_work)
            .map(|team| self.frameworks_of(team));
        let after = query.after.as_ref();
        let (entries, next) = allocator.page(query.kind, named, visible, after, query.limit)?;
        let items = entries
            .into_iter()
            .filter_map(|entry| self.item(entry, now));
        Ok(Reply::page(items.collect(), next))
    }

    fn item(&self, entry: PageEntry<'_>, now: Time) -> Option<Item> {
        let allocator = &self.allocator;
        Some(match entry {
            PageEntry::Agent(view) => Item::Agent(agent(&view)),
            PageEntry::Framework(view) => Item::Framework {
                spec: view.spec(),
                active: view.is_active(),
            },
            PageEntry::Role(view) => Item::Role(role(&view, now)),
            PageEntry::Request(view) => Item::Request(self.request(&view)?),
            PageEntry::Offer(offer) => Item::Offer(self.offers.numbered(allocator, &offer)?),
            PageEntry::Task(view) => Item::Task {
                agent: agents::name_of(allocator, view.agent())?,
                running: ArrivingTask {
                    framework: frameworks::name_of(allocator, view.framework())?,
                    role: view.role().clone(),
                    started: Some(view.started()),
                    task: task(&view),
                },
                ending: view.is_ending(),
            },
            PageEntry::Filter(view) => Item::Filter {
                agent: agents::name_of(allocator, view.agent())?,
                framework: frameworks::name_of(allocator, view.framework())?,
                role: view.role().clone(),
                resources: view.resources().clone(),
                until: view.ends(),
            },
        })
    }

    fn request(&self, view: &RequestView<'_>) -> Option<ListedRequest> {
        let hold = view.hold().map(|(began, pinned, agents)| {
            let name = |agent| agents::name_of(&self.allocator, agent);
            let mut agents = Vec::from_iter(agents.into_iter().filter_map(name));
            agents.sort_unstable();
            agents.dedup();
            ListedHold {
                began,
                pinned,
                agents,
                expected_start: view.expected_start(),
            }
        });
        Some(ListedRequest {
            framework: frameworks::name_of(&self.allocator, view.framework())?,
            role: view.role().clone(),
            spec: view.spec(),
            on_offer: view.on_offer(),
            since: view.waiting_since(),
            hold,
        })
    }
}

fn agent(view: &AgentView<'_>) -> ListedAgent {
    ListedAgent {
        name: view.name().to_owned(),
        total: view.total().clone(),
        free: view.free(),
        devices: view
            .devices()
            .map(|it| (it.name().into(), it.device.clone().into_owned(), it.free()))
            .collect(),
        attributes: view.attributes().clone(),
        region: view.region().map(str::to_owned),
        taints: view.taints().map(str::to_owned).collect(),
        active: view.is_active(),
        maintenance: view.maintenance(),
    }
}

fn role(view: &RoleView<'_>, now: Time) -> ListedRole {
    let counts = view.resource_seconds().iter();
    ListedRole {
        role: view.role().clone(),
        weight: view.weight(),
        tier: view.tier(),
        quota: view.quota(),
        share: view.share(),
        held: view.held(),
        consumed: view.consumed(),
        past_use: view.past_use(),
        resource_seconds: counts
            .map(|it| (it.name().to_owned(), it.at(now)))
            .collect(),
    }
}

fn task(view: &TaskView<'_>) -> NamedTask {
    NamedTask {
        name: view.key().clone(),
        resources: view.resources().clone(),
        preemptible: Some(view.is_preemptible()),
        group: view.group().cloned(),
        request: view.request().cloned(),
        part: view.part().cloned(),
        priority: Some(view.priority()),
        duration: view.duration(),
        devices: view.devices(),
    }
}
