//! Playing a script to a scheduler.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::Debug;

use offerwheel::Allocator;

use crate::script::Script;
use crate::step::Step;

/// Backtraces are cut at this file, since the frames above it say nothing of the scheduler.
pub(crate) const SOURCE: &str = file!();

/// Rounds in which every step is audited. The later ones find what the first has left behind.
const AUDITED_ROUNDS: u64 = 3;

/// What a step comes to. An error fails the check.
///
/// The [crate's documentation](crate) has an example.
pub type StepResult = Result<(), Box<dyn Error>>;

/// Your scheduler, as a leak check drives it. `T` is a kind of step of your own.
///
/// The [crate's documentation](crate) has an example.
pub trait Scheduler<T = Infallible> {
    /// The allocator that it embeds.
    fn allocator(&self) -> &Allocator;

    /// Passes `step` on to your code. It may ignore the kinds that mean nothing to it, and must
    /// ignore those that a later release adds.
    ///
    /// # Errors
    /// Whatever went wrong, which fails the check.
    fn step(&mut self, step: &Step<T>) -> StepResult;
}

pub(crate) fn play<T: Debug>(
    scheduler: &mut impl Scheduler<T>,
    steps: &[Step<T>],
) -> Result<(), String> {
    steps.iter().try_for_each(|step| {
        let outcome = scheduler.step(step);
        outcome.map_err(|error| format!("the step \"{step}\" failed: {error}"))
    })
}

/// Checks the allocator's books after each step, and that they end as they began.
pub(crate) fn check_books<T: Clone + Debug>(
    script: &Script<T>,
    mut scheduler: impl Scheduler<T>,
) -> Result<(), String> {
    let before = scheduler.allocator().stats();
    let rounds = (0..AUDITED_ROUNDS).flat_map(|round| script.round(round));
    let steps = script.opening().into_iter().chain(rounds);
    for step in steps.chain(script.closing(AUDITED_ROUNDS)) {
        play(&mut scheduler, std::slice::from_ref(&step))?;
        let audit = scheduler.allocator().audit();
        audit.map_err(|error| format!("audit fails after the step \"{step}\": {error}"))?;
    }
    match scheduler.allocator().stats() {
        after if after == before => Ok(()),
        after => Err(format!(
            "something is left once all has been removed\n  before: {before:?}\n  after:  {after:?}"
        )),
    }
}
