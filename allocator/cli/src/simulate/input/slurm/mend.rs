//! Rows of `sacct` with a separator inside a cell.
//!
//! It quotes nothing, and users put `|` into job names and constraints. The columns in between have
//! forms of their own, which tell where the extra cells belong.

use crate::limits::MAX_STRAY_SEPARATORS;
use crate::simulate::input::table::{Header, is_named};

/// The columns in which users can write what they like.
const FREE_TEXT: [&str; 7] = [
    "JobName",
    "Comment",
    "AdminComment",
    "SystemComment",
    "WorkDir",
    "SubmitLine",
    "Extra",
];

/// Those that always begin with a digit, and those that hold a moment.
const NUMBERED: [&str; 10] = [
    "JobID",
    "JobIDRaw",
    "NCPUS",
    "AllocCPUS",
    "ReqCPUS",
    "NNodes",
    "AllocNodes",
    "Elapsed",
    "ElapsedRaw",
    "UID",
];
const MOMENTS: [&str; 4] = ["Submit", "Eligible", "Start", "End"];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    FreeText,
    /// Free text in which `|` means "or".
    Constraints,
    Numbered,
    Moment,
    Tres,
    Empty,
    Word,
}

/// The row with one cell for each column, if only one reading fits.
pub(super) fn mend(header: &Header, cells: &[String]) -> Option<Vec<String>> {
    if !header.is_from_slurm() || cells.len() > header.titles.len() + MAX_STRAY_SEPARATORS {
        return None;
    }
    let forms = Vec::from_iter(header.titles.iter().map(|title| Form::of(title)));
    if forms.len() > MAX_COLUMNS
        || forms.iter().filter(|form| form.is_free()).count() > FREE_TEXT.len() + 1
    {
        return None;
    }
    let mut readings = Vec::new();
    align(&forms, cells, &mut Vec::new(), &mut readings);
    let fixed = |reading: &Vec<String>| {
        let cells = reading.iter().zip(&forms);
        Vec::from_iter(
            cells
                .filter(|(_, form)| !form.is_free())
                .map(|(cell, _)| cell.clone()),
        )
    };
    let first = fixed(readings.first().filter(|_| readings.len() < MAX_READINGS)?);
    let constraints = forms.iter().position(|&form| form == Form::Constraints);
    (readings.iter().all(|it| fixed(it) == first)).then(|| {
        readings
            .into_iter()
            .max_by_key(|it| constraints.map(|at| it[at].len()))
    })?
}

/// `sacct` has about 120 fields. A header with more, or with one twice, would make the search long.
const MAX_COLUMNS: usize = 256;

/// Beyond so many readings a row is too doubtful to use, and searching on would only take time.
const MAX_READINGS: usize = 64;

fn align(
    forms: &[Form],
    cells: &[String],
    start: &mut Vec<String>,
    readings: &mut Vec<Vec<String>>,
) {
    let Some((form, later)) = forms.split_first() else {
        return readings.extend(cells.is_empty().then(|| start.clone()));
    };
    let most = if form.is_free() {
        cells.len() - later.len()
    } else {
        1
    };
    for taken in 1..=most {
        let cell = cells[..taken].join("|");
        if form.fits(&cell) && readings.len() < MAX_READINGS {
            start.push(cell);
            align(later, &cells[taken..], start, readings);
            start.pop();
        }
    }
}

impl Form {
    fn of(title: &str) -> Self {
        let is_among = |names: &[&str]| names.iter().any(|name| is_named(title, name));
        match title {
            "" => Self::Empty,
            _ if is_among(&["Constraints"]) => Self::Constraints,
            _ if is_among(&FREE_TEXT) => Self::FreeText,
            _ if is_among(&NUMBERED) => Self::Numbered,
            _ if is_among(&MOMENTS) => Self::Moment,
            _ if is_among(&["AllocTRES", "ReqTRES"]) => Self::Tres,
            _ => Self::Word,
        }
    }

    fn is_free(self) -> bool {
        matches!(self, Self::FreeText | Self::Constraints)
    }

    fn fits(self, cell: &str) -> bool {
        let is_numbered = cell.starts_with(|first: char| first.is_ascii_digit());
        match self {
            Self::FreeText | Self::Word => true,
            Self::Constraints => cell.is_empty() || !cell.split('|').any(str::is_empty),
            Self::Numbered => is_numbered,
            Self::Moment => (is_numbered && cell.len() >= 10) || super::is_unknown(cell),
            Self::Tres => cell.is_empty() || cell.contains('='),
            Self::Empty => cell.is_empty(),
        }
    }
}
