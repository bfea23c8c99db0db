//! Whether tasks fit what an agent has free, and on which devices.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::amounts::{DeviceAmounts, Lot, WHOLE};
use super::spec::{DeviceChoice, DeviceChoices};
use super::table::{Bank, Devices, amount_of};
use crate::value::{Attributes, Name, Resources};

/// Tests and places tasks of one shape on one agent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit<'a> {
    pub(crate) shape: &'a Resources,
    pub(crate) choices: &'a DeviceChoices,
    pub(crate) devices: Option<&'a Devices>,
}

/// The numbers of some devices that one task may combine.
pub(super) type DeviceGroup = SmallVec<[usize; 8]>;

/// What one task needs of the devices of one name.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub(super) whole: u64,
    pub(super) fraction: u16,
}

impl<'a> Fit<'a> {
    #[inline]
    pub(crate) fn fits(self, free: &Lot) -> bool {
        self.count(free, 1) == 1
    }

    /// The same, once the other resources are known to fit.
    #[inline]
    pub(crate) fn fits_devices(self, free: &DeviceAmounts) -> bool {
        self.ignores_devices() || self.count_on_devices(free, |_| true) > 0
    }

    #[inline]
    fn ignores_devices(self) -> bool {
        self.devices.is_none() && self.choices.is_empty()
    }

    /// How many tasks fit into `free`, counting no further than `most`.
    #[inline]
    pub(crate) fn count(self, free: &Lot, most: u64) -> u64 {
        match free.resources.capacity_up_to(self.shape, most) {
            0 => 0,
            count if self.ignores_devices() => count,
            count => self.count_on_devices(&free.devices, |_| true).min(count),
        }
    }

    /// How many tasks the devices have room for. Only the names that `counts` accepts are
    /// considered.
    pub(crate) fn count_on_devices(
        self,
        free: &DeviceAmounts,
        counts: impl Fn(&Name) -> bool,
    ) -> u64 {
        // A task that chooses among devices cannot run where the name is only a plain amount.
        let is_plain = |name: &Name| {
            counts(name)
                && self.shape.size_of(name) > 0
                && self.needs().all(|(bank, _)| bank.name != *name)
        };
        if self.choices.iter().any(|(name, _)| is_plain(name)) {
            return 0;
        }
        let on_bank = |(bank, need): (&Bank, Need)| match self.choices.get(&bank.name) {
            None => need.count(bank.devices.clone(), free),
            Some(choice) => (bank.scopes(Some(choice)).into_iter())
                .map(|scope| need.count(scope, free))
                .sum(),
        };
        let banks = self.needs().filter(|(bank, _)| counts(&bank.name));
        banks.map(on_bank).min().unwrap_or(u64::MAX)
    }

    /// Whether a task could lie on any of the devices that `amounts` have some of.
    pub(crate) fn could_use(self, amounts: &DeviceAmounts) -> bool {
        self.needs().any(|(bank, _)| {
            let scopes = bank.scopes(self.choices.get(&bank.name));
            scopes
                .iter()
                .flatten()
                .any(|&device| amounts.get(device) > 0)
        })
    }

    /// Takes `count` tasks that fit out of `free`, and returns what they have.
    #[inline]
    pub(crate) fn take(self, free: &mut Lot, count: u64) -> Lot {
        self.take_each(free, count, &DeviceAmounts::NONE, |_| {})
    }

    /// Like [`take`](Self::take), and shows `each` the devices of every task. Among idle devices it
    /// prefers those that have least in `spare`.
    pub(crate) fn take_each(
        self,
        free: &mut Lot,
        count: u64,
        spare: &DeviceAmounts,
        mut each: impl FnMut(&DeviceAmounts),
    ) -> Lot {
        let mut taken = Lot {
            resources: self.shape.times(count),
            devices: DeviceAmounts::NONE,
        };
        free.resources.subtract(&taken.resources);
        if self.needs().next().is_some() {
            for _ in 0..count {
                let own = self
                    .pick(&free.devices, spare)
                    .expect("tasks that were counted fit");
                free.devices.subtract(&own);
                taken.devices.add(&own);
                each(&own);
            }
        }
        taken
    }

    /// Picks the devices for one task. It does not check the task's other resources.
    pub(crate) fn pick(self, free: &DeviceAmounts, spare: &DeviceAmounts) -> Option<DeviceAmounts> {
        let mut amounts = SmallVec::<[u16; 8]>::from_elem(0, free.as_slice().len());
        for (bank, need) in self.needs() {
            let scopes = bank.scopes(self.choices.get(&bank.name)).into_iter();
            let roomy = scopes.filter(|scope| need.count(scope.iter().copied(), free) > 0);
            let scope = roomy
                .min_by_key(|scope| scope.iter().map(|&it| u64::from(free.get(it))).sum::<u64>())?;
            need.pick(bank, &scope, (free, spare), &mut amounts);
        }
        Some(amounts.into_iter().collect())
    }

    #[inline]
    fn needs(self) -> impl Iterator<Item = (&'a Bank, Need)> {
        let banks = self.devices.into_iter().flat_map(|devices| &devices.banks);
        banks.filter_map(move |bank| {
            let amount = amount_of(self.shape, &bank.name);
            (amount > 0).then(|| (bank, Need::of(amount)))
        })
    }
}

impl Bank {
    fn scopes(&self, choice: Option<&DeviceChoice>) -> SmallVec<[DeviceGroup; 1]> {
        static NO_ATTRIBUTES: Attributes = Attributes::new();
        let Some(DeviceChoice { constraints, same }) = choice else {
            return SmallVec::from_buf([self.devices.clone().collect()]);
        };
        let mut scopes = SmallVec::<[(Option<&str>, DeviceGroup); 2]>::new();
        for (at, device) in self.devices.clone().enumerate() {
            let attributes = self
                .listed
                .get(at)
                .map_or(&NO_ATTRIBUTES, |(it, _)| &it.attributes);
            let value = same.as_ref().and_then(|same| attributes.get(same));
            if value.is_some() == same.is_some() && constraints.admits(attributes) {
                match scopes.iter_mut().find(|(known, _)| *known == value) {
                    Some((_, scope)) => scope.push(device),
                    None => scopes.push((value, DeviceGroup::from_slice(&[device]))),
                }
            }
        }
        scopes.into_iter().map(|(_, scope)| scope).collect()
    }
}

impl Need {
    #[inline]
    pub(super) fn of(amount: u64) -> Self {
        Self {
            whole: amount / u64::from(WHOLE),
            fraction: (amount % u64::from(WHOLE)) as u16,
        }
    }

    #[inline]
    pub(super) fn count(self, scope: impl IntoIterator<Item = usize>, free: &DeviceAmounts) -> u64 {
        let fractions_in = |amount: u16| u64::from(amount.checked_div(self.fraction).unwrap_or(0));
        let mut idle = 0;
        let mut fractions = 0;
        for device in scope {
            idle += u64::from(free.get(device) == WHOLE);
            fractions += fractions_in(free.get(device));
        }
        // A task's whole units use up devices that could otherwise have held fractions.
        let by_fractions = (self.fraction > 0)
            .then(|| fractions / (1 + self.whole.saturating_mul(fractions_in(WHOLE))));
        idle.checked_div(self.whole)
            .into_iter()
            .chain(by_fractions)
            .min()
            .unwrap_or(0)
    }

    /// Picks devices from `scope`. Whole units span as few groups as they can, and take the fullest
    /// group that has room. A fraction takes the device that it fills best.
    pub(super) fn pick(
        self,
        bank: &Bank,
        scope: &[usize],
        (free, spare): (&DeviceAmounts, &DeviceAmounts),
        amounts: &mut [u16],
    ) {
        let mut idle = DeviceGroup::from_iter(
            scope
                .iter()
                .copied()
                .filter(|&device| free.get(device) == WHOLE),
        );
        idle.sort_by_key(|&device| (bank.group(device), spare.get(device)));
        let mut groups =
            SmallVec::<[_; 2]>::from_iter(idle.chunk_by(|&a, &b| bank.group(a) == bank.group(b)));
        let mut missing = self.whole as usize;
        while missing > 0 {
            let best = (0..groups.len())
                .min_by_key(|&at| (Reverse(groups[at].len().min(missing)), groups[at].len()));
            let group = &mut groups[best.expect("as many idle devices as were counted")];
            let (taken, left) = group.split_at(group.len().min(missing));
            taken.iter().for_each(|&device| amounts[device] = WHOLE);
            missing -= taken.len();
            *group = left;
        }

        if self.fraction > 0 {
            let idle_beside = |device| {
                groups
                    .iter()
                    .find(|it| it.contains(&device))
                    .map(|it| it.len())
            };
            let roomy = scope
                .iter()
                .copied()
                .filter(|&it| free.get(it) >= self.fraction && amounts[it] == 0);
            let tightest = roomy.min_by_key(|&it| (free.get(it), spare.get(it), idle_beside(it)));
            amounts[tightest.expect("room for the fraction that was counted")] = self.fraction;
        }
    }
}
