//! Requests being set, answered and dropped, and the lives of their holds.

use smallvec::SmallVec;

use super::Cluster;
use crate::index::Change;
use crate::spec::{Fill, FilterEnd, Request, RequestIx};
use crate::state::{Booking, Hold, MemberIx, RequestRecord};
use crate::value::{Key, Resource, Result, Span, bail, quoted};

impl Cluster {
    pub(crate) fn request(&mut self, member: MemberIx, asked: Request) -> Result<()> {
        asked.check_alternatives()?;
        let own_duration = asked.duration;
        let specs = RequestRecord::specs_of(asked);
        (specs.iter()).try_for_each(|(spec, _)| self.check_request(member, spec))?;
        for part in specs
            .iter()
            .flat_map(|(spec, _)| &spec.parts)
            .take_while(|_| !self.state.pool.is_empty())
        {
            self.state
                .split(&part.shape)
                .check("request", &specs[0].0.key)?;
        }
        // The request's own duration is saved even if every alternative replaces it, so it is
        // checked too.
        own_duration.into_iter().try_for_each(Span::check)?;
        let requests = &self.state.requests;
        let (spec, choice) = &specs[0];
        let mut known = requests
            .find(member, &spec.key)
            .map(|it| requests.family(it))
            .unwrap_or_default();
        let has_same_shapes = known.len() == specs.len()
            && requests[known[0]].choice.is_some() == choice.is_some()
            && known
                .iter()
                .zip(&specs)
                .all(|(&old, (new, _))| requests[old].spec.has_shapes_of(new));
        let count_before = |part: usize| {
            if has_same_shapes {
                requests[known[0]].spec.parts[part].count
            } else {
                0
            }
        };
        let before = SmallVec::<[_; 4]>::from_iter((0..spec.parts.len()).map(count_before));
        let wants_more = spec
            .parts
            .iter()
            .zip(&before)
            .any(|(part, &before)| part.count > before);
        self.learn_mix(member, spec, &before);
        if !has_same_shapes {
            std::mem::take(&mut known)
                .into_iter()
                .for_each(|old| self.drop_record(old));
        }
        if wants_more {
            self.end_filters_of(member, FilterEnd::Revived);
        }

        for (at, (spec, choice)) in specs.into_iter().enumerate() {
            let Some(&old) = known.get(at).filter(|_| has_same_shapes) else {
                let record = RequestRecord::new(member, spec, choice, &self.state.pool);
                known.push(self.state.requests.insert(record));
                continue;
            };
            if self
                .state
                .holds
                .get(old)
                .is_some_and(|hold| !self.outlives(hold, &spec))
            {
                self.end_hold(old);
            }
            self.state
                .requests
                .replace(old, spec, choice, &self.state.pool);
        }
        known
            .iter()
            .for_each(|&request| self.tell(Change::RequestSet(request)));
        self.follow_demand(known[0]);
        Ok(())
    }

    pub(crate) fn withdraw(&mut self, member: MemberIx, key: &Key) {
        if let Some(request) = self.state.requests.find(member, key) {
            self.change_request(request, |spec| {
                spec.parts.iter_mut().for_each(|part| part.count = 0);
            });
            self.follow_demand(request);
        }
    }

    /// Whether the hold stands when its request is set again as `spec`.
    fn outlives(&self, hold: &Hold, spec: &Request) -> bool {
        match spec.not_before.filter(|&time| self.state.last_cycle < time) {
            Some(time) => {
                self.state.is_window(hold) && hold.began == time && spec.hold == Some(true)
            }
            // The window cannot become a plain hold: that would begin in the future, and could be
            // its subscription's second.
            None if self.state.is_window(hold) && spec.not_before != Some(hold.began) => false,
            None => hold.victims.is_some() || spec.hold != Some(false),
        }
    }

    /// Updates a fill's request once its offer has ended, and `launched` of its tasks have started.
    #[inline]
    pub(super) fn settle_fill(&mut self, fill: &Fill, launched: u64) {
        let Some(request) = self.state.requests.slot(fill.handle) else {
            return;
        };
        for record in self.state.requests.family(request) {
            let count =
                &mut self.state.requests.spec_mut(record).parts[usize::from(fill.part)].count;
            *count = count.saturating_sub(launched.min(fill.count));
        }
        self.tell(Change::FillEnded {
            request,
            part: fill.part,
            count: fill.count,
        });
        self.follow_demand(request);
    }

    pub(super) fn drop_requests_of(&mut self, member: MemberIx) {
        Vec::from_iter(self.state.requests.of_member(member))
            .into_iter()
            .for_each(|request| self.drop_record(request));
    }

    /// Adds the hold of a request that has none.
    pub(super) fn start_hold(&mut self, mut hold: Hold) {
        debug_assert!(
            self.state.holds.get(hold.request).is_none(),
            "a request has one hold"
        );
        hold.set_timeout(&mut self.state.timers, self.state.config.hold_timeout);
        self.state.holds.insert(hold);
    }

    /// Notes that the agents of `booking` are no longer booked, so other holds may start sooner
    /// there.
    pub(super) fn note_vacated(&mut self, booking: &Booking) {
        let state = &mut self.state;
        for agent in booking.agents().filter_map(|id| state.agents.slot(id)) {
            state.holds.note_change(agent);
        }
    }

    /// Ends the request's hold, if it has one.
    pub(super) fn end_hold(&mut self, request: RequestIx) -> Option<Hold> {
        let mut hold = self.state.holds.remove(request)?;
        hold.set_timeout(&mut self.state.timers, None);
        self.note_vacated(&hold.booking);
        Some(hold)
    }

    /// Ends a hold that has timed out. Its request stays, and holds no more.
    pub(super) fn give_up_hold(&mut self, request: RequestIx) {
        self.end_hold(request);
        self.change_request(request, |spec| spec.hold = Some(false));
    }

    fn change_request(&mut self, request: RequestIx, change: impl Fn(&mut Request)) {
        for record in self.state.requests.family(request) {
            change(self.state.requests.spec_mut(record));
            self.tell(Change::RequestSet(record));
        }
    }

    /// Ends the hold of a request that wants nothing, and the request too if nothing is on offer.
    #[inline]
    pub(super) fn follow_demand(&mut self, request: RequestIx) {
        let is_over = self.state.requests[request].spec.count() == 0
            && self.index.queues.on_offer(request) == 0;
        for record in self.state.requests.family(request) {
            if is_over {
                self.drop_record(record);
            } else if !self.index.queues.is_queued(record) {
                self.end_hold(record);
            }
        }
    }

    fn drop_record(&mut self, request: RequestIx) {
        self.end_hold(request);
        self.tell(Change::RequestRemoved(request));
        self.state.requests.remove(request);
    }

    pub(super) fn check_request(&self, member: MemberIx, spec: &Request) -> Result<()> {
        let owner = self.state.frameworks.owner(member);
        let role = &self.state.frameworks[member].role;
        let key = &spec.key;
        if !owner.on_request {
            bail!(
                NotOnRequest,
                "framework {} takes plain offers; add it with on_request",
                quoted(&owner.name)
            );
        }
        spec.check()?;
        if let Some(other) = (spec.parts.iter())
            .flat_map(|part| part.shape.iter())
            .filter_map(Resource::owner)
            .find(|owner| !owner.contains(role))
        {
            bail!(
                InvalidResources,
                "request {key:?} asks for resources reserved to {other}, which {role} cannot use"
            );
        }
        spec.check_size()
    }
}
