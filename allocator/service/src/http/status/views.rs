//! What the page reads from the state. Each view is one pass at most, and gives a few rows.

use std::collections::{BTreeMap, BinaryHeap};

use offerwheel::json::Session;
use offerwheel::{Allocator, Key, RequestView, Result, Role, TaskView, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::agents;
use super::gauges::seconds;

/// How many rows a view has at most.
pub(super) const ROWS: usize = 25;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct View {
    pub(super) show: Show,
    /// The part of a name that is searched for.
    #[serde(default)]
    search: String,
    /// The attribute by which agents are grouped, and the one value of it that is wanted.
    by: Option<String>,
    value: Option<String>,
    what: Option<String>,
    framework: Option<String>,
    role: Option<String>,
    request: Option<String>,
    agent: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Show {
    Agents,
    Requests,
    Tasks,
    /// The first page of a `list` call.
    List,
    /// An `explain` call.
    Reason,
}

impl View {
    pub(super) fn read(&self, session: &mut Session, now: Time) -> Result<String> {
        let allocator = session.allocator();
        let role = self.role.as_deref().map(str::parse).transpose()?;
        let is_wanted = |its_role: &Role, key: &Key| {
            role.as_ref()
                .is_none_or(|role: &Role| role.contains(its_role))
                && (self.search.is_empty() || self.is_found(key.as_text().unwrap_or_default()))
        };
        let call = match self.show {
            Show::Agents => {
                let found = allocator.agents().filter(|it| self.is_found(it.name()));
                return Ok(
                    agents::view(found, self.by.as_deref(), self.value.as_deref()).to_string(),
                );
            }
            Show::Requests => {
                let found = allocator
                    .requests()
                    .filter(|it| is_wanted(it.role(), it.key()));
                return Ok(requests(allocator, found, now).to_string());
            }
            Show::Tasks => {
                let found = allocator
                    .tasks()
                    .filter(|it| is_wanted(it.role(), it.key()));
                return Ok(tasks(allocator, found).to_string());
            }
            Show::List => json!({
                "call": "list", "what": self.what, "role": self.role, "agent": self.agent,
                "limit": ROWS,
            }),
            Show::Reason => json!({
                "call": "explain", "framework": self.framework, "role": self.role,
                "request": self.request,
            }),
        };
        Ok(session.serve(&call.to_string().parse()?, now)?.to_string())
    }

    fn is_found(&self, name: &str) -> bool {
        name.contains(&self.search)
    }
}

/// A request does not wait before the time that it has asked for.
fn due_since(request: &RequestView<'_>, now: Time) -> Option<Time> {
    let not_before = request.not_before().unwrap_or(Time::ZERO);
    (not_before <= now).then_some(request.waiting_since()?.max(not_before))
}

/// Those that have waited longest.
fn requests<'a>(
    allocator: &Allocator,
    found: impl Iterator<Item = RequestView<'a>>,
    now: Time,
) -> Value {
    let (mut oldest, mut total) = (BinaryHeap::new(), 0);
    for request in found.filter(|it| it.count() > it.on_offer()) {
        total += 1;
        let since = due_since(&request, now);
        let entry = (
            since.is_none(),
            since,
            total,
            request.framework(),
            request.role(),
            request.key(),
        );
        if oldest.len() < ROWS {
            oldest.push(entry);
        } else if let Some(mut youngest) = oldest.peek_mut().filter(|it| entry < **it) {
            *youngest = entry;
        }
    }
    let row = |(_, _, _, framework, role, key): (_, _, _, _, &Role, &Key)| {
        let request = allocator.find_request(framework, role, key.clone())?;
        let parts = Vec::from_iter(
            request
                .parts()
                .map(|(_, each, count)| (count, each.to_string())),
        );
        let whole = || vec![(request.count(), request.resources().to_string())];
        Some(json!({
            "framework": allocator.framework(framework)?.name(),
            "role": role.as_str(),
            "request": key.to_string(),
            "wants": if parts.is_empty() { whole() } else { parts },
            "gang": request.is_gang(),
            "priority": request.priority(),
            "waiting_since": due_since(&request, now).map(seconds),
            "expected_start": request.expected_start().map(seconds),
        }))
    };
    let rows = oldest.into_sorted_vec().into_iter().filter_map(row);
    json!({"total": total, "list": Vec::from_iter(rows)})
}

/// With the fields that `list` gives them.
fn tasks<'a>(allocator: &Allocator, mut found: impl Iterator<Item = TaskView<'a>>) -> Value {
    let row = |task: TaskView<'_>| {
        let devices = task.devices();
        Some(json!({
            "task": task.key().to_string(),
            "agent": allocator.agent(task.agent())?.name(),
            "framework": allocator.framework(task.framework())?.name(),
            "role": task.role().as_str(),
            "resources": task.resources().to_string(),
            "devices": BTreeMap::from_iter(devices.iter()),
            "started": seconds(task.started()),
            "duration": task.duration().map(|it| it.as_secs_f64()),
            "ending": task.is_ending(),
        }))
    };
    let rows = Vec::from_iter(found.by_ref().take(ROWS).filter_map(row));
    json!({"total": rows.len() + found.count(), "list": rows})
}
