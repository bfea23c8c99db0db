//! Reading lines of text however they were saved: gzipped or plain, UTF-8 or UTF-16, with or
//! without a byte-order mark, and with any line ending.

mod decode;

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// The most bytes that a gzipped input may unpack to.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// What to call the input that [`Lines::open`] reads, in a message.
pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// A stream of lines that holds one at a time, and never waits for input beyond the line asked for.
pub struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    max_line_bytes: usize,
    line: Vec<u8>,
    number: u64,
    /// The last line ended in a carriage return, so a line feed that follows belongs to it.
    after_return: bool,
    /// The last line was refused as too long before its end was read.
    inside_long_line: bool,
    has_ended: bool,
}

/// Why a line could not be read. After all but `Io`, reading can go on with the next line.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    /// The line is longer than the limit.
    #[error("the line is longer than the limit of {0} bytes")]
    TooLong(usize),
    /// The line is in some other encoding, or is not text.
    #[error("the line is not UTF-8 or UTF-16 text; save the file as UTF-8")]
    NotText,
    /// The input failed, is damaged, or unpacks to more than [`MAX_UNPACKED_BYTES`].
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl<'a> Lines<'a> {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, max_line_bytes: usize) -> io::Result<Self> {
        if path == Path::new("-") {
            Self::new(io::stdin(), max_line_bytes)
        } else {
            Self::new(File::open(path)?, max_line_bytes)
        }
    }

    /// Reads from `source`, whose first bytes tell its compression and encoding.
    pub fn new(source: impl Read + 'a, max_line_bytes: usize) -> io::Result<Self> {
        let text = decode::to_utf8(Box::new(source), MAX_UNPACKED_BYTES)?;
        Ok(Self {
            reader: BufReader::with_capacity(64 * 1024, text),
            max_line_bytes,
            line: Vec::new(),
            number: 0,
            after_return: false,
            inside_long_line: false,
            has_ended: false,
        })
    }

    /// The next line without its ending, or `None` at the end of the input.
    pub fn next_line(&mut self) -> Result<Option<&str>, LineError> {
        self.number += 1;
        while self.inside_long_line {
            self.line.clear();
            self.inside_long_line = self.read_piece()? == Piece::Middle;
        }
        self.line.clear();
        loop {
            let piece = self.read_piece()?;
            self.has_ended = piece == Piece::EndOfInput;
            if self.line.len() > self.max_line_bytes {
                self.inside_long_line = piece == Piece::Middle;
                return Err(LineError::TooLong(self.max_line_bytes));
            }
            match piece {
                Piece::Middle => {}
                Piece::EndOfInput if self.line.is_empty() => return Ok(None),
                Piece::EndOfInput | Piece::EndOfLine => break,
            }
        }
        let line = str::from_utf8(&self.line).map_err(|_| LineError::NotText)?;
        // Files that were joined together have a mark on more than their first line.
        Ok(Some(line.trim_start_matches('\u{feff}')))
    }

    /// The number, from 1, of the line that [`next_line`](Self::next_line) last gave or refused.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The last line, if the input ended before that line did.
    pub fn unfinished(&self) -> Option<&[u8]> {
        self.has_ended.then_some(&self.line)
    }

    /// Whether [`next_line`](Self::next_line) may have to wait for input: the moment to flush.
    pub fn may_wait(&self) -> bool {
        let buffered = self.reader.buffer();
        let unread = &buffered[self.leftover_feed(buffered)..];
        self.inside_long_line || !unread.iter().any(is_line_end)
    }

    /// Appends what one read gives of the current line.
    fn read_piece(&mut self) -> io::Result<Piece> {
        while let Err(error) = self.reader.fill_buf() {
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let buffered = self.reader.buffer();
        if buffered.is_empty() {
            return Ok(Piece::EndOfInput);
        }
        let skipped = self.leftover_feed(buffered);
        let unread = &buffered[skipped..];
        let (length, piece) = match unread.iter().position(is_line_end) {
            Some(end) => (end, Piece::EndOfLine),
            None => (unread.len(), Piece::Middle),
        };
        self.line.extend_from_slice(&unread[..length]);
        self.after_return = unread.get(length) == Some(&b'\r');
        let ending = usize::from(piece == Piece::EndOfLine);
        self.reader.consume(skipped + length + ending);
        Ok(piece)
    }

    fn leftover_feed(&self, buffered: &[u8]) -> usize {
        usize::from(self.after_return && buffered.first() == Some(&b'\n'))
    }
}

impl fmt::Debug for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines")
            .field("number", &self.number)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Middle,
    EndOfLine,
    EndOfInput,
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[cfg(test)]
mod tests;
