//! The model's state, as the proof's measure takes it.

use std::collections::BTreeMap;

use offerwheel::Resources;

use super::state::{Model, Request, Task};
use crate::call::Member;
use crate::fact::Amounts;
use crate::items::{amount, firm_amounts, scalars};
use crate::measure::{Census, Tenant, Unit, Vector};

impl Model {
    /// The census of the tasks that are not about to end, and the number of each task's unit by key.
    pub(super) fn census(&self) -> (Census, BTreeMap<u64, u64>) {
        let mut totals = self.totals();
        totals.retain(|name, _| !self.settings.fairness_exclude.contains(name));
        let guaranteed = self
            .quotas
            .iter()
            .filter(|(_, quota)| !quota.guarantees.is_empty());
        let guarantees = guaranteed.map(|(role, quota)| {
            let own = quota
                .guarantees
                .iter()
                .map(|(name, amount)| (name.to_owned(), amount.as_thousandths()));
            (
                role.clone(),
                (
                    self.vector(&own.collect()),
                    self.vector(&self.reserved_to(role)),
                ),
            )
        });
        let mut by_age =
            Vec::from_iter(self.tasks.iter().filter(|task| !self.is_about_to_end(task)));
        by_age.sort_by_key(|task| task.started);
        let number = |task: &Task| {
            by_age
                .iter()
                .rposition(|other| share_a_unit(task, other))
                .map(|at| at as u64)
        };

        let running = |member: &Member| {
            let mut units = BTreeMap::<u64, Unit>::new();
            for task in by_age.iter().filter(|task| task.member == *member) {
                let own = Unit {
                    number: number(task).expect("it is among them"),
                    priority: task.spec.priority.unwrap_or(0),
                    protected: task.stays(),
                    gang: self.gang_of(task).and_then(number),
                    ..self.unit([(&task.whole(), 1)])
                };
                units
                    .entry(own.number)
                    .and_modify(|unit| join(unit, &own))
                    .or_insert(own);
            }
            units.into_values().collect()
        };
        let tenants = self.members().into_iter().map(|member| Tenant {
            on_request: self.is_on_request(&member),
            running: running(&member),
            wanted: self
                .requests
                .iter()
                .filter(|r| r.member == member)
                .flat_map(|r| self.units_wanted(r))
                .collect(),
            role: member.role,
            framework: member.framework,
        });
        let census = Census {
            totals: self.vector(&totals),
            gpus: self.value_types().keys().position(|name| *name == "gpus"),
            weights: self.weights.clone(),
            tiers: self.tiers.clone(),
            guarantees: guarantees.collect(),
            tenants: tenants.collect(),
        };
        (
            census,
            by_age
                .iter()
                .filter_map(|task| Some((task.spec.key, number(task)?)))
                .collect(),
        )
    }

    /// If an elastic gang has grown by `task`, one of the tasks of that gang's minimum.
    pub(super) fn gang_of(&self, task: &Task) -> Option<&Task> {
        self.group_named(
            &task.member,
            task.spec.request.filter(|_| task.spec.group.is_none())?,
        )
    }

    pub(super) fn group_named(&self, member: &Member, name: u64) -> Option<&Task> {
        self.tasks.iter().find(|task| {
            !self.is_about_to_end(task) && task.member == *member && task.spec.group == Some(name)
        })
    }

    /// One unit that adds up these tasks, which are given by shape and count.
    pub(super) fn unit<'a>(&self, tasks: impl IntoIterator<Item = (&'a Resources, u64)>) -> Unit {
        let nothing = self.vector(&Amounts::new());
        let mut unit = Unit {
            all: nothing.clone(),
            firm: nothing,
            ..Unit::default()
        };
        for shape in tasks
            .into_iter()
            .flat_map(|(shape, count)| (0..count).map(move |_| shape))
        {
            let all = self.vector(&scalars(shape.iter().filter(|item| !item.is_shared())));
            join(
                &mut unit,
                &Unit {
                    tasks: 1,
                    all,
                    firm: self.vector(&firm_amounts(shape)),
                    ..Unit::default()
                },
            );
        }
        unit
    }

    pub(super) fn vector(&self, amounts: &Amounts) -> Vector {
        self.value_types()
            .into_keys()
            .map(|name| amount(amounts, name))
            .collect()
    }

    /// The request's gang as one unit, and each of its other tasks as a unit of its own, whether
    /// or not they are on offer.
    fn units_wanted(&self, request: &Request) -> Vec<(Unit, u64)> {
        let mut unoffered = self.clone();
        unoffered.offers.clear();
        unoffered.tasks.retain(|task| !self.is_about_to_end(task));
        let missing = |part| unoffered.missing(request, part);
        let gang = self.unit(
            request
                .parts()
                .map(|part| (request.whole_shape(part), missing(part))),
        );
        let singles = request.parts().map(|part| {
            (
                self.unit([(request.whole_shape(part), 1)]),
                request.spec.parts[part].count - missing(part),
            )
        });
        let all = singles.chain((gang.tasks > 0).then_some((gang, 1)));
        all.map(|(unit, count)| {
            (
                Unit {
                    priority: request.spec.priority,
                    ..unit
                },
                count,
            )
        })
        .collect()
    }
}

fn share_a_unit(one: &Task, other: &Task) -> bool {
    one.spec.key == other.spec.key
        || (one.member == other.member
            && one.spec.group.is_some()
            && one.spec.group == other.spec.group)
}

fn join(unit: &mut Unit, more: &Unit) {
    let sum = |a: &Vector, b: &Vector| a.iter().zip(b).map(|(a, b)| a + b).collect();
    (unit.all, unit.firm) = (sum(&unit.all, &more.all), sum(&unit.firm, &more.firm));
    unit.tasks += more.tasks;
    unit.priority = unit.priority.max(more.priority);
    unit.protected |= more.protected;
}
