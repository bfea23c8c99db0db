//! One line, parsed.

use std::fmt;
use std::str::FromStr;

use super::VERSION;
use super::read::{self, Parsed};
use super::write;
use crate::command::{Command, Outcome, Reply, Settings};
use crate::{Config, Error, ErrorKind, Result, Time};

/// The most bytes in one call.
///
/// ```
/// # use offerwheel::*;
/// let padding = " ".repeat(json::MAX_LINE_BYTES);
/// let line = format!(r#"{{"call":{padding}"stats"}}"#);
/// assert_eq!(line.parse::<json::Call>().unwrap_err().kind(), ErrorKind::LimitExceeded);
/// ```
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// The most bytes in a line of a recording. A cycle's line has all its offers, at about 150 bytes
/// each.
///
/// See [`MAX_LINE_BYTES`] for an example.
pub const MAX_RECORDED_LINE_BYTES: usize = 1 << 30;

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

    /// Whether it is the first line of a recording of version 1 or 2. Those hold no outcomes, so
    /// only the engine that wrote them can play them, and a [`Session`](super::Session) refuses
    /// this call.
    pub fn begins_old_recording(&self) -> bool {
        matches!(self.parsed.command, Command::BeginOldRecording)
    }

    fn untimed(name: &'static str, command: Command, text: &str) -> Self {
        let parsed = Parsed {
            name,
            at: None,
            command,
            outcome: None,
        };
        Self {
            parsed,
            text: text.into(),
        }
    }

    /// The [`name`](Self::name) of every call that there is.
    pub fn names() -> impl Iterator<Item = &'static str> {
        read::call_names()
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

    /// The line to record for this call, given the `reply` that [`serve`](super::Session::serve)
    /// gave it at time `at`. It is the call as it was written, with that time and an `outcome`: all
    /// that the rules chose. Playing it applies that outcome, so it replays alike however a later
    /// release would decide.
    ///
    /// ```
    /// use offerwheel::Time;
    /// use offerwheel::json::{Call, Session};
    ///
    /// let mut leader = Session::new();
    /// let mut follower = Session::new();
    /// for line in [
    ///     r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#,
    ///     r#"{"call":"add_framework","framework":"web","roles":["eng"]}"#,
    ///     r#"{"call":"allocate"}"#,
    /// ] {
    ///     let call: Call = line.parse()?;
    ///     let reply = leader.serve(&call, Time::from_secs(1))?;
    ///     follower.play(&call.recorded_with(&reply, leader.now()).parse()?)?;
    /// }
    /// assert_eq!(follower.allocator().stats().offers, 1);
    /// assert_eq!(follower.checksum(), leader.checksum());
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn recorded_with(&self, reply: &Reply, at: Time) -> String {
        // JSON has line breaks only between its tokens.
        let mut line = self.text.replace(['\r', '\n'], " ");
        line.pop();
        if self.parsed.at.is_none() {
            let millis = at.as_millis();
            line += &format!(r#","at":{}.{:03}"#, millis / 1000, millis % 1000);
        }
        if let Some(outcome) = reply.outcome() {
            line += r#","outcome":"#;
            line += &write::to_line(outcome);
        }
        line + "}"
    }

    pub(super) fn at(&self) -> Option<Time> {
        self.parsed.at
    }

    pub(super) fn command(&self) -> &Command {
        &self.parsed.command
    }

    pub(super) fn outcome(&self) -> Option<&Outcome> {
        self.parsed.outcome.as_deref()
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
        // An overlong call is refused before it costs anything to parse.
        let may_be_recorded = line.len() <= MAX_RECORDED_LINE_BYTES
            && line.len() > MAX_LINE_BYTES
            && line.contains(r#""outcome":"#);
        let too_long = || {
            let message = format!("the line is longer than the limit of {MAX_LINE_BYTES} bytes");
            Error::new(ErrorKind::LimitExceeded, message)
        };
        if line.len() > MAX_LINE_BYTES && !may_be_recorded {
            return Err(too_long());
        }
        let line = line.trim_start_matches('\u{feff}');
        let parsed = read::call(line)?;
        if may_be_recorded && parsed.outcome.is_none() {
            return Err(too_long());
        }
        Ok(Self {
            parsed,
            text: line.trim().into(),
        })
    }
}
