//! Playing each own step with its prelude, and taking it back before the round ends.

use std::mem;
use std::time::Duration;

use offerwheel::{Allocator, Error, ErrorKind, Time};
use offerwheel_leakcheck::{Cue, Scheduler, Step, StepResult};

use crate::own::Own;

/// Only the end of a round lets so much time pass at once.
const LULL: Duration = Duration::from_secs(30 * 60);

/// A step does not know what the ones before it have used up or changed.
const REFUSALS: &[ErrorKind] = &[
    ErrorKind::InsufficientResources,
    ErrorKind::InvalidOperation,
    ErrorKind::NotOnRequest,
    ErrorKind::QuotaExceeded,
    ErrorKind::UnknownInverseOffer,
];

/// What is to be taken back may have left with its agent or its framework.
const GONE: &[ErrorKind] = &[
    ErrorKind::NotOnRequest,
    ErrorKind::UnknownAgent,
    ErrorKind::UnknownFramework,
];

pub(crate) struct Director<S> {
    pub(crate) scheduler: S,
    now: Time,
    undo: Vec<Step<Own>>,
}

impl<S: Scheduler<Own>> Director<S> {
    pub(crate) fn new(scheduler: S) -> Self {
        Self {
            scheduler,
            now: Time::ZERO,
            undo: Vec::new(),
        }
    }

    fn own(&mut self, own: Own, cue: &Cue) -> StepResult {
        for &first in own.prelude() {
            self.own(first, cue)?;
        }
        let step = |own| Step::Own(own, cue.clone());
        self.undo.extend(own.undo().iter().copied().map(step));
        self.attempt(&step(own), REFUSALS)
    }

    fn attempt(&mut self, step: &Step<Own>, allowed: &[ErrorKind]) -> StepResult {
        let is_allowed = |error: &Error| allowed.contains(&error.kind());
        match self.scheduler.step(step) {
            Err(error) if error.downcast_ref().is_some_and(is_allowed) => Ok(()),
            outcome => outcome,
        }
    }
}

impl<S: Scheduler<Own>> Scheduler<Own> for Director<S> {
    fn allocator(&self) -> &Allocator {
        self.scheduler.allocator()
    }

    fn step(&mut self, step: &Step<Own>) -> StepResult {
        match step {
            Step::Own(own, cue) => self.own(*own, cue),
            Step::TimePasses(now) => {
                if now.duration_since(mem::replace(&mut self.now, *now)) >= LULL {
                    for undo in mem::take(&mut self.undo) {
                        self.attempt(&undo, GONE)?;
                    }
                }
                self.scheduler.step(step)
            }
            _ => self.attempt(step, REFUSALS),
        }
    }
}
