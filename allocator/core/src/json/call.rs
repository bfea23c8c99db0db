//! One line, parsed.

use std::fmt;
use std::str::FromStr;

use super::read::{self, Parsed};
use super::{MAX_LIST_ITEMS, write};
use crate::command::{Command, Reply, Settings};
use crate::{Config, Error, ErrorKind, Result, Time};

/// The version of the format of recordings, which a `begin` call names. Every earlier version stays
/// readable, and a later one is refused.
pub const VERSION: u64 = 3;

/// The most bytes in one call, counting the `at` that a recording adds to it.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// What [`Call::recorded`] can add to a line.
const LONGEST_AT: &str = r#","at":18446744073709551.615"#;

/// A call, checked as far as that can be done without an allocator.
///
/// Parsing does the costly part of a call, compiling regular expressions among it, so a server can
/// keep that off the allocator's thread.
///
/// ```
/// use offerwheel::json::Call;
///
/// let error = r#"{"call":"revive","framwork":"web"}"#.parse::<Call>().unwrap_err();
/// assert_eq!(error.to_string(), r#"unknown field "framwork"; the nearest is "framework""#);
/// ```
#[derive(Clone, Debug)]
pub struct Call {
    parsed: Parsed,
    text: Box<str>,
}

impl Call {
    /// Parses a line that may not be UTF-8.
    ///
    /// # Errors
    /// [`InvalidCall`](ErrorKind::InvalidCall) if it is not; otherwise those of [`str::parse`].
    pub fn from_bytes(line: &[u8]) -> Result<Self> {
        let text = str::from_utf8(line).map_err(|error| {
            let message = format!("not UTF-8 at column {}", error.valid_up_to() + 1);
            Error::new(ErrorKind::InvalidCall, message)
        })?;
        text.parse()
    }

    /// The call that runs a cycle.
    pub fn allocate() -> Self {
        Self::untimed("allocate", Command::Allocate, r#"{"call":"allocate"}"#)
    }

    /// The call that opens a recording. It sets the number of the first offer, from 1 to 2⁵³.
    ///
    /// A server that starts each run above the numbers of the last one cannot mistake an answer to
    /// an old offer for one to a new offer.
    pub fn begin(first_offer: u64) -> Self {
        let text = format!(r#"{{"call":"begin","version":{VERSION},"first_offer":{first_offer}}}"#);
        Self::untimed("begin", Command::Begin { first_offer }, &text)
    }

    /// The call that gives every setting the value that it has in `config`.
    pub fn configure(config: &Config) -> Self {
        let command = Command::Configure(Settings::all(config.clone()));
        Self::untimed("configure", command, &write::configure_call(config))
    }

    /// Whether it is the first line of a recording of version 1 or 2. Those hold no outcomes, so only
    /// the engine that wrote them can play them, and a [`Session`](super::Session) refuses this call.
    pub fn begins_old_recording(&self) -> bool {
        matches!(self.parsed.command, Command::BeginOldRecording)
    }

    fn untimed(name: &'static str, command: Command, text: &str) -> Self {
        let parsed = Parsed {
            name,
            at: None,
            command,
        };
        Self {
            parsed,
            text: text.into(),
        }
    }

    /// Its `call` field, such as `add_agent`.
    pub fn name(&self) -> &'static str {
        self.parsed.name
    }

    /// Whether it only reads the state.
    pub fn is_question(&self) -> bool {
        self.parsed.command.is_question()
    }

    /// Its `framework` field, if it has one.
    pub fn framework(&self) -> Option<&str> {
        match &self.parsed.command {
            Command::Framework(name, _) => Some(name),
            Command::AddFramework { name, .. } => Some(name),
            Command::AddTask { task, .. } => Some(&task.framework),
            _ => None,
        }
    }

    /// The call as it was written, on one line, with the time at which it was served. A call that
    /// names a time of its own keeps that. For a recording, [`recorded_with`](Self::recorded_with) is better.
    pub fn recorded(&self, at: Time) -> String {
        // JSON has line breaks only between its tokens.
        let line = self.text.replace(['\r', '\n'], " ");
        match self.parsed.at {
            Some(_) => line,
            None => timed(line, at),
        }
    }

    /// As [`recorded`](Self::recorded), but a commit has the victims and pins of its `reply`, so that
    /// it replays alike even if a later release would choose others. Under version 1, and if they
    /// do not fit a line, it is left as it was written.
    pub fn recorded_with(&self, reply: &Reply, at: Time) -> String {
        let advice = reply.committed_advice().filter(|items| {
            items.iter().all(|item| item.tasks.len() <= MAX_LIST_ITEMS)
                && items.len() <= MAX_LIST_ITEMS
        });
        let resolved = advice
            .and_then(write::commit_call)
            .filter(|line| check_length(line.len() + LONGEST_AT.len()).is_ok());
        resolved.map_or_else(|| self.recorded(at), |line| timed(line, at))
    }

    pub(super) fn at(&self) -> Option<Time> {
        self.parsed.at
    }

    pub(super) fn command(&self) -> &Command {
        &self.parsed.command
    }

    /// Whether its recorded form could be parsed again.
    pub(super) fn check_recordable(&self) -> Result<()> {
        check_length(self.text.len() + LONGEST_AT.len())
    }
}

/// The call as it was written.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for Call {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        check_length(line.len())?;
        let line = line.trim_start_matches('\u{feff}');
        Ok(Self {
            parsed: read::call(line)?,
            text: line.trim().into(),
        })
    }
}

fn timed(mut line: String, at: Time) -> String {
    let (seconds, millis) = (at.as_millis() / 1000, at.as_millis() % 1000);
    line.pop();
    line + &format!(r#","at":{seconds}.{millis:03}}}"#)
}

fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_LINE_BYTES {
        let message = format!("the line is longer than the limit of {MAX_LINE_BYTES} bytes");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    Ok(())
}
