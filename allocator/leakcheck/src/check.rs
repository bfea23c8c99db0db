//! The runner.

use std::cell::Cell;
use std::fmt::Debug;

use proptest::strategy::{Just, Strategy};
use proptest::test_runner::{
    Config, RngSeed, TestCaseError, TestCaseResult, TestError, TestRunner,
};

use crate::failure::Failure;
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
        isolation::run_alone(|| {
            if !is_dhat_global() {
                return Err(Failure(NOT_DHAT.into()));
            }
            let has_grown = Cell::new(false);
            let test = |script| {
                self.test(&script, &new, &has_grown)
                    .map_err(TestCaseError::fail)
            };
            match TestRunner::new(self.config()).run(&scripts, test) {
                Ok(()) => Ok(()),
                Err(TestError::Abort(why)) => {
                    Err(Failure(format!("no scripts could be made: {why}")))
                }
                Err(TestError::Fail(why, script)) => {
                    let (why, script) = self.shorten(why.message().into(), script, test);
                    Err(self.report(&why, &script, &new))
                }
            }
        })
    }

    fn config(&self) -> Config {
        proptest::test_runner::contextualize_config(Config {
            cases: self.cases,
            rng_seed: RngSeed::Fixed(self.seed),
            failure_persistence: None,
            // Each failing try plays hundreds of rounds, and a short script takes few of them.
            max_shrink_iters: 256,
            ..Config::default()
        })
    }

    fn test<T: Clone + Debug, S: Scheduler<T>>(
        &self,
        script: &Script<T>,
        new: impl Fn() -> S,
        has_grown: &Cell<bool>,
    ) -> Result<(), String> {
        let books = check_books(script, new());
        match growth(script, new, self.warm_up) {
            Ok(Some(bytes)) => {
                has_grown.set(true);
                let also = books.map_or_else(|why| format!("\nAlso, {why}"), |()| String::new());
                Err(format!("{GROWS}{bytes:.0} bytes a round{also}"))
            }
            // Only a heap that grows shows where the leak is, so shrinking must not lose that.
            _ if has_grown.get() => Ok(()),
            heap => books.and(heap.map(drop)),
        }
    }

    /// Drops steps until each one is needed. proptest tries that only before it simplifies them,
    /// which can leave some with nothing to do.
    fn shorten<T: Clone + Debug>(
        &self,
        mut why: String,
        mut script: Script<T>,
        test: impl Fn(Script<T>) -> TestCaseResult,
    ) -> (String, Script<T>) {
        let mut runner = TestRunner::new(self.config());
        loop {
            let failure = script
                .without_each_step()
                .find_map(|shorter| runner.run_one(Just(shorter), &test).err());
            let Some(TestError::Fail(reason, shorter)) = failure else {
                return (why, script);
            };
            (why, script) = (reason.message().into(), shorter);
        }
    }

    fn report<T: Clone + Debug, S: Scheduler<T>>(
        &self,
        why: &str,
        script: &Script<T>,
        new: impl Fn() -> S,
    ) -> Failure {
        let mut report = format!(
            "{why}\n\nBeside a resident agent and framework, each round is:\n{script}      \
             and then all that it has brought leaves, and time passes.\n"
        );
        if why.starts_with(GROWS) {
            report += &sites::describe(script, new(), rounds_to_fail(self.warm_up)).unwrap_or_else(
                |error| format!("\nWhere it was allocated is not known: {error}\n"),
            );
        }
        Failure(report)
    }
}

impl Default for LeakCheck {
    fn default() -> Self {
        Self::new()
    }
}
