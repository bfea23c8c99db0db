//! Names, counts and times.

use std::time::Duration;

use super::flaw::{Flaw, Read, clipped};
use super::json::Json;
use crate::limits::{MAX_NAME_BYTES, MAX_NAMES};
use crate::{ErrorKind, Key, Role, Time};

/// Up to this, an `f64` holds every whole number exactly.
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;

pub(super) fn name(json: Json<'_>) -> Read<String> {
    let name = json.text()?;
    if name.is_empty() {
        return Err(Flaw::new(ErrorKind::InvalidName, "a name cannot be empty"));
    }
    if name.len() > MAX_NAME_BYTES {
        let message = format!("the name is longer than the limit of {MAX_NAME_BYTES} bytes");
        return Err(Flaw::new(ErrorKind::LimitExceeded, message));
    }
    Ok(name.into_owned())
}

/// A short list, such as an agent's taints.
pub(super) fn names(json: Json<'_>) -> Read<Vec<String>> {
    json.list_up_to(MAX_NAMES, name)
}

pub(super) fn key(json: Json<'_>) -> Read<Key> {
    name(json).map(Key::from)
}

pub(super) fn role(json: Json<'_>) -> Read<Role> {
    Ok(json.text()?.parse()?)
}

pub(super) fn roles(json: Json<'_>) -> Read<Vec<Role>> {
    json.list(role)
}

/// Also reads `3.0` and `1e3`, which some languages write for integers.
pub(super) fn whole(json: Json<'_>) -> Read<u64> {
    if let Ok(whole) = json.digits()?.parse() {
        return Ok(whole);
    }
    let number = json.number()?;
    if number.fract() == 0.0 && (0.0..LARGEST_EXACT).contains(&number) {
        return Ok(number as u64);
    }
    out_of_range(json, "a whole number from 0 to 2^64 - 1")
}

pub(super) fn positive(json: Json<'_>) -> Read<u64> {
    if json.number()? < 1.0 {
        return out_of_range(json, "a whole number, 1 or more");
    }
    whole(json)
}

/// Reads a count. One that is too large for this machine becomes the largest that it has.
pub(super) fn size(json: Json<'_>) -> Read<usize> {
    Ok(usize::try_from(whole(json)?).unwrap_or(usize::MAX))
}

pub(super) fn signed(json: Json<'_>) -> Read<i32> {
    let number = json.number()?;
    // The cast drops a fraction and stops at the bounds, so only what fits comes back the same.
    let whole = number as i32;
    if f64::from(whole) != number {
        return out_of_range(json, "a whole number from -2^31 to 2^31 - 1");
    }
    Ok(whole)
}

/// Reads seconds, rounded up to a millisecond. A number that is too large saturates.
pub(super) fn duration(json: Json<'_>) -> Read<Duration> {
    let seconds = json.number()?;
    if seconds < 0.0 {
        return out_of_range(json, "a number of seconds, 0 or more");
    }
    // `ceil` would be wrong here, as 4.001 times 1000 lies just above 4001.
    let nearest = (seconds * 1000.0).round();
    let falls_short = nearest / 1000.0 < seconds;
    let millis = (nearest as u64).saturating_add(falls_short.into());
    Ok(Duration::from_millis(millis))
}

/// Seconds since the start, to the nearest millisecond.
pub(super) fn time(json: Json<'_>) -> Read<Time> {
    let millis = (json.number()? * 1000.0).round();
    if !(0.0..=u64::MAX as f64).contains(&millis) {
        return out_of_range(json, "a time from 0 to 1.8e16 seconds");
    }
    Ok(Time::from_millis(millis as u64))
}

/// Reads the time of a call. A negative one counts as the start, as any past time counts as now.
pub(super) fn at(json: Json<'_>) -> Read<Time> {
    if json.number()? < 0.0 {
        return Ok(Time::ZERO);
    }
    time(json)
}

fn out_of_range<T>(json: Json<'_>, expected: &str) -> Read<T> {
    let message = format!("expected {expected}, found {}", clipped(json.digits()?));
    Err(Flaw::new(ErrorKind::InvalidArgument, message))
}
