use std::collections::BTreeMap;
use std::time::Duration;

use offerwheel_timer::TimerId;

use super::timers::{OtherTimer, Timers, reset_timer};
use crate::spec::RequestIx;
use crate::store::{SlotMap, Trim};
use crate::value::{AgentId, TaskId, Time};

/// The requests that resources are kept for, in the order that they are served: the pinned ones
/// first, and each kind by age.
///
/// What a hold keeps is not stored, only where it waited. Each cycle works it out anew, so no other
/// call has to know of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Holds {
    in_order: BTreeMap<Turn, Hold>,
    turns: SlotMap<RequestIx, Turn>,
    begun: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    is_unpinned: bool,
    number: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Hold {
    pub(crate) request: RequestIx,
    pub(crate) timeout: Option<TimerId>,
    /// Where reclaim has made room for it, the oldest first. `None` if it chooses for itself.
    pub(crate) pins: Option<Vec<Pin>>,
    /// The tasks that were named for those pins. Some may have gone since.
    pub(crate) victims: Vec<TaskId>,
    pub(crate) began: Time,
    pub(crate) site: Site,
}

impl Hold {
    /// Has the hold time out so long after it began, or never.
    pub(crate) fn set_timeout(&mut self, timers: &mut Timers, timeout: Option<Duration>) {
        let end = timeout.map(|timeout| self.began + timeout);
        reset_timer(
            timers,
            &mut self.timeout,
            end,
            OtherTimer::HoldTimeout(self.request),
        );
    }

    /// Where it is pinned, or else waited in the last cycle. Some may have been removed since.
    #[cfg(feature = "json")]
    pub(crate) fn agents(&self) -> impl Iterator<Item = AgentId> {
        let pinned = self.pins.iter().flatten().map(|pin| pin.agent);
        let chosen = self.site.agents.iter().filter(|_| self.pins.is_none());
        pinned.chain(chosen.copied())
    }
}

/// Where an unpinned hold waited in the last cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Site {
    /// Some may have been removed since.
    pub(crate) agents: Vec<AgentId>,
    /// The start that it has booked there.
    pub(crate) start: Option<Time>,
    /// How many times it had been reviewed.
    pub(crate) reviews: u32,
}

/// A place for some of a request's tasks on one agent, which may have been removed since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pin {
    pub(crate) agent: AgentId,
    pub(crate) part: u8,
    pub(crate) count: u64,
}

impl Holds {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.turns.len()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Hold> {
        self.in_order.values()
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Hold> {
        self.in_order.values_mut()
    }

    pub(crate) fn get(&self, request: RequestIx) -> Option<&Hold> {
        self.in_order.get(self.turns.get(&request)?)
    }

    pub(crate) fn get_mut(&mut self, request: RequestIx) -> Option<&mut Hold> {
        self.in_order.get_mut(self.turns.get(&request)?)
    }

    /// Adds the hold of a request that has none.
    pub(crate) fn insert(&mut self, hold: Hold) {
        self.begun += 1;
        let turn = Turn {
            is_unpinned: hold.pins.is_none(),
            number: self.begun,
        };
        self.turns.insert(hold.request, turn);
        self.in_order.insert(turn, hold);
    }

    #[inline]
    pub(crate) fn remove(&mut self, request: RequestIx) -> Option<Hold> {
        let turn = self.turns.remove(&request)?;
        self.turns.trim();
        self.in_order.remove(&turn)
    }
}
