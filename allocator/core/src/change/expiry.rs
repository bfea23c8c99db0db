//! The start of a cycle: ending what is due.

use offerwheel_timer::{Expired, TimerId};

use super::Cluster;
use crate::index::Change;
use crate::state::{OtherTimer, Timer};

use crate::value::{OfferIx, Time};

impl Cluster {
    /// Begins a cycle at `now`, and ends the timers that are due.
    #[inline]
    pub(crate) fn expire(&mut self, now: Time) {
        self.pass_time(now);
        self.state.counters.cycles += 1;
        self.index.now = self.state.now;
        if !self.state.unsettled && self.state.has_time_moved_holds() {
            self.state.unsettled =
                !self.state.holds.is_empty() || self.index.anyone_may_hold(&self.state);
        }
        let before = std::mem::replace(&mut self.state.last_cycle, self.state.now);
        if self.state.requests.any_deferred() {
            self.queue_requests_due_since(before);
        }
        if self.state.requests.any_undated() {
            self.date_requests();
        }
        while let Some(agent) = self.state.maintenance.pop_ended(self.state.now) {
            self.state.unsettled |= self.state.requests.len() > 0;
            self.tell(Change::WindowEnded(agent));
        }
        if let Some(first) = self.pop_due() {
            self.end_due_timers(first);
        }
    }

    #[inline(never)]
    fn date_requests(&mut self) {
        for request in self.state.requests.date(self.state.now) {
            self.tell(Change::RequestDated(request));
        }
    }

    #[inline(never)]
    fn queue_requests_due_since(&mut self, last_cycle: Time) {
        let later = self.state.requests.due_after(last_cycle);
        for (_, request) in Vec::from_iter(later.take_while(|&(due, _)| due <= self.state.now)) {
            self.tell(Change::RequestSet(request));
            self.unsettle();
        }
    }

    #[inline]
    fn pop_due(&mut self) -> Option<Expired<Timer>> {
        self.state.timers.pop_expired(self.state.now.as_millis())
    }

    fn end_due_timers(&mut self, first: Expired<Timer>) {
        let cycle = self.state.counters.cycles;
        let mut too_new = Vec::new();
        let mut timed_out = Vec::new();
        let mut next = Some(first);
        while let Some(due) = next {
            if due.value.is_new_in(cycle) {
                too_new.push(due);
            } else {
                timed_out.extend(self.end_timer(due.id, &due.value));
            }
            next = self.pop_due();
        }
        self.keep_for_this_cycle(too_new);

        // Offers end in the order of their ids, whatever the order of their timers.
        timed_out.sort_unstable_by_key(|&offer| self.state.offers.id(offer));
        for offer in timed_out {
            self.note_timeout(offer);
            self.announce_rescind(offer);
            self.take_back(offer, self.default_refusal(), cycle - 1);
        }
    }

    /// Acts on a timer that is due. An offer that has timed out is returned instead, since offers
    /// end after all the filters.
    #[inline]
    fn end_timer(&mut self, id: TimerId, timer: &Timer) -> Option<OfferIx> {
        self.unsettle();
        match *timer {
            Timer::Filter(ref filter) => {
                let were_last = self.state.filters.expire(id, filter);
                let member = filter.member;
                let agent = filter.agent;
                self.tell(Change::FiltersEnded {
                    member,
                    agents: &[agent],
                    count: 1,
                    were_last,
                });
            }
            Timer::Other(OtherTimer::InverseFilter(ref filter)) => {
                let state = &mut self.state;
                (state.maintenance).unfilter(&mut state.timers, filter.agent, filter.framework);
            }
            Timer::Other(OtherTimer::HoldTimeout(request)) => self.give_up_hold(request),
            Timer::Other(OtherTimer::Recovery) => self.end_recovery(),
            Timer::Other(OtherTimer::OfferTimeout(offer)) => return Some(offer),
        }
        None
    }

    /// Puts filters that no cycle has seen yet back on the wheel, still overdue, so that they hold
    /// for this cycle.
    ///
    /// Otherwise a short filter could lapse between two slow cycles, and whoever set it would be
    /// offered the same agent for ever.
    fn keep_for_this_cycle(&mut self, too_new: Vec<Expired<Timer>>) {
        let state = &mut self.state;
        let mut filters = Vec::new();
        for due in too_new {
            match due.value {
                Timer::Filter(filter) => filters.push((due.id, due.deadline, filter)),
                Timer::Other(OtherTimer::InverseFilter(filter)) => {
                    let id = state.timers.insert(due.deadline, (*filter).into());
                    (state.maintenance).set_filter(filter.agent, filter.framework, id);
                }
                Timer::Other(_) => unreachable!("only filters wait for a cycle"),
            }
        }
        state.filters.put_back(&mut state.timers, filters);
    }
}
