//! A copy of the cluster in which tasks can be ended and brought back, to see what that allows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::change::Cluster;
use crate::index::{Allocation, Change, ClusterRef, Index, Lane, Pass, Rank, free_and_excess};
use crate::spec::RequestIx;
use crate::state::{MemberIx, State};
use crate::store::SlotMap;
use crate::value::{AgentIx, FrameworkId, Key, Resources, TaskIx, Time};

/// Tasks that can only end together.
pub(super) type Unit = Rc<[TaskIx]>;

pub(super) struct Trial {
    state: State,
    index: Index,
    /// Each member's requests that have yet to be left out, the next last.
    queues: SlotMap<MemberIx, Vec<RequestIx>>,
    /// Tasks that hold nothing for now. Their records stay, so that they can come back.
    evicted: BTreeSet<TaskIx>,
    /// What has been set aside for requests.
    placed: BTreeMap<AgentIx, Resources>,
    groups: BTreeMap<(FrameworkId, Key), Unit>,
}

impl Trial {
    /// The cluster once the ending tasks are gone and every request that can be met has been.
    pub(super) fn looking_ahead(cluster: &Cluster, now: Time) -> Self {
        let mut cluster = cluster.clone();
        let tasks = cluster.state().tasks.iter();
        for task in
            Vec::from_iter(tasks.filter_map(|(task, record)| record.details.ending.then_some(task)))
        {
            cluster.release(task);
        }
        // No task should end for want of what is merely on offer to someone who may decline it.
        let offers = cluster.state().offers.iter();
        let plain =
            offers.filter_map(|(offer, record)| record.details.fills().is_empty().then_some(offer));
        for offer in Vec::from_iter(plain) {
            cluster.rescind(offer);
        }
        cluster.pause_plain_offers();
        cluster.unsettle();
        cluster.allocate(now);
        let (state, mut index) = cluster.into_parts();
        index.tree.scale_by_sums(index.catalog.divisors(|_| true));

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (task, record) in state.tasks.iter() {
            if let Some(group) = record.details.group.as_deref() {
                groups
                    .entry((state.frameworks[record.member].framework, group.clone()))
                    .or_default()
                    .push(task);
            }
        }
        let groups = groups
            .into_iter()
            .map(|(group, tasks)| (group, tasks.into()))
            .collect();
        Self {
            state,
            index,
            queues: SlotMap::default(),
            evicted: BTreeSet::new(),
            placed: BTreeMap::new(),
            groups,
        }
    }

    pub(super) fn is_evicted(&self, task: TaskIx) -> bool {
        self.evicted.contains(&task)
    }

    pub(super) fn cluster(&self) -> ClusterRef<'_> {
        ClusterRef {
            state: &self.state,
            index: &self.index,
        }
    }

    /// The first plain request that wants tasks and is not left out, of whoever is first in the fair order.
    pub(super) fn next_request(&mut self) -> Option<RequestIx> {
        let stamp = Pass::First.stamp(self.index.round + 1);
        loop {
            let member = self.index.tree.next_turn(stamp)?;
            let queue = self.queues.entry(member).or_insert_with(|| {
                let mut requests = Vec::from_iter(self.state.requests.of_member(member));
                requests.retain(|&request| self.state.requests[request].spec.is_plain());
                requests.sort_by_key(|&request| Reverse(Rank::of(&self.state, request)));
                requests
            });
            while queue
                .pop_if(|request| !self.index.queues.is_queued(*request))
                .is_some()
            {}
            if let Some(&request) = queue.last() {
                return Some(request);
            }
            (self.index.tree).retire(self.index.members[member].node, Lane::Requests, stamp);
        }
    }

    /// Leaves out what [`next_request`](Self::next_request) has returned.
    pub(super) fn leave_out(&mut self, request: RequestIx) {
        self.queues
            .entry(self.state.requests[request].member)
            .or_default()
            .pop();
    }

    pub(super) fn put_on_offer(&mut self, request: RequestIx, count: u64) {
        self.index.apply(
            &self.state,
            Change::Filled {
                request,
                counts: &[(0, count)],
            },
        );
    }

    /// The task with the rest of its group.
    pub(super) fn unit_of(&self, task: TaskIx) -> Unit {
        let record = &self.state.tasks[task];
        match record.details.group.as_deref() {
            Some(group) => self.groups[&(
                self.state.frameworks[record.member].framework,
                group.clone(),
            )]
                .clone(),
            None => Rc::new([task]),
        }
    }

    /// Whether `count` more of the request's tasks fit `agent`, within quota.
    pub(super) fn fits(&self, request: RequestIx, agent: AgentIx, count: u64) -> bool {
        let record = &self.state.requests[request];
        self.index.stocks[agent]
            .free
            .capacity_for(record.spec.shape())
            >= count
            && self.index.allowance_on(record.member, agent).covers(
                record.spec.shape(),
                count,
                Pass::First,
            )
    }

    pub(super) fn place(&mut self, request: RequestIx, agent: AgentIx, count: u64) {
        let record = &self.state.requests[request];
        let resources = record.spec.shape().times(count);
        let what = Allocation {
            agent,
            member: record.member,
            resources: &resources,
        };
        self.index.apply(
            &self.state,
            Change::Lent {
                what,
                grants: 0,
                is_new_loan: false,
            },
        );
        self.placed.entry(agent).or_default().add(&resources);
    }

    pub(super) fn unplace(&mut self, request: RequestIx, agent: AgentIx, count: u64) {
        let record = &self.state.requests[request];
        let resources = record.spec.shape().times(count);
        let what = Allocation {
            agent,
            member: record.member,
            resources: &resources,
        };
        let mut free = self.index.stocks[agent].free.clone();
        free.add(&resources);
        self.index.apply(&self.state, Change::Refunded(what));
        self.index
            .apply(&self.state, Change::FreeSupposed { agent, free: &free });
        self.placed.entry(agent).or_default().subtract(&resources);
    }

    pub(super) fn evict(&mut self, unit: &[TaskIx]) {
        unit.iter().for_each(|&task| self.set_evicted(task, true));
    }

    /// Undoes [`evict`](Self::evict). What that freed must still be free.
    pub(super) fn restore(&mut self, unit: &[TaskIx]) {
        unit.iter().for_each(|&task| self.set_evicted(task, false));
    }

    /// Whether nothing has been placed in what `unit` freed.
    pub(super) fn can_restore(&self, unit: &[TaskIx]) -> bool {
        let mut needs = BTreeMap::<_, Resources>::new();
        for record in unit.iter().map(|&task| &self.state.tasks[task]) {
            needs
                .entry(record.agent)
                .or_default()
                .add(&record.resources.unshared());
        }
        needs.iter().all(|(&agent, needs)| {
            match self.placed.get(&agent).filter(|placed| !placed.is_empty()) {
                None => true,
                Some(placed) => {
                    let (free, _) =
                        free_and_excess(&self.state, agent, |task| !self.is_evicted(task));
                    free.saturating_sub(needs).contains(placed)
                }
            }
        })
    }

    fn set_evicted(&mut self, task: TaskIx, evicted: bool) {
        let what = Allocation::from(&self.state.tasks[task]);
        let (agent, mut free) = (what.agent, self.index.stocks[what.agent].free.clone());
        if evicted {
            self.evicted.insert(task);
            self.index.apply(&self.state, Change::Refunded(what));
            free.add(&what.resources.unshared());
        } else {
            self.evicted.remove(&task);
            self.index.apply(&self.state, Change::Charged(what));
            free.subtract(&what.resources.unshared());
        }
        if self.index.stocks.excess(agent).is_some() {
            (free, _) = free_and_excess(&self.state, agent, |task| !self.evicted.contains(&task));
            self.placed
                .get(&agent)
                .into_iter()
                .for_each(|placed| free.subtract(placed));
        }
        self.index
            .apply(&self.state, Change::FreeSupposed { agent, free: &free });
    }
}
