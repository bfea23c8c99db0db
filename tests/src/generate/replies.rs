//! Tasks and operations that are cut from resources which exist.

use offerwheel::{Offer, Operation, Reservation, Resource, Resources, Role};

use super::feature::Feature::{Devices, Durations, Fragments, Parts, Reservations};
use super::values::Author;
use super::view::number;
use crate::call::{AcceptSpec, OfferName, TaskSpec};
use crate::items::{
    GPUS, collect, dressed, is_divisible, less, owner, resized, restacked, without_volume,
};

impl Author<'_> {
    pub(super) fn accept(&self, name: OfferName, offer: &Offer) -> AcceptSpec {
        let role = offer.role();
        let mut operations = Vec::new();
        if self.uses(Reservations, 2) {
            operations = self.operations(offer.resources(), role);
        }
        let tasks = if offer.fills().is_empty() || !operations.is_empty() || self.dice.one_in(12) {
            let pool = operations.iter().fold(offer.resources().clone(), converted);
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
    pub(super) fn operations(&self, pool: &Resources, role: &Role) -> Vec<Operation> {
        let mut operations = Vec::from_iter(self.operation(pool, role));
        if self.dice.one_in(3) {
            let pool = operations.iter().fold(pool.clone(), converted);
            operations.extend(self.operation(&pool, role));
        }
        operations
    }

    fn filled_tasks(&self, offer: &Offer) -> Vec<TaskSpec> {
        let named = offer.fills().len() > 1 || self.dice.one_in(2);
        let wrong = self
            .errs()
            .then(|| self.dice.pick(&[None, Some(self.key(2))]));
        let names_part = offer.fills().len() > 1 || self.dice.one_in(2);
        let wrong_part =
            (self.has(Parts) && self.errs()).then(|| self.dice.pick(&[None, Some(self.key(1))]));
        let fills = offer
            .fills()
            .iter()
            .flat_map(|fill| (0..fill.count()).map(move |_| fill));
        let tasks = fills
            .skip(usize::from(self.dice.one_in(6)))
            .enumerate()
            .map(|(index, fill)| {
                let request = wrong.unwrap_or(named.then_some(number(fill.request())));
                TaskSpec {
                    request,
                    part: wrong_part.unwrap_or(fill.part().map(number).filter(|_| names_part)),
                    duration: self.uses(Durations, 6).then(|| self.duration()).flatten(),
                    ..self.task(index, fill.resources().clone())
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
            reservation = reservation.with_label(&self.name("l"));
        }
        let refined = restacked(&item, &[item.reservations(), &[reservation]].concat());
        let volume = item
            .clone()
            .volume(&self.name(self.dice.pick(&["v", "w", "x"])));
        let volume = if self.dice.one_in(2) {
            volume.shared()
        } else {
            volume
        };

        let careless = self.errs();
        let is_volume = item.volume_id().is_some();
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

    pub(super) fn part(&self, pool: &Resources) -> Resources {
        let chosen = pool
            .iter()
            .filter(|_| self.has(Fragments) || !self.dice.one_in(3));
        collect(chosen.map(|item| self.piece(item)))
    }

    fn piece(&self, item: &Resource) -> Resource {
        if let Some(port) = item
            .as_ranges()
            .and_then(|ranges| self.dice.any(ranges.flatten().take(64)))
        {
            dressed(
                Resource::ranges(item.name(), [port..=port]),
                item,
                item.reservations(),
            )
        } else if is_divisible(item) {
            let most = self
                .dice
                .pick(match self.has(Devices) && item.name() == GPUS {
                    true => &[600, 600, 300, 1000, 1500, u64::MAX],
                    false => &[1000, 1000, 2000, 500, u64::MAX],
                });
            resized(item, most.min(item.amount().as_thousandths()))
        } else {
            item.clone()
        }
    }
}

/// What `operation` leaves of `pool`, which is all of it if the operation does not apply.
fn converted(pool: Resources, operation: &Operation) -> Resources {
    let popped = |item: &Resource| Some(restacked(item, item.reservations().split_last()?.1));
    let disk = |item: &Resource| Some(without_volume(item));
    let each = |named: &Resources, bare: fn(&Resource) -> Option<Resource>| {
        Resources::from_items(named.iter().filter_map(bare)).unwrap_or_default()
    };
    let (taken, given) = match operation {
        Operation::Reserve(named) => (each(named, popped), named.clone()),
        Operation::Unreserve(named) => (named.clone(), each(named, popped)),
        Operation::CreateVolume(named) => (each(named, disk), named.clone()),
        Operation::DestroyVolume(named) => (named.clone(), each(named, disk)),
        unknown => panic!("the generator does not make {unknown:?}"),
    };
    let rest = pool.checked_sub(&taken);
    rest.and_then(|rest| rest.checked_add(&given).ok())
        .unwrap_or(pool)
}
