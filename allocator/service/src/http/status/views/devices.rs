//! An agent's devices, and who has them.

use std::collections::{BTreeMap, HashMap};

use offerwheel::{AgentView, Amount, DeviceView, TaskView};
use serde_json::{Value, json};

use super::scene::{Scene, name_of};
use crate::http::status::paging::{Rank, Row, select};

/// How many of the tasks on one device are named. The agent's table of tasks has them all.
const MAX_TASKS: usize = 10;

/// Lists the devices of the agent that the view names, each with its tasks.
pub(super) fn devices(scene: &Scene<'_>) -> Value {
    let mut tasks = HashMap::<_, Vec<TaskView<'_>>>::new();
    for task in scene.agent.iter().flat_map(AgentView::tasks) {
        for (name, ids) in task.devices().iter() {
            for id in ids {
                let device = (name.to_owned(), id.clone());
                tasks.entry(device).or_default().push(task);
            }
        }
    }
    let all = Vec::from_iter(scene.agent.iter().flat_map(AgentView::devices));
    let rows = all.iter().map(|device| {
        let rank = match scene.view.sort.as_str() {
            "free" => Rank::Number(device.free().as_f64()),
            _ => Rank::Text(device.id()),
        };
        Row::new(rank, device.name(), device)
    });
    select(scene.view, rows, |device| {
        let on_it = tasks.get(&(device.name().to_owned(), device.id().to_owned()));
        let on_it = on_it.map(Vec::as_slice).unwrap_or_default();
        let named = on_it.iter().take(MAX_TASKS).map(|task| {
            json!({
                "task": name_of(task.key()),
                "request": task.request().map(name_of),
                "role": task.role().as_str(),
                "amount": task.resources().amount(device.name()).as_f64(),
            })
        });
        let mut row = describe(device);
        row["attributes"] = json!(Vec::from_iter(device.attributes().iter()));
        row["tasks"] = named.collect();
        row["task_count"] = on_it.len().into();
        Some(row)
    })
}

/// For each name, the devices and how much of them each role's tasks have.
pub(super) fn summary(agent: &AgentView<'_>) -> Value {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for device in agent.devices() {
        let described = describe(&device);
        by_name.entry(device.name()).or_default().push(described);
    }
    let summaries = by_name.into_iter().map(|(name, devices)| {
        let mut roles = BTreeMap::<_, u64>::new();
        for task in agent.tasks() {
            *roles.entry(task.role().as_str()).or_default() +=
                task.resources().amount(name).as_thousandths();
        }
        let roles = roles.into_iter().filter(|&(_, amount)| amount > 0);
        let roles = roles.map(|(role, amount)| (role, Amount::from_thousandths(amount).as_f64()));
        json!({"name": name, "devices": devices, "roles": Vec::from_iter(roles)})
    });
    summaries.collect()
}

fn describe(device: &DeviceView<'_>) -> Value {
    json!({
        "name": device.name(),
        "id": device.id(),
        "size": device.size().as_f64(),
        "free": device.free().as_f64(),
        "down": device.is_down(),
    })
}
