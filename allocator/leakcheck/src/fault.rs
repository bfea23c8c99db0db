//! Finding the shortest script that fails a test.

use std::fmt::{self, Debug};

use proptest::strategy::{Just, Strategy};
use proptest::test_runner::{TestCaseError, TestError, TestRunner};

use crate::failure::Failure;
use crate::script::Script;

/// What went wrong, and a script that shows it.
pub(crate) struct Fault<T> {
    pub(crate) why: String,
    pub(crate) script: Script<T>,
}

/// A panic in `test` is a fault too.
pub(crate) fn search<T: Clone + Debug>(
    mut runner: TestRunner,
    scripts: impl Strategy<Value = Script<T>>,
    test: impl Fn(&Script<T>) -> Result<(), String>,
) -> Result<Option<Fault<T>>, Failure> {
    let test = |script| test(&script).map_err(TestCaseError::fail);
    let mut failure = runner.run(&scripts, test).err();
    let mut shortest = None;
    // proptest drops steps only before it simplifies them, which can leave some with nothing to do.
    while let Some(error) = failure {
        let (why, script) = match error {
            TestError::Fail(why, script) => (why.message().into(), script),
            TestError::Abort(why) => {
                return Err(Failure(format!("no scripts could be made: {why}")));
            }
        };
        failure = script
            .without_each_step()
            .find_map(|shorter| runner.run_one(Just(shorter), test).err());
        shortest = Some(Fault { why, script });
    }
    Ok(shortest)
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
