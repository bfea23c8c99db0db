//! One line, parsed.

use std::str::FromStr;

use super::read::{self, Additions, Parsed};
use super::{MAX_LIST_ITEMS, write};
use crate::command::{Command, Reply};
use crate::{Error, ErrorKind, Result, Rules, Time};

/// The latest version that a `begin` call may name. It is the number of the latest [`Rules`].
///
/// It rises only if the same calls would come to mean something else. Every earlier version stays
/// readable, and a later one is refused.
pub const VERSION: u64 = Rules::LATEST as u64;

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

    /// As [`begin_under`](Self::begin_under), for version 1 of the rules.
    pub fn begin(first_offer: u64) -> Self {
        Self::begin_under(Rules::V1, first_offer)
    }

    /// The call that opens a recording: it selects the rules, and the number of the first offer,
    /// from 1 to 2⁵³.
    ///
    /// A server that starts each run above the numbers of the last one cannot mistake an answer to
    /// an old offer for one to a new offer.
    pub fn begin_under(rules: Rules, first_offer: u64) -> Self {
        let version = rules as u64;
        let text = format!(r#"{{"call":"begin","version":{version},"first_offer":{first_offer}}}"#);
        Self::untimed("begin", Command::Begin { rules, first_offer }, &text)
    }

    fn untimed(name: &'static str, command: Command, text: &str) -> Self {
        let parsed = Parsed {
            name,
            at: None,
            command,
            additions: Additions::default(),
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

    /// What it asks for, if `rules` have the call and all its fields.
    pub(super) fn command(&self, rules: Rules) -> Result<&Command> {
        self.parsed.additions.check(rules)?;
        Ok(&self.parsed.command)
    }

    /// Whether its recorded form could be parsed again.
    pub(super) fn check_recordable(&self) -> Result<()> {
        check_length(self.text.len() + LONGEST_AT.len())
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
