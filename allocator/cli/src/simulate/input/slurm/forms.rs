//! What the cells of `sacct` look like. Users can put separators into free text, so the cells with
//! a fixed form tell where the others end.

use super::is_unknown;
use crate::limits::MAX_STRAY_SEPARATORS;
use crate::simulate::input::table::{Header, is_named};

/// The columns in which users can write what they like.
const FREE_TEXT: [&str; 11] = [
    "JobName",
    "Comment",
    "AdminComment",
    "SystemComment",
    "WorkDir",
    "SubmitLine",
    "Extra",
    "Container",
    "StdIn",
    "StdOut",
    "StdErr",
];

/// The columns that always begin with a digit.
const NUMBERED: [&str; 14] = [
    "JobID",
    "JobIDRaw",
    "NCPUS",
    "AllocCPUS",
    "ReqCPUS",
    "NNodes",
    "AllocNodes",
    "Elapsed",
    "ElapsedRaw",
    "Suspended",
    "CPUTime",
    "SystemCPU",
    "TotalCPU",
    "UserCPU",
];

/// The columns that begin with a digit unless they are empty.
const OFTEN_NUMBERED: [&str; 4] = ["UID", "GID", "ConsumedEnergy", "ConsumedEnergyRaw"];

const MOMENTS: [&str; 4] = ["Submit", "Eligible", "Start", "End"];

/// `sacct` has about 120 fields. The search goes one call deeper for each.
const MAX_COLUMNS: usize = 256;

/// A row that takes more tries than this is too doubtful to use.
const MAX_TRIES: usize = 20_000;

/// The form of each column that has a title.
pub(super) struct Forms {
    list: Vec<Form>,
    separator: String,
    /// Whether rows end in a separator, as under `--parsable`.
    is_closed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    FreeText,
    /// Text in which `|` means "or".
    Constraints,
    Numbered,
    OftenNumbered,
    Moment,
    Tres,
    Empty,
    Word,
}

impl Forms {
    pub(super) fn of(header: &Header) -> Self {
        let (named, unnamed) = header.titles.split_at(header.named_columns());
        Self {
            list: named.iter().map(|title| Form::of(title)).collect(),
            separator: header.separator().to_owned(),
            is_closed: !unnamed.is_empty(),
        }
    }

    /// The row with one cell for each named column, if it can be read in just one way.
    pub(super) fn align(&self, cells: &[String]) -> Option<Vec<String>> {
        let width = self.list.len();
        let open = match cells.split_last() {
            Some((last, open)) if last.is_empty() && open.len() >= width => Some(open),
            _ => None,
        };
        match open {
            Some(open) if self.is_closed => self.only_reading(open),
            _ => (self.only_reading(cells)).or_else(|| self.only_reading(open?)),
        }
    }

    /// Whether a line could be the start of a row that breaks off inside free text.
    pub(super) fn may_go_on(&self, cells: &[String]) -> bool {
        let first = self.list.iter().position(|&form| form == Form::FreeText);
        first.is_some_and(|first| first < cells.len() && self.fit(&cells[..first]))
    }

    /// Whether a line could lie wholly in free text that begins or ends a row, and is unlike a row
    /// that has lost its start or its end.
    pub(super) fn may_be_loose(&self, cells: &[String]) -> bool {
        let whole = &cells[..cells.len() - 1];
        let is_telling = |form: &Form| matches!(form, Form::Numbered | Form::Moment);
        let begins_like_row = self.fit(whole) && self.list.iter().take(whole.len()).any(is_telling);
        let is_moment = |cell: &String| !is_unknown(cell) && Form::Moment.fits(cell);
        let is_like_row = begins_like_row || whole.iter().any(is_moment);
        [self.list.first(), self.list.last()].contains(&Some(&Form::FreeText)) && !is_like_row
    }

    fn fit(&self, cells: &[String]) -> bool {
        (self.list.iter().zip(cells)).all(|(form, cell)| form.fits(cell))
    }

    fn only_reading(&self, cells: &[String]) -> Option<Vec<String>> {
        let strays = cells.len().checked_sub(self.list.len())?;
        if strays == 0 {
            return self.fit(cells).then(|| cells.to_vec());
        }
        if strays > MAX_STRAY_SEPARATORS || self.list.len() > MAX_COLUMNS {
            return None;
        }
        let mut aligner = Aligner {
            forms: self,
            start: Vec::new(),
            best: None,
            tries: 0,
        };
        aligner.go_on(cells)?;
        aligner.best
    }
}

/// Tries each way to share a row's extra cells among its columns of text.
struct Aligner<'a> {
    forms: &'a Forms,
    start: Vec<String>,
    best: Option<Vec<String>>,
    tries: usize,
}

impl Aligner<'_> {
    /// Tries each way to share `cells` among the remaining columns. It gives `None` once the row is
    /// in doubt.
    fn go_on(&mut self, cells: &[String]) -> Option<()> {
        let forms = self.forms;
        let Some((form, later)) = forms.list[self.start.len()..].split_first() else {
            return self.note_reading();
        };
        let most = cells.len() - later.len();
        let least = if later.is_empty() { most } else { 1 };
        for taken in least..=if form.is_text() { most } else { 1 } {
            self.tries = Some(self.tries + 1).filter(|&tries| tries <= MAX_TRIES)?;
            let cell = cells[..taken].join(forms.separator.as_str());
            if form.fits(&cell) {
                self.start.push(cell);
                self.go_on(&cells[taken..])?;
                self.start.pop();
            }
        }
        Some(())
    }

    /// Takes in one complete reading. Two readings may differ only in their columns of text, and
    /// then the one with more in `Constraints` wins. Any other difference puts the row in doubt.
    fn note_reading(&mut self) -> Option<()> {
        let best = self.best.get_or_insert_with(|| self.start.clone());
        let mut is_better = false;
        for ((&form, old), new) in self.forms.list.iter().zip(&*best).zip(&self.start) {
            if !form.is_text() && old != new {
                return None;
            }
            is_better |= form == Form::Constraints && new.len() > old.len();
        }
        if is_better {
            best.clone_from(&self.start);
        }
        Some(())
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
            _ if is_among(&OFTEN_NUMBERED) => Self::OftenNumbered,
            _ if is_among(&MOMENTS) => Self::Moment,
            _ if is_among(&["AllocTRES", "ReqTRES"]) => Self::Tres,
            _ => Self::Word,
        }
    }

    fn is_text(self) -> bool {
        matches!(self, Self::FreeText | Self::Constraints)
    }

    fn fits(self, cell: &str) -> bool {
        let is_numbered = cell.starts_with(|first: char| first.is_ascii_digit());
        match self {
            Self::FreeText => true,
            _ if cell.contains('\n') => false,
            Self::Word => true,
            Self::Constraints => cell.is_empty() || !cell.split('|').any(str::is_empty),
            Self::Numbered => is_numbered || cell == "INVALID",
            Self::OftenNumbered => is_numbered || cell.is_empty(),
            Self::Moment => (is_numbered && cell.len() >= 10) || is_unknown(cell),
            Self::Tres => cell.is_empty() || cell.contains('='),
            Self::Empty => cell.is_empty(),
        }
    }
}
