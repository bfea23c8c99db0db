//! Requests being set, answered and dropped, and the lives of their holds.

use super::Cluster;
use crate::index::Change;
use crate::spec::{Fill, FilterEnd, Request, RequestIx};
use crate::state::{Booking, Hold, MemberIx};
use crate::value::{Key, Resource, Result, bail, quoted};

impl Cluster {
    pub(crate) fn request(&mut self, member: MemberIx, spec: Request) -> Result<()> {
        self.check_request(member, &spec)?;

        let mut known = self.state.requests.find(member, &spec.key);
        if let Some(outdated) =
            known.take_if(|known| !self.state.requests[*known].spec.has_shapes_of(&spec))
        {
            self.drop_request(outdated);
        }
        let count_before = |part: usize| {
            known.map_or(0, |known| self.state.requests[known].spec.parts[part].count)
        };
        if (0..)
            .zip(&spec.parts)
            .any(|(at, part)| part.count > count_before(at))
        {
            self.end_filters_of(member, FilterEnd::Revived);
        }
        let request = match known {
            None => self.state.requests.insert(member, spec),
            Some(known) => {
                if spec.hold == Some(false)
                    && self
                        .state
                        .holds
                        .get(known)
                        .is_some_and(|hold| hold.victims.is_none())
                {
                    self.end_hold(known);
                }
                self.state.requests.replace(known, spec);
                known
            }
        };
        self.tell(Change::RequestSet(request));
        self.follow_demand(request);
        Ok(())
    }

    pub(crate) fn withdraw(&mut self, member: MemberIx, key: &Key) {
        if let Some(request) = self.state.requests.find(member, key) {
            let parts = &mut self.state.requests.spec_mut(request).parts;
            parts.iter_mut().for_each(|part| part.count = 0);
            self.tell(Change::RequestSet(request));
            self.follow_demand(request);
        }
    }

    /// Follows the end of an offer from which `launched` tasks were made for this fill.
    #[inline]
    pub(super) fn settle_fill(&mut self, fill: &Fill, launched: u64) {
        let Some(request) = self.state.requests.slot(fill.handle) else {
            return;
        };
        let count = &mut self.state.requests.spec_mut(request).parts[usize::from(fill.part)].count;
        *count = count.saturating_sub(launched.min(fill.count));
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
            .for_each(|request| self.drop_request(request));
    }

    /// Adds the hold of a request that has none.
    pub(super) fn start_hold(&mut self, mut hold: Hold) {
        hold.set_timeout(&mut self.state.timers, self.state.config.hold_timeout);
        self.state.holds.insert(hold);
    }

    /// Other holds may start sooner where a booking no longer is.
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
        self.state.requests.spec_mut(request).hold = Some(false);
        self.tell(Change::RequestSet(request));
    }

    /// Ends the hold of a request that wants nothing, and the request too if nothing is on offer.
    #[inline]
    fn follow_demand(&mut self, request: RequestIx) {
        if self.index.queues.is_queued(request) {
            return;
        }
        if self.index.queues.on_offer(request) == 0 {
            self.drop_request(request);
        } else {
            self.end_hold(request);
        }
    }

    fn drop_request(&mut self, request: RequestIx) {
        self.end_hold(request);
        self.tell(Change::RequestRemoved(request));
        self.state.requests.remove(request);
    }

    pub(super) fn check_request(&self, member: MemberIx, spec: &Request) -> Result<()> {
        let (owner, role, key) = (
            self.state.frameworks.owner(member),
            &self.state.frameworks[member].role,
            &spec.key,
        );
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
