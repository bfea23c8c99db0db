//! The longest that each job said it would run.
//!
//! As with the other [terms](super::terms), no row is skipped for a value that makes no sense.

use std::time::Duration;

use super::columns::Column;
use crate::limits::MAX_DURATION_SECONDS;
use crate::text::fault::Fault;
use crate::text::number::Numbers;
use crate::text::source::Source;
use crate::text::time::read_duration;

/// How batch systems write that a job has no limit of its own.
const NO_LIMIT: [&str; 5] = ["", "-1", "unlimited", "infinite", "partition_limit"];

pub(super) fn read_time_limit(
    text: &str,
    numbers: &mut Numbers,
) -> Result<Option<Duration>, Fault> {
    if NO_LIMIT.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(None);
    }
    let limit = read_duration(text, numbers)?;
    // They also write zero, or the largest number that they can store.
    let is_meant = !limit.is_zero() && limit <= Duration::from_secs(MAX_DURATION_SECONDS);
    Ok(is_meant.then_some(limit))
}

/// The column `time_limit`.
pub(super) struct TimeLimits<'a> {
    column: Column<'a>,
    /// The column has a reader of its own, so that its cells do not change how the file's other
    /// numbers are read.
    numbers: Numbers,
    /// The line of the first value that is not a time limit, and what is wrong with it.
    first_misfit: Option<(u64, String)>,
}

impl<'a> TimeLimits<'a> {
    pub(super) fn new(column: Column<'a>) -> Self {
        Self {
            column,
            numbers: Numbers::default(),
            first_misfit: None,
        }
    }

    pub(super) fn read(&mut self, line: u64, cells: &[String]) -> Option<Duration> {
        self.numbers.line = line;
        read_time_limit(self.column.text(cells), &mut self.numbers).unwrap_or_else(|fault| {
            self.first_misfit
                .get_or_insert_with(|| (line, fault.to_string()));
            None
        })
    }

    /// Why the column cannot be used, if so. `others` has read the file's other numbers.
    pub(super) fn note(
        mut self,
        source: &Source<'_>,
        others: &Numbers,
        point_is_usual: bool,
    ) -> Option<String> {
        self.numbers.learn_from(others);
        let (line, cause) = (self.first_misfit).or_else(|| self.numbers.doubt(point_is_usual))?;
        let title = self.column.title;
        let cause = format!("the column {title} is not used for any job, since {cause}");
        Some(source.error_at(line, cause).to_string())
    }
}
