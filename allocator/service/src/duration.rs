//! Durations as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Reads a duration as the service's routes do: seconds, or units from `ns` to weeks, which may be
/// spelt out and combined. Months and years have no one length, so they are refused.
///
/// ```
/// # use offerwheel_service::parse_duration;
/// for text in ["5400", "90m", "1.5h", "1h 30mins", "1:30:00"] {
///     assert_eq!(parse_duration(text).unwrap().as_secs(), 5400);
/// }
/// ```
pub fn parse_duration(text: &str) -> Option<Duration> {
    let seconds_in = |text: &str| {
        let span: Span = text.parse().ok()?;
        let duration = span.to_duration(SpanRelativeTo::days_are_24_hours());
        Some(duration.ok()?.as_secs_f64())
    };
    // `jiff` takes no bare number and no fraction of a day, so it is asked for the unit alone.
    let number = text.trim_end_matches(char::is_alphabetic);
    let seconds = match (number.trim_end().parse::<f64>(), &text[number.len()..]) {
        (Ok(seconds), "") => seconds,
        (Ok(count), unit) => count * seconds_in(&format!("1{unit}"))?,
        (Err(_), _) => seconds_in(text)?,
    };
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_seconds_or_has_units() {
        let millis = |text| parse_duration(text).map(|duration| duration.as_millis());
        let read = ["90", "1.5s", "250ms", "5mins", "2hrs", "0.5days", "1m 1s"].map(millis);
        let expected = [90_000, 1500, 250, 300_000, 7_200_000, 43_200_000, 61_000];
        assert_eq!(read, expected.map(Some));
        assert_eq!(
            ["", "s", "-1", "NaN", "1e99", "1h ago", "1mo", "5é"].map(millis),
            [None; 8]
        );
    }
}
