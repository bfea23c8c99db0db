//! Rows as `sacct` prints them.
//!
//! It quotes nothing, and users put separators and line breaks into the names of their jobs and into
//! their commands. So a row is known by the [forms](super::forms) of its cells.

use super::forms::Forms;
use crate::limits::{MAX_LINE_BYTES, MAX_STRAY_SEPARATORS};
use crate::simulate::input::table::{
    Header, ReadRows, Row, is_label_of_totals, is_named, row_of_totals,
};
use crate::text::fault::Fault;
use crate::text::source::Source;

pub(super) struct PrintedRows<'a> {
    header: &'a Header,
    forms: Forms,
    /// The lines that were passed over as part of some row's free text: the first, and how many.
    loose: Option<(u64, usize)>,
}

impl<'a> PrintedRows<'a> {
    pub(super) fn new(header: &'a Header) -> Self {
        Self {
            header,
            forms: Forms::of(header),
            loose: None,
        }
    }

    /// Warns of the lines that were taken for free text, since they may have been damaged rows.
    pub(super) fn note(&self) -> Option<String> {
        self.loose.map(|(first, count)| {
            format!("{count} lines, from line {first} on, were taken for the rest of a job's name or other free text")
        })
    }

    fn split(&self, text: &str) -> Vec<String> {
        let cells = text.split(self.header.separator());
        cells.map(|cell| cell.trim().to_owned()).collect()
    }

    /// Adds lines to a row that has broken off, until it is whole or the next row begins. The inner
    /// `Err` has the cells so far, if it never became whole.
    fn read_on(
        &self,
        mut cells: Vec<String>,
        source: &mut Source<'_>,
    ) -> anyhow::Result<Result<Vec<String>, Vec<String>>> {
        let width = self.header.named_columns();
        let mut bytes = cells.iter().map(String::len).sum::<usize>();
        while let Some((_, text)) = source.next_line()? {
            bytes += 1 + text.len();
            let mut more = self.split(text);
            let is_next_row = more.len() >= width
                && (self.forms.may_go_on(&more) || self.header.is_repeated_by(&more));
            let is_too_long = cells.len() + more.len() > width + 1 + MAX_STRAY_SEPARATORS;
            if is_next_row || is_too_long || bytes > MAX_LINE_BYTES {
                source.step_back();
                break;
            }
            if let Some(last) = cells.last_mut() {
                last.extend(["\n", more.remove(0).as_str()]);
            }
            let has_grown = !more.is_empty();
            cells.append(&mut more);
            if has_grown && let Some(row) = self.forms.align(&cells) {
                return Ok(Ok(row));
            }
        }
        Ok(Err(cells))
    }

    /// Checks only the width of a row whose cells do not fit their forms. The reader of jobs can
    /// better say what is wrong with a cell.
    fn check(&self, mut cells: Vec<String>) -> Result<Vec<String>, Fault> {
        let width = self.header.named_columns();
        if is_label_of_totals(&cells[0]) {
            return Err(row_of_totals(&cells[0]));
        }
        if !(width..=self.header.titles.len()).contains(&cells.len())
            || cells[width..].iter().any(|cell| !cell.is_empty())
        {
            return Err(self.header.wrong_width(cells.len()));
        }
        cells.resize(self.header.titles.len(), String::new());
        Ok(cells)
    }
}

impl ReadRows for PrintedRows<'_> {
    fn next(&mut self, source: &mut Source<'_>) -> anyhow::Result<Option<Row>> {
        while let Some((line, text)) = source.next_line()? {
            let cells = self.split(text);
            // A table copied from a web page may come with its code fence.
            let is_blank = cells.iter().all(String::is_empty) || text.trim() == "```";
            if is_blank || self.header.is_repeated_by(&cells) {
                continue;
            }
            let row = |cells| Ok(Some(Row { line, cells }));
            if let Some(cells) = self.forms.align(&cells) {
                return row(Ok(cells));
            }
            if is_other_header(self.header, &cells) {
                return row(Err(other_header()));
            }
            let mut fields = cells.len();
            if self.forms.may_go_on(&cells) {
                match self.read_on(cells.clone(), source)? {
                    Ok(cells) => return row(Ok(cells)),
                    Err(longer) => fields = longer.len(),
                }
            }
            if fields >= self.header.named_columns() || !self.forms.may_be_loose(&cells) {
                // Lines that were joined without making a whole row are reported as one bad row.
                return row(match fields == cells.len() {
                    true => self.check(cells),
                    false => Err(self.header.wrong_width(cells.len())),
                });
            }
            self.loose.get_or_insert((line, 0)).1 += 1;
        }
        Ok(None)
    }
}

/// Whether a row is the header of a second export, whose fields differ from those of the first.
pub(super) fn is_other_header(header: &Header, cells: &[String]) -> bool {
    let is_title =
        |cell: &&String| !cell.is_empty() && header.titles.iter().any(|it| is_named(cell, it));
    cells.iter().filter(is_title).count() > 2
}

pub(super) fn other_header() -> Fault {
    Fault::Fatal(
        "a header with other fields begins here; join only exports of the same --format".into(),
    )
}
