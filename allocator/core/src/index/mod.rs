//! All that can be worked out from the [facts](crate::state): the fair order, quota sums, what is
//! free, and who waits for what.
//!
//! [`Index::apply`] keeps these in step with each [`Change`], and decides which agents wake. A
//! cycle also sorts lazily and caches what its searches found, but no decision depends on that.

mod amounts;
mod apply;
mod audit;
mod batch;
mod catalog;
mod change;
mod classes;
mod domains;
mod jobs;
mod lineup;
mod members;
mod packing;
mod pass;
mod prices;
mod queueing;
mod queues;
mod quota;
mod rebuild;
mod roles;
mod round;
mod selectors;
mod shares;
mod stocks;
mod tree;
mod volumes;

use std::collections::BTreeSet;

use crate::spec::{Config, RequestIx, Stats};
use crate::state::{MemberIx, State};
use crate::store::{Pair, PairBits, SideTable};
use crate::value::{AgentIx, Resources, TaskIx, Time, When};

pub(crate) use amounts::{Amounts, Column, Divisors, INLINE, Outline, Tally};
pub(crate) use batch::{Batch, Demand};

pub(crate) use catalog::Version;
pub(crate) use change::{Allocation, Change};
pub(crate) use classes::{Class, ClassIx, Prospect};
pub(crate) use jobs::{Job, Placed};
pub(crate) use lineup::{AgentList, CohortIx, Cursor, Floor, Lineup, Rung, Scope};
pub(crate) use pass::Pass;
pub(crate) use prices::{Needs, Prices};
pub(crate) use queues::{Rank, Waiting};
pub(crate) use quota::{Allowance, Bound, Ledger, Limiter, QuotaBooking, Reach};
pub(crate) use roles::{RoleRow, RoleRows};
pub(crate) use selectors::SelectorIx;

pub(crate) use tree::{Lane, NodeIx, SortKey, Tree, Walk, WalkStep};

static NOBODY: PairBits<MemberIx> = PairBits::new();

#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    /// How many cycles have had something to do.
    pub(crate) round: u64,
    /// The time of the last cycle, or of the one that a look ahead supposes.
    pub(crate) now: Time,
    /// Whether a look ahead supposes that the ending tasks have gone, though the facts still have
    /// them.
    pub(crate) supposes_endings: bool,
    /// The agents that the ending tasks would leave. A hold may then start sooner on them.
    pub(crate) vacated: BTreeSet<AgentIx>,
    pub(crate) catalog: catalog::Catalog,
    /// The version of the catalog whose totals the tree's shares are measured against, if the
    /// shares are plain sums.
    pub(crate) scaled_to: Option<Version>,
    /// The version of the catalog's names when the outlines were worked out.
    outlined_in: u64,

    pub(crate) stocks: stocks::Stocks,
    pub(crate) lineup: lineup::Lineup,
    pub(crate) packing: packing::Packing,
    pub(crate) selectors: selectors::Selectors,
    /// The members that filter each agent. A flag means that one of the member's filters covers
    /// all that the agent's tasks leave, so a cycle can step over it without looking further.
    filtered_by: SideTable<AgentIx, PairBits<MemberIx>>,

    pub(crate) members: members::Members,
    pub(crate) roles: roles::RoleRows,
    pub(crate) tree: tree::Tree,
    pub(crate) ledger: quota::Ledger,
    volumes: volumes::SharedVolumes,

    pub(crate) classes: classes::Classes,
    pub(crate) queues: queues::Queues,
    pub(crate) jobs: jobs::Jobs,
    domains: domains::Domains,
}

impl Index {
    /// The index of an empty cluster.
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            catalog: catalog::Catalog::new(config.fairness_exclude.clone()),
            lineup: lineup::Lineup::new(config.agent_order, config.seed),
            ..Self::default()
        }
    }

    #[inline]
    pub(crate) fn filtered_by(&self, agent: AgentIx) -> &PairBits<MemberIx> {
        self.filtered_by.get(agent).unwrap_or(&NOBODY)
    }

    /// Takes a step of `walk`, skipping the members whose filters cover all of `agent`.
    #[inline]
    pub(crate) fn step_past_filters(
        &mut self,
        walk: &mut Walk,
        pass: u64,
        agent: AgentIx,
    ) -> WalkStep {
        let is_flagged = self.filtered_by.get(agent).unwrap_or(&NOBODY).flags();
        self.tree
            .step(walk, pass, move |member| !is_flagged(member))
    }

    /// What quota lets `member` have now.
    #[inline]
    pub(crate) fn allowance(&self, member: MemberIx) -> Allowance<'_> {
        (self.ledger).allowance(self.members[member].role, &self.stocks.supply().firm)
    }

    /// What quota lets `member` have for tasks that end at `end`. They may use what is kept for
    /// bookings that start after that.
    pub(crate) fn allowance_until(&self, member: MemberIx, end: When) -> Allowance<'_> {
        (self.ledger).allowance_until(self.members[member].role, &self.stocks.supply().firm, end)
    }

    /// What quota lets `member` have of `agent` now.
    #[inline]
    pub(crate) fn allowance_on(&self, member: MemberIx, agent: AgentIx) -> Allowance<'_> {
        match self.stocks[agent].is_tainted {
            true => self.allowance(member).by_limits_alone(),
            false => self.allowance(member),
        }
    }

    /// The request's next batch. It is out of date while the request wants no tasks.
    #[inline]
    pub(crate) fn batch(&self, request: RequestIx) -> &Batch {
        &self.classes[self.queues.class(request)].batch
    }

    /// The first demand of the request's next batch. Most batches have no other.
    #[inline]
    pub(crate) fn demand(&self, request: RequestIx) -> &Demand {
        &self.batch(request).demands[0]
    }

    #[inline]
    pub(crate) fn waits(&self, member: MemberIx, lane: Lane) -> bool {
        self.tree.waits(self.members[member].node, lane)
    }
}

/// A read-only view of the facts and their index.
///
/// During a cycle, and in a look ahead, the index is ahead of the facts: it counts offers that are
/// not on record yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClusterRef<'a> {
    pub(crate) state: &'a State,
    pub(crate) index: &'a Index,
}

impl ClusterRef<'_> {
    #[inline]
    pub(crate) fn stats(self) -> Stats {
        let state = self.state;
        Stats {
            agents: state.agents.len(),
            frameworks: state.frameworks.len(),
            roles: state.roles.len(),
            members: state.frameworks.member_count(),
            offers: state.offers.len(),
            tasks: state.tasks.len(),
            filters: state.filters.len(),
            timers: state.timers.len(),
            requests: state.requests.len(),
            holds: state.holds.len(),
            inverse_offers: state.maintenance.outstanding(),
            resource_names: self.index.catalog.len(),
        }
    }

    /// Whether a task of the facts counts as running.
    #[inline]
    pub(crate) fn runs(self, task: TaskIx) -> bool {
        !(self.index.supposes_endings
            && self
                .state
                .is_about_to_end(&self.state.tasks[task], self.index.now))
    }

    /// Whether one filter of `member` on `agent` contains all of `resources`.
    #[inline(always)]
    pub(crate) fn refuses(self, member: MemberIx, agent: AgentIx, resources: &Resources) -> bool {
        self.index.filtered_by(agent).get(member) != Pair::Absent
            && (self.state.filters).refuses(&self.state.timers, member, agent, resources)
    }

    /// When the last filter that [`refuses`](Self::refuses) this ends.
    pub(crate) fn refused_until(
        self,
        member: MemberIx,
        agent: AgentIx,
        resources: &Resources,
    ) -> Option<Time> {
        (self.state.filters).refused_until(&self.state.timers, member, agent, resources)
    }
}
