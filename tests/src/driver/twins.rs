//! Allocators that are saved and restored, beside one that never is.
//!
//! The model leaves much open, such as ids, the order of events, the places of tasks and the choice
//! of victims. The twins must agree in those too. One is restored now and then. Another is restored
//! before every cycle, which rebuilds its indexes, so no cache can have a say in what it decides.

use offerwheel::{Advice, Allocator, Event, Time};

use super::pair::Step;
use super::subject::Subject;
use crate::call::{Call, Settings};

/// What comes of saving `allocator` and restoring it.
pub(super) fn restored(allocator: &Allocator) -> Result<Allocator, String> {
    Allocator::restore(&allocator.save()).map_err(|error| format!("restore: {error}"))
}

/// Takes the steps on all twins.
pub(super) fn compare(settings: &Settings, steps: &[Step]) -> Result<(), String> {
    let [mut kept, mut other, mut rebuilt] = [(); 3].map(|()| Twin::new(settings));
    for (at, step) in steps.iter().enumerate() {
        if matches!(
            step,
            Step::Call(Call::Allocate) | Step::Unpolled(Call::Allocate)
        ) {
            rebuilt.core.allocator = restored(&rebuilt.core.allocator)?;
        }
        let wanted = kept.take(step);
        for (twin, after) in [(&mut other, "a restore"), (&mut rebuilt, "a rebuild")] {
            let got = twin.take(step);
            if got != wanted {
                return Err(format!(
                    "step {at} gives {wanted:?}, but after {after} {got:?}"
                ));
            }
        }
        if matches!(step, Step::Rebuild) || at + 1 == steps.len() {
            if other.core.allocator.save() != kept.core.allocator.save() {
                return Err(format!(
                    "after step {at}, a restored allocator saves other bytes"
                ));
            }
            other.core.allocator = restored(&other.core.allocator)?;
        }
    }
    Ok(())
}

struct Twin {
    core: Subject,
    clock: Time,
    advice: Vec<Advice>,
}

impl Twin {
    fn new(settings: &Settings) -> Self {
        Self {
            core: Subject::new(settings),
            clock: Time::ZERO,
            advice: Vec::new(),
        }
    }

    /// Returns what the caller sees of the step.
    fn take(&mut self, step: &Step) -> (Option<offerwheel::Result<()>>, Vec<Advice>, Vec<Event>) {
        let mut result = None;
        match step {
            Step::Call(call) | Step::Unpolled(call) => result = self.core.apply(call, self.clock),
            Step::Clock(time) => self.clock = *time,
            Step::Reclaim => self.advice = self.core.allocator.reclaim(self.clock),
            Step::Commit(index) => {
                let advice = self.advice.get(*index);
                result = advice.map(|advice| self.core.allocator.commit(advice, self.clock));
            }
            Step::Explain | Step::Metrics | Step::Rebuild => {}
        }
        let polls = matches!(step, Step::Call(_) | Step::Commit(_));
        let events = std::iter::from_fn(|| polls.then(|| self.core.allocator.poll_event())?);
        (result, self.advice.clone(), events.collect())
    }
}
