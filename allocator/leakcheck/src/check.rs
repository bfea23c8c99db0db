//! The runner.

use std::fmt::Debug;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed};

use crate::failure::Failure;
use crate::fault;
use crate::heap::{growth, is_dhat_global, rounds_to_fail};
use crate::play::{Scheduler, check_books};
use crate::script::Script;
use crate::strategy::scripts;
use crate::{isolation, sites};

const GROWS: &str = "the live heap keeps growing, by about ";
const NOT_DHAT: &str = "\
dhat is not the global allocator, so the heap cannot be measured. Add this to the test's crate:

    #[global_allocator]
    static HEAP: offerwheel_leakcheck::Alloc = offerwheel_leakcheck::Alloc;
";

/// Runs the default [`LeakCheck`] on [`scripts`]. `new` makes a scheduler with nothing in it.
///
/// The [crate's documentation](crate) has an example.
///
/// # Panics
/// With the report, if the check fails.
#[track_caller]
pub fn assert_no_leaks<S: Scheduler>(new: impl Fn() -> S) {
    if let Err(failure) = LeakCheck::new().run(scripts(), new) {
        panic!("{failure}");
    }
}

/// A leak check, with its settings.
///
/// The environment variables `PROPTEST_CASES` and `PROPTEST_RNG_SEED` go before the number of cases
/// and the seed, for a longer or another run.
///
/// A fault goes to standard error as soon as it is found. The search for a shorter script then stops
/// after 400 tries or 30 seconds, or as `PROPTEST_MAX_SHRINK_ITERS` and `PROPTEST_MAX_SHRINK_TIME` say.
///
/// ```
/// use offerwheel_leakcheck::{Failure, LeakCheck, Scheduler, scripts};
///
/// fn check_thoroughly<S: Scheduler + Default>() -> Result<(), Failure> {
///     LeakCheck::new().cases(500).seed(7).warm_up(20).run(scripts(), S::default)
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LeakCheck {
    cases: u32,
    seed: u64,
    warm_up: u64,
}

impl LeakCheck {
    /// 64 cases from a fixed seed, each with a warm-up of 6 rounds.
    pub fn new() -> Self {
        Self {
            cases: 64,
            seed: 0,
            warm_up: 6,
        }
    }

    /// How many scripts to try.
    pub fn cases(self, cases: u32) -> Self {
        Self { cases, ..self }
    }

    /// Which scripts to try. Checks with the same seed get the same ones.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How many rounds come before the first reading, at least 1.
    ///
    /// A script passes in 3 times as many rounds if the heap has stopped growing, and fails after 81
    /// times as many. Raise it if the scheduler has a bounded cache that takes longer to fill, or a
    /// collection whose first capacity would hide a leak for that long.
    pub fn warm_up(self, rounds: u64) -> Self {
        Self {
            warm_up: rounds.max(1),
            ..self
        }
    }

    /// Plays `scripts` to schedulers that `new` makes, with nothing in them.
    ///
    /// Under `cargo test` it runs the calling test once more, alone in a new process, since the
    /// heap of other tests would count too.
    ///
    /// # Errors
    /// If the live heap keeps growing, a step or an audit fails or panics, the allocator has
    /// anything left at the end, or [`Alloc`](crate::Alloc) is not the global allocator.
    pub fn run<T: Clone + Debug, S: Scheduler<T>>(
        &self,
        scripts: impl Strategy<Value = Script<T>>,
        new: impl Fn() -> S,
    ) -> Result<(), Failure> {
        isolation::run_alone(|progress| {
            if !is_dhat_global() {
                return Err(Failure(NOT_DHAT.into()));
            }
            let books = |script: &Script<T>| check_books(script, new());
            let books = fault::search(self.config(), &scripts, books, progress)?;
            // The heap gets a search of its own, since only a script that makes it grow shows where
            // the leak is.
            let heap = |script: &Script<T>| self.check_heap(script, &new);
            let heap = fault::search(self.config(), &scripts, heap, progress)?;
            let report = match (heap, books) {
                (Some(heap), books) if heap.why.starts_with(GROWS) => {
                    progress.tell("finding where the bytes were allocated");
                    let sites = self.sites(&heap.script, new());
                    let also = books.map(|books| format!("\nAlso, {books}"));
                    format!("{heap}{sites}{}", also.unwrap_or_default())
                }
                (_, Some(fault)) | (Some(fault), None) => fault.to_string(),
                (None, None) => return Ok(()),
            };
            Err(Failure(report))
        })
    }

    fn config(&self) -> Config {
        proptest::test_runner::contextualize_config(Config {
            cases: self.cases,
            rng_seed: RngSeed::Fixed(self.seed),
            failure_persistence: None,
            // Each failing try plays hundreds of rounds, and a short script takes few of them.
            max_shrink_iters: 400,
            max_shrink_time: 30_000,
            ..Config::default()
        })
    }

    fn check_heap<T: Clone + Debug, S: Scheduler<T>>(
        &self,
        script: &Script<T>,
        new: impl Fn() -> S,
    ) -> Result<(), String> {
        match growth(script, new, self.warm_up)? {
            None => Ok(()),
            Some(bytes) => Err(format!("{GROWS}{bytes:.0} bytes a round")),
        }
    }

    fn sites<T: Clone + Debug>(&self, script: &Script<T>, scheduler: impl Scheduler<T>) -> String {
        sites::describe(script, scheduler, rounds_to_fail(self.warm_up))
            .unwrap_or_else(|error| format!("\nWhere it was allocated is not known: {error}\n"))
    }
}

impl Default for LeakCheck {
    fn default() -> Self {
        Self::new()
    }
}
