//! The kinds of task that have lately been asked for, and what room for each is worth.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::value::limits::MAX_AMOUNT;
use crate::value::{Constraints, Name, Quantities, Resources, WHOLE};

/// How many kinds are counted. A new one takes the place of the rarest.
pub(crate) const MAX_KINDS: usize = 256;

/// How many kinds get a price: of those that use devices, and of the others.
const PRICED_WITH_DEVICES: usize = 64;
const PRICED_WITHOUT: usize = 32;

/// Prices are renewed at the 1st, 2nd, 4th, 8th request and so on, but at least this often.
const RENEWED_EVERY: u64 = 512;

/// How much more a kind counts if it has constraints. Many such kinds want the same few agents, so
/// their places are scarcer than they look.
const WEIGHT_WITH_CONSTRAINTS: u64 = 4;

/// What one task adds to the count of its kind.
const ONE_TASK: u64 = 256;

/// The most tasks that one request counts for, so that an endless one does not drown out the rest.
const MOST_TASKS_COUNTED: u64 = 64;

/// The mix of tasks. It follows from the calls alone, so a follower has the leader's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mix {
    /// How many requests have been counted.
    pub(crate) requests: u64,
    /// Each kind with how often it has been asked for. The counts fade.
    pub(crate) counts: Vec<(TaskKind, u64)>,
    /// The kinds that matter most, as they were at the last renewal, each with the price of a
    /// place.
    pub(crate) prices: Arc<[(TaskKind, u64)]>,
}

/// Tasks with the same constraints and devices, and much the same size.
#[derive(Clone, Debug)]
pub(crate) struct TaskKind {
    /// The mean of what its tasks need of each scalar.
    pub(crate) needs: Quantities,
    pub(crate) constraints: Constraints,
}

impl Mix {
    /// Counts a request for more `tasks`. Returns true if the prices are due to be renewed.
    pub(crate) fn count(&mut self, kind: TaskKind, tasks: u64, device_names: &[Name]) -> bool {
        let added = tasks.min(MOST_TASKS_COUNTED) * ONE_TASK;
        let is_full = self.counts.len() >= MAX_KINDS;
        let mut known = self.counts.iter_mut();
        if let Some((known, count)) = known.find(|(known, _)| known.includes(&kind, device_names)) {
            known.move_towards(&kind, added, *count);
            *count += added;
        } else if !is_full {
            self.counts.push((kind, added));
        } else if let Some(rarest) = self.counts.iter_mut().min_by_key(|(_, count)| *count) {
            *rarest = (kind, added);
        }
        self.requests += 1;
        self.requests.is_power_of_two() || self.requests.is_multiple_of(RENEWED_EVERY)
    }

    /// Prices the kinds that matter most, and lets all counts lose a sixteenth. `places` tells how
    /// many tasks of each kind the cluster has room for.
    pub(crate) fn renew(
        &mut self,
        device_names: &[Name],
        places: impl FnOnce(&[(TaskKind, u64)]) -> Vec<u64>,
    ) {
        let devices = |kind: &TaskKind| kind.device(device_names).map(|(_, amount)| amount);
        self.counts.sort_by_cached_key(|(kind, count)| {
            Reverse(count.saturating_mul(devices(kind).unwrap_or(1)))
        });
        // Constraints that only one task has had, such as a host's name, predict nothing about
        // later tasks.
        let common = (self.counts.iter())
            .filter(|(kind, count)| *count > ONE_TASK || kind.constraints.is_empty());
        let with = common.clone().filter(|(kind, _)| devices(kind).is_some());
        let without = common.filter(|(kind, _)| devices(kind).is_none());
        let priced = (with.take(PRICED_WITH_DEVICES)).chain(without.take(PRICED_WITHOUT));
        let mut priced = Vec::from_iter(priced.cloned());
        for (places, (kind, count)) in places(&priced).into_iter().zip(&mut priced) {
            let weight = match kind.constraints.is_empty() {
                true => 1,
                false => WEIGHT_WITH_CONSTRAINTS,
            };
            *count = price(count.saturating_mul(weight), places);
        }
        // With the dearest first, a poor candidate is soon ruled out.
        priced.sort_by_key(|&(_, price)| Reverse(price));
        self.prices = priced.into();
        self.counts.retain_mut(|(_, count)| {
            *count -= count.div_ceil(16);
            *count > 0
        });
    }
}

/// A place is dearer the more its kind is asked for, and the fewer places there are. Below a
/// hundred or so, it rises with the square of their scarcity.
fn price(count: u64, places: u64) -> u64 {
    let places = u128::from(places.min(u32::MAX.into())) + 1;
    let price = ((u128::from(count) * (places + 128)) << 24) / (places * places);
    price.try_into().unwrap_or(u64::MAX)
}

impl TaskKind {
    pub(crate) fn new(shape: &Resources, constraints: &Constraints) -> Self {
        let most = MAX_AMOUNT.as_thousandths();
        let needs = (shape.scalar_sums()).map(|(name, amount)| (name.clone(), amount.min(most)));
        Self {
            needs: Quantities::from_sorted(needs),
            constraints: constraints.clone(),
        }
    }

    /// The first of its needs that lies on devices.
    pub(crate) fn device(&self, device_names: &[Name]) -> Option<(&Name, u64)> {
        (self.needs.entries()).find(|&(name, amount)| amount > 0 && device_names.contains(name))
    }

    /// Whether `other` is of this kind. Their constraints and devices must be equal. Tasks of more
    /// than one device, or of none, must also be within the same power of two in every other
    /// resource.
    fn includes(&self, other: &Self, device_names: &[Name]) -> bool {
        let device = self.device(device_names);
        if device != other.device(device_names) {
            return false;
        }
        let is_small = device.is_some_and(|(_, amount)| amount <= WHOLE.into());
        let size = |(name, amount): (_, u64)| (name, amount.checked_ilog2().filter(|_| !is_small));
        (self.needs.entries().map(size)).eq(other.needs.entries().map(size))
            && self.constraints == other.constraints
    }

    /// Averages `other` into this kind's needs, with the weights `added` and `count`.
    fn move_towards(&mut self, other: &Self, added: u64, count: u64) {
        let mean = |((name, own), (_, new)): ((&Name, u64), (_, u64))| {
            let sum = u128::from(own) * u128::from(count) + u128::from(new) * u128::from(added);
            (name.clone(), (sum / u128::from(count + added)) as u64)
        };
        if self.needs != other.needs {
            let pairs = self.needs.entries().zip(other.needs.entries());
            self.needs = Quantities::from_sorted(pairs.map(mean));
        }
    }
}
