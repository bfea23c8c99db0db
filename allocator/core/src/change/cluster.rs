//! The facts and their index, side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::audit::Audit;
use crate::index::{Change, ClusterRef, Index, RoleRows};
use crate::placement;
use crate::spec::Config;
use crate::spec::RequestIx;
use crate::state::State;
use crate::store::SlotSet;
use crate::value::{DeviceIds, OfferId, Time};

/// What the rules chose when a logged call was first made. Playing the log repeats those choices.
#[derive(Clone, Debug)]
pub(crate) struct Following {
    pub(crate) rescinded: BTreeSet<OfferId>,
    pub(crate) default_refusal: Duration,
    /// The devices that were picked, by the task's name.
    pub(crate) devices: BTreeMap<String, DeviceIds>,
}

/// All that the allocator knows. Only this module can write to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cluster {
    pub(super) state: State,
    pub(super) index: Index,
    /// Set only during a call that comes from a log.
    pub(super) following: Option<Following>,
}

/// The only facts that a framework with no roles changes by being added and removed again.
#[cfg(feature = "json")]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    unsettled: bool,
    next_stamp: std::num::NonZeroU64,
}

impl Cluster {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            index: Index::new(&config),
            state: State {
                config,
                ..State::default()
            },
            following: None,
        }
    }

    #[inline]
    pub(crate) fn read(&self) -> ClusterRef<'_> {
        ClusterRef {
            state: &self.state,
            index: &self.index,
        }
    }

    #[inline]
    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    /// Splits the cluster for a look ahead, which changes only the index.
    pub(crate) fn into_parts(self) -> (State, Index) {
        (self.state, self.index)
    }

    /// The rows from which the metrics take the roles that have changed.
    #[inline]
    pub(crate) fn role_rows_mut(&mut self) -> &mut RoleRows {
        &mut self.index.roles
    }

    /// Starts to note what the metrics have to follow, which at first is everything.
    pub(crate) fn watch(&mut self) {
        self.index.roles.watch();
        let requests = self.state.requests.iter().map(|(request, _)| request);
        self.index.queues.touched = Some(requests.collect());
    }

    pub(crate) fn unwatch(&mut self) {
        self.index.roles.unwatch();
        self.index.queues.touched = None;
    }

    /// Takes the slots whose request has changed, come or gone. Returns `None` if there are none.
    #[inline]
    pub(crate) fn take_touched_requests(&mut self) -> Option<SlotSet<RequestIx>> {
        let touched = self.index.queues.touched.as_mut();
        touched.filter(|it| !it.is_empty()).map(std::mem::take)
    }

    /// Notes that something has changed, so that the next cycle is not skipped.
    #[inline]
    pub(crate) fn unsettle(&mut self) {
        self.state.unsettled = true;
    }

    pub(crate) fn rebuild_index(&mut self) {
        self.index = Index::build(&self.state);
    }

    pub(crate) fn audit(&self) -> Audit {
        self.state.audit()?;
        self.index.audit(&self.state)?;
        placement::audit(self.read())
    }

    /// Sets the clock, even backwards. A session advances it before a call, and sets it back if the
    /// call fails.
    #[cfg(feature = "json")]
    pub(crate) fn set_clock(&mut self, now: Time) {
        self.state.now = now;
    }

    /// Saves what [`rewind`](Self::rewind) needs. A session adds frameworks for a call, and removes
    /// them again if the call fails.
    #[cfg(feature = "json")]
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            unsettled: self.state.unsettled,
            next_stamp: self.state.frameworks.next_stamp(),
        }
    }

    /// Removes all trace of the frameworks that have been added and removed since `mark`.
    #[cfg(feature = "json")]
    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.state.unsettled = mark.unsettled;
        self.state.frameworks.rewind(mark.next_stamp);
    }

    #[inline]
    pub(super) fn advance(&mut self, now: Time) {
        self.state.now = self.state.now.max(now);
    }

    /// Tells the index of a change to the facts, and the holds too if it may let one start sooner.
    #[inline(always)]
    pub(super) fn tell(&mut self, change: Change<'_>) {
        if let Some(agent) = change.loosens() {
            self.state.holds.note_change(agent);
        }
        self.index.apply(&self.state, change);
    }
}
