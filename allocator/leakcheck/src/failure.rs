use std::error::Error;
use std::fmt;

/// Why a leak check failed. It prints as a report, with the shortest script that shows the fault.
///
/// [`LeakCheck`](crate::LeakCheck) has an example.
#[derive(Clone, PartialEq, Eq)]
pub struct Failure(pub(crate) String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The same report, so that `unwrap` and a failing test show it whole.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for Failure {}
