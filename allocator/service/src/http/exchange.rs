//! Turns the lines of one request's body into replies, a batch at a time.

use std::fmt::Write;
use std::io::BufRead;
use std::sync::Arc;

use offerwheel::json::{Call, MAX_LINE_BYTES, Reply, error_line};
use offerwheel::{Error, ErrorKind, Time};

use super::access::{Caller, Permitted};
use super::budget::Charge;
use super::idempotency::{Answer, Identity};
use super::refusal::Refusal;
use crate::limits::MAX_KEPT_REPLY_BYTES;

/// A batch ends at this many calls, or at either size below. Other clients and cycles then get a
/// turn.
const BATCH_CALLS: usize = 256;
const BATCH_BYTES: usize = 256 << 10;
const BATCH_REPLY_BYTES: usize = 1 << 20;

/// About how much memory it takes to parse one byte of a call, and to keep the result.
const PARSED_BYTES_PER_BYTE: usize = 8;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A request's whole body, with the memory that it has been charged for.
pub(super) struct Received {
    pub(super) bytes: Vec<u8>,
    pub(super) charge: Charge,
}

/// One request's body, and how far it has been parsed and answered.
pub(super) struct Exchange {
    pub(super) caller: Arc<Caller>,
    pub(super) identity: Option<Identity>,
    /// The number of the last line that has its reply.
    pub(super) answered: u64,
    /// The replies that have yet to be sent.
    pub(super) output: String,
    input: Received,
    offset: usize,
    lines_read: u64,
    batch: Vec<ParsedLine>,
}

struct ParsedLine {
    number: u64,
    call: offerwheel::Result<Permitted>,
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
    /// Charges the request for its largest batch now, while it can still be refused before any call
    /// is made.
    pub(super) fn new(
        caller: Arc<Caller>,
        mut input: Received,
        key: Option<Arc<str>>,
    ) -> Result<Self, Refusal> {
        let lines = input.bytes.split(|byte| *byte == b'\n').map(<[u8]>::len);
        let longest = lines.filter(|length| *length <= MAX_LINE_BYTES).max();
        let batch = (BATCH_BYTES + longest.unwrap_or(0)).min(input.bytes.len());
        input.charge.grow(PARSED_BYTES_PER_BYTE * batch)?;
        let has_mark = input.bytes.starts_with(BYTE_ORDER_MARK);
        Ok(Self {
            identity: key.map(|key| Identity::new(Arc::clone(&caller.name), key, &input.bytes)),
            caller,
            answered: 0,
            output: String::new(),
            input,
            offset: if has_mark { BYTE_ORDER_MARK.len() } else { 0 },
            lines_read: 0,
            batch: Vec::new(),
        })
    }

    /// The calls of the batch that are well formed, and that the caller's scope allows.
    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        let permitted = self.batch.iter().filter_map(|line| line.call.as_ref().ok());
        permitted.map(Permitted::call)
    }

    /// How many calls are ready to be made. After parsing, it is zero only at the end of the body.
    pub(super) fn waiting(&self) -> usize {
        self.batch.len()
    }

    /// Drops the lines that have been answered. If none are left, it parses the next batch.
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
            let number = self.lines_read;
            let line = rest[..length].trim_ascii_end();
            if !line.is_empty() && number > self.answered {
                bytes += length;
                let call = Call::from_bytes(line).and_then(|call| self.caller.permit(call));
                self.batch.push(ParsedLine { number, call });
            }
        }
        self
    }

    /// Passes each call of the batch to `serve`, and adds its reply to the output. It stops early
    /// if the replies grow long, or if `serve` gives `None`.
    pub(super) fn answer(
        &mut self,
        mut serve: impl FnMut(&Permitted) -> Option<offerwheel::Result<Reply>>,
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
            let outcome = match &line.call {
                Ok(call) => serve(call),
                Err(error) => Some(Err(error.clone())),
            };
            let Some(outcome) = outcome else { break };
            answered.last_reply = self.output.len();
            let written = match outcome {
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
            if self.output.len() - start >= BATCH_REPLY_BYTES {
                break;
            }
        }
        answered
    }

    /// The latest replies in the form in which they are kept for a retry, if the request has a key.
    pub(super) fn to_keep(&self, answered: &Answered, now: Time) -> Option<Answer> {
        let request = (self.identity.clone()).filter(|_| self.answered > answered.after)?;
        // Only the last reply can be too long to keep, since such a reply ends its batch.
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
