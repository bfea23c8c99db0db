//! Splits lines into cells with `csv-core`.
//!
//! That reader refuses nothing: a stray quote would swallow the rows after it, and a space before a
//! quote would make the quote part of the value. So it is fed one field at a time, and each is
//! checked.

use std::mem;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

#[derive(Debug)]
pub(super) struct Splitter {
    reader: Reader,
    separator: char,
    has_quotes: bool,
    cells: Vec<String>,
    /// The start of a quoted cell that goes on in the next line.
    open: Option<String>,
    output: Vec<u8>,
}

#[derive(Debug)]
pub(super) enum BadQuote {
    /// A quote is still open at the end of the line. The next call of `split` continues the row.
    Unclosed,
    TextAfter,
}

impl Splitter {
    pub(super) fn new(separator: u8, has_quotes: bool) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .terminator(Terminator::Any(b'\n'))
            .quoting(has_quotes)
            .build();
        Self {
            reader,
            separator: separator.into(),
            has_quotes,
            cells: Vec::new(),
            open: None,
            output: Vec::new(),
        }
    }

    /// The trimmed cells of the row that ends with this line.
    pub(super) fn split(&mut self, line: &str) -> Result<Vec<String>, BadQuote> {
        let line = format!("{line}\n");
        self.output.resize(line.len() + 1, 0);
        let is_padding = |it: char| it.is_whitespace() && it != self.separator && it != '\n';
        let mut rest = line.as_str();
        let mut is_sound = true;
        loop {
            if self.open.is_none() {
                rest = rest.trim_start_matches(is_padding);
            }
            let is_quoted = self.open.is_some() || (self.has_quotes && rest.starts_with('"'));
            let (result, read, written) = self.reader.read_field(rest.as_bytes(), &mut self.output);
            let mut cell = String::from_utf8_lossy(&self.output[..written]);
            if let Some(start) = self.open.take() {
                cell = (start + &cell).into();
            }
            let ReadFieldResult::Field { record_end } = result else {
                self.open = Some(cell.into());
                return Err(BadQuote::Unclosed);
            };
            is_sound &= !is_quoted || rest[..read - 1].trim_end().ends_with('"');
            self.cells.push(cell.trim().to_owned());
            rest = &rest[read..];
            if record_end {
                let cells = mem::take(&mut self.cells);
                return is_sound.then_some(cells).ok_or(BadQuote::TextAfter);
            }
        }
    }
}
