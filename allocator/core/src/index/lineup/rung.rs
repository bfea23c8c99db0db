//! An agent's position on the [ladder](super::ladder).

use super::questions::{MAX_QUESTIONS, Verdicts};
use super::shuffle::{mix, ring_position};
use crate::index::stocks::Stock;
use crate::spec::Config;
use crate::state::AgentRecord;
use crate::value::{Resources, WHOLE};

/// Where a hash of the agent's free resources begins. Agents with equal hashes are *alike*.
///
/// This and the next constants give the first bit of each field of a rung, from the lowest up. The
/// bits below this one give agents a fixed order: domain by domain, or else shuffled.
const LIKENESS: u32 = 18;
/// How much is left of the agent's scarcest scalar other than devices, from 0 to 255. For an idle
/// agent it is the number of devices instead.
const SLACK: u32 = LIKENESS + 12;
/// The largest task that the agent's devices could take, or one of the two marks of an idle agent.
const SIZE: u32 = SLACK + 8;
const VERDICTS: u32 = SIZE + 10;
const HAS_DEVICES: u32 = VERDICTS + MAX_QUESTIONS as u32;
const UNTAINTED: u32 = HAS_DEVICES + 1;

const IDLE: u64 = 1022;
const IDLE_IN_WHOLE_DOMAIN: u64 = 1023;

/// The key by which the ladder sorts an agent.
///
/// Agents sort first by *section*: tainted ones before the others, then those without devices
/// before those with, and then by their verdicts. Within a section the fullest come first, and
/// those that are alike lie side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rung(pub(super) u64);

impl Rung {
    pub(super) fn new(
        config: &Config,
        agent: &AgentRecord,
        stock: &Stock,
        verdicts: Verdicts,
    ) -> Self {
        let free = &stock.free;
        let mut likeness = 0;
        let mut slack = 255;
        for (name, total) in agent.total().scalar_sums() {
            let left = free.resources.size_of(name);
            likeness = mix(likeness ^ left);
            if !config.device_names.contains(name) {
                slack = slack.min(left.saturating_mul(255) / total.max(1));
            }
        }
        let devices = free.devices.as_slice();
        // A sum, since it does not matter which device has what.
        let on_devices = devices
            .iter()
            .filter(|&&left| left > 0)
            .map(|&left| mix(left.into()));
        likeness = mix(on_devices.fold(likeness, u64::wrapping_add));

        let has_plain_device = |name| {
            agent
                .devices()
                .is_some_and(|devices| devices.names().all(|(own, _)| own != name))
                && agent.total().size_of(name) > 0
        };
        let size = match devices.iter().filter(|&&left| left == WHOLE).count() as u64 {
            _ if free == agent.idle() => IDLE,
            _ if config.device_names.iter().any(has_plain_device) => IDLE - 1,
            0 => devices.iter().copied().max().unwrap_or(0).into(),
            idle => size_of(idle * u64::from(WHOLE)),
        };
        if size == IDLE {
            slack = devices.len().min(255) as u64;
        }
        let section = u64::from(!stock.is_tainted) << UNTAINTED
            | u64::from(agent.devices().is_some()) << HAS_DEVICES
            | u64::from(verdicts) << VERDICTS;
        let likeness = likeness >> (u64::BITS - (SLACK - LIKENESS));
        Self(
            section
                | size << SIZE
                | slack << SLACK
                | likeness << LIKENESS
                | fixed_order(config, agent),
        )
    }

    /// Marks whether an idle agent's whole domain is idle. Such agents come last, so that whole
    /// domains stay free for large gangs.
    pub(super) fn in_whole_domain(self, is_whole: bool) -> Self {
        debug_assert!(self.is_idle(), "only idle agents are marked");
        let size = if is_whole { IDLE_IN_WHOLE_DOMAIN } else { IDLE };
        Self(self.0 & !(IDLE_IN_WHOLE_DOMAIN << SIZE) | size << SIZE)
    }

    pub(crate) fn is_idle(self) -> bool {
        self.size() >= IDLE
    }

    pub(crate) fn is_in_whole_domain(self) -> bool {
        self.size() == IDLE_IN_WHOLE_DOMAIN
    }

    pub(crate) fn verdicts(self) -> Verdicts {
        (self.0 >> VERDICTS) as Verdicts & ((1 << MAX_QUESTIONS) - 1)
    }

    /// The first rung past the agents that are like this one.
    pub(crate) fn after_likes(self) -> Self {
        Self((self.0 | ((1 << LIKENESS) - 1)).saturating_add(1))
    }

    pub(crate) fn after_section(self) -> Self {
        Self((self.0 | ((1 << VERDICTS) - 1)).saturating_add(1))
    }

    fn size(self) -> u64 {
        self.0 >> SIZE & IDLE_IN_WHOLE_DOMAIN
    }
}

/// The rungs whose agents cannot take a certain task, whatever else they have free.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Floor {
    size: u64,
    shuns_taints: bool,
}

impl Floor {
    pub(crate) fn new(config: &Config, shape: &Resources, shuns_taints: bool) -> Self {
        let on_devices = |name| {
            if shape.has_tags() {
                0
            } else {
                shape.size_of(name)
            }
        };
        let needed = config.device_names.iter().map(on_devices).max();
        Self {
            size: size_of(needed.unwrap_or(0)).min(IDLE - 1),
            shuns_taints,
        }
    }

    /// If the task cannot go on `rung`, returns the next rung that is worth trying.
    #[inline]
    pub(crate) fn above(self, rung: Rung) -> Option<Rung> {
        if self.shuns_taints && rung.0 >> UNTAINTED == 0 {
            return Some(Rung(1 << UNTAINTED));
        }
        let is_too_small = rung.0 >> HAS_DEVICES & 1 == 1 && rung.size() < self.size;
        is_too_small.then_some(Rung(rung.0 >> VERDICTS << VERDICTS | self.size << SIZE))
    }
}

/// Packs an amount of devices into the size field. A fraction counts in thousandths, and whole
/// devices in powers of two: 0.5 gives 500, 1 gives 1000, 2 or 3 give 1001, and 4 to 7 give 1002.
fn size_of(amount: u64) -> u64 {
    let whole = (amount / u64::from(WHOLE)).checked_ilog2();
    whole.map_or(amount, |power| u64::from(WHOLE) + u64::from(power))
}

fn fixed_order(config: &Config, agent: &AgentRecord) -> u64 {
    const WIDER: u32 = 6;
    let hash = |text: &str, bits: u32| ring_position(config.seed, text) >> (u64::BITS - bits);
    let domain =
        |attribute: &String, bits| hash(agent.attributes().get(attribute).unwrap_or(""), bits);
    match &config.topology[..] {
        [] => hash(agent.name(), LIKENESS),
        [only] => domain(only, LIKENESS),
        [narrowest, wider, ..] => {
            domain(wider, WIDER) << (LIKENESS - WIDER) | domain(narrowest, LIKENESS - WIDER)
        }
    }
}
