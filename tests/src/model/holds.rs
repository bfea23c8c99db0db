//! What is known of the holds that stand.
//!
//! The allocator shows whether a request holds, and what it has booked. It does not show when a
//! hold ends and the same request begins another in one cycle, so some of this is only bounded.

use std::rc::Rc;

use offerwheel::Time;

use super::advice::AdviceSpec;
use super::placing::Slot;
use super::state::{Model, Request, RequestId};
use crate::call::Member;
use crate::fact::BookingFact;

#[derive(Clone, Debug)]
pub(crate) struct Hold {
    pub(super) request: RequestId,
    /// It began no earlier than this.
    pub(super) earliest: Time,
    /// It began no later than this.
    pub(super) latest: Time,
    /// The places of committed advice. An empty list means that it may be pinned, to any places.
    pub(super) pins: Option<Vec<Slot>>,
    pub(super) victims: Vec<u64>,
    /// The start that it booked in the last cycle, and on which agents.
    pub(crate) start: Option<Time>,
    pub(crate) agents: Vec<String>,
}

impl Hold {
    fn new(request: RequestId, began: Time) -> Self {
        Self {
            request,
            earliest: began,
            latest: began,
            pins: None,
            victims: Vec::new(),
            start: None,
            agents: Vec::new(),
        }
    }
}

impl Request {
    /// Whether it is sure to have the right to hold.
    pub(super) fn seeks_hold(&self) -> bool {
        self.spec.hold && !self.may_have_lapsed
    }
}

impl Model {
    pub(super) fn hold(&self, request: &Request) -> Option<&Hold> {
        self.holds.iter().find(|hold| hold.request == request.id)
    }

    pub(super) fn pin(&mut self, advice: &AdviceSpec) {
        let earlier = self
            .holds
            .extract_if(.., |hold| hold.request == advice.id)
            .last();
        // A second commit may add to the pins of the first.
        let adds = earlier.is_some_and(|hold| hold.pins.is_some());
        self.holds.push(Hold {
            pins: Some(if adds { Vec::new() } else { advice.pins() }),
            victims: advice.victims().collect(),
            ..Hold::new(advice.id, self.now)
        });
    }

    /// The pins of the request's hold, if they are known and it can still use them all.
    pub(super) fn open_pins(&self, request: &Request) -> Option<&[Slot]> {
        let pins = self.hold(request)?.pins.as_deref()?;
        let are_open = !pins.is_empty()
            && self.wants_just(request, pins)
            && pins
                .iter()
                .all(|pin| self.suits(request, pin.part, &pin.agent))
            && self.keeps_to_domains(request, pins);
        are_open.then_some(pins)
    }

    /// Whether the request's hold is pinned, and its victims have all ended. Only limits then bound it.
    pub(super) fn has_seen_victims_end(&self, request: &Request) -> bool {
        self.hold(request).is_some_and(|hold| {
            hold.pins.is_some() && hold.victims.iter().all(|&key| self.task(key).is_none())
        })
    }

    /// Whether the request's hold is pinned, and a victim has yet to end.
    fn awaits_victims(&self, request: &Request) -> bool {
        let is_ending = |key: &u64| self.task(*key).is_some_and(|task| task.ending);
        self.open_pins(request).is_some()
            && self
                .hold(request)
                .is_some_and(|hold| hold.victims.iter().any(is_ending))
    }

    /// Whether a hold that is not pinned is sure to find places and quota for the request on an idle
    /// cluster. One for several parts picks its places with no going back, and so may find none.
    pub(super) fn has_a_future(&self, request: &Request) -> bool {
        let batch = self.batch(request);
        batch.lots.len() == 1
            && !self.is_bounded(&request.member.role)
            && self.has_layout(&batch, &self.whole_space(), self.now)
    }

    /// Whether the request's hold must outlast the cycle that starts here, unless it is filled.
    pub(super) fn must_stand(&self, request: &Request, hold: &Hold) -> bool {
        match hold.pins {
            Some(_) => self.awaits_victims(request),
            None => self.has_a_future(request),
        }
    }

    /// The hold that a request has after the cycle that starts here.
    pub(super) fn next_hold(
        &self,
        request: &Request,
        booking: &BookingFact,
        was_filled: bool,
    ) -> Hold {
        let mut hold = self
            .hold(request)
            .cloned()
            .unwrap_or_else(|| Hold::new(request.id, self.now));
        if was_filled || !self.must_stand(request, &hold) {
            hold.latest = self.now;
            hold.pins = hold.pins.map(|_| Vec::new());
        }
        hold.start = booking.start;
        hold.agents = booking.agents.iter().cloned().collect();
        hold
    }

    /// Follows a `request` call, which may end a hold unless that is pinned.
    pub(crate) fn settle_unknown_holds(&mut self, is_holding: impl Fn(&Member, u64) -> bool) {
        let requests = &self.requests;
        self.holds.retain(|hold| {
            let stands = |it: &Request| {
                it.id == hold.request && (it.spec.hold || is_holding(&it.member, it.spec.key))
            };
            !hold.pins.as_ref().is_some_and(Vec::is_empty) || requests.iter().any(stands)
        });
    }

    pub(super) fn time_out_holds(&mut self) {
        let is_due = |began: Time| began + self.settings.hold_timeout <= self.now;
        for request in &mut self.requests {
            for hold in self.holds.iter().filter(|hold| hold.request == request.id) {
                request.may_have_lapsed |= is_due(hold.earliest);
                if is_due(hold.latest) {
                    Rc::make_mut(&mut request.spec).hold = false;
                }
            }
        }
        self.holds.retain(|hold| !is_due(hold.latest));
    }

    pub(super) fn end_idle_holds(&mut self) {
        let mut holds = std::mem::take(&mut self.holds);
        holds.retain(|hold| {
            self.request(hold.request)
                .is_some_and(|it| self.wants(it) > 0)
        });
        self.holds = holds;
    }
}
