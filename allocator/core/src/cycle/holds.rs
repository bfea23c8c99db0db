//! Keeping what comes free for a request that does not fit yet.

use std::borrow::Cow;

use super::reviews::Reviews;
use super::state::Cycle;
use crate::index::{Allocation, Amounts, Change, ClusterRef, Needs, Pass, Reach, Search, Wait};
use crate::placement::{Availability, Claim, Place};
use crate::spec::RequestIx;
use crate::state::{Hold, MemberIx, Pin, Site};
use crate::store::{SlotSet, Trim};
use crate::value::{AgentIx, Resources, Time, When};

/// The holds as they stand during a cycle.
#[derive(Debug, Default)]
pub(super) struct Holds {
    pub(super) kept: Vec<Kept>,
    pub(super) changes: Vec<HoldChange>,
    pub(super) requests: SlotSet<RequestIx>,
    /// The subscriptions with a hold that is not pinned.
    members: SlotSet<MemberIx>,
    /// The agents on which a hold may find an earlier start than in the last round.
    /// It only grows, and may repeat one.
    pub(super) changed: Vec<AgentIx>,
    pub(super) next_review: Option<Time>,
}

/// The holds that stand at some point of a cycle, and what they keep or have set aside.
#[derive(Debug, Default)]
pub(crate) struct Keeping {
    pub(crate) holders: SlotSet<RequestIx>,
    pub(crate) kept: Vec<Kept>,
}

/// Resources that a hold keeps until the cycle ends.
#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub(crate) request: RequestIx,
    pub(crate) agent: AgentIx,
    pub(crate) resources: Resources,
    /// Whether they count as held by the subscription, or are only set aside.
    pub(crate) is_charged: bool,
}

#[derive(Debug)]
pub(crate) enum HoldChange {
    Began(RequestIx),
    Moved(RequestIx, Site),
    Repinned(RequestIx, Vec<Pin>),
    Ended(RequestIx),
}

#[cfg(feature = "json")]
impl HoldChange {
    pub(crate) fn request(&self) -> RequestIx {
        match *self {
            Self::Began(request)
            | Self::Moved(request, _)
            | Self::Repinned(request, _)
            | Self::Ended(request) => request,
        }
    }
}

/// Which bounds of quota a hold heeds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bounds {
    All,
    /// Not the headroom for guarantees.
    Limits,
}

#[derive(PartialEq)]
pub(super) enum Served {
    Filled,
    Keeping,
    /// It could not fit, or quota would not allow it, even if everything came free.
    Futile,
}

impl Holds {
    pub(super) fn is_holding(&self, request: RequestIx) -> bool {
        self.requests.contains(&request)
    }

    fn review_by(&mut self, time: Time) {
        self.next_review = Some(self.next_review.map_or(time, |next| next.min(time)));
    }
}

impl Cycle<'_> {
    /// A subscription has one unpinned hold at a time.
    #[inline]
    pub(super) fn may_begin_hold(&self, member: MemberIx) -> bool {
        let members = &self.holds().members;
        members.len() < self.state().config.max_holds && !members.contains(&member)
    }

    /// Serves the holds that stand from earlier cycles.
    pub(super) fn serve_holds(&mut self) {
        if !self.index().waits.is_empty() {
            self.holds_mut().changed = self.index().lineup.changed().collect();
        }
        for hold in self.state().holds.iter() {
            let member = self.state().requests[hold.request].member;
            let served = match &hold.pins {
                _ if !self.state().frameworks.is_served(member) => Served::Futile,
                Some(pins) => self.serve_pinned(hold, pins),
                None => self.serve_unpinned(hold.request, Some(hold)),
            };
            if served != Served::Keeping {
                self.holds_mut()
                    .changes
                    .push(HoldChange::Ended(hold.request));
                self.replace_wait(hold.request, None);
            }
        }
    }

    /// Returns true if the request was filled or began to hold.
    pub(super) fn begin_hold(&mut self, request: RequestIx) -> bool {
        let changes = self.holds().changes.len();
        match self.serve_unpinned(request, None) {
            Served::Futile => return false,
            Served::Keeping => self
                .holds_mut()
                .changes
                .insert(changes, HoldChange::Began(request)),
            Served::Filled => {}
        }
        self.judge_blocked(self.state().requests[request].member);
        self.note_change();
        true
    }

    /// Gives back what was kept, and ends the holds of requests that were filled elsewhere. Returns
    /// true if anything was kept, or a hold still stands.
    pub(super) fn close_holds(&mut self) -> bool {
        let all_kept = std::mem::take(&mut self.holds_mut().kept);
        for &Kept {
            request,
            agent,
            ref resources,
            ..
        } in &all_kept
        {
            let member = self.state().requests[request].member;
            let kept = Allocation {
                agent,
                member,
                resources,
            };
            self.tell(Change::Returned(kept));
        }
        self.put_all_back();
        let kept_quota = self.ledger_mut().end_keeping();
        if !self.index().waits.is_empty() {
            self.lineup_mut().forget_changes();
        }
        let holders = self.holds().requests.iter().copied();
        let filled =
            Vec::from_iter(holders.filter(|&request| !self.index().queues.is_queued(request)));
        let any_stands = filled.len() < self.holds().requests.len();
        self.holds_mut()
            .changes
            .extend(filled.into_iter().map(HoldChange::Ended));
        kept_quota || self.backfill().has_bookings || !all_kept.is_empty() || any_stands
    }

    /// What `plan` needs of each agent. An agent's places must be together.
    pub(super) fn needs(&self, request: RequestIx, plan: &[Place]) -> Needs {
        let origins = &self.state().requests[request].origins;
        let on_agent = |places: &[Place]| {
            let mut needed = Resources::new();
            for place in places {
                needed.add(&origins[usize::from(place.part)].shape.times(place.count));
            }
            (places[0].agent, needed)
        };
        plan.chunk_by(|a, b| a.agent == b.agent)
            .map(on_agent)
            .collect()
    }

    pub(super) fn note_site(&mut self, request: RequestIx, last: &Site, site: Site) {
        if site != *last {
            self.holds_mut()
                .changes
                .push(HoldChange::Moved(request, site));
        }
    }

    /// Notes that the request holds, and what for.
    pub(super) fn note_wait(&mut self, request: RequestIx, wait: Wait) {
        self.holds_mut().requests.insert(request);
        if self.state().has_durations {
            self.replace_wait(request, Some(wait));
        }
    }

    /// Younger holds may start sooner where this one no longer waits as it did.
    fn replace_wait(&mut self, request: RequestIx, new: Option<Wait>) {
        let Some(old) = self.searching().1.waits.remove(&request) else {
            return self
                .searching()
                .1
                .waits
                .extend(new.map(|new| (request, new)));
        };
        let is_same =
            |new: &Wait| (&new.needs, new.start, new.end) == (&old.needs, old.start, old.end);
        if !new.as_ref().is_some_and(is_same) {
            self.holds_mut()
                .changed
                .extend(old.needs.iter().map(|&(agent, _)| agent));
        }
        self.searching()
            .1
            .waits
            .extend(new.map(|new| (request, new)));
        self.searching().1.waits.trim();
    }

    /// `standing` is `None` for a hold that is about to begin.
    fn serve_unpinned(&mut self, request: RequestIx, standing: Option<&Hold>) -> Served {
        let (index, member) = (self.index(), self.state().requests[request].member);
        let (role, capacity) = (index.members[member].role, index.stocks.capacity());
        let if_idle = index.ledger.allowance_if_idle(role, capacity);
        let Some(reach) = index.batch(request).reach(&if_idle, Pass::First) else {
            return Served::Futile;
        };
        drop(if_idle);
        let nowhere = Site::default();
        let (began, last) = standing.map_or((index.now, &nowhere), |hold| (hold.began, &hold.site));
        let reviews = Reviews::new(began, index.now);

        let search = self
            .state()
            .has_durations
            .then(|| self.search_for(request, reach));
        let served =
            search.and_then(|search| self.serve_timed(request, search, last, reviews.count));
        let served =
            served.unwrap_or_else(|| self.serve_untimed(request, reach, search, last, reviews));
        if served == Served::Keeping {
            self.holds_mut().members.insert(member);
        }
        served
    }

    /// `search` has found no start.
    fn serve_untimed(
        &mut self,
        request: RequestIx,
        reach: Reach,
        search: Option<Search>,
        last: &Site,
        reviews: Reviews,
    ) -> Served {
        let state = self.state();
        let is_in_reach =
            |cycle: &Self, plan: &[Place]| reach == Reach::Anywhere || cycle.is_all_tainted(plan);
        let nearest = self.plan(request, Availability::Eventual);
        let Some(mut plan) = nearest.filter(|plan| is_in_reach(self, plan)) else {
            return Served::Futile;
        };
        if self.fill(request, &plan, Bounds::All) {
            return Served::Filled;
        }
        let other = self.avoid_old_tasks(request, &plan, last, reviews);
        plan = other
            .filter(|other| is_in_reach(self, other))
            .unwrap_or(plan);
        let on_agents = plan.chunk_by(|a, b| a.agent == b.agent);
        let agents = on_agents
            .map(|places| state.agents.id(places[0].agent))
            .collect();
        self.note_site(
            request,
            last,
            Site {
                agents,
                start: None,
                reviews: reviews.count,
            },
        );
        self.holds_mut().review_by(reviews.next());
        self.keep(request, &plan, search);
        Served::Keeping
    }

    /// Offers all the tasks of `plan`, if they fit and quota allows it. An agent's places must be together.
    pub(super) fn fill(&mut self, request: RequestIx, plan: &[Place], bounds: Bounds) -> bool {
        let (index, record) = (self.index(), &self.state().requests[request]);
        let tasks = |place: &Place| (&record.origins[usize::from(place.part)].shape, place.count);
        let fits = plan.chunk_by(|a, b| a.agent == b.agent).all(|places| {
            let mut free = Cow::Borrowed(&index.stocks[places[0].agent].free);
            places
                .iter()
                .map(tasks)
                .enumerate()
                .all(|(at, (shape, count))| {
                    let fits = free.capacity_for(shape) >= count;
                    if at + 1 < places.len() {
                        free.to_mut().subtract(&shape.times(count));
                    }
                    fits
                })
        });
        let allowed = fits && {
            let mut allowance = index.allowance(record.member);
            if bounds == Bounds::Limits || self.is_all_tainted(plan) {
                allowance = allowance.by_limits_alone();
            }
            allowance.covers_all(plan.iter().map(tasks), Pass::First)
        };
        if allowed {
            self.offer_tasks(request, plan);
        }
        allowed
    }

    pub(super) fn is_all_tainted(&self, plan: &[Place]) -> bool {
        plan.iter()
            .all(|place| self.index().stocks[place.agent].is_tainted)
    }

    /// Keeps what is free of the places of `plan`, as far as quota allows, and room for the rest.
    /// Returns the firm part of that rest, if quota has a say.
    pub(super) fn keep(
        &mut self,
        request: RequestIx,
        plan: &[Place],
        search: Option<Search>,
    ) -> Amounts {
        let (state, member) = (self.state(), self.state().requests[request].member);
        let (needs, never) = (self.needs(request, plan), When::Never);
        let (planner, index) = self.searching();
        planner
            .forecast
            .claim_quota(ClusterRef { state, index }, member, &needs);
        let is_pinned = state
            .holds
            .get(request)
            .is_some_and(|hold| hold.pins.is_some());
        let keeps_room = !self.index().ledger.is_unused();
        let mut lacking = Amounts::default();
        for &(agent, ref needed) in &needs {
            let useful = self.index().stocks[agent].free.intersection(needed);
            // A pinned hold's quota may be a victim's still, while another victim has freed its place.
            let resources = if is_pinned {
                useful.clone()
            } else {
                self.index()
                    .allowance_on(member, agent)
                    .cut_to_most(&useful)
            };
            if keeps_room {
                lacking += &self
                    .index()
                    .catalog
                    .tally(&needed.saturating_sub(&resources))
                    .firm;
            }
            if state.has_durations {
                let claim = Claim {
                    request,
                    resources: needed.saturating_sub(&resources),
                    start: never,
                    end: never,
                };
                self.searching().0.forecast.note_claim(agent, claim);
                // What quota lets it keep can fall with no change to the agent.
                self.holds_mut()
                    .changed
                    .extend((resources != useful).then_some(agent));
            }
            if !resources.is_empty() {
                let what = Allocation {
                    agent,
                    member,
                    resources: &resources,
                };
                self.tell(Change::Lent {
                    what,
                    grants: 0,
                    is_new_loan: true,
                });
                self.holds_mut().kept.push(Kept {
                    request,
                    agent,
                    resources,
                    is_charged: true,
                });
            }
        }
        let role = self.index().members[member].role;
        self.ledger_mut().keep_room(role, &lacking);
        self.note_wait(
            request,
            Wait {
                needs,
                start: never,
                end: never,
                search,
            },
        );
        lacking
    }
}
