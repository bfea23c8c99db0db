//! What an agent has to give, and whether some tasks fit that. Every way to lay them on devices is tried.

use std::collections::BTreeSet;

use offerwheel::Resources;

use super::state::Request;
use crate::call::{ChoiceSpec, DeviceSpec};
use crate::fact::Amounts;
use crate::items::{GPUS, WHOLE, amount, gpus, only};

#[derive(Clone, Debug, Default)]
pub(super) struct Room {
    pub(super) resources: Resources,
    pub(super) devices: Vec<DeviceSpec>,
    /// What is free of each device, by id.
    pub(super) free: Amounts,
    /// The tasks that advice has put here. It does not tell on which devices.
    pub(super) promised: Vec<Need>,
}

/// What one task needs of an agent's devices.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub(super) gpus: u64,
    pub(super) choice: Option<ChoiceSpec>,
    /// The devices that the allocator has picked, if it has told them.
    pub(super) pick: Option<Amounts>,
}

impl Need {
    pub(super) fn of(shape: &Resources) -> Self {
        Self {
            gpus: gpus(shape),
            choice: None,
            pick: None,
        }
    }

    fn admits(&self, devices: &[&DeviceSpec]) -> bool {
        let Some(ChoiceSpec { constraints, same }) = &self.choice else {
            return true;
        };
        devices.iter().all(|device| {
            let is_alike = |name: &String| {
                let value = device.attributes.get(name);
                value.is_some() && value == devices[0].attributes.get(name)
            };
            constraints.iter().all(|it| it.admits(&device.attributes)) && same.iter().all(is_alike)
        })
    }
}

impl Request {
    pub(super) fn need(&self, part: usize) -> Need {
        let own = self.spec.parts[part].devices.as_ref();
        Need {
            choice: own.or(self.spec.devices.as_ref()).cloned(),
            ..Need::of(self.shape(part))
        }
    }

    /// Whether one part's devices can be picked so that they spoil another's.
    pub(super) fn has_rival_parts(&self) -> bool {
        let needs = Vec::from_iter(
            self.parts()
                .map(|it| self.need(it))
                .filter(|it| it.gpus > 0),
        );
        needs.len() > 1
            && needs
                .iter()
                .any(|it| it.choice.is_some() || !it.gpus.is_multiple_of(WHOLE))
    }
}

impl Room {
    /// How many tasks of a part fit, up to `most`.
    pub(super) fn count(&self, request: &Request, part: usize, most: u64) -> u64 {
        let shape = request.shape(part);
        let rests = std::iter::successors(self.resources.checked_sub(shape), |it| {
            it.checked_sub(shape)
        });
        let fit = |&tasks: &usize| self.can_lay(&vec![request.need(part); tasks]);
        (1..=rests.take(most as usize).count())
            .take_while(fit)
            .count() as u64
    }

    pub(super) fn fits(&self, request: &Request, part: usize) -> bool {
        self.count(request, part, 1) == 1
    }

    /// Whether the devices have room for all `needs`. Where there are none, only a choice cannot be met.
    pub(super) fn can_lay(&self, needs: &[Need]) -> bool {
        let needs = needs.iter().chain(&self.promised);
        if self.devices.is_empty() {
            return needs.into_iter().all(|it| {
                (it.gpus == 0 || it.choice.is_none())
                    && it.pick.as_ref().is_none_or(Amounts::is_empty)
            });
        }
        let mut outcomes = BTreeSet::from([self.free.clone()]);
        for need in needs {
            let picks = self.picks(need);
            let left = |free| picks.iter().filter_map(move |pick| without(free, pick));
            outcomes = outcomes.iter().flat_map(left).collect();
        }
        !outcomes.is_empty()
    }

    pub(super) fn take(&mut self, resources: &Resources, devices: &Amounts) {
        self.resources = self.resources.saturating_sub(resources);
        for (id, free) in &mut self.free {
            *free = free.saturating_sub(amount(devices, id));
        }
    }

    /// Takes what a hold may keep for one task. That can be some of any device.
    pub(super) fn keep(&mut self, shape: &Resources) {
        self.resources = self.resources.saturating_sub(shape);
        if gpus(shape) > 0 && !self.devices.is_empty() {
            self.resources = only(&self.resources, |item| item.name() != GPUS);
            self.free.clear();
        }
    }

    /// What a plain offer of so many `gpus` has: the emptiest devices.
    pub(super) fn emptiest(&self, mut gpus: u64) -> Amounts {
        let mut ids = Vec::from_iter(self.devices.iter().map(|device| &device.id));
        ids.sort_by_key(|id| std::cmp::Reverse(self.free[*id]));
        let shares = ids.into_iter().map(|id| {
            let share = self.free[id].min(gpus);
            gpus -= share;
            (id.clone(), share)
        });
        shares.filter(|(_, share)| *share > 0).collect()
    }

    /// Each way to give a task a device for each whole unit, and another for its fraction.
    pub(super) fn picks(&self, need: &Need) -> BTreeSet<Amounts> {
        let mut picks = BTreeSet::from([Amounts::new()]);
        for unit in 0..need.gpus.div_ceil(WHOLE) {
            let share = (need.gpus - unit * WHOLE).min(WHOLE);
            let mut longer = BTreeSet::new();
            for pick in &picks {
                for device in self.devices.iter().filter(|it| !pick.contains_key(&it.id)) {
                    let mut pick = pick.clone();
                    pick.insert(device.id.clone(), share);
                    longer.insert(pick);
                }
            }
            picks = longer;
        }
        picks.retain(|pick| {
            let devices = self.devices.iter().filter(|it| pick.contains_key(&it.id));
            need.pick.as_ref().is_none_or(|known| known == pick)
                && need.admits(&Vec::from_iter(devices))
        });
        picks
    }
}

/// What `free` has left of each device, if it has all that is `taken`.
pub(super) fn without(free: &Amounts, taken: &Amounts) -> Option<Amounts> {
    let mut left = free.clone();
    for (id, share) in taken {
        let own = left.get_mut(id)?;
        *own = own.checked_sub(*share)?;
    }
    Some(left)
}
