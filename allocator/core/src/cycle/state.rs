use std::borrow::Cow;
use std::num::NonZeroU64;

use smallvec::SmallVec;

use super::backfill::Backfill;
use super::drafts::{Draft, Drafts};
use super::hdrf::Hdrf;
use super::holds::{HoldChange, Holds, Keeping};
use super::overtaking::PassedOver;
use crate::index::{Allocation, Change, ClusterRef, Index, Pass, Placed, Rank};
use crate::placement::{Place, Planner};
use crate::spec::{Fill, RequestIx};
use crate::state::{MemberIx, Site, State};
use crate::store::SlotMap;
use crate::value::{AgentIx, Resources};

/// What a cycle knows beyond the cluster, for as long as it runs.
#[derive(Debug)]
pub(crate) struct Cycle<'a> {
    pub(super) state: &'a State,
    pub(super) index: &'a mut Index,
    /// Counting from 1, and with those that had nothing to do. The shuffle depends on it.
    pub(super) number: u64,
    pub(super) pass: Pass,
    /// A number that no other pass has had.
    pub(super) stamp: u64,
    pub(super) planner: Planner<'a>,
    pub(super) drafts: Drafts,
    pub(super) holds: Holds,
    pub(super) backfill: Backfill,
    pub(super) passed_over: PassedOver,
    /// Where each subscription's next turn begins. Its requests before that are left out of the pass.
    pub(super) turns: SlotMap<MemberIx, Rank>,
    /// Set if `hdrf` makes a difference to the pass.
    pub(super) hdrf: Option<Hdrf>,
    /// How many of the roles whose quota figures moved are known to be no looser.
    pub(super) known_tight: usize,
    pub(super) tasks_placed: u64,
    /// Whether anything was offered, or a hold began.
    pub(super) made_change: bool,
    /// Whether the second pass has moved a request on to other parts, which may have a claim that
    /// only a first pass can meet.
    pub(super) may_have_new_claim: bool,
    pub(super) agents_visited: u64,
    pub(super) subscriptions_visited: u64,
}

impl<'a> Cycle<'a> {
    pub(super) fn new(state: &'a State, index: &'a mut Index, number: u64) -> Self {
        Self {
            planner: Planner::new(state, index),
            state,
            index,
            number,
            pass: Pass::First,
            stamp: 0,
            drafts: Drafts::default(),
            holds: Holds::default(),
            backfill: Backfill::default(),
            passed_over: PassedOver::default(),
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

    pub(crate) fn keeping(&self) -> Keeping {
        Keeping {
            holders: self.holds.requests.clone(),
            kept: [self.holds.kept.clone(), self.set_aside_by_hold()].concat(),
        }
    }

    /// Where the request's hold waits, if it has one.
    pub(crate) fn site(&self, request: RequestIx) -> Option<&Site> {
        let moved = self
            .holds
            .changes
            .iter()
            .rev()
            .find_map(|change| match change {
                HoldChange::Moved(holder, site) if *holder == request => Some(site),
                _ => None,
            });
        let site = moved.or_else(|| Some(&self.state.holds.get(request)?.site));
        site.filter(|_| self.holds.is_holding(request) && self.index.queues.is_queued(request))
    }

    pub(crate) fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter()
    }

    /// Offers free resources of `agent`: plainly, or as the tasks of `fill`.
    #[inline]
    pub(super) fn offer(
        &mut self,
        agent: AgentIx,
        member: MemberIx,
        resources: Resources,
        fill: Option<Fill>,
    ) {
        let last = self.index.stocks.last_draft_mut(agent);
        let (draft, is_new_loan) = self.drafts.find_or_begin(agent, member, last);
        let lent = Change::Lent {
            what: Allocation {
                agent,
                member,
                resources: &resources,
            },
            grants: fill.as_ref().map_or(1, Fill::count),
            is_new_loan,
        };
        self.index.apply(self.state, lent);
        self.drafts.add(draft, resources, fill);
        self.planner.forecast.note_offer(agent);
        self.made_change = true;
    }

    /// Offers the request's next batch where it fits.
    #[inline]
    pub(super) fn offer_tasks(&mut self, request: RequestIx, plan: &[Place]) {
        match self.state.requests[request].spec.duration {
            Some(duration) if self.index.queues.anyone_seeks_hold() => {
                self.offer_timed(request, plan, duration);
            }
            _ => self.offer_places(request, plan),
        }
    }

    #[inline]
    pub(super) fn offer_places(&mut self, request: RequestIx, plan: &[Place]) {
        let (state, record) = (self.state, &self.state.requests[request]);
        let (member, tasks) = (
            record.member,
            plan.iter().map(|place| place.count).sum::<u64>(),
        );
        let is_gang =
            record.spec.is_gang() && self.index.missing(state, request, plan[0].part.into()) > 0;
        let gang_size = is_gang
            .then(|| self.index.queues.on_offer(request) + tasks)
            .and_then(NonZeroU64::new);
        // Tainted agents last, so that they withhold only what the others leave of a guarantee.
        let mut places = Cow::Borrowed(plan);
        if plan.len() > 1 && self.index.stocks.any_tainted() {
            (places.to_mut()).sort_by_key(|place| self.index.stocks[place.agent].is_tainted);
        }
        for &Place { agent, part, count } in places.iter() {
            let origin = &record.origins[usize::from(part)];
            let fill = Fill {
                handle: state.requests.handle(request),
                part,
                origin: origin.clone(),
                count,
                in_gang: if is_gang { count as u32 } else { 0 },
                gang_size,
            };
            self.offer(agent, member, origin.shape.times(count), Some(fill));
            self.index.apply(
                state,
                Change::Placed(Placed {
                    member,
                    agent,
                    origin,
                    count,
                    are_running: false,
                }),
            );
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
}
