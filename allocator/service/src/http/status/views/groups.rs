//! Agents, summed by the values of one attribute.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::agents::has_maintenance;
use super::occupancy::Occupancy;
use super::scene::Scene;
use crate::http::status::paging::{Rank, Row, select};

/// How many attributes the page offers to group by.
const MAX_ATTRIBUTES: usize = 200;

#[derive(Default)]
struct Group<'a> {
    agents: u32,
    inactive: u32,
    maintenance: u32,
    tainted: u32,
    occupancy: Occupancy<'a>,
}

/// The names that agents can be grouped by.
pub(super) fn attributes(scene: &Scene<'_>) -> Value {
    let mut names = BTreeSet::new();
    for (name, _) in scene.agents().flat_map(|it| it.attributes().iter()) {
        if names.insert(name) && names.len() == MAX_ATTRIBUTES {
            break;
        }
    }
    json!({"attributes": names})
}

pub(super) fn groups(scene: &Scene<'_>) -> Value {
    let by = scene.view.by.as_deref().unwrap_or_default();
    let mut groups = HashMap::<_, Group<'_>>::new();
    for agent in scene.agents() {
        let group = groups.entry(agent.attributes().get(by)).or_default();
        group.agents += 1;
        group.inactive += u32::from(!agent.is_active());
        group.maintenance += u32::from(has_maintenance(&agent, scene.now));
        group.tainted += u32::from(agent.taints().next().is_some());
        group.occupancy.add(&agent);
    }
    let rows = groups.iter().map(|(&value, group)| {
        let rank = match scene.view.sort.as_str() {
            "agents" => Rank::Number(group.agents.into()),
            "state" => Rank::Number((group.inactive + group.maintenance + group.tainted).into()),
            "use" => Rank::Number(group.occupancy.fullest()),
            _ => value.map_or(Rank::Blank, Rank::Text),
        };
        // Agents without the attribute get the name `;`, which no value can be. Distinct names keep
        // the order steady.
        Row::new(rank, value.unwrap_or(";"), (value, group))
    });
    select(scene.view, rows, |(value, group)| {
        Some(json!({
            "value": value,
            "agents": group.agents,
            "inactive": group.inactive,
            "maintenance": group.maintenance,
            "tainted": group.tainted,
            "resources": group.occupancy.to_json(),
        }))
    })
}
