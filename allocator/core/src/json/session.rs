//! Giving parsed lines to a session.

use super::call::Call;
use crate::command::{Reply, Session};
use crate::{Error, ErrorKind, Result, Time};

impl Session {
    /// Applies a call at the time that it names, as `offerwheel replay` does. A line of a recording
    /// has an `outcome`, which is applied in place of deciding anything.
    ///
    /// # Errors
    /// Those of the [`Allocator`](crate::Allocator) method of the same name, and for a name or
    /// number that is unknown or, in a call that adds it, in use. An outcome is refused if its books do not
    /// add up.
    pub fn play(&mut self, call: &Call) -> Result<Reply> {
        self.play_command(call.command(), call.outcome(), call.at())
    }

    /// Applies a call at a server's own time.
    ///
    /// A client that got no answer will call again, so an `add_agent` or `add_framework` that
    /// repeats the registration, or what the latest update made of it, succeeds and does nothing.
    ///
    /// To record a run, keep [`Call::recorded_with`] of each call whose reply has
    /// [`changed`](Reply::changed), with [`now`](Self::now) as it stands after the call.
    ///
    /// # Errors
    /// Those of [`play`](Self::play), and for a call that has `at` or `outcome`.
    pub fn serve(&mut self, call: &Call, now: Time) -> Result<Reply> {
        if call.at().is_some() {
            let message = "at: the service keeps its own time";
            return Err(Error::new(ErrorKind::InvalidCall, message));
        }
        if call.outcome().is_some() {
            let message = "outcome: only a recording has this";
            return Err(Error::new(ErrorKind::InvalidCall, message));
        }
        self.serve_command(call.command(), now)
    }
}
