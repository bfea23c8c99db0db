//! Finding a script that fails a test, and then a shorter one.

use std::any::Any;
use std::cell::RefCell;
use std::fmt::{self, Debug};
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, TestCaseError, TestError, TestRunner};

use crate::failure::Failure;
use crate::progress::Progress;
use crate::script::Script;

/// The least time between two lines of progress.
const NEWS_INTERVAL: Duration = Duration::from_secs(2);

/// What went wrong, and a script that shows it.
pub(crate) struct Fault<T> {
    pub(crate) why: String,
    pub(crate) script: Script<T>,
}

/// Looks for a script that fails `test` or makes it panic, and shrinks that within the bounds of
/// `config`.
pub(crate) fn search<T: Clone + Debug>(
    config: Config,
    scripts: impl Strategy<Value = Script<T>>,
    test: impl Fn(&Script<T>) -> Result<(), String>,
    progress: Progress,
) -> Result<Option<Fault<T>>, Failure> {
    let test = |script: &Script<T>| {
        panic::catch_unwind(AssertUnwindSafe(|| test(script)))
            .unwrap_or_else(|cause| Err(message_of(&*cause)))
    };
    let found = RefCell::new(None::<Shrinking<T>>);
    let mut runner = TestRunner::new(Config {
        // The last quarter of the tries is kept for `finish`, which drops steps.
        max_shrink_iters: config.max_shrink_iters() / 4 * 3,
        ..config.clone()
    });
    let outcome = runner.run(&scripts, |script| {
        let mut found = found.borrow_mut();
        let fails = if let Some(shrinking) = &mut *found {
            shrinking.adopts(script, test)
        } else {
            let fault = test(&script).err().map(|why| Fault { why, script });
            *found = fault.map(|fault| Shrinking::begin(fault, &config, progress));
            found.is_some()
        };
        if fails {
            return Err(TestCaseError::fail("the script fails"));
        }
        Ok(())
    });
    if let Err(TestError::Abort(why)) = outcome {
        return Err(Failure(format!("no scripts could be made: {why}")));
    }
    Ok(found.into_inner().map(|shrinking| shrinking.finish(test)))
}

/// The simplest fault so far, and what may still be spent on a simpler one.
struct Shrinking<T> {
    fault: Fault<T>,
    tries: u32,
    max_tries: u32,
    deadline: Option<Instant>,
    last_news: Instant,
    progress: Progress,
}

impl<T: Clone + Debug> Shrinking<T> {
    fn begin(fault: Fault<T>, config: &Config, progress: Progress) -> Self {
        progress.tell(format_args!("{fault}Looking for a shorter script."));
        let now = Instant::now();
        // To proptest, a time of zero means no limit.
        let time = Duration::from_millis(config.max_shrink_time.into());
        Self {
            fault,
            tries: 0,
            max_tries: config.max_shrink_iters(),
            deadline: (!time.is_zero()).then(|| now + time),
            last_news: now,
            progress,
        }
    }

    fn is_spent(&self) -> bool {
        self.tries >= self.max_tries || self.deadline.is_some_and(|end| end <= Instant::now())
    }

    /// Keeps `script` if it fails too. Once the bounds are reached, it is not even played.
    fn adopts(
        &mut self,
        script: Script<T>,
        test: impl Fn(&Script<T>) -> Result<(), String>,
    ) -> bool {
        if self.is_spent() {
            return false;
        }
        if self.last_news.elapsed() >= NEWS_INTERVAL {
            self.last_news = Instant::now();
            self.progress.tell(format_args!(
                "down to {} steps after {} of at most {} tries",
                self.fault.script.steps(),
                self.tries,
                self.max_tries
            ));
        }
        self.tries += 1;
        let Err(why) = test(&script) else {
            return false;
        };
        self.fault = Fault { why, script };
        true
    }

    /// Drops the steps that the fault does not need. proptest drops steps only before it simplifies
    /// them, which can leave some with nothing to do.
    fn finish(mut self, test: impl Fn(&Script<T>) -> Result<(), String>) -> Fault<T> {
        loop {
            let script = self.fault.script.clone();
            if !(script.without_each_step()).any(|shorter| self.adopts(shorter, &test)) {
                break;
            }
        }
        if self.is_spent() {
            self.progress.tell(format_args!(
                "stopped after {} tries; PROPTEST_MAX_SHRINK_ITERS and PROPTEST_MAX_SHRINK_TIME allow more",
                self.tries
            ));
        }
        self.fault
    }
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    message.unwrap_or("a step panicked").to_owned()
}

impl<T: Clone + Debug> fmt::Display for Fault<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { why, script } = self;
        writeln!(
            f,
            "{why}\n\nBeside a resident agent and framework, each round is:"
        )?;
        writeln!(
            f,
            "{script}      and then all that it has brought leaves, and time passes."
        )
    }
}
