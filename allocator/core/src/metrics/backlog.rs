//! What each role's requests are waiting for.
//!
//! No rule needs these sums, so they are kept here and not in the index.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::board::Board;
use super::queue::{QueueGauges, QueueSums};
use crate::index::ClusterRef;
use crate::spec::RequestIx;
use crate::store::{SideTable, SlotSet};
use crate::value::{Name, Resources, Role, When};

#[derive(Debug, Default)]
pub(super) struct Backlog {
    counted: SideTable<RequestIx, Option<Contribution>>,
    /// The same queues as the board has, so that finding one needs no lock.
    queues: BTreeMap<Role, Arc<QueueGauges>>,
}

/// What one request adds to its role's queue.
#[derive(Debug, PartialEq)]
struct Contribution {
    role: Role,
    stamp: u64,
    /// Since when the request has waited. It is `Never` until a cycle has seen it.
    since: When,
    /// For each part, what one task needs and how many are wanted.
    wanted: SmallVec<[(Resources, u64); 1]>,
}

impl Backlog {
    #[inline(never)]
    pub(super) fn follow(
        &mut self,
        cluster: ClusterRef<'_>,
        touched: SlotSet<RequestIx>,
        board: &Board,
    ) {
        for request in touched {
            let new = Contribution::of(cluster, request);
            if self.counted.get(request).and_then(Option::as_ref) == new.as_ref() {
                continue;
            }
            let old = match &new {
                Some(_) => self.counted.entry(request).take(),
                None => self.counted.take(request),
            };
            match (&old, &new) {
                (Some(old), Some(new)) if old.role == new.role => {
                    self.change(&new.role, board, |queue| queue.remove(old).add(new));
                }
                _ => {
                    (old.iter()).for_each(|old| self.change(&old.role, board, |it| it.remove(old)));
                    (new.iter()).for_each(|new| self.change(&new.role, board, |it| it.add(new)));
                }
            }
            if new.is_some() {
                *self.counted.entry(request) = new;
            }
        }
    }

    /// Changes the sums of a role's queue. A queue is on the board only while it has requests.
    fn change(
        &mut self,
        role: &Role,
        board: &Board,
        change: impl FnOnce(&mut QueueSums) -> &mut QueueSums,
    ) {
        let queue = self
            .queues
            .entry(role.clone())
            .or_insert_with(|| Arc::clone(board.series().queues.entry(role.clone()).or_default()));
        let is_empty = change(&mut queue.contents()).since.is_empty();
        if is_empty {
            self.queues.remove(role);
            board.series().queues.remove(role);
        }
    }
}

impl QueueSums {
    fn add(&mut self, entry: &Contribution) -> &mut Self {
        self.since.insert((entry.since, entry.stamp));
        for (name, amount) in entry.demand() {
            *self.demand.entry(name.clone()).or_default() += amount;
        }
        self
    }

    fn remove(&mut self, entry: &Contribution) -> &mut Self {
        self.since.remove(&(entry.since, entry.stamp));
        for (name, amount) in entry.demand() {
            let sum = self.demand.get_mut(name).expect("it was added");
            *sum -= amount;
            if *sum == 0 {
                self.demand.remove(name);
            }
        }
        self
    }
}

impl Contribution {
    /// Returns `None` unless there is a request in that slot that wants tasks now. A request with
    /// alternatives counts once, by its first.
    fn of(ClusterRef { state, index }: ClusterRef<'_>, request: RequestIx) -> Option<Self> {
        let record = state
            .requests
            .get(request)
            .filter(|record| record.is_first())?;
        let parts = record.spec.parts.iter().enumerate();
        let wanted = parts.map(|(at, part)| (part.shape.clone(), index.wanted(state, request, at)));
        (state
            .requests
            .family(request)
            .iter()
            .any(|&it| index.queues.is_due(it)))
        .then(|| Self {
            role: state.frameworks[record.member].role.clone(),
            stamp: state.requests.handle(request).stamp.get(),
            since: record.due_since().map_or(When::Never, When::At),
            wanted: wanted.filter(|(_, count)| *count > 0).collect(),
        })
    }

    /// The amount wanted of each name. A caller may ask for any number of tasks, so each product
    /// saturates.
    fn demand(&self) -> impl Iterator<Item = (&Name, u128)> {
        self.wanted.iter().flat_map(|(shape, count)| {
            let sums = shape.scalar_sums();
            sums.map(|(name, each)| (name, each.saturating_mul(*count).into()))
        })
    }
}
