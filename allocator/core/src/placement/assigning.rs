//! Working out the resources and devices that a plan's places take of their agent.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::place::Place;
use crate::index::{ClusterRef, Demand};
use crate::spec::{Origin, RequestIx};
use crate::value::{AgentIx, DeviceAmounts, DeviceChoices, Fit, Lot, Resources, WHOLE};

/// What the tasks of one place take.
#[derive(Debug)]
pub(crate) struct Assignment {
    pub(crate) place: Place,
    pub(crate) lot: Lot,
    /// The devices of each task, or nothing if they use none.
    pub(crate) devices: Vec<DeviceAmounts>,
}

impl<'a> ClusterRef<'a> {
    /// The one test of room, for cycles, holds, reclaim and explanations alike.
    #[inline]
    pub(crate) fn fit(self, demand: &'a Demand, agent: AgentIx) -> Fit<'a> {
        self.state.agents[agent].fit(&demand.shape, &demand.devices)
    }

    /// Like [`fit`](Self::fit), for any of a request's parts, even one that is not in its next
    /// batch.
    #[inline]
    pub(crate) fn part_fit(self, request: RequestIx, part: u8, agent: AgentIx) -> Fit<'a> {
        let record = &self.state.requests[request];
        let part = usize::from(part);
        let choices = record.spec.devices_of(&record.spec.parts[part]);
        self.state.agents[agent].fit(&record.origins[part].split.local, choices)
    }

    /// The key by which parts take their room. Devices are picked without backtracking, so a part
    /// that can use only some of them goes first, and fractions go last. Otherwise the largest goes
    /// first.
    pub(super) fn turn_of(self, shape: &Resources, choices: &DeviceChoices) -> impl Ord + use<> {
        let names = self.state.config.device_names.iter();
        let fractions = names.map(|name| shape.size_of(name) % u64::from(WHOLE));
        let fraction = fractions.max().filter(|&fraction| fraction > 0);
        let size = self.index.catalog.largest_fraction(shape).to_bits();
        (choices.is_empty(), fraction.map(Reverse), Reverse(size))
    }

    fn in_turn(self, request: RequestIx, places: &[Place]) -> SmallVec<[Place; 2]> {
        let record = &self.state.requests[request];
        let mut places = SmallVec::from_slice(places);
        if record.origins.len() > 1 {
            places.sort_by_cached_key(|it: &Place| {
                let part = usize::from(it.part);
                let choices = record.spec.devices_of(&record.spec.parts[part]);
                (
                    self.turn_of(&record.origins[part].split.local, choices),
                    part,
                )
            });
        }
        places
    }

    /// Whether `free` has room for some places on one agent.
    #[inline]
    pub(super) fn has_room(self, request: RequestIx, places: &[Place], free: &Lot) -> bool {
        match *places {
            [Place { agent, part, count }] => {
                self.part_fit(request, part, agent).count(free, count) == count
            }
            _ => self
                .assign(request, places, free, &DeviceAmounts::NONE)
                .is_some(),
        }
    }

    /// What the places take of `free`, or `None` if they do not fit. Among idle devices they prefer
    /// those that have least in `spare`.
    pub(crate) fn assign(
        self,
        request: RequestIx,
        places: &[Place],
        free: &Lot,
        spare: &DeviceAmounts,
    ) -> Option<SmallVec<[Assignment; 1]>> {
        let mut free = free.clone();
        let assign = |place: Place| {
            let fit = self.part_fit(request, place.part, place.agent);
            (fit.count(&free, place.count) == place.count).then_some(())?;
            let mut devices = Vec::new();
            let lot = fit.take_each(&mut free, place.count, spare, |own| {
                devices.push(own.clone());
            });
            Some(Assignment {
                place,
                lot,
                devices,
            })
        };
        self.in_turn(request, places)
            .into_iter()
            .map(assign)
            .collect()
    }

    /// The plain amounts that some places need, on their agents and of the pool.
    pub(crate) fn needs(self, request: RequestIx, places: &[Place]) -> Resources {
        self.sum_over(request, places, |origin| &origin.shape)
    }

    /// The plain amounts that some places need of their agents alone.
    pub(super) fn local_needs(self, request: RequestIx, places: &[Place]) -> Resources {
        self.sum_over(request, places, |origin| &origin.split.local)
    }

    fn sum_over(
        self,
        request: RequestIx,
        places: &[Place],
        each: fn(&Origin) -> &Resources,
    ) -> Resources {
        let origins = &self.state.requests[request].origins;
        let mut sum = Resources::new();
        for place in places {
            sum.add(&each(&origins[usize::from(place.part)]).times(place.count));
        }
        sum
    }
}
