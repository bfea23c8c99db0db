//! The one handler that keeps every index, and every wake-up, in step with the facts.

use super::Index;
use super::change::Change;
use super::jobs::Placed;
use super::lineup::Scope;
use super::tree::Lane;
use crate::state::{MemberIx, State};
use crate::value::{AgentIx, Split};

impl Index {
    /// Updates the index for `change`.
    ///
    /// An agent is woken by any change that could let it yield an offer that it did not yield
    /// before. Parked classes are not woken here. The next cycle finds them from the woken agents.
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
                    // For tasks that go on offer, `Filled` comes next and does this once for the
                    // whole batch.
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
                    // An agent with nothing free can stay parked. It is woken when it gains
                    // something.
                    if self.lineup.is_in(agent, Scope::Open) {
                        self.lineup.wake(agent);
                    }
                }
                self.roles
                    .count_filters(self.members[member].role, 0, count);
            }
        }
    }

    /// Counts offered tasks that cannot be preempted in or out. Running tasks are counted by
    /// [`Change::Lasting`] instead.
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

    /// Wakes an agent that has gained resources. Its filters may no longer cover all that its tasks
    /// leave, so their flags are cleared.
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
            // During a rebuild the requests are not filed yet.
            if self.queues.knows(request) {
                self.classify(state, request);
            }
        }
        self.selectors.release(old);

        if has_minimums || terms.is_some_and(|terms| terms.on_request) {
            self.lineup.include_below_minimum(&state.agents);
        }
        self.relist(state, member);
        // On its new terms, the member may take agents that it has passed over.
        (self.lineup).set_offer_subscriber(member, self.waits(member, Lane::Offers));
    }

    /// Puts the member in the lane that it should wait in, if any.
    pub(super) fn relist(&mut self, state: &State, member: MemberIx) {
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
}
