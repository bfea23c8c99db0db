//! A named stream of lines, whose errors say where they are.

use std::fmt::Display;
use std::io::{self, Read};
use std::mem;
use std::path::Path;

use anyhow::{Context, anyhow};

use super::{Lines, name_of};
use crate::limits::MAX_LINE_BYTES;

/// A file to read.
#[derive(Debug)]
pub struct Source<'a> {
    name: String,
    lines: Lines<'a>,
    /// The titles of the columns, if the file has no header.
    pub(crate) columns: Vec<String>,
    /// Whether the next line is the last one again.
    repeats: bool,
}

impl<'a> Source<'a> {
    /// Reads from `reader`, and calls it `name` in messages.
    pub fn new(name: &str, reader: impl Read + 'a) -> anyhow::Result<Self> {
        Self::of(name.to_owned(), Lines::new(reader, MAX_LINE_BYTES))
    }

    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        Self::of(name_of(path), Lines::open(path, MAX_LINE_BYTES))
    }

    /// Says what the columns of a table without a header are called.
    pub fn with_columns(self, titles: &[String]) -> Self {
        let columns = titles.iter().map(|title| title.trim().to_owned()).collect();
        Self { columns, ..self }
    }

    fn of(name: String, lines: io::Result<Lines<'a>>) -> anyhow::Result<Self> {
        Ok(Self {
            lines: lines.with_context(|| name.clone())?,
            name,
            columns: Vec::new(),
            repeats: false,
        })
    }

    /// Makes the last line come again.
    pub(crate) fn step_back(&mut self) {
        self.repeats = true;
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The next line, with its number.
    pub(crate) fn next_line(&mut self) -> anyhow::Result<Option<(u64, &str)>> {
        let repeats = mem::take(&mut self.repeats);
        let number = self.lines.number() + u64::from(!repeats);
        let line = match repeats {
            true => self.lines.last_line().map(Some),
            false => self.lines.next_line(),
        };
        match line {
            Ok(line) => Ok(line.map(|text| (number, text))),
            Err(error) => Err(error_at(&self.name, number, error)),
        }
    }

    /// The rest of the text. `what` is its name in the message if it has more than `most_bytes`.
    pub(crate) fn read_all(&mut self, what: &str, most_bytes: usize) -> anyhow::Result<String> {
        let mut text = String::new();
        while let Some((line, more)) = self.next_line()? {
            text.extend([more, "\n"]);
            if text.len() > most_bytes {
                let cause = format!("the {what} is past the limit of {most_bytes} bytes");
                return Err(self.error_at(line, cause));
            }
        }
        Ok(text)
    }

    pub(crate) fn error_at(&self, line: u64, cause: impl Display) -> anyhow::Error {
        error_at(&self.name, line, cause)
    }
}

/// The number of the line on which a byte of `text` lies.
pub(crate) fn line_at(text: &str, offset: usize) -> u64 {
    let breaks = text.bytes().take(offset).filter(|&byte| byte == b'\n');
    1 + breaks.count() as u64
}

fn error_at(name: &str, line: u64, cause: impl Display) -> anyhow::Error {
    anyhow!("{name}, line {line}: {cause}")
}
