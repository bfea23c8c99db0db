//! Sums what some agents have, and what of that is free.

use offerwheel::{AgentView, Amount, Resources};
use serde_json::{Value, json};

/// How much some agents have of each scalar, by name.
#[derive(Default)]
pub(super) struct Occupancy<'a>(Vec<Scalar<'a>>);

/// One resource's total and free amount, in thousandths.
struct Scalar<'a> {
    name: &'a str,
    total: u64,
    free: u64,
}

impl<'a> Occupancy<'a> {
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
