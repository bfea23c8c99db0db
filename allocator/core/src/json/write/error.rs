//! The answer to a call that failed.

use std::fmt;

use serde::Serialize;

use super::line::line;
use super::values::AsText;
use crate::Error;

/// The answer to a call that failed, as one line of JSON. `line` is the call's place in its input.
///
/// ```
/// use offerwheel::json::{Session, error_line};
///
/// let error = Session::new().play(&r#"{"call":"decline","offer":4}"#.parse()?).unwrap_err();
/// assert_eq!(
///     error_line(7, &error),
///     r#"{"error":{"line":7,"code":"unknown_offer","message":"offer 4 is not outstanding"}}"#
/// );
/// # Ok::<(), offerwheel::Error>(())
/// ```
pub fn error_line(line: u64, error: &Error) -> String {
    let error = ErrorFields {
        line,
        code: error.kind().code(),
        message: AsText(error),
    };
    Failure { error }.to_string()
}

#[derive(Serialize)]
struct Failure<'a> {
    error: ErrorFields<'a>,
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        line(self, f)
    }
}

#[derive(Serialize)]
struct ErrorFields<'a> {
    line: u64,
    code: &'static str,
    message: AsText<&'a Error>,
}
