//! Agents one by one, and their maintenance.

use offerwheel::{AgentView, Amount, Time, Window};
use serde_json::{Value, json};

use super::devices;
use super::occupancy::Occupancy;
use super::scene::Scene;
use crate::http::status::paging::{Rank, Row, select};

pub(super) fn agents(scene: &Scene<'_>) -> Value {
    let view = scene.view;
    let is_in_group = |agent: &AgentView<'_>| {
        (view.by.as_ref()).is_none_or(|by| agent.attributes().get(by) == view.value.as_deref())
    };
    let mut occupancy = Occupancy::default();
    let rows = scene.agents().filter(is_in_group).filter_map(|agent| {
        let relevance = view.search.relevance(agent.name(), |search| {
            let in_taints = search.in_details(agent.taints());
            let fits = search.in_attributes(agent.attributes()).into_iter();
            fits.chain(in_taints).min()
        })?;
        let rank = match view.sort.as_str() {
            "state" => Rank::Number(concern(&agent, scene.now).into()),
            "use" => Rank::Number(occupancy.clear().add(&agent).fullest()),
            "gpus" if agent.total().amount("gpus") == Amount::ZERO => Rank::Blank,
            "gpus" => Rank::Number(agent.free().amount("gpus").as_f64()),
            _ => Rank::Text(agent.name()),
        };
        Some(Row {
            relevance,
            ..Row::new(rank, agent.name(), agent)
        })
    });
    select(view, rows, |agent| {
        Some(json!({
            "agent": agent.name(),
            "active": agent.is_active(),
            "attributes": Vec::from_iter(agent.attributes().iter()),
            "region": agent.region(),
            "taints": Vec::from_iter(agent.taints()),
            "maintenance": agent.maintenance().map(describe),
            "total": agent.total().to_string(),
            "free": agent.free().to_string(),
            "resources": Occupancy::default().add(&agent).to_json(),
            "devices": devices::summary(&agent),
        }))
    })
}

pub(super) fn maintenance(scene: &Scene<'_>) -> Value {
    let rows = scene.agents().filter_map(|agent| {
        let window = agent.maintenance()?;
        let rank = match scene.view.sort.as_str() {
            // A window stays until it is cleared, and must not hide those that are still to come.
            "start" | "end" if is_over(window, scene.now) => Rank::Blank,
            "start" => Some(window.start()).into(),
            "end" => Some(end(window).unwrap_or(Time::MAX)).into(),
            _ => Rank::Text(agent.name()),
        };
        Some(Row::new(rank, agent.name(), (agent, window)))
    });
    select(scene.view, rows, |(agent, window)| {
        let mut row = describe(window);
        row["agent"] = agent.name().into();
        row["tasks"] = agent.tasks().count().into();
        Some(row)
    })
}

/// Whether it has a window that is running or still to come.
pub(super) fn has_maintenance(agent: &AgentView<'_>, now: Time) -> bool {
    agent.maintenance().is_some_and(|it| !is_over(it, now))
}

/// A rank for sorting by state: inactive agents are highest, then those with maintenance, then
/// tainted ones.
fn concern(agent: &AgentView<'_>, now: Time) -> u8 {
    4 * u8::from(!agent.is_active())
        + 2 * u8::from(has_maintenance(agent, now))
        + u8::from(agent.taints().next().is_some())
}

fn end(window: Window) -> Option<Time> {
    Some(window.start() + window.duration()?)
}

fn is_over(window: Window, now: Time) -> bool {
    end(window).is_some_and(|end| end <= now)
}

fn describe(window: Window) -> Value {
    json!({"start": window.start().as_secs_f64(), "end": end(window).map(Time::as_secs_f64)})
}
