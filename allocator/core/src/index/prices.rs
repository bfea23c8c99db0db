//! What an agent's free resources are worth to the [mix](crate::state::Mix) of tasks.
//!
//! An agent's *places* for a kind of task are how many such tasks would fit, counted in 256ths. Its
//! worth is the sum over all kinds of price times places. For example, 6 free cpus have 1.5 places
//! for a kind that needs 4, so at a price of 10 they are worth 15.
//!
//! This is an estimate, which knows nothing of reservations or of devices' attributes. It never
//! decides whether a task fits.

use smallvec::SmallVec;

use super::Index;
use super::lineup::{Questions, Verdicts, mix};
use crate::state::{AgentRecord, Agents, TaskKind};
use crate::value::{Constraints, Lot, Name, Resources, Slot, WHOLE};

/// The most resource names that prices take into account.
const NAMES: usize = 6;

const ONE_PLACE: u64 = 256;

/// The most places that an agent counts for, so that products cannot overflow.
const MOST_PLACES: u64 = 1 << 24;

/// In a larger cluster, places are estimated from a sample of about this many agents.
const SAMPLED_AGENTS: usize = 1024;

/// The priced kinds, in a form that is quick to work with.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prices {
    names: Vec<Name>,
    kinds: Vec<Priced>,
    pub(super) questions: Questions,
}

#[derive(Clone, Debug)]
struct Priced {
    /// The index in [`Prices::names`] of the device that it needs, if any.
    device: Option<usize>,
    /// How much of that device it needs, in thousandths.
    on_devices: u64,
    /// The index of each other name that it needs, with the amount.
    plain: SmallVec<[(usize, u64); 2]>,
    /// For each group of its constraints, the questions that must hold and those that must not.
    groups: SmallVec<[(Verdicts, Verdicts); 2]>,
    price: u64,
}

/// An amount in thousandths for each of [`Prices::names`].
pub(crate) type Needs = [u64; NAMES];

/// What an agent has free, with the devices of one name.
#[derive(Default)]
struct Spare {
    amounts: Needs,
    device: Option<usize>,
    devices: u64,
    idle: u64,
    /// What is free on each device that is neither idle nor full.
    fractions: SmallVec<[u16; 8]>,
}

impl Prices {
    /// Prepares the priced `kinds`. Agents are told apart by the constraints of those kinds, and by
    /// the `other` constraints.
    pub(crate) fn new<'a>(
        kinds: &'a [(TaskKind, u64)],
        other: impl IntoIterator<Item = &'a Constraints>,
        device_names: &[Name],
    ) -> Self {
        let constraints = kinds.iter().map(|(kind, _)| &kind.constraints);
        let mut prices = Self {
            questions: Questions::new(other.into_iter().chain(constraints)),
            ..Self::default()
        };
        let devices = kinds
            .iter()
            .filter_map(|(kind, _)| kind.device(device_names));
        for (name, _) in devices.chain(kinds.iter().flat_map(|(kind, _)| kind.needs.entries())) {
            if prices.names.len() < NAMES && !prices.names.contains(name) {
                prices.names.push(name.clone());
            }
        }
        // A kind whose device or constraints did not fit in the tables gets no groups, and so has
        // no places anywhere.
        let priced = |(kind, price): &(TaskKind, u64)| {
            let device = kind
                .device(device_names)
                .map(|(name, _)| prices.position(name));
            let groups = prices.questions.groups_of(&kind.constraints);
            let needs = prices.amounts(kind.needs.entries());
            let is_plain =
                |&(at, needed): &(usize, u64)| needed > 0 && Some(at) != device.flatten();
            Priced {
                device: device.flatten(),
                on_devices: device.flatten().map_or(0, |at| needs[at]),
                plain: needs.into_iter().enumerate().filter(is_plain).collect(),
                groups: groups.filter(|_| device != Some(None)).unwrap_or_default(),
                price: *price,
            }
        };
        prices.kinds = kinds.iter().map(priced).collect();
        prices
    }

    pub(crate) fn needs_of(&self, shape: &Resources) -> Needs {
        self.amounts(shape.scalar_sums())
    }

    /// The worth that `free` loses per task if `tasks` tasks are placed in it. Counting stops once
    /// the loss is known to reach `limit`.
    pub(crate) fn loss(
        &self,
        (agent, verdicts): (&AgentRecord, Verdicts),
        free: &Lot,
        (needs, tasks): (&Needs, u64),
        limit: u128,
    ) -> u128 {
        let limit = limit.saturating_mul(tasks.into());
        let mut loss = 0;
        self.for_each_room(agent, free, |before| {
            let after = before.less(needs, tasks);
            for kind in self
                .kinds
                .iter()
                .filter(|kind| kind.suits(before, verdicts))
            {
                let had = kind.places(before);
                if had == 0 {
                    continue;
                }
                let lost = had.saturating_sub(kind.places(&after));
                loss += u128::from(kind.price) * u128::from(lost);
                if loss >= limit {
                    break;
                }
            }
        });
        loss / u128::from(tasks)
    }

    /// How many whole places the active agents have for each kind.
    pub(crate) fn places_in_cluster(&self, agents: &Agents, index: &Index) -> Vec<u64> {
        let one_in = (agents.len() / SAMPLED_AGENTS).max(1) as u64;
        let mut sums = vec![0; self.kinds.len()];
        for (agent, record) in agents.iter() {
            if mix(agent.key().into()).is_multiple_of(one_in) && record.is_active() {
                let verdicts = self.questions.ask(record.attributes());
                self.for_each_room(record, &index.stocks[agent].free, |room| {
                    for (kind, sum) in self.kinds.iter().zip(&mut sums) {
                        *sum += if kind.suits(room, verdicts) {
                            kind.places(room)
                        } else {
                            0
                        };
                    }
                });
            }
        }
        sums.into_iter()
            .map(|sum| sum * one_in / ONE_PLACE)
            .collect()
    }

    /// Calls `each` with what the agent has free, once for each name of its devices or once if it
    /// has none. So an agent with devices counts only for the kinds that use them.
    fn for_each_room(&self, agent: &AgentRecord, free: &Lot, mut each: impl FnMut(&Spare)) {
        let amounts = self.needs_of(&free.resources);
        let Some(devices) = agent.devices() else {
            return each(&Spare {
                amounts,
                ..Spare::default()
            });
        };
        for (name, devices) in devices.names() {
            if let Some(device) = self.position(name) {
                let free = devices.clone().map(|device| free.devices.get(device));
                each(&Spare {
                    amounts,
                    device: Some(device),
                    devices: devices.len() as u64,
                    idle: free.clone().filter(|&free| free == WHOLE).count() as u64,
                    fractions: free.filter(|free| (1..WHOLE).contains(free)).collect(),
                });
            }
        }
    }

    fn amounts<'a>(&self, scalars: impl Iterator<Item = (&'a Name, u64)>) -> Needs {
        let mut amounts = Needs::default();
        for (name, amount) in scalars {
            if let Some(at) = self.position(name) {
                amounts[at] = amount;
            }
        }
        amounts
    }

    fn position(&self, name: &Name) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }
}

impl Priced {
    #[inline]
    fn suits(&self, room: &Spare, verdicts: Verdicts) -> bool {
        let passes =
            |&(hold, fail): &(Verdicts, Verdicts)| verdicts & hold == hold && verdicts & fail == 0;
        self.device == room.device && self.groups.iter().any(passes)
    }

    /// The places by the scarcest name, in 256ths. It is zero if any name falls short of one task.
    #[inline(always)]
    fn places(&self, room: &Spare) -> u64 {
        if self
            .plain
            .iter()
            .any(|&(at, needed)| room.amounts[at] < needed)
        {
            return 0;
        }
        let mut places = match self.device {
            Some(_) => room.places_on_devices(self.on_devices),
            None => MOST_PLACES,
        };
        for &(at, needed) in &self.plain {
            // Most names are not the scarcest, and need no division.
            let free = room.amounts[at].saturating_mul(ONE_PLACE);
            if free < places.saturating_mul(needed) {
                places = free / needed;
            }
        }
        places
    }
}

impl Spare {
    /// The places on the devices, in 256ths, for a kind that needs `needed` thousandths.
    ///
    /// A place that lacks only some busy devices counts in part, and is halved for each that it
    /// lacks. For example, 6 idle gpus of 8 have 1.25 places for a kind that needs 4.
    #[inline]
    fn places_on_devices(&self, needed: u64) -> u64 {
        if let Some(fraction) = u16::try_from(needed).ok().filter(|&it| it <= WHOLE) {
            let roomy = self.fractions.iter().filter(|&&free| free >= fraction);
            let on_busy: u64 = roomy.map(|free| u64::from(free / fraction)).sum();
            let on_idle = if self.idle > 0 {
                self.idle * u64::from(WHOLE / fraction)
            } else {
                0
            };
            return ONE_PLACE * (on_idle + on_busy);
        }
        if self.idle == 0 {
            return 0;
        }
        let each = needed.div_ceil(WHOLE.into());
        let whole = self.idle / each;
        let lacking = each - self.idle % each;
        let is_begun = lacking < each && self.idle + lacking <= self.devices;
        ONE_PLACE * whole
            + if is_begun {
                ONE_PLACE >> lacking.min(63)
            } else {
                0
            }
    }

    /// What would be left after placing `tasks` tasks. A fraction takes the fullest device that it
    /// fits on.
    fn less(&self, needs: &Needs, tasks: u64) -> Self {
        let mut left = Self {
            fractions: SmallVec::from_slice(&self.fractions),
            ..*self
        };
        for (free, needed) in left.amounts.iter_mut().zip(needs) {
            *free = free.saturating_sub(needed.saturating_mul(tasks));
        }
        let needed = self.device.map_or(0, |at| needs[at]);
        left.idle = left
            .idle
            .saturating_sub((needed / u64::from(WHOLE)).saturating_mul(tasks));
        let fraction = (needed % u64::from(WHOLE)) as u16;
        for _ in (0..tasks).take_while(|_| fraction > 0) {
            match left
                .fractions
                .iter_mut()
                .filter(|free| **free >= fraction)
                .min()
            {
                Some(tightest) => *tightest -= fraction,
                None if left.idle == 0 => break,
                None => {
                    left.idle -= 1;
                    left.fractions.push(WHOLE - fraction);
                }
            }
        }
        left
    }
}
