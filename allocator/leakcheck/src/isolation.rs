//! Giving a check a process of its own.
//!
//! dhat counts the heap of the whole process, and `cargo test` runs other tests beside this one. So
//! the test is run again, alone, and its check sends the result back.

use std::cell::Cell;
use std::process::{self, Command, Stdio};
use std::{env, fs, io, thread};

use crate::failure::Failure;
use crate::progress::Progress;

/// Which of the test's checks the new process is for, and where its result goes.
const CHECK: &str = "OFFERWHEEL_LEAKCHECK_NUMBER";
const RESULT: &str = "OFFERWHEEL_LEAKCHECK_RESULT";

thread_local! {
    static CHECKS_BEGUN: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn run_alone(
    check: impl FnOnce(Progress) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let number = CHECKS_BEGUN.replace(CHECKS_BEGUN.get() + 1).to_string();
    if let Some(path) = env::var_os(RESULT) {
        if env::var(CHECK) != Ok(number) {
            return check(Progress::Hidden);
        }
        let report = check(Progress::Shown).err().map(|failure| failure.0);
        let sent = serde_json::to_vec(&report)
            .map_err(io::Error::from)
            .and_then(|json| fs::write(path, json));
        process::exit(i32::from(sent.is_err()));
    }
    // The test harness names each test's thread after it. On the main thread nothing runs beside it.
    match thread::current().name() {
        None | Some("main") => check(Progress::Shown),
        Some(test) => run_again(test, &number)
            .unwrap_or_else(|error| {
                Some(format!(
                    "could not run {test} in a process of its own: {error}"
                ))
            })
            .map_or(Ok(()), |report| Err(Failure(report))),
    }
}

/// Returns the report of a failure, if there was one.
fn run_again(test: &str, number: &str) -> io::Result<Option<String>> {
    let result = tempfile::NamedTempFile::new()?;
    let output = Command::new(env::current_exe()?)
        .args([test, "--exact", "--include-ignored", "--test-threads=1"])
        .env(CHECK, number)
        .env(RESULT, result.path())
        .stderr(Stdio::inherit())
        .output()?;
    serde_json::from_slice(&fs::read(result.path())?).map_err(|_| {
        let out = String::from_utf8_lossy(&output.stdout);
        io::Error::other(format!("it gave no result ({})\n{out}", output.status))
    })
}
