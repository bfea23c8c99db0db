//! Tasks and operations that are cut from resources which exist.

use offerwheel::{Operation, Reservation, Resource, Resources, Role};

use super::feature::Feature::{Durations, Fragments, Parts, Reservations};
use super::values::Author;
use crate::call::{AcceptSpec, OfferName, TaskSpec};
use crate::items::{collect, dressed, is_divisible, less, owner, resized, restacked};
use crate::model::{Model, Offer};

impl Author<'_> {
    pub(super) fn accept(&self, model: &Model, name: OfferName, offer: &Offer) -> AcceptSpec {
        let role = &offer.member.role;
        let mut operations = Vec::new();
        if self.uses(Reservations, 2) {
            operations = self.operations(model, &offer.agent, &offer.resources, role);
        }
        let tasks = if offer.fills.is_empty() || !operations.is_empty() || self.dice.one_in(12) {
            let converted = model.convert(&offer.agent, offer.resources.clone(), &operations, None);
            let pool = converted.map_or_else(|_| offer.resources.clone(), |(pool, _)| pool);
            self.tasks(
                pool,
                if self.has(Fragments) {
                    1
                } else {
                    self.dice.pick(&[1, 1, 2, 3, 0])
                },
            )
        } else {
            self.filled_tasks(offer)
        };
        AcceptSpec {
            offer: name,
            operations,
            tasks,
            refuse: self.refusal(),
        }
    }

    /// Up to `count` tasks that fit `pool` together, mistakes aside.
    pub(super) fn tasks(&self, mut pool: Resources, count: usize) -> Vec<TaskSpec> {
        let mut tasks = Vec::new();
        for index in 0..count {
            let resources = self.part(&pool);
            if self.errs() {
                let wrong = self
                    .dice
                    .any([pool.clone(), Resources::default(), self.total()]);
                tasks.extend(wrong.map(|resources| self.task(50 + index, resources)));
            }
            pool = less(&pool, &resources);
            tasks.extend((!resources.is_empty()).then(|| self.task(index, resources)));
        }
        tasks
    }

    /// One or two operations, of which the second works on what the first leaves.
    pub(super) fn operations(
        &self,
        model: &Model,
        agent: &str,
        pool: &Resources,
        role: &Role,
    ) -> Vec<Operation> {
        let mut operations = Vec::from_iter(self.operation(pool, role));
        if self.dice.one_in(3)
            && let Ok((pool, _)) = model.convert(agent, pool.clone(), &operations, None)
        {
            operations.extend(self.operation(&pool, role));
        }
        operations
    }

    fn filled_tasks(&self, offer: &Offer) -> Vec<TaskSpec> {
        let named = offer.fills.len() > 1 || self.dice.one_in(2);
        let wrong = self.errs().then(|| self.dice.pick(&[None, Some(2)]));
        let names_part = offer.fills.len() > 1 || self.dice.one_in(2);
        let wrong_part = (self.has(Parts) && self.errs()).then(|| self.dice.pick(&[None, Some(1)]));
        let fills = offer
            .fills
            .values()
            .flat_map(|fill| (0..fill.count).map(move |_| fill));
        let tasks = fills
            .skip(usize::from(self.dice.one_in(6)))
            .enumerate()
            .map(|(index, fill)| {
                let request = wrong.unwrap_or(named.then_some(fill.key));
                TaskSpec {
                    request,
                    part: wrong_part.unwrap_or(fill.part.filter(|_| names_part)),
                    duration: self.uses(Durations, 6).then(|| self.duration()).flatten(),
                    ..self.task(index, fill.shape.clone())
                }
            });
        tasks.collect()
    }

    fn operation(&self, pool: &Resources, role: &Role) -> Option<Operation> {
        let item = self.piece(self.dice.any(pool.iter())?);
        let named = |item: Resource| Resources::from_items([item]).ok();
        let mut reservation = Reservation::new(if self.errs() {
            self.role()
        } else {
            role.clone()
        });
        if self.dice.one_in(6) {
            reservation = reservation.with_label("l");
        }
        let refined = restacked(&item, &[item.reservations(), &[reservation]].concat());
        let volume = item.clone().volume(self.dice.pick(&["v", "w", "x"]));
        let volume = if self.dice.one_in(2) {
            volume.shared()
        } else {
            volume
        };

        let (careless, is_volume) = (self.errs(), item.volume_id().is_some());
        let choices = [
            (true, named(refined).map(Operation::Reserve)),
            (
                owner(&item).is_some(),
                named(item.clone()).map(Operation::Unreserve),
            ),
            (
                item.name() == "disk" && !is_volume,
                named(volume).map(Operation::CreateVolume),
            ),
            (is_volume, named(item).map(Operation::DestroyVolume)),
        ];
        self.dice.any(
            choices
                .into_iter()
                .filter_map(|(apt, op)| op.filter(|_| apt || careless)),
        )
    }

    fn part(&self, pool: &Resources) -> Resources {
        let chosen = pool
            .iter()
            .filter(|_| self.has(Fragments) || !self.dice.one_in(3));
        collect(chosen.map(|item| self.piece(item)))
    }

    fn piece(&self, item: &Resource) -> Resource {
        if let Some(port) = item
            .as_ranges()
            .and_then(|ranges| self.dice.any(ranges.flatten()))
        {
            dressed(
                Resource::ranges(item.name(), [port..=port]),
                item,
                item.reservations(),
            )
        } else if is_divisible(item) {
            let most = self.dice.pick(&[1000, 1000, 2000, 500, u64::MAX]);
            resized(item, most.min(item.amount().as_thousandths()))
        } else {
            item.clone()
        }
    }
}
