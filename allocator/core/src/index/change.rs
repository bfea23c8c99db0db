//! The one handler that keeps every index, and every wake-up, in step with the facts.

use super::Index;
use super::amounts::Tally;
use super::jobs::{Job, Placed};
use super::lineup::Scope;
use super::tree::Lane;
use crate::spec::{Quota, RequestIx};
use crate::state::{self, MemberIx, RoleIx, State, TaskRecord, User};
use crate::value::{AgentIx, DeviceAmounts, Lot, Quantities, Resources, Split};

/// Something that has happened to the facts, or that a cycle has decided.
///
/// It is told once the facts show it, but that an agent, a member or a request that is removed is
/// still on record.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Change<'a> {
    /// It has nothing until its total is set.
    AgentAdded(AgentIx),
    /// What is free is worked out anew from the total, the tasks and the offers.
    TotalSet {
        agent: AgentIx,
        old: &'a Resources,
    },
    AttributesSet(AgentIx),
    ActivitySet(AgentIx),
    TaintsSet(AgentIx),
    /// Its maintenance window has been set or cleared. `had_any` if any agent had one before.
    WindowSet {
        agent: AgentIx,
        had_any: bool,
    },
    WindowEnded(AgentIx),

    /// Quota has cut its mount or path disks, which the next cycle may cut otherwise.
    DisksCut(AgentIx),
    /// Its total is empty by now, and its offers, tasks and filters are gone.
    AgentRemoved(AgentIx),

    PoolSet {
        old: &'a Quantities,
    },

    RoleAdded(RoleIx),
    WeightSet(RoleIx),
    TierSet(RoleIx),
    QuotaSet {
        role: RoleIx,
        old: Option<&'a Quota>,
    },
    RoleRemoved(RoleIx),
    /// The resource-seconds of this role and those above it have changed.
    Metered(RoleIx),
    PastUseSet {
        user: User,
        old: &'a Quantities,
    },

    MemberAdded(MemberIx),
    /// It has subscribed, left, or been given other terms.
    TermsSet(MemberIx),
    /// It has been suppressed or revived, or its framework activated or deactivated.
    ServiceSet(MemberIx),
    /// A look ahead supposes that it takes no plain offers.
    PauseSupposed(MemberIx),
    MemberRemoved(MemberIx),

    RequestSet(RequestIx),
    /// A cycle has seen it for the first time.
    RequestDated(RequestIx),
    /// More of its tasks are on offer: so many of each part.
    Filled {
        request: RequestIx,
        counts: &'a [(u8, u64)],
    },
    /// An offer of so many of its tasks has ended.
    FillEnded {
        request: RequestIx,
        part: u8,
        count: u64,
    },
    RequestRemoved(RequestIx),

    /// Tasks that name a request have started, or are on offer.
    Placed(Placed<'a>),
    Unplaced(Placed<'a>),

    /// Free resources go into an offer.
    Lent {
        what: Allocation<'a>,
        grants: u64,
        is_new_loan: bool,
    },
    /// Free resources go into an offer that no cycle of this index has drafted.
    #[cfg(feature = "json")]
    Offered {
        what: Allocation<'a>,
        grants: u64,
    },
    /// An offer ends. This much of it comes back, and tasks have the rest.
    Returned(Allocation<'a>),
    /// Free resources are set aside for a booking. They stay in the supply, and are nobody's.
    SetAside {
        agent: AgentIx,
        lot: &'a Lot,
        is_new_loan: bool,
    },
    PutBack {
        agent: AgentIx,
        lot: &'a Lot,
    },
    /// A task that was running already takes free resources.
    TaskAdded {
        what: Allocation<'a>,
        grants: u64,
    },
    TaskEnded(Allocation<'a>),
    /// Amounts of the pool have gone into an offer, or come back from one.
    PoolLent {
        member: MemberIx,
        pooled: &'a Resources,
        added: bool,
    },
    /// A task has come or gone that may hold some of the pool.
    PoolHeld {
        task: &'a TaskRecord,
        added: bool,
    },
    /// A task that cannot be preempted has come, or gone.
    Lasting {
        what: Allocation<'a>,
        added: bool,
    },
    /// Resources count towards a member's share and quota, with no change to what is free.
    Charged(Allocation<'a>),
    Refunded(Allocation<'a>),
    /// A look ahead supposes that the member holds this much more, or less.
    HoldingSupposed {
        member: MemberIx,
        tally: &'a Tally,
        is_held: bool,
    },

    /// `covers_agent` if it covers all that the agent's tasks leave.
    FilterSet {
        member: MemberIx,
        agent: AgentIx,
        covers_agent: bool,
        replaced: u64,
    },
    /// A cycle has found that one of the member's filters covers all that the tasks leave.
    FilterCovers {
        member: MemberIx,
        agent: AgentIx,
    },
    /// `were_last` if the member has no filter left on any of `agents`.
    FiltersEnded {
        member: MemberIx,
        agents: &'a [AgentIx],
        count: u64,
        were_last: bool,
    },
}

impl Change<'_> {
    /// The agent on which a hold may now find a sooner start.
    #[inline(always)]
    pub(crate) fn loosens(&self) -> Option<AgentIx> {
        match *self {
            Self::TotalSet { agent, .. }
            | Self::AttributesSet(agent)
            | Self::ActivitySet(agent)
            | Self::TaintsSet(agent)
            | Self::WindowSet { agent, .. }
            | Self::TaskEnded(Allocation { agent, .. }) => Some(agent),
            _ => None,
        }
    }
}

/// Resources of one agent that one member has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation<'a> {
    pub(crate) agent: AgentIx,
    pub(crate) member: MemberIx,
    pub(crate) resources: &'a Resources,
    pub(crate) devices: &'a DeviceAmounts,
}

impl<'a, S, T> From<&'a state::AllocationRecord<S, T>> for Allocation<'a> {
    #[inline]
    fn from(record: &'a state::AllocationRecord<S, T>) -> Self {
        Self {
            agent: record.agent,
            member: record.member,
            resources: &record.resources,
            devices: &record.devices,
        }
    }
}

impl Index {
    /// Follows `change`.
    ///
    /// An agent is woken by whatever could let it yield an offer that it did not before. Parked
    /// classes then follow from the woken agents as the next cycle begins.
    // Each caller names one variant, so inlining leaves only that arm.
    #[inline(always)]
    pub(crate) fn apply(&mut self, state: &State, change: Change<'_>) {
        match change {
            Change::AgentAdded(agent) => {
                self.lineup.add(agent, &state.agents);
            }
            Change::TotalSet { agent, old } => {
                self.classes.follow_agents();
                self.set_total(state, agent, old);
                self.wake_with_more(agent);
            }
            Change::AttributesSet(agent) => {
                self.classes.follow_agents();
                self.selectors.forget_agent(agent);
                self.lineup.regroup(agent, &state.agents);
                self.follow_jobs_on(state, agent);
                self.lineup.wake(agent);
            }
            Change::ActivitySet(agent) => {
                self.classes.follow_agents();
                self.stocks
                    .set_active(agent, &state.agents[agent], &self.catalog);
                self.lineup.wake(agent);
            }
            Change::TaintsSet(agent) => {
                self.classes.follow_agents();
                self.set_total(state, agent, state.agents[agent].total());
                self.lineup.wake(agent);
            }
            Change::WindowSet { agent, had_any } => {
                if had_any == state.maintenance.is_unused() {
                    self.classify_timed(state);
                }
                self.lineup.wake(agent);
            }
            Change::DisksCut(agent) | Change::WindowEnded(agent) => {
                self.lineup.wake(agent);
            }
            Change::AgentRemoved(agent) => {
                self.classes.follow_agents();
                self.selectors.forget_agent(agent);
                self.filtered_by.take(agent);
                self.stocks.remove(agent);
                self.lineup.remove(agent, &state.agents);
                self.domains.follow_shrinking(state.agents.len() - 1);
            }

            Change::PoolSet { old } => self.set_pool(state, old),

            Change::RoleAdded(role) => self.add_role(state, role),
            Change::WeightSet(role) => {
                self.tree
                    .set_weight(self.roles[role].node, state.roles[role].weight);
                self.roles.touch(role);
            }
            Change::TierSet(role) => {
                self.tree
                    .set_tier(self.roles[role].node, state.roles[role].tier);
                self.roles.touch(role);
            }
            Change::QuotaSet { role, old } => self.set_quota(state, role, old),
            Change::RoleRemoved(role) => self.remove_role(role),
            Change::Metered(role) => self.roles.touch(role),
            Change::PastUseSet { user, old } => self.set_past_use(state, user, old),

            Change::MemberAdded(member) => {
                self.roles.touch(state.frameworks[member].role_slot);
                self.add_member(state, member);
            }
            Change::TermsSet(member) => self.set_terms(state, member),
            Change::ServiceSet(member) => self.relist(state, member),
            Change::PauseSupposed(member) => self.set_lane(member, None),
            Change::MemberRemoved(member) => {
                self.roles.touch(state.frameworks[member].role_slot);
                self.queues.forget_member(member);
                self.jobs.forget_member(member);
                self.tree.remove_member(self.members.remove(member).node);
            }

            Change::RequestSet(request) => {
                self.queues.touch(request);
                self.classify(state, request);
            }
            Change::RequestDated(request) => self.queues.touch(request),
            Change::Filled { request, counts } => {
                for request in state.requests.family(request) {
                    self.queues.touch(request);
                    for &(part, count) in counts {
                        *self.queues.on_offer_mut(request, part) += count;
                    }
                    self.requeue(state, request);
                }
            }
            Change::FillEnded {
                request,
                part,
                count,
            } => {
                for request in state.requests.family(request) {
                    self.queues.touch(request);
                    *self.queues.on_offer_mut(request, part) -= count;
                    self.requeue(state, request);
                }
            }
            Change::RequestRemoved(request) => {
                self.queues.touch(request);
                self.remove_request(state, request);
            }

            Change::Placed(placed) | Change::Unplaced(placed) => {
                let added = matches!(change, Change::Placed(_));
                self.count_lasting_fill(placed, added);
                if self.jobs.follows(placed.member) {
                    self.jobs.count(placed, added);
                    // An offer is followed by `Filled`, once for the whole batch.
                    if placed.are_running || !added {
                        self.follow_job(state, placed);
                    }
                }
            }

            Change::Lent {
                what,
                grants,
                is_new_loan,
            } => {
                let tally = self.catalog.tally(what.resources);
                let stock = self.stocks.take(what, &tally);
                stock.loans += u32::from(is_new_loan);
                match stock.is_tainted {
                    true => self.charge_on_tainted(what, &tally, grants),
                    false => self.charge(what, &tally, grants),
                }
                self.lineup
                    .after_taking(what.agent, &state.agents, &self.stocks, &self.catalog);
            }
            #[cfg(feature = "json")]
            Change::Offered { what, grants } => {
                let tally = self.catalog.tally(what.resources);
                self.stocks.take(what, &tally).loans += 1;
                self.charge(what, &tally, grants);
                self.lineup.wake(what.agent);
            }
            Change::Returned(what) => {
                let tally = self.catalog.tally(what.resources);
                self.stocks
                    .put(what.agent, what.resources, what.devices, &tally)
                    .loans -= 1;
                self.follow_down_devices(state, what.agent);
                if !what.resources.is_empty() {
                    self.refund(what, &tally);
                    self.lineup.wake(what.agent);
                }
            }
            Change::SetAside {
                agent,
                lot,
                is_new_loan,
            } => {
                self.stocks.set_aside(agent, lot, is_new_loan);
                self.lineup
                    .after_taking(agent, &state.agents, &self.stocks, &self.catalog);
            }
            Change::PutBack { agent, lot } => {
                self.stocks.put_back(agent, lot);
                self.lineup.wake(agent);
            }
            Change::TaskAdded { what, grants } => {
                let tally = self.catalog.tally(what.resources);
                self.take_for_task(state, what, &tally);
                self.charge(what, &tally, grants);
                self.lineup.wake(what.agent);
            }
            Change::TaskEnded(what) => {
                let tally = self.catalog.tally(what.resources);
                self.refund(what, &tally);
                self.free_task(state, what, &tally);
                self.wake_with_more(what.agent);
            }
            Change::PoolLent {
                member,
                pooled,
                added,
            } => {
                if !pooled.is_empty() {
                    self.count_pooled(member, pooled, added);
                }
            }
            Change::PoolHeld { task, added } => {
                if let Some(pooled) = task.pooled() {
                    self.count_pooled_task(task, pooled, added);
                }
            }
            Change::Lasting { what, added } => {
                let firm = self.catalog.tally(what.resources).firm;
                self.count_lasting(what.member, what.agent, &firm, added);
            }
            Change::Charged(what) => self.charge(what, &self.catalog.tally(what.resources), 0),
            Change::Refunded(what) => self.refund(what, &self.catalog.tally(what.resources)),
            Change::HoldingSupposed {
                member,
                tally,
                is_held,
            } => self.count_holding(member, tally, is_held),

            Change::FilterSet {
                member,
                agent,
                covers_agent,
                replaced,
            } => {
                self.filtered_by.entry(agent).insert(member, covers_agent);
                self.roles
                    .count_filters(self.members[member].role, 1, replaced);
            }
            Change::FilterCovers { member, agent } => {
                self.filtered_by.entry(agent).insert(member, true);
            }
            Change::FiltersEnded {
                member,
                agents,
                count,
                were_last,
            } => {
                for &agent in agents {
                    match were_last {
                        true => self.filtered_by.entry(agent).remove(member),
                        false => self.filtered_by.entry(agent).insert(member, false),
                    }
                    // One that has nothing free will be woken when it gains something.
                    if self.lineup.is_in(agent, Scope::Open) {
                        self.lineup.wake(agent);
                    }
                }
                self.roles
                    .count_filters(self.members[member].role, 0, count);
            }
        }
    }

    /// Tasks say for themselves whether they can be preempted, so this is only for those on offer.
    #[inline]
    pub(super) fn count_lasting_fill(&mut self, placed: Placed<'_>, added: bool) {
        if !placed.origin.preemptible && !placed.are_running {
            let Split { local, pooled } = &placed.origin.split;
            let [local, pooled] =
                [local, pooled].map(|part| self.catalog.tally_times(part, placed.count).firm);
            self.count_lasting(placed.member, placed.agent, &local, added);
            self.ledger
                .count_lasting(self.members[placed.member].role, &pooled, added);
        }
    }

    /// Wakes an agent whose tasks may leave more than its filters cover.
    #[inline]
    fn wake_with_more(&mut self, agent: AgentIx) {
        if let Some(members) = self.filtered_by.get_mut(agent) {
            members.clear_flags();
        }
        self.lineup.wake(agent);
    }

    fn set_terms(&mut self, state: &State, member: MemberIx) {
        let terms = state.frameworks[member].terms.as_ref();
        let selector = terms.and_then(|terms| self.selectors.retain(&terms.constraints));
        let has_minimums = terms.is_some_and(|terms| terms.minimums.is_some());
        let old = self.members.set_terms(member, selector, has_minimums);
        for request in state.requests.of_member(member) {
            // A rebuild comes to the requests later.
            if self.queues.knows(request) {
                self.classify(state, request);
            }
        }
        self.selectors.release(old);

        if has_minimums || terms.is_some_and(|terms| terms.on_request) {
            self.lineup.include_below_minimum(&state.agents);
        }
        self.relist(state, member);
        // On other terms it may take what it has passed over.
        (self.lineup).set_offer_subscriber(member, self.waits(member, Lane::Offers));
    }

    /// Puts the member in the lane that it should wait in, if any.
    fn relist(&mut self, state: &State, member: MemberIx) {
        let lane = match state.frameworks.owner(member).on_request {
            _ if !state.frameworks.is_served(member) => None,
            true => self.queues.wants_any(member).then_some(Lane::Requests),
            false => Some(Lane::Offers),
        };
        self.set_lane(member, lane);
    }

    fn set_lane(&mut self, member: MemberIx, lane: Option<Lane>) {
        if self.tree.set_lane(self.members[member].node, lane) {
            (self.lineup).set_offer_subscriber(member, lane == Some(Lane::Offers));
        }
    }

    /// Files the request under the class of what it now asks for.
    fn classify(&mut self, state: &State, request: RequestIx) {
        let record = &state.requests[request];
        if record.spec.heeds_its_tasks() {
            self.jobs.follow(state, record.member);
        }
        let batch = self.next_batch(state, request);
        let wants_tasks = self.wants_tasks(state, request);
        // The new class comes first, so that one that stays the same remembers what it has found.
        let class = self.retain_class(state, batch);
        let wanted_any = self.queues.wants_any(record.member);
        let stage = wants_tasks.then(|| self.stage(state, request));
        let old = self
            .queues
            .file(state, request, class, stage, &mut self.classes);
        old.into_iter().for_each(|old| self.release_class(old));
        if wanted_any != self.queues.wants_any(record.member) {
            self.relist(state, record.member);
        }
    }

    /// A duration is part of a batch only while there are maintenance windows.
    #[cold]
    fn classify_timed(&mut self, state: &State) {
        for (request, record) in state.requests.iter() {
            if record.spec.duration.is_some() {
                self.classify(state, request);
            }
        }
    }

    /// Follows a change in how many tasks the request wants, and in nothing else.
    #[inline]
    fn requeue(&mut self, state: &State, request: RequestIx) {
        let record = &state.requests[request];
        let wants_tasks = self.wants_tasks(state, request);
        // A batch retains its parts' constraints, so one of several parts must never be stale.
        if record.spec.parts.len() > 1 || wants_tasks && record.spec.heeds_its_tasks() {
            self.classify(state, request);
        } else if wants_tasks != self.queues.is_queued(request) {
            let class = self.queues.class(request);
            let stage = wants_tasks.then(|| self.stage(state, request));
            self.queues
                .file(state, request, class, stage, &mut self.classes);
            self.relist(state, record.member);
        }
    }

    #[inline(always)]
    fn wants_tasks(&self, state: &State, request: RequestIx) -> bool {
        (0..state.requests[request].spec.parts.len())
            .any(|part| self.wanted(state, request, part) > 0)
            && !self.is_ruled_out(state, request)
    }

    /// Whether it is an alternative of a gang that has tasks under another.
    #[inline]
    fn is_ruled_out(&self, state: &State, request: RequestIx) -> bool {
        let record = &state.requests[request];
        record
            .choice
            .as_ref()
            .filter(|_| record.spec.is_gang())
            .is_some_and(|choice| {
                let in_use = self
                    .jobs
                    .get(record.member, &record.spec.key)
                    .and_then(Job::alternative);
                in_use.is_some_and(|number| {
                    number != choice.number && usize::from(number) < choice.asked.alternatives.len()
                })
            })
    }

    /// Follows a change in what a request has placed, or in where that lies. It may now ask for
    /// another batch, or have other domains to choose from.
    #[inline(never)]
    fn follow_job(&mut self, state: &State, placed: Placed<'_>) {
        let request = state.requests.find(placed.member, &placed.origin.request);
        let is_affected = |&request: &RequestIx| {
            let record = &state.requests[request];
            !record.spec.is_plain()
                || (record.spec.gang && (placed.are_running || record.choice.is_some()))
        };
        for request in request
            .filter(is_affected)
            .into_iter()
            .flat_map(|it| state.requests.family(it))
        {
            self.classify(state, request);
            if self.batch(request).owner.is_some() {
                self.classes.reopen(self.queues.class(request));
            }
        }
    }

    fn follow_jobs_on(&mut self, state: &State, agent: AgentIx) {
        let tasks = state
            .tasks
            .on_agent(agent)
            .filter_map(|task| Placed::of_task(&state.tasks[task]));
        let offers = state
            .offers
            .on_agent(agent)
            .flat_map(|offer| Placed::of_offer(&state.offers[offer]));
        for placed in tasks.chain(offers) {
            if self.jobs.follows(placed.member) {
                self.follow_job(state, placed);
            }
        }
    }

    fn remove_request(&mut self, state: &State, request: RequestIx) {
        let class = self.queues.remove(state, request, &mut self.classes);
        self.release_class(class);
        self.relist(state, state.requests[request].member);
    }
}
