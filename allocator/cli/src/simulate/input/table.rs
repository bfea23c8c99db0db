//! Finding a table's header, and telling its rows from what else people leave in it.

use super::cells::{BadQuote, Splitter};
use crate::limits::{MAX_LINE_BYTES, MAX_TITLE_LINES};
use crate::text::fault::{Fault, Quoted};
use crate::text::source::Source;

const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];

/// The longest `--delimiter` of `sacct` that is looked for.
const MAX_DELIMITER_BYTES: usize = 8;

/// The titles of a table's columns.
#[derive(Debug)]
pub(super) struct Header {
    pub(super) line: u64,
    /// The separator is one byte, unless `sacct` was given another delimiter.
    separator: String,
    has_quotes: bool,
    pub(super) titles: Vec<String>,
}

/// Looks at the lines at the top of a file, one by one, for a header.
#[derive(Debug, Default)]
pub(super) struct HeaderSearch {
    /// The lines since a quote opened, as it does where a spreadsheet has wrapped a title.
    open: Option<(u64, String)>,
}

impl HeaderSearch {
    /// The header that ends on this line, if there is one that `is_wanted`.
    pub(super) fn find(
        &mut self,
        line: u64,
        text: &str,
        is_wanted: impl Fn(&Header) -> bool,
    ) -> Option<Header> {
        let find = |line, text: &str| Header::candidates(line, text).find(&is_wanted);
        if text.matches('"').count() % 2 == 1 {
            let joined = self
                .open
                .take()
                .map(|(first, start)| find(first, &format!("{start}\n{text}")));
            if let Some(Some(header)) = joined {
                return Some(header);
            }
            self.open = Some((line, text.to_owned()));
        } else if let Some((_, start)) = &mut self.open {
            start.extend(["\n", text]);
            self.open.take_if(|(_, start)| start.len() > MAX_LINE_BYTES);
        }
        find(line, text)
    }
}

/// What to add to the message that no header was found in `lines` lines.
pub(super) fn title_limit(lines: usize) -> String {
    if lines > MAX_TITLE_LINES {
        format!(", below a title of at most {MAX_TITLE_LINES} lines")
    } else {
        String::new()
    }
}

/// Whether a spreadsheet might begin its row of totals with this.
pub(super) fn is_label_of_totals(cell: &str) -> bool {
    let label = cell.trim_end_matches(':');
    ["total", "totals", "grand total", "subtotal", "sum"]
        .iter()
        .any(|known| label.eq_ignore_ascii_case(known))
}

pub(super) fn row_of_totals(label: &str) -> Fault {
    Fault::Unusable(format!("{} begins a row of totals", Quoted(label)))
}

impl Header {
    /// The ways in which `text` could be a header.
    fn candidates(line: u64, text: &str) -> impl Iterator<Item = Self> {
        SEPARATORS.into_iter().filter_map(move |separator| {
            // Slurm quotes nothing, so a quote in its output is part of some job's name.
            let has_quotes = separator != "|" || text.starts_with('"');
            Some(Self {
                line,
                separator: separator.into(),
                has_quotes,
                titles: Splitter::new(separator.as_bytes()[0], has_quotes)
                    .split(text)
                    .ok()?,
            })
        })
    }

    /// The ways in which `text` could be from `sacct --delimiter`, the longest delimiter first.
    fn delimited(line: u64, text: &str) -> impl Iterator<Item = Self> {
        let is_in_value =
            |it: char| !it.is_ascii() || it.is_alphanumeric() || "_+.-\"".contains(it);
        let rest = text.trim().trim_start_matches(is_in_value);
        let marks = rest.find(is_in_value).unwrap_or(rest.len());
        let delimiters = (1..=marks.min(MAX_DELIMITER_BYTES))
            .rev()
            .map(move |end| &rest[..end]);
        // Spaces and the usual separators alone make an ordinary table, perhaps with an empty column.
        let is_unusual = |it: &&str| {
            it.contains(|mark| !" ,;\t|".contains(mark)) || ["||", "|||", ";;", ";;;"].contains(it)
        };
        delimiters.filter(is_unusual).map(move |separator| Self {
            line,
            separator: separator.into(),
            has_quotes: false,
            titles: Vec::from_iter(text.split(separator).map(|title| title.trim().into())),
        })
    }

    /// The header of `sacct --delimiter`, if this is one that `is_wanted`.
    pub(super) fn find_delimited(
        line: u64,
        text: &str,
        is_wanted: impl Fn(&Self) -> bool,
    ) -> Option<Self> {
        let is_word = |title: &String| title.chars().all(char::is_alphanumeric);
        Self::delimited(line, text).find(|it| it.titles.iter().all(is_word) && is_wanted(it))
    }

    /// The header that the user has given for a table whose first row is `text`.
    pub(super) fn given(titles: &[String], line: u64, text: &str) -> Result<Self, Fault> {
        let delimited = Self::delimited(line, text).find(|row| {
            let rest = row.titles.get(titles.len()..);
            rest.is_some_and(|rest| rest.len() <= 1 && rest.iter().all(String::is_empty))
        });
        let row = delimited.or_else(|| {
            Self::candidates(line, text).min_by_key(|row| row.titles.len().abs_diff(titles.len()))
        });
        let Some(row) = row.filter(|row| row.titles.len() >= titles.len()) else {
            let count = titles.len();
            return Err(Fault::Fatal(format!(
                "--columns names {count} columns, and this row has fewer"
            )));
        };
        let mut titles = titles.to_vec();
        if row.titles.len() > titles.len() && row.titles.last().is_some_and(String::is_empty) {
            titles.push(String::new());
        }
        Ok(Self { titles, ..row })
    }

    /// Spreadsheets that have a decimal comma save with semicolons.
    pub(super) fn point_is_usual(&self) -> bool {
        self.separator != ";"
    }

    pub(super) fn separator(&self) -> &str {
        &self.separator
    }

    /// Whether only `sacct` would separate its cells so.
    pub(super) fn has_own_delimiter(&self) -> bool {
        !SEPARATORS.contains(&self.separator())
    }

    /// How many columns there are, but for those at the end that have no title.
    pub(super) fn named_columns(&self) -> usize {
        let last = self.titles.iter().rposition(|title| !title.is_empty());
        last.map_or(0, |last| last + 1)
    }

    /// Whether a row is this header again, as where two exports were joined.
    pub(super) fn is_repeated_by(&self, cells: &[String]) -> bool {
        let named = self.named_columns();
        let is_same = |(title, cell): (&String, &String)| is_named(title, cell);
        cells.len() >= named
            && self.titles.iter().zip(cells).all(is_same)
            && cells[named..].iter().all(String::is_empty)
    }

    pub(super) fn wrong_width(&self, fields: usize) -> Fault {
        let named = self.named_columns();
        Fault::Unusable(format!(
            "the row has {fields} fields, but the header has {named}"
        ))
    }

    /// Whether the table is as Slurm prints it, and has not been through a spreadsheet.
    pub(super) fn is_from_slurm(&self) -> bool {
        !self.has_quotes
    }

    /// The columns that go by any of `names`, whatever their letter case and spacing.
    pub(super) fn matching(&self, names: &[&str]) -> impl Iterator<Item = usize> {
        let is_wanted = |title: &str| names.iter().any(|name| is_named(title, name));
        (0..self.titles.len()).filter(move |&column| is_wanted(&self.titles[column]))
    }

    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.matching(names).next().is_some()
    }
}

pub(super) fn is_named(title: &str, name: &str) -> bool {
    letters(title).eq(letters(name))
}

fn letters(title: &str) -> impl Iterator<Item = char> {
    let is_spacing = |character: &char| character.is_whitespace() || matches!(character, '_' | '-');
    title
        .chars()
        .filter(move |character| !is_spacing(character))
        .flat_map(char::to_lowercase)
}

/// A way to split the lines below a header into rows.
pub(super) trait ReadRows {
    /// The next row that is neither blank nor the header again.
    fn next(&mut self, source: &mut Source<'_>) -> anyhow::Result<Option<Row>>;
}

/// Rows as spreadsheets save them.
#[derive(Debug)]
pub(super) struct Rows<'a> {
    header: &'a Header,
    splitter: Splitter,
    /// Every row so far has ended in more separators than the header, as some exporters write them.
    padded: bool,
}

#[derive(Debug)]
pub(super) struct Row {
    pub(super) line: u64,
    /// One trimmed cell for each column that has a title.
    pub(super) cells: Result<Vec<String>, Fault>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(header: &'a Header) -> Self {
        Self {
            header,
            splitter: Splitter::new(header.separator.as_bytes()[0], header.has_quotes),
            padded: true,
        }
    }

    /// Reads the rest of a row with a line break inside its quotes.
    fn split_over_lines(
        &mut self,
        line: u64,
        mut bytes: usize,
        source: &mut Source<'_>,
    ) -> anyhow::Result<Vec<String>> {
        while bytes <= MAX_LINE_BYTES
            && let Some((_, more)) = source.next_line()?
        {
            bytes += 1 + more.len();
            match self.splitter.split(more) {
                Err(BadQuote::Unclosed) => {}
                Ok(cells) if cells.len() >= self.header.named_columns() => return Ok(cells),
                _ => break,
            }
        }
        Err(source.error_at(line, "a quote opens here and is not closed"))
    }

    fn check(&mut self, mut cells: Vec<String>) -> Result<Vec<String>, Fault> {
        let named = self.header.named_columns();
        let width = self.header.titles.len();
        self.padded &= cells.len() > width;
        let has_surplus = cells.len() > width && !self.padded;
        if cells.len() < named
            || has_surplus
            || cells.iter().skip(named).any(|cell| !cell.is_empty())
        {
            return Err(self.header.wrong_width(cells.len()));
        }
        if is_label_of_totals(&cells[0]) && cells[..named].iter().any(String::is_empty) {
            return Err(row_of_totals(&cells[0]));
        }
        cells.resize(width, String::new());
        Ok(cells)
    }
}

impl ReadRows for Rows<'_> {
    fn next(&mut self, source: &mut Source<'_>) -> anyhow::Result<Option<Row>> {
        while let Some((line, text)) = source.next_line()? {
            // A table copied from a web page may come with its code fence.
            if matches!(text.trim(), "" | "```") {
                continue;
            }
            let cells = match self.splitter.split(text) {
                Err(BadQuote::Unclosed) => {
                    let bytes = text.len();
                    Ok(self.split_over_lines(line, bytes, source)?)
                }
                Err(BadQuote::TextAfter) => {
                    Err(Fault::Unusable("text follows a closing quote".into()))
                }
                Ok(cells) => Ok(cells),
            };
            match cells {
                Ok(cells)
                    if cells.iter().all(String::is_empty) || self.header.is_repeated_by(&cells) => {
                }
                cells => {
                    return Ok(Some(Row {
                        line,
                        cells: cells.and_then(|cells| self.check(cells)),
                    }));
                }
            }
        }
        Ok(None)
    }
}
