//! Holds: when they begin, what they keep, and when they end.

use std::rc::Rc;

use offerwheel::Resources;

use super::batch::Batch;
use super::placing::Slot;
use super::state::{Hold, Kept, Model, Request};
use crate::fact::Amounts;

/// What comes of serving a hold.
enum Served {
    Filled,
    Waits(Hold),
    Hopeless,
}

impl Model {
    pub(super) fn time_out_holds(&mut self) {
        let (now, timeout) = (self.now, self.settings.hold_timeout);
        for hold in self
            .holds
            .extract_if(.., |hold| hold.began + timeout <= now)
        {
            for request in self
                .requests
                .iter_mut()
                .filter(|request| request.id == hold.request)
            {
                Rc::make_mut(&mut request.spec).hold = false;
            }
        }
    }

    pub(super) fn serve_standing_holds(&mut self) {
        let mut holds = self.holds.clone();
        holds.sort_by_key(|hold| hold.pins.is_none());
        for hold in holds {
            let request = self
                .request(hold.request)
                .expect("holds end with requests")
                .clone();
            let stands = self.is_served(&request.member)
                && match hold.pins.clone() {
                    Some(pins) => self.serve_pins(&request, pins, &hold.victims),
                    None => match self.serve(&hold, &request) {
                        Served::Waits(next) => {
                            let own = self.holds.iter_mut().find(|h| h.request == request.id);
                            *own.expect("it still wants tasks") = next;
                            true
                        }
                        Served::Filled | Served::Hopeless => false,
                    },
                };
            self.holds
                .retain(|other| stands || other.request != hold.request);
        }
    }

    pub(super) fn may_begin_hold(&self, request: &Request) -> bool {
        !self.is_holding(request)
            && !self.holders.contains(&request.member)
            && !self.has_most_holds()
    }

    fn has_most_holds(&self) -> bool {
        self.settings
            .max_holds
            .is_some_and(|most| self.holders.len() >= most)
    }

    /// Begins a hold and serves it. False means that nothing came of it.
    pub(super) fn try_hold(&mut self, request: &Request) -> bool {
        if !self.may_begin_hold(request) {
            self.note(self.has_most_holds(), "max_holds");
            return false;
        }
        match self.serve(&Hold::new(request.id, self.now, None), request) {
            Served::Waits(hold) => self.holds.push(hold),
            Served::Filled => {}
            Served::Hopeless => return false,
        }
        true
    }

    /// Serves a hold that is not pinned.
    fn serve(&mut self, hold: &Hold, request: &Request) -> Served {
        let batch = self.batch(request);
        let booked = if hold.start.is_some() {
            &hold.agents[..]
        } else {
            &[]
        };
        let start = self.has_durations.then(|| self.find_start(&batch, booked));
        let (start, agents) = match start.flatten() {
            Some(start) if start.moment == self.at_once() => {
                self.fill(&batch, &start.slots);
                return Served::Filled;
            }
            Some(start) => {
                self.book(&batch, start.moment, &start.slots);
                (Some(start.moment.time), start.agents)
            }
            None => {
                let nearest = self.search(&batch).pick_slots();
                let Some(nearest) = nearest.filter(|slots| self.could_ever_fill(&batch, slots))
                else {
                    return Served::Hopeless;
                };
                if self.fill_all(&batch, &nearest) {
                    return Served::Filled;
                }
                let others = (self.slots_past_old_tasks(hold, &batch, &nearest))
                    .filter(|slots| self.could_ever_fill(&batch, slots));
                self.note(others.is_some(), "hold_leaves_an_agent");
                let slots = others.unwrap_or(nearest);
                self.keep(request, &slots, false);
                (None, slots.into_iter().map(|slot| slot.agent).collect())
            }
        };
        self.holders.push(request.member.clone());
        Served::Waits(Hold {
            start,
            agents,
            reviews: self.reviews(hold).len(),
            ..hold.clone()
        })
    }

    fn could_ever_fill(&self, batch: &Batch, slots: &[Slot]) -> bool {
        let (ledger, role) = (self.ledger().without_holds(), &batch.request.member.role);
        batch.is_within(|name| ledger.room_if_idle(role, name, |above| self.reserved_to(above)))
            && (self.are_all_tainted(slots) || self.could_ever_reach(batch))
    }

    /// Offers a task in each of `slots`, if all of them fit and quota allows it.
    pub(super) fn fill_all(&mut self, batch: &Batch, slots: &[Slot]) -> bool {
        let ledger = self.ledger();
        let possible = batch.request.fits(slots, |agent| self.offerable(agent))
            && batch.is_within_room(&ledger)
            && (self.are_all_tainted(slots) || batch.is_within_reach(&ledger));
        if possible {
            self.fill(batch, slots);
        }
        possible
    }

    pub(super) fn keep(&mut self, request: &Request, slots: &[Slot], is_pinned: bool) {
        for (agent, shapes) in request.shapes(slots) {
            let free = self.offerable(agent);
            let left = (shapes.iter()).fold(free.clone(), |left, shape| left.saturating_sub(shape));
            let resources = self.cut_to_reach(
                &request.member,
                agent,
                &free.saturating_sub(&left),
                &self.ledger(),
            );
            let needed = (shapes.iter()).fold(Resources::default(), |sum, s| {
                sum.checked_add(s).unwrap_or(sum)
            });
            let kept = Kept {
                request: request.id,
                agent: agent.to_owned(),
                member: request.member.clone(),
                lacking: needed.saturating_sub(&resources),
                resources,
                withheld: Amounts::new(),
            };
            let index = self.kept.len();
            self.kept[index].withheld = self.hand_out(agent, |model| model.kept.push(kept));
        }
        self.keep_room(request, is_pinned && !self.are_all_tainted(slots));
    }
}
