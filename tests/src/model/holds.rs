//! Holds, both those that begin in a pass and those pinned by committed advice.

use std::collections::BTreeMap;

use offerwheel::Resources;

use super::batch::Batch;
use super::placing::Slot;
use super::state::{Hold, Kept, Model, Request};
use crate::fact::Amounts;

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
                request.spec.hold = false;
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
                && match hold.pins {
                    Some(pins) => request.spec.takes_advice() && self.serve_pins(&request, pins),
                    None => {
                        let batch = self.batch(&request);
                        self.pick_slots(&batch)
                            .is_some_and(|s| self.serve_slots(&batch, &s))
                    }
                };
            self.holds
                .retain(|other| stands || other.request != hold.request);
        }
    }

    /// Begins a hold and serves it. False means that nothing came of it.
    pub(super) fn try_hold(&mut self, request: &Request) -> bool {
        let in_the_way = |hold: &Hold| {
            let holder = self.request(hold.request).map(|other| &other.member);
            hold.request == request.id || (hold.pins.is_none() && holder == Some(&request.member))
        };
        if self.holds.iter().any(in_the_way) {
            return false;
        }
        let batch = self.batch(request);
        let Some(slots) = self.pick_slots(&batch) else {
            return false;
        };
        if self.serve_slots(&batch, &slots) {
            self.holds.push(Hold {
                request: request.id,
                began: self.now,
                pins: None,
            });
        }
        true
    }

    /// The slots picked, or nothing if the hold could never be filled.
    fn pick_slots(&self, batch: &Batch) -> Option<Vec<Slot>> {
        let slots = self.search(batch).pick_slots()?;
        let (idle, role) = (self.idle_ledger(), &batch.request.member.role);
        let possible = self.is_within_room(batch)
            && (self.are_all_tainted(&slots) || batch.is_within(|name| idle.reach(role, name)));
        possible.then_some(slots)
    }

    /// Offers the slots or keeps what is free of them. True means that the hold stands.
    fn serve_slots(&mut self, batch: &Batch, slots: &[Slot]) -> bool {
        let filled = self.fill_all(batch, slots);
        if !filled {
            self.keep(&batch.request, slots);
        }
        !filled
    }

    /// True means that the hold stands.
    fn serve_pins(&mut self, request: &Request, pins: Vec<String>) -> bool {
        let wants = usize::try_from(self.wants(request)).unwrap_or(usize::MAX);
        let batch = self.batch(request);
        let mut pins: Vec<Slot> = pins.iter().map(|agent| Slot::new(0, agent)).collect();
        pins.retain(|pin| self.suits(request, pin.part, &pin.agent));
        pins.drain(..pins.len().saturating_sub(wants));
        if !request.spec.gang {
            pins.retain(|pin| !self.fill_all(&batch, std::slice::from_ref(pin)));
        } else if pins.len() < wants || self.fill_all(&batch, &pins) {
            return false;
        }
        if pins.is_empty() || !self.tasks.iter().any(|task| task.ending) {
            return false;
        }
        self.keep(request, &pins);
        for hold in self
            .holds
            .iter_mut()
            .filter(|hold| hold.request == request.id)
        {
            hold.pins = Some(pins.iter().map(|pin| pin.agent.clone()).collect());
        }
        true
    }

    /// Offers a task in each of `slots`, if all of them fit and quota allows it.
    pub(super) fn fill_all(&mut self, batch: &Batch, slots: &[Slot]) -> bool {
        let fit = shapes(&batch.request, slots).iter().all(|(agent, shapes)| {
            let mut shapes = shapes.iter();
            (shapes.try_fold(self.offerable(agent), |left, s| left.checked_sub(s))).is_some()
        });
        let possible = fit
            && self.is_within_room(batch)
            && (self.are_all_tainted(slots) || self.is_within_reach(batch));
        if possible {
            self.fill(batch, slots);
        }
        possible
    }

    fn keep(&mut self, request: &Request, slots: &[Slot]) {
        for (agent, shapes) in shapes(request, slots) {
            let free = self.offerable(agent);
            let left = (shapes.iter()).fold(free.clone(), |left, shape| left.saturating_sub(shape));
            let kept = Kept {
                request: request.id,
                agent: agent.to_owned(),
                member: request.member.clone(),
                resources: self.cut_to_reach(&request.member, agent, &free.saturating_sub(&left)),
                withheld: Amounts::new(),
            };
            let index = self.kept.len();
            self.kept[index].withheld = self.hand_out(agent, |model| model.kept.push(kept));
        }
    }
}

/// The shapes of the tasks that `slots` put on each agent.
fn shapes<'a>(request: &'a Request, slots: &'a [Slot]) -> BTreeMap<&'a str, Vec<&'a Resources>> {
    let mut shapes = BTreeMap::<_, Vec<_>>::new();
    for Slot { part, agent } in slots {
        shapes
            .entry(&**agent)
            .or_default()
            .push(request.shape(*part));
    }
    shapes
}
