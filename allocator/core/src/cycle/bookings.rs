//! Holds that know when they will start.

use super::holds::{Kept, Served};
use super::state::Cycle;
use crate::index::{Amounts, Change, ClusterRef, Pass, Reach, Search, Wait};
use crate::placement::{Booking, Claim, Ending, Place};
use crate::spec::RequestIx;
use crate::state::Site;
use crate::value::{AgentIx, Span, When};

impl Cycle<'_> {
    /// What a search for the hold's start must heed.
    pub(super) fn search_for(&mut self, request: RequestIx, reach: Reach) -> Search {
        let state = self.state();
        let (planner, index) = self.searching();
        let index = &*index;
        let (member, duration) = (
            state.requests[request].member,
            state.requests[request].spec.duration,
        );
        let allowance = index.allowance_until(member, When::Now.plus(duration, index.now));
        let allowance = match reach {
            Reach::Anywhere => allowance,
            Reach::TaintedOnly => allowance.by_limits_alone(),
        };
        Search {
            class: index.classes.handle(index.queues.class(request)),
            duration,
            reach,
            at_once: allowance.covers_all(index.batch(request).tasks(), Pass::First),
            from: planner
                .forecast
                .first_allowed(ClusterRef { state, index }, request, reach),
        }
    }

    /// Fills the hold or books its start. `None` if it has none.
    pub(super) fn serve_timed(
        &mut self,
        request: RequestIx,
        search: Search,
        last: &Site,
        reviews: u32,
    ) -> Option<Served> {
        let state = self.state();
        let booked = last.agents.iter().filter(|_| last.start.is_some());
        let booked = Vec::from_iter(booked.filter_map(|&agent| state.agents.slot(agent)));
        let changed = std::mem::take(&mut self.holds_mut().changed);
        let (planner, index) = self.searching();
        let booking = planner.book(index, request, &search, &booked, &changed);
        self.holds_mut().changed = changed;
        let Booking {
            start,
            agents,
            plan,
        } = booking?;
        if start == When::Now {
            self.offer_tasks(request, &plan);
            return Some(Served::Filled);
        }

        let (needs, end) = (
            self.needs(request, &plan),
            start.plus(search.duration, self.index().now),
        );
        let mut newly_set_aside = Amounts::default();
        for (agent, resources) in needs.iter().cloned() {
            let supply = |cycle: &Self| {
                cycle
                    .index()
                    .catalog
                    .tally(&cycle.index().stocks[agent].free)
                    .firm
            };
            let before = (!self.index().ledger.is_unused()
                && !self.index().stocks[agent].is_tainted)
                .then(|| supply(self));
            self.put_back(agent);
            self.searching().0.forecast.note_claim(
                agent,
                Claim {
                    request,
                    resources,
                    start,
                    end,
                },
            );
            self.set_aside(agent);
            if let Some(before) = before {
                newly_set_aside += &before;
                newly_set_aside -= &supply(self);
            }
        }
        let member = state.requests[request].member;
        let (planner, index) = self.searching();
        planner.forecast.keep_quota(
            (state, index),
            member,
            &needs,
            (start, end),
            &newly_set_aside,
        );
        self.open_backfill();

        // On fewer agents, the next cycle's layout can come out otherwise.
        if agents != booked {
            self.note_change();
        }
        let agents = agents
            .into_iter()
            .map(|agent| state.agents.id(agent))
            .collect();
        self.note_site(
            request,
            last,
            Site {
                agents,
                start: start.time(),
                reviews,
            },
        );
        self.note_wait(
            request,
            Wait {
                needs,
                start,
                end,
                search: Some(search),
            },
        );
        Some(Served::Keeping)
    }

    /// Offers tasks that have a duration, and so may draw on what is kept for bookings.
    #[inline(never)]
    pub(super) fn offer_timed(&mut self, request: RequestIx, plan: &[Place], duration: Span) {
        let (record, time) = (
            &self.state().requests[request],
            duration.after(self.index().now),
        );
        let figures = self
            .index()
            .ledger
            .kept_figures(&self.index().stocks.supply().firm);
        let booked = plan.iter().map(|place| place.agent);
        let booked = Vec::from_iter(booked.filter(|&agent| self.put_back(agent)));
        self.offer_places(request, plan);

        for place in plan {
            let resources = record.origins[usize::from(place.part)]
                .shape
                .times(place.count);
            self.searching().0.forecast.note_ending(
                place.agent,
                Ending {
                    time,
                    member: record.member,
                    resources,
                },
            );
        }
        booked.into_iter().for_each(|agent| self.set_aside(agent));
        let supply = self.index().stocks.supply().firm.clone();
        self.ledger_mut()
            .lend_kept(&figures, &supply, When::At(time));
    }

    /// What is set aside, with the oldest booking on an agent having all that it needs of that.
    pub(super) fn set_aside_by_hold(&self) -> Vec<Kept> {
        let mut all = Vec::new();
        for (agent, set_aside, bookings) in self.forecast().all_set_aside() {
            let mut left = set_aside.clone();
            for booking in bookings {
                let resources = left.intersection(&booking.resources);
                left.subtract(&resources);
                let kept = Kept {
                    request: booking.request,
                    agent,
                    resources,
                    is_charged: false,
                };
                all.extend((!kept.resources.is_empty()).then_some(kept));
            }
        }
        all
    }

    pub(super) fn put_all_back(&mut self) {
        for agent in Vec::from_iter(self.forecast().all_set_aside().map(|(agent, ..)| agent)) {
            self.put_back(agent);
        }
    }

    fn set_aside(&mut self, agent: AgentIx) {
        let state = self.state();
        let (planner, index) = self.searching();
        let resources = &planner
            .forecast
            .set_aside(ClusterRef { state, index }, agent);
        if !resources.is_empty() {
            self.tell(Change::SetAside { agent, resources });
        }
        self.backfill_mut().is_stale = true;
    }

    /// Returns true if anything was set aside.
    fn put_back(&mut self, agent: AgentIx) -> bool {
        let Some(resources) = &self.searching().0.forecast.take_set_aside(agent) else {
            return false;
        };
        self.tell(Change::PutBack { agent, resources });
        true
    }
}
