//! Giving each line to the engine that it was written for.

use offerwheel::json::{Call, Session, error_line};
use offerwheel::{Error, ErrorKind};
#[cfg(feature = "upgrade")]
use offerwheel_upgrade::OldSession;

/// Plays lines, and switches to the old engine for a recording of offerwheel 0.1.
///
/// Such a recording holds calls without their outcomes. Today's engine would decide them anew, and
/// might put its tasks on other agents.
#[derive(Default)]
pub(super) struct Player {
    session: Session,
    has_changed: bool,
    /// Once an old recording has begun, this gets every line.
    #[cfg(feature = "upgrade")]
    old: Option<OldSession>,
}

/// Why a line was not played.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Refused(#[from] Error),
    #[cfg(feature = "upgrade")]
    #[error(transparent)]
    RefusedByOld(#[from] offerwheel_upgrade::Error),
    /// The lines after this one must not be played either.
    #[error(transparent)]
    Fatal(Error),
}

impl Player {
    /// Gives the reply's line, if it has one.
    pub(super) fn play(&mut self, line: &str) -> Result<Option<String>, Failure> {
        #[cfg(feature = "upgrade")]
        if let Some(old) = &mut self.old {
            return Ok(old.play(line)?);
        }
        let call: Call = line.parse()?;
        if call.begins_old_recording() {
            return self.begin_old_recording(line);
        }
        let reply = self.session.play(&call)?;
        self.has_changed |= reply.changed();
        Ok((!reply.is_empty()).then(|| reply.to_string()))
    }

    #[cfg_attr(not(feature = "upgrade"), expect(unused_variables))]
    fn begin_old_recording(&mut self, line: &str) -> Result<Option<String>, Failure> {
        let remedy = match self.has_changed {
            true => "replay it by itself",
            #[cfg(feature = "upgrade")]
            false => return Ok(self.old.insert(OldSession::new()).play(line)?),
            #[cfg(not(feature = "upgrade"))]
            false => {
                "replay it with a build that has the feature `upgrade`, as the default one does"
            }
        };
        let message = format!("a recording of offerwheel 0.1 begins here; {remedy}");
        Err(Failure::Fatal(Error::new(ErrorKind::InvalidCall, message)))
    }
}

impl Failure {
    pub(super) fn new(kind: ErrorKind, why: impl ToString) -> Self {
        Self::Refused(Error::new(kind, why.to_string()))
    }

    pub(super) fn error_line(&self, line: u64) -> String {
        match self {
            Self::Refused(error) | Self::Fatal(error) => error_line(line, error),
            #[cfg(feature = "upgrade")]
            Self::RefusedByOld(error) => error.error_line(line),
        }
    }
}
