//! A named stream of lines, whose errors say where they are.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Read;
use std::mem;
use std::path::Path;

use anyhow::{Context, anyhow};

use super::lines::{LineError, Lines, MAX_UNPACKED_BYTES, name_of, open};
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
    passes_stray_bytes: bool,
    /// The last line that had stray bytes, with each replaced by U+FFFD.
    mended: String,
}

impl<'a> Source<'a> {
    /// Reads from `reader`, and calls it `name` in messages.
    pub fn new(name: &str, reader: impl Read + 'a) -> anyhow::Result<Self> {
        let lines = Lines::unpacking_to(MAX_UNPACKED_BYTES, reader, MAX_LINE_BYTES);
        Ok(Self {
            name: name.to_owned(),
            lines: lines.with_context(|| name.to_owned())?,
            columns: Vec::new(),
            repeats: false,
            passes_stray_bytes: false,
            mended: String::new(),
        })
    }

    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let name = name_of(path);
        Self::new(&name, open(path).with_context(|| name.clone())?)
    }

    /// Says what the columns of a table without a header are called.
    pub fn with_columns(self, titles: &[String]) -> Self {
        let columns = titles.iter().map(|title| title.trim().to_owned()).collect();
        Self { columns, ..self }
    }

    /// Sets whether a byte that is not UTF-8 is read as U+FFFD. The reader must then refuse that
    /// character in any name, or two names could become one.
    pub(crate) fn pass_stray_bytes(&mut self, passes: bool) {
        self.passes_stray_bytes = passes;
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
        if !mem::take(&mut self.repeats) {
            match self.lines.next_line().map(|line| line.is_some()) {
                Ok(false) => return Ok(None),
                Ok(true) | Err(LineError::NotText) => {}
                Err(error) => return Err(self.error_at(self.lines.number(), error)),
            }
        }
        let number = self.lines.number();
        match self.lines.last_line() {
            Ok(text) => Ok(Some((number, text))),
            // A zero byte is a sign of UTF-16, or of a file that is no text at all.
            Err(_) if self.passes_stray_bytes && !self.lines.line.contains(&0) => {
                self.mended = self.lines.last_line_lossy().into_owned();
                Ok(Some((number, &self.mended)))
            }
            Err(error) => Err(error_at(&self.name, number, error)),
        }
    }

    /// The number and the start of the line that has just been refused.
    pub(crate) fn refused_line(&self) -> (u64, Cow<'_, str>) {
        (self.lines.number(), self.lines.last_line_lossy())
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
