//! Agents, summed by the values of one attribute.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use offerwheel::{AgentView, Amount, Resources};
use serde_json::{Value, json};

use super::views::ROWS;

/// How many groups and attribute names are shown.
const MAX_GROUPS: usize = 200;

#[derive(Default)]
struct Group<'a> {
    agents: u64,
    inactive: u64,
    /// For each scalar name, the thousandths in all and those that are free.
    amounts: BTreeMap<&'a str, [u64; 2]>,
}

/// The first few agents, and with `by` their groups. With `value`, only those of that group.
pub(super) fn view<'a>(
    found: impl Iterator<Item = AgentView<'a>>,
    by: Option<&str>,
    value: Option<&str>,
) -> Value {
    let (mut names, mut groups) = (BTreeSet::new(), HashMap::<_, Group<'_>>::new());
    let (mut rows, mut total) = (Vec::new(), 0);
    for agent in found {
        let its_value = by.and_then(|by| agent.attributes().get(by));
        if value.is_some() && its_value != value {
            continue;
        }
        if names.len() < MAX_GROUPS {
            names.extend(agent.attributes().iter().map(|(name, _)| name));
        }
        total += 1;
        if rows.len() < ROWS {
            let mut row = Group::default().add(&agent).to_json();
            row["agent"] = agent.name().into();
            row["attributes"] = agent.attributes().to_string().into();
            rows.push(row);
        }
        if by.is_some() && value.is_none() {
            groups.entry(its_value).or_default().add(&agent);
        }
    }
    let (group_count, mut groups) = (groups.len(), Vec::from_iter(groups));
    // The shorter first, so that rack 9 comes before rack 10.
    groups.sort_unstable_by_key(|(value, _)| (value.is_none(), value.map(str::len), *value));
    let groups = groups.iter().take(MAX_GROUPS).map(|(value, group)| {
        let mut row = group.to_json();
        row["value"] = json!(value);
        row
    });
    json!({
        "attributes": names,
        "total": total,
        "list": rows,
        "group_count": group_count,
        "groups": Vec::from_iter(groups),
    })
}

impl<'a> Group<'a> {
    fn add(&mut self, agent: &AgentView<'a>) -> &Self {
        self.agents += 1;
        self.inactive += u64::from(!agent.is_active());
        for (name, amount) in scalars(agent.total()) {
            self.amounts.entry(name).or_default()[0] += amount;
        }
        for (name, amount) in scalars(&agent.free()) {
            if let Some([_, free]) = self.amounts.get_mut(name) {
                *free += amount;
            }
        }
        self
    }

    fn to_json(&self) -> Value {
        let resources = self.amounts.iter().map(|(name, &[total, free])| {
            let [total, held] = [total, total.saturating_sub(free)].map(Amount::from_thousandths);
            json!({"name": name, "total": total.as_f64(), "held": held.as_f64()})
        });
        let resources = Vec::from_iter(resources);
        json!({"agents": self.agents, "inactive": self.inactive, "resources": resources})
    }
}

fn scalars(resources: &Resources) -> impl Iterator<Item = (&str, u64)> {
    (resources.iter()).filter_map(|item| Some((item.name(), item.as_scalar()?.as_thousandths())))
}
