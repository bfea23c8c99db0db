use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use offerwheel_timer::TimerId;

use super::run_times::Guesser;
use super::slots::MemberIx;
use super::timers::{OtherTimer, Timers, reset_timer};
use crate::spec::RequestIx;
use crate::store::{SlotMap, Trim};
use crate::value::{AgentId, AgentIx, TaskId, Time};

/// The requests that resources are kept for, in the order that they are served: the pinned ones
/// first, and each kind by age.
///
/// What a hold withholds is not stored, only its booking. Each cycle works it out anew, so no other
/// call has to know of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Holds {
    in_order: BTreeMap<Turn, Hold>,
    turns: SlotMap<RequestIx, Turn>,
    begun: u64,
    /// The agents on which a hold may find a sooner start than in the last cycle.
    changed: BTreeSet<AgentIx>,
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
    /// If reclaim has pinned the hold, these are the tasks that it named. Some may have gone since.
    pub(crate) victims: Option<Vec<TaskId>>,
    pub(crate) began: Time,
    pub(crate) booking: Booking,
}

impl Hold {
    /// A hold that is not pinned, and has booked nothing yet.
    pub(crate) fn new(request: RequestIx, began: Time) -> Self {
        Self {
            request,
            timeout: None,
            victims: None,
            began,
            booking: Booking::default(),
        }
    }

    /// Makes the hold time out `timeout` after it began, or never.
    pub(crate) fn set_timeout(&mut self, timers: &mut Timers, timeout: Option<Duration>) {
        let end = timeout.map(|timeout| self.began + timeout);
        reset_timer(
            timers,
            &mut self.timeout,
            end,
            OtherTimer::HoldTimeout(self.request),
        );
    }
}

/// What the last cycle decided for a hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Booking {
    pub(crate) places: Vec<BookedPlace>,
    /// The booked start, or `None` until a cycle has served the hold.
    pub(crate) start: Option<Time>,
    /// The earliest start that it has booked since the last promise came due.
    pub(crate) promise: Time,
    /// When a promise last came due.
    pub(crate) reviewed: Time,
    /// Before this time, the hold gives up its places only if it can start at once.
    pub(crate) stays_until: Time,
    /// Since when cycles have found its framework or one of its agents inactive.
    pub(crate) absent_since: Option<Time>,
    pub(crate) bars: Vec<Bar>,
}

impl Booking {
    /// The booked agents. Some may have been removed since.
    pub(crate) fn agents(&self) -> impl Iterator<Item = AgentId> + use<'_> {
        self.places
            .chunk_by(|a, b| a.agent == b.agent)
            .map(|here| here[0].agent)
    }
}

/// Keeps a subscription out of a hold's gaps for a while, after a wrong guess of its run time has
/// delayed that hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bar {
    pub(crate) guesser: Guesser,
    pub(crate) until: Time,
}

/// A place for some of a request's tasks on one agent, which may have been removed since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BookedPlace {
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
            is_unpinned: hold.victims.is_none(),
            number: self.begun,
        };
        self.turns.insert(hold.request, turn);
        self.in_order.insert(turn, hold);
    }

    #[inline]
    pub(crate) fn remove(&mut self, request: RequestIx) -> Option<Hold> {
        let turn = self.turns.remove(&request)?;
        self.turns.trim();
        if self.is_empty() {
            self.changed.clear();
        }
        self.in_order.remove(&turn)
    }

    /// Hands a hold, with its turn, to a request that has none.
    pub(crate) fn pass(&mut self, from: RequestIx, to: RequestIx) -> Option<&mut Hold> {
        let turn = self.turns.remove(&from)?;
        self.turns.insert(to, turn);
        let hold = self.in_order.get_mut(&turn)?;
        hold.request = to;
        Some(hold)
    }

    pub(crate) fn changed(&self) -> &BTreeSet<AgentIx> {
        &self.changed
    }

    /// Notes that `agent` may have more free, or have it sooner.
    #[inline]
    pub(crate) fn note_change(&mut self, agent: AgentIx) {
        if !self.is_empty() {
            self.changed.insert(agent);
        }
    }

    pub(crate) fn forget_changes(&mut self) {
        self.changed.clear();
    }

    pub(crate) fn forget_agent(&mut self, agent: AgentIx) {
        self.changed.remove(&agent);
    }

    pub(crate) fn forget_member(&mut self, member: MemberIx) {
        for hold in self.iter_mut() {
            (hold.booking.bars).retain(|bar| bar.guesser != Guesser::Member(member));
        }
    }
}
