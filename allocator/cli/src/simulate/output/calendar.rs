//! The moments of a run as dates in UTC, if the trace has dates.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::format;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// More dates than this on one axis would run into each other.
const MAX_DATES: f64 = 4.5;

/// Turns times into dates. All times are seconds since the first arrival.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub(super) struct Calendar {
    pub(super) origin_unix_seconds: Option<f64>,
}

impl Calendar {
    /// The date, or else how far into the run it is.
    pub(super) fn moment(self, seconds: f64) -> String {
        self.date(seconds).map_or_else(
            || format::duration(seconds),
            |date| date.strftime("%Y-%m-%d %H:%M").to_string(),
        )
    }

    /// A short label for an axis: the time of day on the first day, and then the day or the month.
    pub(super) fn label(self, seconds: f64) -> Option<String> {
        let layout = match seconds as i64 / DAY {
            0 => "%H:%M",
            1..365 => "%-d %b",
            _ => "%b %Y",
        };
        Some(self.date(seconds)?.strftime(layout).to_string())
    }

    /// When a run of this length began and ended.
    pub(super) fn period(self, span: f64) -> Option<String> {
        self.date(span)?;
        Some(format!("{} to {} UTC", self.moment(0.0), self.moment(span)))
    }

    /// A few round dates within a run of this length, with their labels. Empty if it has no dates.
    pub(super) fn round_dates(self, span: f64) -> Vec<(f64, String)> {
        let multiples = |unit: i64, counts: &'static [i64]| counts.iter().map(move |it| it * unit);
        let step = multiples(1, &[1, 2, 5, 10, 30])
            .chain(multiples(MINUTE, &[1, 2, 5, 10, 15, 30]))
            .chain(multiples(HOUR, &[1, 2, 3, 6, 12]))
            .chain(multiples(DAY, &[1, 2, 4, 7, 14]))
            .find(|&step| span / step as f64 <= MAX_DATES);
        match step {
            Some(step) => self.every(step, span),
            None => self.months(span),
        }
        .unwrap_or_default()
    }

    fn every(self, step: i64, span: f64) -> Option<Vec<(f64, String)>> {
        let origin = self.origin_unix_seconds?;
        let first = (origin / step as f64).ceil() as i64;
        let last = ((origin + span) / step as f64).floor() as i64;
        let dates = (first..=last).map(|count| count * step).map(|unix| {
            let layout = match step {
                _ if unix % DAY == 0 => "%-d %b",
                ..MINUTE => "%H:%M:%S",
                _ => "%H:%M",
            };
            let seconds = unix as f64 - origin;
            Some((seconds, self.date(seconds)?.strftime(layout).to_string()))
        });
        dates.collect()
    }

    fn months(self, span: f64) -> Option<Vec<(f64, String)>> {
        let origin = self.origin_unix_seconds?;
        let number = |date: DateTime| i32::from(date.year()) * 12 + i32::from(date.month()) - 1;
        let months = number(self.date(0.0)?) + 1..=number(self.date(span)?);
        let step = [1, 2, 3, 6, 12, 24, 60, 120]
            .into_iter()
            .find(|&step| span / (30.5 * DAY as f64) / f64::from(step) <= MAX_DATES)?;
        let dates = months.filter(|month| month % step == 0).map(|month| {
            let date = Date::new((month / 12) as i16, (month % 12 + 1) as i8, 1).ok()?;
            let unix = Offset::UTC.to_timestamp(date.into()).ok()?.as_second();
            Some((unix as f64 - origin, date.strftime("%b %Y").to_string()))
        });
        dates.collect()
    }

    fn date(self, seconds: f64) -> Option<DateTime> {
        let millis = ((self.origin_unix_seconds? + seconds) * 1000.0).round();
        let timestamp = Timestamp::from_millisecond(millis as i64).ok()?;
        Some(Offset::UTC.to_datetime(timestamp))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2024-01-31 21:30.
    const CALENDAR: Calendar = Calendar {
        origin_unix_seconds: Some(1_706_736_600.0),
    };

    fn labels(span: i64) -> Vec<String> {
        let dates = CALENDAR.round_dates(span as f64).into_iter();
        dates.map(|(_, label)| label).collect()
    }

    #[test]
    fn round_dates_suit_the_length_of_the_run() {
        assert_eq!(labels(4 * HOUR), ["22:00", "23:00", "1 Feb", "01:00"]);
        assert_eq!(labels(3 * DAY), ["1 Feb", "2 Feb", "3 Feb"]);
        assert_eq!(labels(300 * DAY), ["Apr 2024", "Jul 2024", "Oct 2024"]);
        assert_eq!(CALENDAR.round_dates(90.0 * DAY as f64)[0].0, 9000.0);
    }

    #[test]
    fn a_moment_past_the_calendar_s_end_is_given_as_a_time() {
        assert_eq!(CALENDAR.moment(60.0), "2024-01-31 21:31");
        assert_eq!(CALENDAR.moment(864e9), "10000000.0 d");
    }
}
