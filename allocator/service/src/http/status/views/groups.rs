//! Agents, summed by the values of one attribute.

use std::collections::{BTreeSet, HashMap};

use offerwheel::{AgentView, Amount, Resources};
use serde_json::{Value, json};

use super::Scope;
use super::agents::has_maintenance;
use crate::http::status::paging::{Rank, Row, select};

/// How many attributes the page offers to group by.
const MAX_ATTRIBUTES: usize = 200;

#[derive(Default)]
struct Group<'a> {
    agents: u32,
    inactive: u32,
    maintenance: u32,
    tainted: u32,
    usage: Usage<'a>,
}

/// How much some agents have of each scalar, by name.
#[derive(Default)]
pub(super) struct Usage<'a>(Vec<Scalar<'a>>);

/// One resource's total and free amount, in thousandths.
struct Scalar<'a> {
    name: &'a str,
    total: u64,
    free: u64,
}

/// The names that agents can be grouped by.
pub(super) fn attributes(scope: &Scope<'_>) -> Value {
    let mut names = BTreeSet::new();
    for (name, _) in scope.agents().flat_map(|it| it.attributes().iter()) {
        if names.insert(name) && names.len() == MAX_ATTRIBUTES {
            break;
        }
    }
    json!({"attributes": names})
}

pub(super) fn groups(scope: &Scope<'_>) -> Value {
    let by = scope.view.by.as_deref().unwrap_or_default();
    let mut groups = HashMap::<_, Group<'_>>::new();
    for agent in scope.agents() {
        let group = groups.entry(agent.attributes().get(by)).or_default();
        group.agents += 1;
        group.inactive += u32::from(!agent.is_active());
        group.maintenance += u32::from(has_maintenance(&agent, scope.now));
        group.tainted += u32::from(agent.taints().next().is_some());
        group.usage.add(&agent);
    }
    let rows = groups.iter().map(|(&value, group)| {
        let rank = match scope.view.sort.as_str() {
            "agents" => Rank::Number(group.agents.into()),
            "state" => Rank::Number((group.inactive + group.maintenance + group.tainted).into()),
            "use" => Rank::Number(group.usage.fullest()),
            _ => value.map_or(Rank::Blank, Rank::Text),
        };
        // Agents without the attribute get the name `;`, which no value can be. Distinct names keep
        // the order steady.
        Row::new(rank, value.unwrap_or(";"), (value, group))
    });
    select(scope.view, rows, |(value, group)| {
        Some(json!({
            "value": value,
            "agents": group.agents,
            "inactive": group.inactive,
            "maintenance": group.maintenance,
            "tainted": group.tainted,
            "resources": group.usage.to_json(),
        }))
    })
}

impl<'a> Usage<'a> {
    pub(super) fn clear(&mut self) -> &mut Self {
        self.0.clear();
        self
    }

    pub(super) fn add(&mut self, agent: &AgentView<'a>) -> &Self {
        for (name, amount) in scalars(agent.total()) {
            let place = self.find(name).unwrap_or_else(|place| {
                let unused = Scalar {
                    name,
                    total: 0,
                    free: 0,
                };
                self.0.insert(place, unused);
                place
            });
            self.0[place].total = self.0[place].total.saturating_add(amount);
        }
        for (name, amount) in scalars(&agent.free()) {
            if let Ok(place) = self.find(name) {
                self.0[place].free = self.0[place].free.saturating_add(amount);
            }
        }
        self
    }

    /// The largest fraction of any scalar that is not free.
    pub(super) fn fullest(&self) -> f64 {
        let taken = |it: &Scalar<'_>| 1.0 - it.free as f64 / it.total as f64;
        self.0.iter().map(taken).fold(0.0, f64::max)
    }

    pub(super) fn to_json(&self) -> Value {
        let units = |thousandths| Amount::from_thousandths(thousandths).as_f64();
        let scalars = self.0.iter();
        scalars
            .map(|it| json!({"name": it.name, "total": units(it.total), "free": units(it.free)}))
            .collect()
    }

    fn find(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|it| it.name.cmp(name))
    }
}

fn scalars(resources: &Resources) -> impl Iterator<Item = (&str, u64)> {
    (resources.iter()).filter_map(|item| Some((item.name(), item.as_scalar()?.as_thousandths())))
}
