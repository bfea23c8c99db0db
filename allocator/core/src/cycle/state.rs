use std::borrow::Cow;
use std::num::NonZeroU64;

use smallvec::SmallVec;

use super::backfill::Backfill;
use super::drafts::{Draft, Drafts};
use super::hdrf::HdrfPass;
use super::holds::ServedHolds;
use super::passes::Decision;
use super::seeking::Seeking;
use crate::index::{
    Allocation, Change, ClusterRef, Index, Lane, Ledger, Lineup, Pass, Placed, Rank, Reach, Scope,
    Tree,
};
use crate::placement::{Assignment, Forecast, Place, Plan, Planner, Purpose};
use crate::spec::{Fill, RequestIx};
use crate::state::{MemberIx, State};
use crate::store::SlotMap;
use crate::value::limits::MAX_TASKS_PER_CYCLE;
use crate::value::{AgentIx, DeviceAmounts, Lot, Span, When};

/// What a cycle knows beyond the cluster, for as long as it runs.
///
/// The steps in the other files read the index freely, and write to it only through the methods here.
/// [`tell`](Self::tell) moves the books. The others reach only what a cycle keeps for itself: the lazy
/// order, what is parked, and what holds keep of quota.
#[derive(Debug)]
pub(crate) struct Cycle<'a> {
    state: &'a State,
    index: &'a mut Index,
    /// The cycle's number. It counts from 1 and includes idle cycles, and the shuffle depends on
    /// it.
    number: u64,
    pass: Pass,
    /// A number that no other pass has had.
    stamp: u64,
    planner: Planner<'a>,
    drafts: Drafts,
    holds: ServedHolds,
    backfill: Backfill,
    seeking: Seeking,
    /// Whether a hold may stand in this cycle, so that the forecast must hear of its offers.
    forecasts: bool,
    /// Where each subscription's next turn begins. Its requests before that are left out of the pass.
    turns: SlotMap<MemberIx, Rank>,
    /// Set if `hdrf` makes a difference to the pass.
    hdrf: Option<HdrfPass>,
    /// How many of the roles whose quota figures moved are known to be no looser.
    known_tight: usize,
    tasks_placed: u64,
    /// Whether anything was offered, or a hold began.
    made_change: bool,
    /// Whether the second pass has moved a request on to other parts, which may have a claim that
    /// only a first pass can meet.
    may_have_new_claim: bool,
    agents_visited: u64,
    subscriptions_visited: u64,
}

impl<'a> Cycle<'a> {
    /// Begins cycle `number`: lines up the agents, and serves the standing holds.
    pub(crate) fn open(state: &'a State, index: &'a mut Index, number: u64) -> Self {
        let mut cycle = Self::without_holds(state, index, number);
        let has_holds = !state.holds.is_empty() || cycle.index.queues.windows().len() > 0;
        cycle.seeking.is_possible = cycle.index.anyone_may_hold(state);
        cycle.forecasts = cycle.seeking.is_possible || has_holds;
        if has_holds {
            cycle.index.lineup.begin_pass(number, Pass::First);
            cycle.serve_holds();
            cycle.book_windows();
        }
        cycle.agents_visited += cycle.index.wake_classes();
        cycle
    }

    /// Like [`open`](Self::open), but serves no holds. A look ahead uses it to see what a cluster
    /// without them would allow.
    #[inline]
    pub(crate) fn without_holds(state: &'a State, index: &'a mut Index, number: u64) -> Self {
        index.round += 1;
        let mut cycle = Self::new(state, index, number);
        // Merging two lists costs more than visiting a few agents in vain.
        let lineup = &cycle.index.lineup;
        let are_few = (1..=lineup.woken().len() / 4).contains(&lineup.len(Scope::QuotaCut));
        if are_few && cycle.quota_has_loosened() {
            cycle.index.lineup.wake_quota_cut();
        }
        cycle.index.line_up(state);
        cycle
    }

    /// Keeps the forecast up to date, for a look ahead that will ask for an
    /// [`estimate`](Self::estimate) after the passes.
    pub(crate) fn prepare_to_estimate(&mut self) {
        self.forecasts = true;
    }

    pub(super) fn begin_pass(&mut self, pass: Pass) {
        self.pass = pass;
        self.stamp = pass.stamp(self.index.round);

        self.turns.clear();
        self.planner.begin_pass();
        self.index.lineup.begin_pass(self.number, pass);
    }

    pub(crate) fn close(mut self) -> Decision {
        let quota_loosens = self.index.end_round(self.state);
        // With separate disks, taints or holds in play, one change can bring on another without any call.
        let holds_in_play = self.close_holds();
        // The result is saved, so this test must not depend on which agents were parked.
        let may_cut_disks =
            !self.index.ledger.is_unused() && self.index.catalog.has_separate_disks();
        // A layout of several parts that has given up may succeed with less to choose from.
        let may_lay_out = self.planner.has_given_up;
        let may_go_on = may_cut_disks
            || may_lay_out
            || quota_loosens
            || holds_in_play
            || self.may_have_new_claim
// A rival that stopped a hold may have got all that it wanted since.
|| self.seeking.has_met_a_rival();
        for draft in self.drafts.iter() {
            *self.index.stocks.last_draft_mut(draft.agent) = None;
        }
        Decision {
            drafts: self.drafts.into_vec(),
            next_review: self.holds.next_review,
            holds: self.holds.changes,
            goes_on: (self.made_change && may_go_on) || self.tasks_placed >= MAX_TASKS_PER_CYCLE,
            agents_visited: self.agents_visited + self.planner.agents_visited,
            subscriptions_visited: self.subscriptions_visited + self.index.tree.take_work(),
        }
    }

    fn new(state: &'a State, index: &'a mut Index, number: u64) -> Self {
        Self {
            planner: Planner::new(state, number),
            state,
            index,
            number,
            pass: Pass::First,
            stamp: 0,
            drafts: Drafts::default(),
            holds: ServedHolds::default(),
            backfill: Backfill::default(),
            seeking: Seeking::default(),
            forecasts: false,
            turns: SlotMap::default(),
            hdrf: None,
            known_tight: 0,
            tasks_placed: 0,
            made_change: false,
            may_have_new_claim: false,
            agents_visited: 0,
            subscriptions_visited: 0,
        }
    }

    #[inline]
    pub(crate) fn cluster(&self) -> ClusterRef<'_> {
        ClusterRef {
            state: self.state,
            index: self.index,
        }
    }

    pub(crate) fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter()
    }

    /// Offers free resources of `agent`: plainly, or as the tasks of `fill`.
    #[inline]
    pub(super) fn offer(&mut self, agent: AgentIx, member: MemberIx, lot: Lot, fill: Option<Fill>) {
        debug_assert!(
            self.index.stocks[agent].free.contains(&lot),
            "only what is free is offered"
        );
        debug_assert!(
            self.state.frameworks.is_served(member),
            "only a served subscription gets offers"
        );
        let what = Allocation {
            agent,
            member,
            resources: &lot.resources,
            devices: &lot.devices,
        };
        if self.forecasts {
            self.forecast_offer(what, fill.as_ref());
        }
        let last = self.index.stocks.last_draft_mut(agent);
        let (draft, is_new_loan) = self.drafts.find_or_begin(agent, member, last);
        let lent = Change::Lent {
            what,
            grants: fill.as_ref().map_or(1, Fill::count),
            is_new_loan,
        };
        self.index.apply(self.state, lent);
        if let Some(fill) = fill
            .as_ref()
            .filter(|fill| !fill.origin.split.pooled.is_empty())
        {
            self.tell(Change::PoolLent {
                member,
                pooled: &fill.pooled(),
                added: true,
            });
        }
        self.drafts.add(draft, lot, fill);
        self.made_change = true;
    }

    #[inline(never)]
    fn forecast_offer(&mut self, what: Allocation<'_>, fill: Option<&Fill>) {
        let timeout = || self.state.config.offer_timeout.get().map(Span::from);
        let duration = fill.map_or_else(timeout, |fill| fill.origin.duration);
        let run = self.state.run_time(what.member, duration);
        let cluster = ClusterRef {
            state: self.state,
            index: self.index,
        };
        let pooled = fill.map(Fill::pooled).unwrap_or_default();
        self.planner
            .forecast
            .note_offer(cluster, what, pooled.clone(), run);
        if self.index.ledger.capped_until().is_some() {
            let mut firm = self.index.catalog.tally(what.resources).firm;
            firm += &self.index.catalog.tally(&pooled).firm;
            // Nothing says how long the tasks of a plain offer will run.
            let end = fill.map_or(When::Never, |_| {
                self.planner.forecast.end_for_quota(run, self.index.now)
            });
            let is_supply = !self.index.stocks[what.agent].is_tainted;
            self.index.ledger.draw_on_caps(
                self.index.members[what.member].role,
                &firm,
                end,
                is_supply,
            );
        }
    }

    /// Offers the request's next batch where it fits. Fairness will not end its tasks within `shield`.
    #[inline]
    pub(super) fn offer_tasks(&mut self, request: RequestIx, plan: &[Place], shield: Option<Span>) {
        let state = self.state;
        let record = &self.state.requests[request];
        let member = record.member;
        let tasks = plan.iter().map(|place| place.count).sum::<u64>();
        debug_assert!(
            self.index.queues.is_due(request),
            "only a request that wants tasks now is filled"
        );
        let is_gang =
            record.spec.is_gang() && self.index.missing(state, request, plan[0].part.into()) > 0;
        let gang_size = is_gang
            .then(|| self.index.queues.on_offer(request) + tasks)
            .and_then(NonZeroU64::new);
        // Tainted agents go last, so that they withhold only what the others leave of a guarantee.
        let mut places = Cow::Borrowed(plan);
        if plan.len() > 1 && self.index.stocks.any_tainted() {
            (places.to_mut()).sort_by_key(|place| self.index.stocks[place.agent].is_tainted);
        }
        let on_agents = places.chunk_by(|a, b| a.agent == b.agent);
        let assigned =
            SmallVec::<[_; 1]>::from_iter(on_agents.flat_map(|here| self.assign(request, here)));
        for Assignment {
            place,
            lot,
            devices,
        } in assigned
        {
            let Place { agent, part, count } = place;
            let table = state.agents[agent]
                .devices()
                .filter(|_| !devices.is_empty());
            let origin = &record.origins[usize::from(part)];
            let fill = Fill {
                handle: state.requests.handle(request),
                part,
                origin: origin.clone(),
                count,
                in_gang: if is_gang { count as u32 } else { 0 },
                gang_size,
                shield,
                devices: table.map(|table| Box::new((table.clone(), devices))),
            };
            let offer = |cycle: &mut Self| cycle.offer(agent, member, lot, Some(fill));
            match self.backfill.has_bookings && self.planner.forecast.is_booked(agent) {
                true => self.with_set_aside(agent, offer),
                false => offer(self),
            }
            self.tell(Change::Placed(Placed::on_offer(
                member, agent, origin, count,
            )));
        }
        let counts =
            SmallVec::<[_; 4]>::from_iter(plan.iter().map(|place| (place.part, place.count)));
        self.index.apply(
            state,
            Change::Filled {
                request,
                counts: &counts,
            },
        );
        self.tasks_placed += tasks;
        self.may_have_new_claim |= record.spec.parts.len() > 1
            && self.pass == Pass::Second
            && !self.index.ledger.is_unused();
    }

    /// Picks the devices for a plan's places on one agent. The plan may rely on what is free, or on
    /// what is free only while its tasks run. The second is tried first, which leaves the first to
    /// longer tasks.
    #[inline]
    fn assign(&self, request: RequestIx, places: &[Place]) -> SmallVec<[Assignment; 1]> {
        let cluster = self.cluster();
        let record = &self.state.requests[request];
        let agent = places[0].agent;
        if self.state.agents[agent].devices().is_none() {
            let plain = |&place: &Place| Assignment {
                place,
                lot: Lot {
                    resources: record.origins[usize::from(place.part)]
                        .split
                        .local
                        .times(place.count),
                    devices: DeviceAmounts::NONE,
                },
                devices: Vec::new(),
            };
            return places.iter().map(plain).collect();
        }
        let free = &self.index.stocks[agent].free;
        let run = self.state.run_time(record.member, record.spec.duration);
        let for_run = self.planner.forecast.free_for(cluster, agent, run);
        let none = DeviceAmounts::NONE;
        let on = |free: &Lot, spare| cluster.assign(request, places, free, spare);
        let spare = if self.planner.forecast.is_booked(agent) {
            &free.devices
        } else {
            &none
        };
        (on(&for_run, spare).or_else(|| on(&for_run, &none)))
            .or_else(|| on(free, &none))
            .expect("a plan has room")
    }
}

/// # What the steps may read and write
impl<'a> Cycle<'a> {
    #[inline]
    pub(super) fn state(&self) -> &'a State {
        self.state
    }

    #[inline]
    pub(super) fn index(&self) -> &Index {
        self.index
    }

    #[inline]
    pub(super) fn pass(&self) -> Pass {
        self.pass
    }

    /// A number that no other pass has had.
    #[inline]
    pub(super) fn stamp(&self) -> u64 {
        self.stamp
    }

    pub(super) fn tasks_placed(&self) -> u64 {
        self.tasks_placed
    }

    /// Whether it has placed as many tasks as one cycle may.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.tasks_placed >= MAX_TASKS_PER_CYCLE
    }

    #[inline(always)]
    pub(super) fn tell(&mut self, change: Change<'_>) {
        self.index.apply(self.state, change);
    }

    #[inline]
    pub(super) fn tree_mut(&mut self) -> &mut Tree {
        &mut self.index.tree
    }

    #[inline]
    pub(super) fn lineup_mut(&mut self) -> &mut Lineup {
        &mut self.index.lineup
    }

    pub(super) fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.index.ledger
    }

    /// Lends the planner and the index to a search, which sorts lazily and caches what it finds. It
    /// must not move the books.
    #[inline]
    pub(super) fn searching(&mut self) -> (&mut Planner<'a>, &mut Index) {
        (&mut self.planner, self.index)
    }

    pub(crate) fn forecast(&self) -> &Forecast {
        &self.planner.forecast
    }

    #[inline]
    pub(super) fn plan(
        &mut self,
        request: RequestIx,
        reach: Reach,
        purpose: Purpose,
    ) -> Option<Plan> {
        self.planner.plan(self.index, request, reach, purpose)
    }

    pub(super) fn quota_has_loosened(&mut self) -> bool {
        let index = &*self.index;
        let waits = |role| index.tree.waits(index.roles[role].node, Lane::Offers);
        (index.ledger).has_loosened(&index.stocks.supply().firm, &mut self.known_tight, waits)
    }

    /// Has the next cycle run even without a call, if holds are in play.
    pub(super) fn note_change(&mut self) {
        self.made_change = true;
    }

    #[inline]
    pub(super) fn count_agent_visit(&mut self) {
        self.agents_visited += 1;
    }

    #[inline]
    pub(super) fn count_subscription_visits(&mut self, visits: u64) {
        self.subscriptions_visited += visits;
    }
}

/// Gives a step its own part of the cycle, whose fields only that step's file can see.
macro_rules! parts {
    ($($field:ident, $field_mut:ident: $type:ty;)+) => {
        impl Cycle<'_> {$(
            #[inline]
            pub(super) fn $field(&self) -> &$type { &self.$field }

            #[inline]
            pub(super) fn $field_mut(&mut self) -> &mut $type { &mut self.$field }
        )+}
    };
}

parts! {
    holds, holds_mut: ServedHolds;
    backfill, backfill_mut: Backfill;
    seeking, seeking_mut: Seeking;
    turns, turns_mut: SlotMap<MemberIx, Rank>;
    hdrf, hdrf_mut: Option<HdrfPass>;
}
