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

    pub(crate) fn error_at(&self, line: u64, cause: impl Display) -> anyhow::Error {
        error_at(&self.name, line, cause)
    }
}

fn error_at(name: &str, line: u64, cause: impl Display) -> anyhow::Error {
    anyhow!("{name}, line {line}: {cause}")
}
