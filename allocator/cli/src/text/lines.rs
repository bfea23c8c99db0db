//! Reads lines of text however they were saved: gzipped or plain, in UTF-8 or in UTF-16 with a
//! byte-order mark, and with any line ending.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::{fmt, mem};

use super::decode;

/// The most bytes that a gzipped file may unpack to, if all of it is kept in memory.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// What to call the input that [`Lines::open`] reads, in a message.
pub(crate) fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

pub(super) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    if path == Path::new("-") {
        Ok(Box::new(io::stdin()))
    } else {
        Ok(Box::new(File::open(path)?))
    }
}

/// A stream of lines that holds one at a time, and never waits for input beyond the line asked for.
pub(crate) struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    max_line_bytes: usize,
    pub(super) line: Vec<u8>,
    number: u64,
    /// The last line was refused as too long before its end was read.
    inside_long_line: bool,
}

/// Why a line could not be read. After all but `Io`, reading can go on with the next line.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LineError {
    /// The line is longer than the limit.
    #[error("the line is longer than the limit of {0} bytes")]
    TooLong(usize),
    /// The line is in some other encoding, or is not text.
    #[error("the line is not UTF-8, or UTF-16 with a byte-order mark; save the file as UTF-8")]
    NotText,
    /// The input failed, is damaged, or unpacks to more than its limit.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl<'a> Lines<'a> {
    /// Opens a file, or standard input for `-`.
    pub(crate) fn open(path: &Path, max_line_bytes: usize) -> io::Result<Self> {
        Self::new(open(path)?, max_line_bytes)
    }

    /// Reads from `source`, whose first bytes tell its compression and encoding. It may be of any length.
    pub(crate) fn new(source: impl Read + 'a, max_line_bytes: usize) -> io::Result<Self> {
        Self::unpacking_to(u64::MAX, source, max_line_bytes)
    }

    pub(super) fn unpacking_to(
        most_bytes: u64,
        source: impl Read + 'a,
        max_line_bytes: usize,
    ) -> io::Result<Self> {
        let text = Box::new(decode::to_utf8(source, most_bytes)?);
        Ok(Self {
            reader: BufReader::with_capacity(64 * 1024, text),
            max_line_bytes,
            line: Vec::new(),
            number: 0,
            inside_long_line: false,
        })
    }

    /// The next line without its ending, or `None` at the end of the input.
    pub(crate) fn next_line(&mut self) -> Result<Option<&str>, LineError> {
        self.number += 1;
        if mem::take(&mut self.inside_long_line) {
            self.reader.skip_until(b'\n')?;
        }
        self.line.clear();
        let mut at_most = self.reader.by_ref().take(self.max_line_bytes as u64 + 1);
        if at_most.read_until(b'\n', &mut self.line)? == 0 {
            return Ok(None);
        }
        if self.line.len() > self.max_line_bytes && !self.line.ends_with(b"\n") {
            self.inside_long_line = true;
            return Err(LineError::TooLong(self.max_line_bytes));
        }
        self.last_line().map(Some)
    }

    /// The line that [`next_line`](Self::next_line) last gave.
    pub(crate) fn last_line(&self) -> Result<&str, LineError> {
        let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        // UTF-16 without a byte-order mark can be valid UTF-8. Its zero bytes give it away.
        let line = str::from_utf8(line)
            .ok()
            .filter(|line| self.number > 1 || !line.contains('\0'));
        let line = line.ok_or(LineError::NotText)?;
        // Files that were joined together have a mark on more than their first line.
        Ok(line.trim_start_matches('\u{feff}'))
    }

    /// As much as was read of the last line, with U+FFFD for each byte that is not UTF-8.
    pub(super) fn last_line_lossy(&self) -> Cow<'_, str> {
        let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        String::from_utf8_lossy(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line))
    }

    /// The number, from 1, of the line that [`next_line`](Self::next_line) last gave or refused.
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// The last line, if the input ended before that line did.
    pub(crate) fn unfinished(&self) -> Option<&[u8]> {
        (!self.inside_long_line && !self.line.ends_with(b"\n")).then_some(&self.line)
    }

    /// Whether [`next_line`](Self::next_line) may have to wait for input: the moment to flush.
    pub(crate) fn may_wait(&self) -> bool {
        self.inside_long_line || !self.reader.buffer().contains(&b'\n')
    }
}

impl fmt::Debug for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines")
            .field("number", &self.number)
            .finish_non_exhaustive()
    }
}
