#![doc = include_str!("../README.md")]
#![cfg(feature = "engine")]
#![forbid(unsafe_code)]

// The old wheel is `no_std`.
extern crate alloc;

#[allow(
    warnings,
    unused,
    unreachable_pub,
    clippy::all,
    clippy::pedantic,
    clippy::restriction
)]
mod engine {
    include!(concat!(env!("OUT_DIR"), "/allocator/core/src/lib.rs"));
}

#[allow(
    warnings,
    unused,
    unreachable_pub,
    clippy::all,
    clippy::pedantic,
    clippy::restriction
)]
mod wheel {
    include!(concat!(env!("OUT_DIR"), "/timerwheel/src/lib.rs"));
}

use std::fmt;

use engine::json::{Session, error_line};

/// A session of offerwheel 0.1, which decides exactly as that release did.
#[derive(Debug, Default)]
pub struct OldSession(Session);

impl OldSession {
    /// Creates an empty session. It follows the version of the rules that a `begin` call names, and
    /// version 1 without one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Continues from a session that was saved in format 1.
    ///
    /// # Errors
    /// If the bytes are damaged, or are not such a save.
    pub fn restore(bytes: &[u8]) -> Result<Self, Error> {
        Session::restore(bytes).map(Self).map_err(Error)
    }

    /// Plays one line of a log or a recording, and gives the reply's line if it has one.
    ///
    /// # Errors
    /// If offerwheel 0.1 would have refused the line. The session is then as it was.
    pub fn play(&mut self, line: &str) -> Result<Option<String>, Error> {
        let call = line.parse().map_err(Error)?;
        let reply = self.0.play(&call).map_err(Error)?;
        Ok((!reply.is_empty()).then(|| reply.to_string()))
    }

    /// The latest time of any call that succeeded, in milliseconds.
    pub fn now_millis(&self) -> u64 {
        self.0.now().as_millis()
    }

    /// The whole state in format 1, which `offerwheel::json::Session::restore` reads.
    pub fn save(&self) -> Vec<u8> {
        self.0.save()
    }
}

/// Why offerwheel 0.1 refuses a line or a save.
#[derive(Debug)]
pub struct Error(engine::Error);

impl Error {
    /// The reply to the call that failed, as one line of JSON. `line` is its place in the input.
    pub fn error_line(&self, line: u64) -> String {
        error_line(line, &self.0)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
