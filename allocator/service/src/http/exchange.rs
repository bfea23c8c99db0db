//! One body on its way from lines to replies, a batch at a time.

use std::fmt::Write;
use std::io::BufRead;
use std::sync::Arc;

use offerwheel::json::{Call, Reply, error_line};
use offerwheel::{Error, ErrorKind, Time};

use super::body::Received;
use super::idempotency::{Answer, Identity};
use crate::limits::MAX_KEPT_REPLY_BYTES;

/// Other clients and cycles get a turn after this many calls, or this many bytes of them.
const BATCH_CALLS: usize = 256;
const BATCH_BYTES: usize = 256 << 10;

/// Replies are sent in pieces of this size, so that they take bounded memory.
pub(super) const PIECE_BYTES: usize = 1 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Exchange {
    pub(super) identity: Option<Identity>,
    /// The number of the last line that has its reply.
    pub(super) answered: u64,
    /// The replies that have yet to be sent.
    pub(super) output: String,
    input: Received,
    offset: usize,
    lines_read: u64,
    batch: Vec<Line>,
}

struct Line {
    number: u64,
    call: offerwheel::Result<Call>,
}

/// What [`Exchange::answer`] added to the output.
pub(super) struct Answered {
    pub(super) succeeded: usize,
    pub(super) failed: usize,
    after: u64,
    start: usize,
    last_reply: usize,
}

impl Exchange {
    pub(super) fn new(input: Received, key: Option<Arc<str>>) -> Self {
        let has_mark = input.bytes.starts_with(BYTE_ORDER_MARK);
        Self {
            identity: key.map(|key| Identity::new(key, &input.bytes)),
            answered: 0,
            output: String::new(),
            input,
            offset: if has_mark { BYTE_ORDER_MARK.len() } else { 0 },
            lines_read: 0,
            batch: Vec::new(),
        }
    }

    /// How many calls are ready to be made. After parsing, it is zero only at the end of the body.
    pub(super) fn waiting(&self) -> usize {
        self.batch.len()
    }

    /// Drops the lines that are answered, and parses the next batch if that was all of them.
    pub(super) fn parse(mut self) -> Self {
        self.batch.retain(|line| line.number > self.answered);
        if !self.batch.is_empty() {
            return self;
        }
        let mut bytes = 0;
        while self.batch.len() < BATCH_CALLS && bytes < BATCH_BYTES {
            let rest = &self.input.bytes[self.offset..];
            // Reading a slice cannot fail, and finds the newline faster than a loop would.
            let length @ 1.. = { rest }.skip_until(b'\n').unwrap_or(0) else {
                break;
            };
            self.offset += length;
            self.lines_read += 1;
            let (number, line) = (self.lines_read, rest[..length].trim_ascii_end());
            if !line.is_empty() && number > self.answered {
                bytes += length;
                let call = Call::from_bytes(line);
                self.batch.push(Line { number, call });
            }
        }
        self
    }

    /// Has `serve` make the calls of the batch, until they are done or a piece is full.
    pub(super) fn answer(
        &mut self,
        mut serve: impl FnMut(&Call) -> offerwheel::Result<Reply>,
    ) -> Answered {
        let start = self.output.len();
        let mut answered = Answered {
            succeeded: 0,
            failed: 0,
            after: self.answered,
            start,
            last_reply: start,
        };
        for line in &self.batch {
            answered.last_reply = self.output.len();
            let call = line.call.as_ref().map_err(Clone::clone);
            let written = match call.and_then(&mut serve) {
                Ok(reply) => {
                    answered.succeeded += 1;
                    writeln!(self.output, "{reply}")
                }
                Err(error) => {
                    answered.failed += 1;
                    writeln!(self.output, "{}", error_line(line.number, &error))
                }
            };
            written.expect("a string has room");
            self.answered = line.number;
            if self.output.len() - start >= PIECE_BYTES {
                break;
            }
        }
        answered
    }

    /// What to keep of the latest replies, if the request has a key.
    pub(super) fn to_keep(&self, answered: &Answered, now: Time) -> Option<Answer> {
        let request = self.identity.clone()?;
        // Only the last can be this long, since it has filled the piece.
        let (others, last) = self.output.split_at(answered.last_reply);
        let text = if last.len() > MAX_KEPT_REPLY_BYTES {
            let message = "the call was made before, but its reply was too long to keep";
            let error = Error::new(ErrorKind::LimitExceeded, message);
            [
                &others[answered.start..],
                &error_line(self.answered, &error),
                "\n",
            ]
            .concat()
        } else {
            self.output[answered.start..].to_owned()
        };
        Some(Answer {
            request,
            after: answered.after,
            through: self.answered,
            at_millis: now.as_millis(),
            text: text.into(),
        })
    }

    /// Gives the replies that an earlier try got.
    pub(super) fn repeat(&mut self, answer: &Answer) {
        self.output += &answer.text;
        self.answered = answer.through;
    }
}
