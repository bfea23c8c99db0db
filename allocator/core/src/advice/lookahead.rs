//! The next cycle, run on a copy so that the real cluster does not change.

use std::borrow::Cow;

use crate::change::Cluster;
use crate::cycle::Cycle;
use crate::index::{Change, ClusterRef, Index, Lane, Placed};
use crate::spec::RequestIx;
use crate::state::State;
use crate::store::SlotSet;
use crate::value::Time;

/// A cycle writes only to an index, so a look ahead copies that and shares the facts. Those are
/// copied too only when a timer is due, since ending it changes them.
#[derive(Clone)]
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
            copy.expire(now);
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

    pub(super) fn parts(&mut self) -> (&State, &mut Index) {
        (&self.state, &mut self.index)
    }

    /// Supposes that the ending tasks are gone, and serves every request that then fits. Returns
    /// the requests whose placed tasks have changed. Returns `None` if tasks on tainted agents have
    /// met a guarantee, as that would still count as unmet when pinned holds are served.
    pub(super) fn settle(&mut self, cluster: &Cluster, now: Time) -> Option<SlotSet<RequestIx>> {
        let state = &*self.state;
        let index = &mut self.index;
        let mut changed = SlotSet::default();
        index.supposes_endings = true;
        let tasks = state.tasks.iter().take_while(|_| state.tasks.any_ending());
        let ahead = index.now;
        for (_, task) in tasks.filter(|(_, task)| state.is_about_to_end(task, ahead)) {
            if !task.details.preemptible {
                index.apply(
                    state,
                    Change::Lasting {
                        what: task.into(),
                        added: false,
                    },
                );
            }
            index.apply(state, Change::TaskEnded(task.into()));
            index.vacated.insert(task.agent);
            index.apply(state, Change::PoolHeld { task, added: false });
            if let Some(placed) = Placed::of_task(task) {
                index.apply(state, Change::Unplaced(placed));
                let request = state.requests.find(task.member, &placed.origin.request);
                changed.extend(request.into_iter().flat_map(|it| state.requests.family(it)));
            }
        }
        // Plain offers are supposed returned: no task should end for what someone may yet decline.
        let mut is_at_rest = is_at_rest(cluster, now) && !state.tasks.any_ending();
        for (_, offer) in state
            .offers
            .iter()
            .filter(|(_, offer)| offer.details.fills().is_empty())
        {
            index.apply(state, Change::Returned(offer.into()));
            is_at_rest = false;
        }
        for (member, _) in state.frameworks.all_members() {
            if index.waits(member, Lane::Offers) {
                index.apply(state, Change::PauseSupposed(member));
            }
        }
        if !is_at_rest {
            let mut cycle = self.open_cycle();
            cycle.run_passes();
            let ClusterRef { index, .. } = cycle.cluster();
            if index.ledger.is_withholding()
                && cycle
                    .drafts()
                    .any(|draft| index.stocks[draft.agent].is_tainted)
            {
                return None;
            }
            for draft in cycle.close().drafts {
                changed.extend(draft.fills().iter().map(|fill| fill.handle.slot));
            }
        }
        Some(changed)
    }

    pub(super) fn open_cycle(&mut self) -> Cycle<'_> {
        Cycle::open(&self.state, &mut self.index, self.number)
    }

    pub(super) fn open_cycle_without_holds(&mut self) -> Cycle<'_> {
        Cycle::without_holds(&self.state, &mut self.index, self.number)
    }
}

/// Whether a cycle at `now` would do nothing, and keep nothing.
pub(super) fn is_at_rest(cluster: &Cluster, now: Time) -> bool {
    let state = cluster.state();
    let is_due = |wake| wake <= now.max(state.now);
    // As time passes, more tasks would run into a window.
    let nears_a_window = !state.maintenance.is_unused() && state.requests.len() > 0;
    !state.next_wake().is_some_and(is_due) && state.holds.is_empty() && !nears_a_window
}
