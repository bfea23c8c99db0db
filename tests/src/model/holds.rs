//! What is known of the holds that stand.
//!
//! The allocator shows whether a request holds, and what it has booked. It does not show when a
//! hold ends and the same request begins another in one cycle, so some of this is only bounded.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use offerwheel::Time;

use super::advice::AdviceSpec;
use super::batch::{Batch, Lot};
use super::placing::Slot;
use super::state::{Model, Request, RequestId};
use crate::call::{Member, RequestSpec};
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
    /// The start that it booked in the last cycle, on which agents, and for which tasks.
    pub(super) start: Option<Time>,
    pub(super) agents: BTreeSet<String>,
    pub(super) lots: Vec<Lot>,
    /// The first cycle that found its framework or one of its agents inactive.
    pub(super) absent_since: Option<Time>,
    /// Whether the last call may have ended the hold. The model knows too little to be sure.
    is_in_doubt: bool,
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
            agents: BTreeSet::new(),
            lots: Vec::new(),
            absent_since: None,
            is_in_doubt: false,
        }
    }
}

impl Request {
    pub(super) fn unfilled_since(&self) -> Option<Time> {
        Some(
            self.filled
                .or(self.since)?
                .max(self.spec.not_before.unwrap_or(Time::ZERO)),
        )
    }

    /// Whether `other` could have its hold, or the places that are pinned for it.
    pub(super) fn yields_to(&self, other: &Self) -> bool {
        other.member == self.member
            && !other.is_early
            && !self.is_early
            && other.spec.priority > self.spec.priority
            && other.spec.hold != Some(false)
    }
}

impl Model {
    pub(super) fn hold(&self, request: &Request) -> Option<&Hold> {
        self.holds.iter().find(|hold| hold.request == request.id)
    }

    /// The holds that the request has, or could take over.
    pub(super) fn holds_open_to(&self, request: &Request) -> impl Iterator<Item = &Hold> {
        self.holds.iter().filter(|hold| {
            (self.request(hold.request)).is_some_and(|it| {
                it.family() == request.family() || (it.yields_to(request) && !self.is_window(hold))
            })
        })
    }

    /// Whether the request says that it holds, or has gone unfilled for long enough to.
    pub(super) fn may_hold(&self, request: &Request) -> bool {
        let wait = request.unfilled_since().zip(self.settings.hold_after);
        let is_due = wait.is_some_and(|(since, wait)| since + wait <= self.now);
        (request.spec.hold).unwrap_or(is_due && self.on_offer(request) == 0)
    }

    /// Ends the hold of a request that is being filled. Returns how long it is sure to have stood for `slots`.
    pub(super) fn end_hold_with(&mut self, request: &Request, slots: &[Slot]) -> Duration {
        let is_sure = self.wants(request) == slots.len() as u64
            && !self.requests.iter().any(|it| request.yields_to(it));
        let hold = self.holds.extract_if(.., |hold| hold.request == request.id);
        (hold.last().filter(|_| is_sure))
            .map_or(Duration::ZERO, |hold| self.now.duration_since(hold.latest))
    }

    pub(super) fn pin(&mut self, advice: &AdviceSpec) {
        let earlier = self
            .holds
            .extract_if(.., |hold| hold.request == advice.id)
            .last();
        // The new hold replaces one that another of the request's alternatives had, unless that is pinned.
        let request = self.request(advice.id).expect("the advice is not stale");
        let family = Vec::from_iter(self.family(request).map(|it| it.id));
        self.holds
            .retain(|hold| hold.pins.is_some() || !family.contains(&hold.request));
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
            !hold.victims.is_empty()
                && hold.victims.iter().all(|&key| self.task(key).is_none())
                && hold.pins.is_some()
        })
    }

    /// Whether the request's hold is pinned, and the tasks that are ending will make room there.
    fn awaits_victims(&self, request: &Request, hold: &Hold) -> bool {
        let then = self.expected_at(self.now);
        let is_awaited = |key: &u64| self.task(*key).is_some_and(|it| self.is_about_to_end(it));
        let batch = self.batch(request);
        hold.victims.iter().any(is_awaited)
            && hold.victims.iter().all(|&key| then.task(key).is_none())
            && self.holds.iter().filter(|it| it.pins.is_some()).count() == 1
            && !self.requests.iter().any(|it| request.yields_to(it))
            && batch.is_within_room(&then.ledger())
            && !batch.borrows(&self.ledger(), false)
            && (self.open_pins(request)).is_some_and(|pins| request.fits(pins, |it| then.room(it)))
    }

    /// Whether the request is sure to find places and quota once all tasks have ended.
    pub(super) fn has_a_future(&self, request: &Request) -> bool {
        let batch = self.batch(request);
        let idle = self.expected_at(Time::MAX);
        !batch.may_be_missed()
            && self.allows_at(&batch, Time::MAX)
            && self.has_layout(&batch, &idle.free_space(), Time::MAX)
    }

    /// Whether quota is sure to allow the batch anywhere by then, if no hold comes between. A booking
    /// does not count on guarantees that exceed the cluster, nor on an overcommitted agent for headroom.
    pub(super) fn allows_at(&self, batch: &Batch, time: Time) -> bool {
        if self.quotas.is_empty() && !batch.needs_the_pool() {
            return true;
        }
        let is_overcommitted = |agent: &String| {
            let mut tasks = self.tasks_on(agent).map(|task| &task.spec.resources);
            tasks
                .try_fold(self.agents[agent].total.clone(), |left, it| {
                    left.checked_sub(it)
                })
                .is_none()
        };
        let then = self.expected_at(time);
        let ledger = then.ledger();
        batch.is_within_room(&ledger)
            && batch.is_within(|name| ledger.left_by_others(&batch.request.member.role, name))
            && !batch.borrows(&self.ledger(), false)
            && !(self.keeps_headroom() && self.agents.keys().any(is_overcommitted))
    }

    /// Whether the hold's framework or one of its agents is inactive.
    pub(super) fn misses_someone(&self, request: &Request, hold: &Hold) -> bool {
        !self.frameworks[&request.member.framework].active
            || hold.agents.iter().any(|agent| !self.agents[agent].active)
    }

    pub(super) fn is_in_grace(&self, request: &Request, hold: &Hold) -> bool {
        self.misses_someone(request, hold)
            && self.now < hold.absent_since.unwrap_or(self.now) + self.settings.hold_grace
            && self
                .subscription(&request.member)
                .is_some_and(|it| !it.suppressed)
    }

    /// Whether the hold must outlast the cycle that starts here, unless it is filled.
    pub(super) fn must_stand(&self, request: &Request, hold: &Hold) -> bool {
        let has_prospects = || match hold.pins {
            Some(_) => self.awaits_victims(request, hold),
            None => self.has_a_future(request),
        };
        (self.is_in_grace(request, hold) && hold.lots == self.batch(request).lots)
            || (self.is_served(&request.member) && has_prospects())
    }

    /// The hold that a request has after the cycle that starts here, and that leaves it `lots` to wait for.
    pub(super) fn next_hold(
        &self,
        request: &Request,
        (booking, lots): (&BookingFact, Vec<Lot>),
        was_filled: bool,
    ) -> Hold {
        let handed_on = self
            .holds_open_to(request)
            .filter(|hold| hold.pins.is_none());
        let mut hold = match self.hold(request) {
            Some(own) if self.is_recovering() => return own.clone(),
            Some(own) => own.clone(),
            None => Hold::new(request.id, self.now),
        };
        hold.earliest = handed_on.fold(hold.earliest, |earliest, it| earliest.min(it.earliest));
        let may_pass =
            || !self.has_window(request) && self.requests.iter().any(|it| request.yields_to(it));
        if let Some(time) = request.spec.not_before.filter(|_| request.is_early) {
            hold.earliest = time;
            hold.latest = time;
        } else if was_filled || !self.must_stand(request, &hold) || may_pass() {
            hold.latest = self.now;
            hold.pins = hold.pins.map(|_| Vec::new());
        }
        hold.start = booking.start;
        hold.agents = booking.agents.clone();
        hold.lots = lots;
        let since = hold.absent_since.unwrap_or(self.now);
        hold.absent_since = self.misses_someone(request, &hold).then_some(since);
        hold
    }

    /// Ends the holds that do not outlive a `request` call.
    pub(super) fn end_holds_outdated_by(&mut self, member: &Member, spec: &RequestSpec) {
        let mut holds = std::mem::take(&mut self.holds);
        holds.retain_mut(|hold| {
            let old = self
                .request(hold.request)
                .filter(|it| it.member == *member && it.spec.key == spec.key);
            let Some(old) = old else {
                return true;
            };
            let is_moved = spec.not_before != old.spec.not_before;
            if spec.not_before > Some(self.last_cycle) {
                return self.is_window(hold) && !is_moved && spec.hold == Some(true);
            }
            let is_refused = spec.hold == Some(false);
            hold.is_in_doubt = (is_refused && hold.pins.as_ref().is_some_and(Vec::is_empty))
                || (is_moved && self.may_be_window(hold));
            hold.pins.is_some() || !(is_refused || (is_moved && self.is_window(hold)))
        });
        self.holds = holds;
    }

    /// Takes from the allocator whether that call has ended a hold that is in doubt.
    pub(crate) fn settle_unknown_holds(&mut self, is_holding: impl Fn(&Member, u64) -> bool) {
        let requests = &self.requests;
        self.holds.retain_mut(|hold| {
            let is_in_doubt = std::mem::take(&mut hold.is_in_doubt);
            let stands =
                |it: &Request| it.id == hold.request && is_holding(&it.member, it.spec.key);
            !is_in_doubt || requests.iter().any(stands)
        });
    }

    pub(super) fn time_out_holds(&mut self) {
        let timeout = self.settings.hold_timeout;
        let is_due = |began: Time| timeout.is_some_and(|timeout| began + timeout <= self.now);
        for request in &mut self.requests {
            let family =
                request.family()..request.family() + request.spec.alternatives.len().max(1) as u64;
            for hold in self
                .holds
                .iter()
                .filter(|hold| family.contains(&hold.request))
            {
                request.may_have_lapsed |= is_due(hold.earliest);
                if is_due(hold.latest) {
                    Rc::make_mut(&mut request.spec).hold = Some(false);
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
