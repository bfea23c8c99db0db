//! The next cycle, run to the side of the real cluster.

use std::borrow::Cow;

use crate::change::Cluster;
use crate::cycle::Cycle;
use crate::index::{ClusterRef, Index};
use crate::state::State;
use crate::value::Time;

/// A cycle writes only to an index, so a look ahead copies that and shares the facts. Those are
/// copied too only when a timer is due, since ending it changes them.
pub(super) struct Lookahead<'a> {
    state: Cow<'a, State>,
    index: Index,
    number: u64,
}

impl<'a> Lookahead<'a> {
    /// The cluster as a cycle at `now` would find it, once its timers have ended.
    pub(super) fn new(cluster: &'a Cluster, now: Time) -> Self {
        let ClusterRef { state, index } = cluster.read();
        let number = state.counters.cycles + 1;
        let (state, index) = if state
            .next_timer()
            .is_some_and(|due| due <= now.max(state.now))
        {
            let mut copy = cluster.clone();
            copy.start_cycle(now);
            let (state, index) = copy.into_parts();
            (Cow::Owned(state), index)
        } else {
            let mut index = index.clone();
            index.now = now.max(state.now);
            (Cow::Borrowed(state), index)
        };
        Self {
            state,
            index,
            number,
        }
    }

    pub(super) fn cluster(&self) -> ClusterRef<'_> {
        ClusterRef {
            state: &self.state,
            index: &self.index,
        }
    }

    pub(super) fn open_cycle(&mut self) -> Cycle<'_> {
        Cycle::open(&self.state, &mut self.index, self.number)
    }
}
