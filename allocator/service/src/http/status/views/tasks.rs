//! The tables of tasks, offers and filters.

use std::collections::BTreeMap;

use offerwheel::{AgentView, TaskView, Time};
use serde_json::{Value, json};

use super::scene::{Scene, name_of};
use crate::http::status::paging::{Rank, Row, select};

/// Lists tasks. A search also finds a task by the name of its request.
pub(super) fn tasks(scene: &Scene<'_>) -> Value {
    let view = scene.view;
    let all = view.agent.is_none().then(|| scene.allocator.tasks());
    let on_agent = scene.agent.iter().flat_map(AgentView::tasks);
    let tasks = all.into_iter().flatten().chain(on_agent);
    let in_role = tasks.filter(|task| view.has_role(task.role()));
    let rows = in_role.filter_map(|task| {
        let name = name_of(task.key());
        let relevance =
            (view.search).relevance(name, |it| it.in_details(task.request().map(name_of)))?;
        let rank = match view.sort.as_str() {
            "role" => Rank::Text(task.role().as_str()),
            "agent" => Rank::Text(scene.agent_name(task.agent())),
            "running" => Rank::Number(scene.now.duration_since(task.started()).as_secs_f64()),
            "end" => end(&task).into(),
            _ => Rank::Text(name),
        };
        Some(Row {
            relevance,
            ..Row::new(rank, name, task)
        })
    });
    select(view, rows, |task| {
        let devices = task.devices();
        Some(json!({
            "task": name_of(task.key()),
            "request": task.request().map(name_of),
            "agent": scene.agent_name(task.agent()),
            "framework": scene.framework_name(task.framework()),
            "role": task.role().as_str(),
            "resources": task.resources().to_string(),
            "devices": BTreeMap::from_iter(devices.iter()),
            "started": task.started().as_secs_f64(),
            "end": end(&task).map(Time::as_secs_f64),
            "ending": task.is_ending(),
        }))
    })
}

pub(super) fn offers(scene: &Scene<'_>) -> Value {
    let offers = (scene.allocator.offers())
        .filter(|offer| scene.has_agent(offer.agent()) && scene.view.has_role(offer.role()));
    let rows = offers.filter_map(|offer| {
        let agent = scene.agent_name(offer.agent());
        let rank = match scene.view.sort.as_str() {
            // The row outlives `offer`, so it borrows the role's name from the allocator.
            "role" => Rank::Text(scene.allocator.role(offer.role())?.role().as_str()),
            _ => Rank::Text(agent),
        };
        Some(Row::new(rank, agent, offer.id()))
    });
    select(scene.view, rows, |id| {
        let offer = scene.allocator.offer(id)?;
        Some(json!({
            "offer": id.to_bits().to_string(),
            "agent": scene.agent_name(offer.agent()),
            "framework": scene.framework_name(offer.framework()),
            "role": offer.role().as_str(),
            "resources": offer.resources().to_string(),
        }))
    })
}

pub(super) fn filters(scene: &Scene<'_>) -> Value {
    let filters = (scene.allocator.filters())
        .filter(|filter| scene.has_agent(filter.agent()) && scene.view.has_role(filter.role()));
    let rows = filters.map(|filter| {
        let agent = scene.agent_name(filter.agent());
        let rank = match scene.view.sort.as_str() {
            "role" => Rank::Text(filter.role().as_str()),
            "end" => Some(filter.ends()).into(),
            _ => Rank::Text(agent),
        };
        Row::new(rank, agent, filter)
    });
    select(scene.view, rows, |filter| {
        Some(json!({
            "agent": scene.agent_name(filter.agent()),
            "framework": scene.framework_name(filter.framework()),
            "role": filter.role().as_str(),
            "resources": filter.resources().to_string(),
            "end": filter.ends().as_secs_f64(),
        }))
    })
}

fn end(task: &TaskView<'_>) -> Option<Time> {
    Some(task.started() + task.duration()?)
}
