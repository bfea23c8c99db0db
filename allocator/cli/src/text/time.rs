//! Moments and durations, as numbers of seconds or as people write them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use offerwheel_service::parse_duration;

use super::fault::{Fault, Quoted};
use super::number::{Numbers, split_unit};
use crate::limits::MAX_TIME_SECONDS;

/// Reads the moments of one file, which must all count from the same origin.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    notation: Option<Notation>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Notation {
    Seconds,
    LocalDate,
    ZonedDate,
}

impl Moments {
    /// The time since the file's origin, which for dates is the start of 1970.
    pub(crate) fn read(&mut self, text: &str, numbers: &mut Numbers) -> Result<Duration, Fault> {
        let (notation, moment) = match parse_date(text) {
            Some((notation, date)) => (notation, since_1970(date, text)?),
            None if text.matches('/').count() == 2 => {
                return Err(Fault::Fatal(format!(
                    "{} could have the day or the month first; write dates as 2024-01-31 09:30:00",
                    Quoted(text)
                )));
            }
            None => (Notation::Seconds, read_duration(text, numbers)?),
        };
        let first = *self.notation.get_or_insert(notation);
        if first != notation {
            return Err(Fault::Fatal(format!(
                "{} is {}, but the first time in the file was {}",
                Quoted(text),
                notation.describe(),
                first.describe()
            )));
        }
        Ok(moment)
    }
}

/// Reads `90`, `90s`, `1.5h`, `1h 30m`, `1:30:00` or `2-01:30:00`, to the nearest millisecond.
pub(crate) fn read_duration(text: &str, numbers: &mut Numbers) -> Result<Duration, Fault> {
    let seconds_in = |duration: &str| {
        let seconds = parse_duration(duration).map(|it| it.as_secs_f64());
        seconds.ok_or_else(|| not_a_time(text))
    };
    let (number, unit) = split_unit(text);
    let seconds = if text.contains(':') {
        refuse_short_clock(text)?;
        seconds_in(&text.replacen('-', "d ", 1))?
    } else if unit.is_empty() {
        numbers.read(number)?
    } else if number.contains(|it: char| it.is_alphabetic() && !matches!(it, 'e' | 'E')) {
        seconds_in(text)?
    } else {
        // What a point or a comma in the number means is up to the rest of the file.
        seconds_in(&format!("1{unit}"))? * numbers.read(number)?
    };
    if seconds > MAX_TIME_SECONDS as f64 {
        let cause = format!(
            "{} is above the limit of {MAX_TIME_SECONDS} seconds",
            Quoted(text)
        );
        return Err(Fault::Unusable(cause));
    }
    Ok(Duration::from_millis((seconds * 1000.0).round() as u64))
}

fn refuse_short_clock(text: &str) -> Result<(), Fault> {
    let is_plain = |it: char| it.is_ascii_digit() || matches!(it, '.' | '-');
    match text.split_once(':') {
        Some((first, second)) if first.chars().chain(second.chars()).all(is_plain) => {
            Err(Fault::Fatal(format!(
                "{} could be hours and minutes, or minutes and seconds; write all three, as 1:30:00",
                Quoted(text)
            )))
        }
        _ => Ok(()),
    }
}

fn not_a_time(text: &str) -> Fault {
    Fault::Unusable(format!(
        "{} is not a time; write it as 5400, 90m, 1:30:00 or 2024-01-31 09:30:00",
        Quoted(text)
    ))
}

fn parse_date(text: &str) -> Option<(Notation, Timestamp)> {
    // ISO 8601 would take the eight digits of 20240131 for a date.
    if text.matches(['-', '/', '.', ' ']).count() < 2 {
        return None;
    }
    if let Ok(zoned) = text.replace(" UTC", "Z").parse() {
        return Some((Notation::ZonedDate, zoned));
    }
    let local = text.parse().ok().or_else(|| {
        ["%Y/%m/%d", "%d.%m.%Y", "%d %b %Y"]
            .into_iter()
            .find_map(|day| {
                let with_clock = |clock| DateTime::strptime(format!("{day} {clock}"), text).ok();
                let midnight = || Date::strptime(day, text).ok().map(DateTime::from);
                ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
                    .into_iter()
                    .find_map(with_clock)
                    .or_else(midnight)
            })
    });
    // A year of two digits is not one: `10/11/12` can be read in three ways.
    let local = local.filter(|local: &DateTime| local.year() >= 1000)?;
    Some((Notation::LocalDate, Offset::UTC.to_timestamp(local).ok()?))
}

fn since_1970(date: Timestamp, text: &str) -> Result<Duration, Fault> {
    u64::try_from(date.as_millisecond())
        .map(Duration::from_millis)
        .map_err(|_| Fault::Unusable(format!("{} is before 1970", Quoted(text))))
}

impl Notation {
    fn describe(self) -> &'static str {
        match self {
            Self::Seconds => "a number of seconds",
            Self::LocalDate => "a date without a time zone",
            Self::ZonedDate => "a date with a time zone",
        }
    }
}
