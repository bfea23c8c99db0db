//! The calls that start a run.

use super::flaw::{Flaw, Read};
use super::json::{Json, Object};
use super::scalars::{duration, size, whole};
use crate::command::Command;
use crate::{ErrorKind, Recovery};

const FIRST_WITH_OUTCOMES: u64 = 3;

/// The version of the format of recordings, which a `begin` call names. Every earlier version stays
/// readable, and a later one is refused.
///
/// ```
/// # use offerwheel::*;
/// let begin = json::Call::begin(1).to_string();
/// assert!(begin.contains(&format!(r#""version":{}"#, json::VERSION)));
/// ```
pub const VERSION: u64 = 3;

pub(super) fn begin(mut call: Object<'_>, has_time: bool) -> Read<Command> {
    // The version goes first, since a later one may have fields that this one lacks.
    let version = call.take("version").required(whole)?;
    if !(1..=VERSION).contains(&version) {
        let message = format!("version {version} is unknown; this release reads up to {VERSION}");
        return Err(Flaw::new(ErrorKind::InvalidArgument, message));
    }
    let [first_offer] = call.fields(["first_offer"])?;
    Ok(match first_offer.optional(whole)? {
        // The service of 0.1 wrote both `first_offer` and a time. A hand-written `begin` needs
        // neither.
        Some(_) if has_time && version < FIRST_WITH_OUTCOMES => Command::BeginOldRecording,
        first_offer => Command::Begin {
            first_offer: first_offer.unwrap_or(1),
        },
    })
}

pub(super) fn recover(call: Object<'_>) -> Read<Command> {
    let [expected, fraction, timeout] = call.fields(["expected_agents", "fraction", "timeout"])?;
    let expected = expected.required(size)?;
    let recovery = fraction.apply(Recovery::new(expected), Json::number, Recovery::fraction)?;
    let recovery = timeout.apply(recovery, duration, Recovery::timeout)?;
    Ok(Command::Recover(recovery))
}
