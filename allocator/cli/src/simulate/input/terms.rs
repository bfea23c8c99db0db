//! The columns `gang_size`, `priority`, `within` and `time_limit`.
//!
//! Older files may use these names for something else. So one value that makes no sense has its
//! whole column ignored, with a warning, and no row is skipped for it.

use std::ops::RangeInclusive;

use super::columns::{Column, Columns};
use super::time_limit::TimeLimits;
use crate::limits::MAX_NODES;
use crate::simulate::model::{Terms, Trace, attribute_name};
use crate::text::fault::Quoted;
use crate::text::number::Numbers;
use crate::text::source::Source;

pub(super) struct TermColumns<'a> {
    gang_size: Option<WholeNumbers<'a>>,
    priority: Option<WholeNumbers<'a>>,
    within: Option<Column<'a>>,
    time_limit: Option<TimeLimits<'a>>,
}

impl<'a> TermColumns<'a> {
    pub(super) fn find(columns: &mut Columns<'a>) -> Self {
        // A column whose name is there twice is not used.
        let mut find = |name| columns.optional(&[name]).ok().flatten();
        let within = find("within");
        let time_limit = find("time_limit").map(TimeLimits::new);
        let mut numbers = |name, range| {
            Some(WholeNumbers {
                column: find(name)?,
                range,
                first_misfit: None,
            })
        };
        Self {
            gang_size: numbers("gang_size", 1..=MAX_NODES as i32),
            priority: numbers("priority", i32::MIN..=i32::MAX),
            within,
            time_limit,
        }
    }

    pub(super) fn read(&mut self, line: u64, cells: &[String]) -> Terms {
        let number = |column: &mut Option<WholeNumbers<'_>>| column.as_mut()?.read(line, cells);
        let within = self.within.map(|column| attribute_name(column.text(cells)));
        Terms {
            gang_size: number(&mut self.gang_size).map(|size| size.unsigned_abs().into()),
            priority: number(&mut self.priority).unwrap_or(0),
            within: within.filter(|name| !name.is_empty()),
            time_limit: (self.time_limit.as_mut()).and_then(|column| column.read(line, cells)),
            ..Terms::default()
        }
    }

    /// Takes out of `trace` what came from a column that turned out to hold something else.
    /// `others` has read the file's other numbers.
    pub(super) fn drop_misfits(
        self,
        source: &Source<'_>,
        others: &Numbers,
        point_is_usual: bool,
        trace: &mut Trace,
    ) {
        let mut drop = |note: Option<String>, forget: fn(&mut Terms)| {
            if let Some(note) = note {
                trace.notes.push(note);
                trace.revise_kinds(|kind| forget(&mut kind.terms));
            }
        };
        let note = |column: Option<WholeNumbers<'_>>| column?.note(source);
        drop(note(self.gang_size), |terms| terms.gang_size = None);
        drop(note(self.priority), |terms| terms.priority = 0);
        let note = (self.time_limit).and_then(|column| column.note(source, others, point_is_usual));
        drop(note, |terms| terms.time_limit = None);
    }
}

struct WholeNumbers<'a> {
    column: Column<'a>,
    range: RangeInclusive<i32>,
    /// The first value that is not such a number, with its line.
    first_misfit: Option<(u64, String)>,
}

impl WholeNumbers<'_> {
    fn read(&mut self, line: u64, cells: &[String]) -> Option<i32> {
        let text = Some(self.column.text(cells)).filter(|text| !text.is_empty())?;
        let number = whole_number(text).filter(|number| self.range.contains(number));
        if number.is_none() {
            self.first_misfit
                .get_or_insert_with(|| (line, text.to_owned()));
        }
        number
    }

    fn note(&self, source: &Source<'_>) -> Option<String> {
        let (line, text) = self.first_misfit.as_ref()?;
        let cause = format!(
            "the column {} is not used for any job, since {} is not a plain whole number from {} to {}",
            self.column.title,
            Quoted(text),
            self.range.start(),
            self.range.end()
        );
        Some(source.error_at(*line, cause).to_string())
    }
}

fn whole_number(text: &str) -> Option<i32> {
    let (sign, digits) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, text),
    };
    // These cells must have no say in how the file's other numbers are read.
    let mut numbers = Numbers::default();
    let value = sign * numbers.read(digits).ok()?;
    let whole = value as i32;
    (f64::from(whole) == value && numbers.doubt(false).is_none()).then_some(whole)
}
