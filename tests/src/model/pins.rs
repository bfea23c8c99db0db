//! Holds that are pinned by committed advice.

use super::batch::{Batch, Lot};
use super::placing::Slot;
use super::state::{Model, Request};

impl Model {
    /// True means that the hold stands.
    pub(super) fn serve_pins(
        &mut self,
        request: &Request,
        pins: Vec<Slot>,
        victims: &[u64],
    ) -> bool {
        let mut kept = Vec::new();
        for pin in pins.into_iter().rev() {
            if self.suits(request, pin.part, &pin.agent)
                && count(&kept, pin.part) < self.part_wants(request, pin.part)
            {
                kept.insert(0, pin);
            }
        }
        let is_whole = request
            .parts()
            .all(|part| count(&kept, part) >= self.missing(request, part));
        if !is_whole || !self.keeps_to_domains(request, &kept) {
            return false;
        }
        let left = self.fill_pins(request, kept);
        if left.is_empty() || !self.is_room_coming(request, &left, victims) {
            return false;
        }
        self.keep(request, &left, true);
        for hold in self
            .holds
            .iter_mut()
            .filter(|hold| hold.request == request.id)
        {
            hold.pins = Some(left.clone());
        }
        true
    }

    /// Offers the gang's tasks all at once, and then the others one by one. Returns the pins that are left.
    pub(super) fn fill_pins(&mut self, request: &Request, pins: Vec<Slot>) -> Vec<Slot> {
        let (mut gang, mut others) = (Vec::new(), Vec::new());
        for pin in pins.iter().cloned() {
            let is_missing = count(&gang, pin.part) < self.missing(request, pin.part);
            if is_missing { &mut gang } else { &mut others }.push(pin);
        }
        let lots = request.parts().map(|part| Lot {
            part,
            tasks: count(&gang, part),
        });
        let batch = Batch {
            request: request.clone(),
            lots: lots.filter(|lot| lot.tasks > 0).collect(),
            is_missing: true,
        };
        if !gang.is_empty() && !self.fill_all(&batch, &gang) {
            return pins;
        }
        others.retain(|pin| {
            !self.fill_all(&Batch::single(request, pin.part), std::slice::from_ref(pin))
        });
        others
    }

    /// Whether the pins, with the tasks that are placed, keep to `within` and `at_most`.
    pub(super) fn keeps_to_domains(&self, request: &Request, pins: &[Slot]) -> bool {
        let batch = Batch::single(request, 0);
        let (search, agents) = (
            self.search(&batch),
            Vec::from_iter(pins.iter().map(|pin| &*pin.agent)),
        );
        let is_within = |attribute: &String| {
            agents.is_empty()
                || search
                    .open_domains(attribute, &agents)
                    .iter()
                    .any(|domain| domain.len() == agents.len())
        };
        request.spec.within.iter().all(is_within)
            && (0..pins.len()).all(|at| search.crowding(&pins[..at], &pins[at].agent).is_some())
    }

    fn is_room_coming(&self, request: &Request, pins: &[Slot], victims: &[u64]) -> bool {
        let mut ending = self.tasks.iter().filter(|task| task.ending);
        if ending.any(|task| victims.contains(&task.spec.key)) {
            return true;
        }
        let mut later = self.clone();
        later.tasks.retain(|task| !task.ending);
        (1..=pins.len()).any(|end| {
            let last = &pins[end - 1];
            let alike = pins[..end]
                .iter()
                .filter(|pin| (pin.part, &pin.agent) == (last.part, &last.agent));
            let alike = Vec::from_iter(alike.cloned());
            let fits = |model: &Model| request.fits(&alike, |agent| model.offerable(agent));
            fits(&later) && !fits(self)
        })
    }
}

pub(super) fn count(pins: &[Slot], part: usize) -> u64 {
    pins.iter().filter(|pin| pin.part == part).count() as u64
}
