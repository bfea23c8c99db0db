//! Giving parsed lines to a session.

use super::call::Call;
use crate::command::{Reply, Session, Team};
use crate::{Error, ErrorKind, Result, Time};

impl Session {
    /// Applies a call at the time that it names, as `offerwheel replay` does. A line of a recording
    /// has an `outcome`, which is applied in place of deciding anything.
    ///
    /// # Errors
    /// Those of the [`Allocator`](crate::Allocator) method of the same name, and for a name or
    /// number that is unknown or, in a call that adds it, in use. An outcome is refused if its
    /// books do not add up.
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
        check_unrecorded(call)?;
        self.serve_command(call.command(), now)
    }

    /// Serves a call of `team`. It may name only the frameworks that the team owns, and their
    /// offers and tasks. `list` and `maintenance` leave out all others.
    ///
    /// This looks only at who owns what a call names. It does not refuse calls that change agents
    /// or policy, or that end others' tasks, so choose first which calls a team may make at all.
    ///
    /// ```
    /// use offerwheel::json::{Call, Session, Team};
    /// use offerwheel::{ErrorKind, Time};
    ///
    /// let mut session = Session::new();
    /// let eng = Team::new(["eng".parse()?]);
    /// let ops = Team::new(["ops".parse()?]);
    ///
    /// let add: Call = r#"{"call":"add_framework","framework":"web","roles":["eng/web"]}"#.parse()?;
    /// session.serve_team(&eng, &add, Time::ZERO)?;
    ///
    /// let remove: Call = r#"{"call":"remove_framework","framework":"web"}"#.parse()?;
    /// let refusal = session.serve_team(&ops, &remove, Time::ZERO).unwrap_err();
    /// assert_eq!(refusal.kind(), ErrorKind::Forbidden);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`serve`](Self::serve), and [`Forbidden`](ErrorKind::Forbidden).
    pub fn serve_team(&mut self, team: &Team, call: &Call, now: Time) -> Result<Reply> {
        check_unrecorded(call)?;
        self.serve_team_command(team, call.command(), now)
    }
}

fn check_unrecorded(call: &Call) -> Result<()> {
    if call.at().is_some() {
        let message = "at: the service keeps its own time";
        return Err(Error::new(ErrorKind::InvalidCall, message));
    }
    if call.outcome().is_some() {
        let message = "outcome: only a recording has this";
        return Err(Error::new(ErrorKind::InvalidCall, message));
    }
    Ok(())
}
