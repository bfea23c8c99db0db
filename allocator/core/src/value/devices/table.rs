//! One agent's devices, numbered from 0 across all their names.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use smallvec::SmallVec;

use super::amounts::{DeviceAmounts, WHOLE};
use super::spec::{Device, DeviceIds, DeviceLists};
use crate::value::limits::MAX_DEVICES;
use crate::value::{
    Amount, Name, Resource, Resources, Result, bail, check_name, ensure_at_most, quoted,
};

/// One agent's devices. They follow from its total, its lists, and the setting `device_names`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Devices {
    pub(super) banks: SmallVec<[Bank; 1]>,
    sizes: DeviceAmounts,
    /// The size of each device, or zero for one that is down.
    idle: DeviceAmounts,
}

/// The devices of one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Bank {
    pub(super) name: Name,
    pub(super) devices: Range<usize>,
    /// Each listed device, with the position of the first that has the same attributes. This is
    /// empty if the agent listed none, and the positions then serve as ids.
    pub(super) listed: Vec<(Device, usize)>,
}

/// How much of `name` lies on devices. Revocable amounts do not, as they sell the same devices a
/// second time.
#[inline]
pub(super) fn amount_of(resources: &Resources, name: &Name) -> u64 {
    let named = resources
        .iter()
        .filter(|item| item.key() == name && !item.is_revocable());
    named
        .filter_map(Resource::as_thousandths)
        .fold(0, u64::saturating_add)
}

impl Devices {
    /// Checks that `lists` are well formed, and add up to what `total` has.
    pub(crate) fn check(lists: &DeviceLists, total: &Resources) -> Result<()> {
        ensure_at_most(
            lists.values().map(Vec::len).sum(),
            MAX_DEVICES,
            "devices on one agent",
        )?;
        for (name, list) in lists {
            let mut ids = BTreeSet::new();
            for Device { id, size, .. } in list {
                check_name(id, "device's id")?;
                if !ids.insert(id) {
                    bail!(
                        InvalidResources,
                        "device {} of {name} is listed twice",
                        quoted(id)
                    );
                }
                if !(1..=WHOLE.into()).contains(&size.as_thousandths()) {
                    bail!(
                        InvalidResources,
                        "device {} of {name} has the size {size}, which must be above 0 and at most 1",
                        quoted(id)
                    );
                }
            }
            let sum =
                Amount::from_thousandths(list.iter().map(|it| it.size.as_thousandths()).sum());
            let has = Amount::from_thousandths(amount_of(total, name));
            if let Some(last) = list.last().filter(|_| sum != has) {
                bail!(
                    InvalidResources,
                    "the sizes of the devices of {name}, up to {}, add up to {sum}, but the agent has {has}",
                    quoted(&last.id)
                );
            }
        }
        Ok(())
    }

    /// Builds the table from `lists` that have been checked. Returns `None` if the agent has no
    /// devices.
    #[inline]
    pub(crate) fn new(names: &[Name], total: &Resources, lists: &DeviceLists) -> Option<Self> {
        let is_device = |item: &Resource| names.contains(item.key());
        if lists.is_empty() && !total.iter().any(is_device) {
            return None;
        }
        let mut banks = SmallVec::new();
        let mut sizes = SmallVec::<[u16; 8]>::new();
        let mut down = SmallVec::<[usize; 2]>::new();
        let mut unlisted_left = MAX_DEVICES - lists.values().map(Vec::len).sum::<usize>();
        for name in names {
            let first = sizes.len();
            let list = lists.get(name).map_or(&[][..], Vec::as_slice);
            sizes.extend(
                list.iter()
                    .map(|device| device.size.as_thousandths() as u16),
            );
            down.extend(
                (first..)
                    .zip(list)
                    .filter(|(_, it)| it.down)
                    .map(|(at, _)| at),
            );
            let amount = amount_of(total, name);
            let count = amount.div_ceil(WHOLE.into());
            if list.is_empty() && count <= unlisted_left as u64 {
                unlisted_left -= count as usize;
                sizes.extend(
                    (0..count).map(|at| (amount - at * u64::from(WHOLE)).min(WHOLE.into()) as u16),
                );
            }
            let group = |device: &Device| {
                list.iter()
                    .take_while(|it| it.attributes != device.attributes)
                    .count()
            };
            if sizes.len() > first {
                banks.push(Bank {
                    name: name.clone(),
                    devices: first..sizes.len(),
                    listed: list
                        .iter()
                        .map(|device| (device.clone(), group(device)))
                        .collect(),
                });
            }
        }
        if banks.is_empty() {
            return None;
        }
        let all = DeviceAmounts::from_iter(sizes.iter().copied());
        down.iter().for_each(|&device| sizes[device] = 0);
        let idle = if down.is_empty() {
            all.clone()
        } else {
            sizes.into_iter().collect()
        };
        Some(Self {
            banks,
            sizes: all,
            idle,
        })
    }

    /// What an agent with no tasks has free, whether or not it has `devices`.
    pub(crate) fn idle_of(devices: Option<&Self>) -> DeviceAmounts {
        devices.map(|it| it.idle.clone()).unwrap_or_default()
    }

    /// Whether one task or offer could have `amounts`.
    #[cfg(feature = "save")]
    pub(crate) fn could_be(&self, amounts: &[u16]) -> bool {
        amounts.len() <= self.sizes.as_slice().len() && amounts.iter().all(|&it| it <= WHOLE)
    }

    pub(crate) fn any_down(&self) -> bool {
        self.idle != self.sizes
    }

    /// Each name, with the numbers of its devices.
    #[inline]
    pub(crate) fn names(&self) -> impl Iterator<Item = (&Name, Range<usize>)> {
        self.banks
            .iter()
            .map(|bank| (&bank.name, bank.devices.clone()))
    }

    /// Each device with its number and its name.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &Name, Cow<'_, Device>)> {
        self.banks.iter().flat_map(move |bank| {
            bank.devices.clone().enumerate().map(move |(at, number)| {
                let unlisted = || {
                    Device::new(at.to_string())
                        .size(Amount::from_thousandths(self.sizes.get(number).into()))
                };
                let device = bank
                    .listed
                    .get(at)
                    .map_or_else(|| Cow::Owned(unlisted()), |it| Cow::Borrowed(&it.0));
                (number, &bank.name, device)
            })
        })
    }

    /// The ids of the devices on which a task has `amounts`.
    pub(crate) fn ids(&self, amounts: &DeviceAmounts) -> DeviceIds {
        let mut ids = DeviceIds::new();
        for bank in &self.banks {
            let mut own = Vec::from_iter(bank.devices.clone().filter(|&it| amounts.get(it) > 0));
            own.sort_by_key(|&device| Reverse(amounts.get(device)));
            if !own.is_empty() {
                ids = ids.with(
                    bank.name.as_str(),
                    own.into_iter().map(|device| bank.id(device)),
                );
            }
        }
        ids
    }

    /// The name and id of each device that `amounts` have some of, with how much.
    pub(crate) fn each<'a>(
        &'a self,
        amounts: &'a DeviceAmounts,
    ) -> impl Iterator<Item = (&'a str, String, Amount)> {
        self.banks.iter().flat_map(move |bank| {
            let own = bank
                .devices
                .clone()
                .filter(move |&device| amounts.get(device) > 0);
            own.map(move |device| {
                (
                    bank.name.as_str(),
                    bank.id(device),
                    Amount::from_thousandths(amounts.get(device).into()),
                )
            })
        })
    }

    /// The number of a device.
    pub(crate) fn find(&self, name: &str, id: &str) -> Result<usize> {
        let bank = self.banks.iter().find(|bank| bank.name.as_str() == name);
        match bank.and_then(|bank| bank.devices.clone().find(|&device| bank.id(device) == id)) {
            Some(device) => Ok(device),
            None => bail!(
                InvalidTask,
                "the agent has no device {} of {}",
                quoted(id),
                quoted(name)
            ),
        }
    }

    /// How much a task of `shape` has of each device in `ids`. It must name one device for each
    /// whole unit and one for a fraction, or all that there are if it needs more.
    pub(crate) fn amounts(&self, shape: &Resources, ids: &DeviceIds) -> Result<DeviceAmounts> {
        let mut amounts = SmallVec::<[u16; 8]>::from_elem(0, self.sizes.as_slice().len());
        for (name, ids) in ids.iter() {
            let mut left = amount_of(shape, &Name::new(name));
            let needed = left.div_ceil(WHOLE.into());
            if ids.len() as u64 > needed {
                bail!(
                    InvalidTask,
                    "it names {} devices of {}, and needs {needed}",
                    ids.len(),
                    quoted(name)
                );
            }
            for id in ids {
                let own = &mut amounts[self.find(name, id)?];
                if *own > 0 {
                    bail!(
                        InvalidTask,
                        "it names device {} of {} twice",
                        quoted(id),
                        quoted(name)
                    );
                }
                *own = left.min(WHOLE.into()) as u16;
                left -= u64::from(*own);
            }
        }
        for bank in &self.banks {
            let needed = amount_of(shape, &bank.name).div_ceil(WHOLE.into());
            let named = ids.get(bank.name.as_str()).len() as u64;
            // A task cannot be asked to name more devices than the agent has.
            if named < needed.min(bank.devices.len() as u64) {
                bail!(
                    InvalidTask,
                    "it names {named} devices of {}, and needs {needed}",
                    bank.name
                );
            }
        }
        Ok(amounts.into_iter().collect())
    }

    /// Whether `amounts` are just as much as `shape` needs.
    pub(crate) fn are_for(&self, amounts: &DeviceAmounts, shape: &Resources) -> bool {
        self.banks
            .iter()
            .all(|bank| bank.sum(amounts) == amount_of(shape, &bank.name))
    }

    /// The part of `free` that goes with a plain offer of `resources`. It is taken from the
    /// emptiest devices.
    pub(crate) fn cut(&self, free: &DeviceAmounts, resources: &Resources) -> DeviceAmounts {
        if self.are_for(free, resources) {
            return free.clone();
        }
        self.on_emptiest(free, resources, |device, left| {
            left.min(free.get(device).into())
        })
    }

    /// Guesses devices for a running task that fits on none. They will be overfull.
    pub(crate) fn force(&self, free: &DeviceAmounts, shape: &Resources) -> DeviceAmounts {
        self.on_emptiest(free, shape, |_, left| left.min(WHOLE.into()))
    }

    /// The part of `resources` that the devices in `free` cannot back.
    pub(crate) fn without_devices(&self, resources: &Resources, free: &DeviceAmounts) -> Resources {
        let beyond = |bank: &Bank| amount_of(resources, &bank.name).saturating_sub(bank.sum(free));
        let mut left = SmallVec::<[_; 1]>::from_iter(self.banks.iter().map(beyond));
        resources.cut(|item| {
            let bank = self.banks.iter().position(|bank| bank.name == *item.key());
            let Some((bank, amount)) = bank
                .zip(item.as_thousandths())
                .filter(|_| !item.is_revocable())
            else {
                return Some(0);
            };
            let taken = left[bank].min(amount);
            left[bank] -= taken;
            Some(taken)
        })
    }

    fn on_emptiest(
        &self,
        free: &DeviceAmounts,
        resources: &Resources,
        take: impl Fn(usize, u64) -> u64,
    ) -> DeviceAmounts {
        let mut amounts = SmallVec::<[u16; 8]>::from_elem(0, self.sizes.as_slice().len());
        for bank in &self.banks {
            let mut left = amount_of(resources, &bank.name);
            let mut devices = SmallVec::<[_; 8]>::from_iter(bank.devices.clone());
            devices.sort_by_key(|&device| Reverse(free.get(device)));
            for device in devices {
                amounts[device] = take(device, left) as u16;
                left -= u64::from(amounts[device]);
            }
        }
        amounts.into_iter().collect()
    }
}

impl Bank {
    fn id(&self, device: usize) -> String {
        let at = device - self.devices.start;
        self.listed
            .get(at)
            .map_or_else(|| at.to_string(), |(it, _)| it.id.clone())
    }

    /// The number of the device's group. Devices with equal attributes are one group.
    #[inline]
    pub(super) fn group(&self, device: usize) -> usize {
        self.listed
            .get(device - self.devices.start)
            .map_or(0, |&(_, group)| group)
    }

    fn sum(&self, amounts: &DeviceAmounts) -> u64 {
        self.devices
            .clone()
            .map(|device| u64::from(amounts.get(device)))
            .sum()
    }
}
