//! What a request can count on when it holds.

use offerwheel::Resource;

use super::Cycle;
use crate::items::{is_divisible, only, plus, resized};
use crate::model::holds::Hold;
use crate::model::state::Request;
use crate::model::{Verdict, ensure};

impl Cycle {
    /// Returns labels for the promises that had something to check.
    pub(super) fn honours_holds(&self) -> Verdict<Vec<&'static str>> {
        let mut used = Vec::new();
        self.holds_are_allowed()?;
        for request in self
            .start
            .requests
            .iter()
            .filter(|it| self.start.is_served(&it.member) && !self.is_filled(it))
        {
            used.extend(self.hold_begins(request)?.then_some("overtaken"));
            used.extend(self.booking_can_be_met(request)?.then_some("booking"));
            if let Some(hold) = self
                .start
                .hold(request)
                .filter(|_| !request.may_have_lapsed)
            {
                self.hold_stands(request, hold)?;
                // The rest depends on how quota is shared out over time, unless quota has no say.
                if !self.start.is_bounded(&request.member.role) {
                    self.hold_starts_when_it_can(request, hold)?;
                    used.extend(
                        self.start_does_not_slip(request, hold)?
                            .then_some("start_kept"),
                    );
                    used.extend(
                        self.keeps_what_is_free(request, hold)?
                            .then_some("places_kept"),
                    );
                }
            }
        }
        let is_backfill = |agent: &String| {
            self.end
                .holds
                .iter()
                .any(|hold| hold.agents.contains(agent))
        };
        let timed = self
            .grants
            .iter()
            .filter(|it| it.request().is_some_and(|it| it.spec.duration.is_some()));
        used.extend(
            timed
                .flat_map(|grant| &grant.slots)
                .any(|slot| is_backfill(&slot.agent))
                .then_some("backfill"),
        );
        Ok(used)
    }

    fn holds_are_allowed(&self) -> Verdict {
        let mut unpinned = Vec::new();
        let mut any_began = false;
        for request in &self.holders {
            let Some(hold) = self.end.hold(request) else {
                continue;
            };
            ensure(
                self.start.is_served(&request.member),
                "one who is not served holds",
            )?;
            if hold.pins.is_none() {
                ensure(request.spec.hold, "a request holds that may not")?;
                ensure(
                    !unpinned.contains(&&request.member),
                    "a subscription has two holds",
                )?;
                unpinned.push(&request.member);
                any_began |= self.start.hold(request).is_none();
            }
        }
        let most = self.start.settings.max_holds.filter(|_| any_began);
        ensure(
            most.is_none_or(|most| unpinned.len() <= most),
            "a hold begins beyond `max_holds`",
        )
    }

    /// A request that may hold does so before a later one of its queue takes an agent that suits it.
    fn hold_begins(&self, request: &Request) -> Verdict<bool> {
        let start = &self.start;
        let overtaking = self
            .grants
            .iter()
            .filter(|grant| self.overtakes(grant, request));
        let mut agents = overtaking
            .flat_map(|grant| &grant.slots)
            .map(|slot| &slot.agent);
        let others = Vec::from_iter(self.holders.iter().filter(|it| it.id != request.id));
        let is_due = request.seeks_hold()
            && start.wants(request) > 0
            && agents.any(|agent| start.suits(request, start.batch(request).lots[0].part, agent))
            && others.iter().all(|it| it.member != request.member)
            && start
                .settings
                .max_holds
                .is_none_or(|most| others.len() < most)
            && start.has_a_future(request);
        ensure(
            !is_due || self.end.hold(request).is_some(),
            "a request that may hold is overtaken",
        )?;
        Ok(is_due)
    }

    fn hold_stands(&self, request: &Request, hold: &Hold) -> Verdict {
        let must_stand = self.start.must_stand(request, hold);
        ensure(
            !must_stand || self.end.hold(request).is_some(),
            "a hold ends for no reason",
        )
    }

    /// A standing hold goes before all but older ones.
    fn hold_starts_when_it_can(&self, request: &Request, hold: &Hold) -> Verdict {
        let start = &self.start;
        let space = self.beside(start.free_space(), self.elders(hold));
        let batch = start.batch(request);
        let could_start = match hold.pins {
            Some(_) => start
                .open_pins(request)
                .is_some_and(|pins| request.fits(pins, |agent| space[agent].clone())),
            None => !batch.may_be_missed() && start.has_layout(&batch, &space, start.now),
        };
        ensure(!could_start, "a hold that could start does not")
    }

    /// With all that the cycle has handed out, the booked agents have room by the booked start,
    /// and so have the limits.
    fn booking_can_be_met(&self, request: &Request) -> Verdict<bool> {
        let Some((hold, time)) = self
            .end
            .hold(request)
            .and_then(|hold| Some((hold, hold.start?)))
        else {
            return Ok(false);
        };
        let batch = self.end.batch(request);
        let then = self.end.expected_at(time);
        let mut space = then.free_space();
        space.retain(|agent, _| hold.agents.contains(agent));
        ensure(
            time >= self.end.now && self.end.has_layout(&batch, &space, time),
            "a task is in the way of a booking",
        )?;
        // Other tasks of its role count towards a guarantee, which frees the room that was kept for that.
        let role = &request.member.role;
        let may_lose_room = then.is_guaranteed(role) && then.keeps_headroom();
        ensure(
            may_lose_room || then.ledger().is_within_limits(role, &batch.firm()),
            "a limit leaves a booking no room",
        )?;
        Ok(true)
    }

    /// A booked start moves back only if there is no room by then beside older holds.
    fn start_does_not_slip(&self, request: &Request, hold: &Hold) -> Verdict<bool> {
        let start = &self.start;
        let Some(told) = hold.start.map(|time| time.max(start.now)) else {
            return Ok(false);
        };
        let batch = start.batch(request);
        let space = self.beside(start.expected_at(told).free_space(), self.elders(hold));
        let is_owed = !batch.may_be_missed() && start.has_layout(&batch, &space, told);
        let booked = self.end.hold(request).and_then(|hold| hold.start);
        ensure(
            !is_owed || booked.is_some_and(|time| time <= told),
            "a booked start slips",
        )?;
        Ok(is_owed)
    }

    /// The first hold, if it has no booking, has places of which the cycle gave nothing away.
    fn keeps_what_is_free(&self, request: &Request, hold: &Hold) -> Verdict<bool> {
        let start = &self.start;
        let waits = self
            .end
            .hold(request)
            .is_some_and(|hold| hold.start.is_none());
        let is_first = self.elders(hold).next().is_none();
        if !waits || !is_first || self.grants.is_empty() || !start.must_stand(request, hold) {
            return Ok(false);
        }
        let mut space = start.whole_space();
        for (agent, taken) in self.grants.iter().flat_map(|grant| &grant.takes) {
            // Whoever needs more of a scalar than is left has lost some of it.
            let is_taken = |item: &Resource| {
                is_divisible(item)
                    && taken
                        .iter()
                        .any(|it| is_divisible(it) && resized(it, 1) == resized(item, 1))
            };
            let others = only(&space[agent], |item| !is_taken(item)).saturating_sub(taken);
            space.insert(
                agent.clone(),
                plus(&others, &only(&self.end.free(agent), is_taken)),
            );
        }
        let has_places = match &hold.pins {
            Some(pins) => request.fits(pins, |agent| space[agent].clone()),
            None => start.has_layout(&start.batch(request), &space, start.now),
        };
        ensure(has_places, "what a hold keeps is given away")?;
        Ok(true)
    }

    /// The holders that may be served before a standing hold.
    fn elders(&self, hold: &Hold) -> impl Iterator<Item = &Request> {
        self.holders.iter().filter(move |request| {
            self.start.hold(request).is_some_and(|other| {
                let is_older = other.earliest <= hold.latest && hold.pins.is_none();
                other.request != hold.request && (other.pins.is_some() || is_older)
            })
        })
    }
}
