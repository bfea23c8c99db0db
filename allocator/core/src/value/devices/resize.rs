//! The devices of a task that grows or shrinks. It runs, so it never leaves one device for another.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::amounts::{DeviceAmounts, WHOLE};
use super::fit::{DeviceGroup, Need};
use super::table::{Bank, Devices, amount_of};
use crate::value::Resources;

impl Devices {
    /// The devices of a task that has `own` and changes from `old` to `new`. Returns `None` if
    /// `free` has too little.
    pub(crate) fn resize(
        &self,
        own: &DeviceAmounts,
        free: &DeviceAmounts,
        old: &Resources,
        new: &Resources,
    ) -> Option<DeviceAmounts> {
        let count = self.banks.last().map_or(0, |bank| bank.devices.end);
        let mut amounts = SmallVec::<[u16; 8]>::from_elem(0, count);
        for bank in &self.banks {
            let mut held =
                DeviceGroup::from_iter(bank.devices.clone().filter(|&it| own.get(it) > 0));
            held.sort_by_key(|&device| Reverse(own.get(device)));
            let amount = amount_of(new, &bank.name);
            match amount > amount_of(old, &bank.name) {
                true => bank.grow(&held, (own, free), Need::of(amount), &mut amounts)?,
                false => shrink(&held, own, amount, &mut amounts),
            }
        }
        Some(amounts.into_iter().collect())
    }
}

impl Bank {
    /// Grows a task. Its fraction stays on its device if there is room. Otherwise that device
    /// becomes one of its whole ones.
    fn grow(
        &self,
        held: &[usize],
        (own, free): (&DeviceAmounts, &DeviceAmounts),
        need: Need,
        amounts: &mut [u16],
    ) -> Option<()> {
        let room = |device| own.get(device) + free.get(device);
        let is_alike =
            |device| held.is_empty() || held.iter().any(|&it| self.group(it) == self.group(device));
        let others = DeviceGroup::from_iter(
            self.devices
                .clone()
                .filter(|&it| own.get(it) == 0 && is_alike(it)),
        );

        let stays = held
            .last()
            .copied()
            .filter(|&it| need.fraction > 0 && own.get(it) < WHOLE && room(it) >= need.fraction);
        let (whole, more) = [stays, None].into_iter().find_map(|stays| {
            let whole = &held[..held.len() - usize::from(stays.is_some())];
            let more = Need {
                whole: need.whole.checked_sub(whole.len() as u64)?,
                fraction: if stays.is_some() { 0 } else { need.fraction },
            };
            let has_room = (more.whole, more.fraction) == (0, 0)
                || more.count(others.iter().copied(), free) > 0;
            (has_room && whole.iter().all(|&it| room(it) >= WHOLE)).then_some((whole, more))
        })?;
        more.pick(self, &others, (free, &DeviceAmounts::NONE), amounts);
        for (at, &device) in held.iter().enumerate() {
            amounts[device] = if at < whole.len() {
                WHOLE
            } else {
                need.fraction
            };
        }
        Some(())
    }
}

/// Shrinks a task to `left`. The remainder after its whole units goes on the device that it has
/// least of, if that is enough.
fn shrink(held: &[usize], own: &DeviceAmounts, mut left: u64, amounts: &mut [u16]) {
    for (at, &device) in held.iter().enumerate() {
        if let Some(&last) = held[at..]
            .iter()
            .rfind(|&&it| u64::from(own.get(it)) >= left)
        {
            amounts[last] = left as u16;
            return;
        }
        amounts[device] = own.get(device);
        left -= u64::from(own.get(device));
    }
}
