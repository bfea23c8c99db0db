//! One framework's unread events.
//!
//! A channel would not do: its bound is fixed, and its sender cannot free what a stalled reader
//! has left in it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use offerwheel::FrameworkId;
use tokio::sync::mpsc;

use crate::limits::MAX_UNREAD_EVENTS;
use crate::lock::lock;
use crate::stream_end::StreamEnd;

/// The room that an empty mailbox keeps after a burst.
const IDLE_CAPACITY: usize = 16;

/// The end of a mailbox into which the allocator's thread puts events.
pub(super) struct Mailbox<E> {
    shared: Arc<Mutex<MailboxInner<E>>>,
    reader: Option<u64>,
}

/// The end of a mailbox from which a framework reads.
pub(crate) struct MailboxReader<E> {
    shared: Arc<Mutex<MailboxInner<E>>>,
    hangup: Hangup,
    hangups: mpsc::UnboundedSender<Hangup>,
}

/// Says that a reader has dropped its stream.
#[derive(Clone, Copy)]
pub(super) struct Hangup {
    pub(super) framework: FrameworkId,
    pub(super) reader: u64,
}

struct MailboxInner<E> {
    unread: VecDeque<E>,
    /// How many events may be unread. It only grows until the mailbox is empty, because the limit
    /// falls with the number of offers just when their rescinds arrive.
    allowance: usize,
    /// When a check first found unread events. Reading any event clears it.
    stalled_since: Option<Instant>,
    waker: Option<Waker>,
    end: Option<StreamEnd>,
}

impl<E> Mailbox<E> {
    pub(super) fn new() -> Self {
        let unread = VecDeque::new();
        let shared = MailboxInner {
            unread,
            allowance: 0,
            stalled_since: None,
            waker: None,
            end: None,
        };
        Self {
            shared: Arc::new(Mutex::new(shared)),
            reader: None,
        }
    }

    pub(super) fn reader(&self) -> Option<u64> {
        self.reader
    }

    pub(super) fn attach(
        &mut self,
        hangup: Hangup,
        hangups: mpsc::UnboundedSender<Hangup>,
    ) -> MailboxReader<E> {
        self.reader = Some(hangup.reader);
        MailboxReader {
            shared: Arc::clone(&self.shared),
            hangup,
            hangups,
        }
    }

    /// Puts `events` at the front of a mailbox that has no reader yet. They do not count against
    /// the limit.
    pub(super) fn begin_with(&self, mut events: Vec<E>) {
        let mut shared = lock(&self.shared);
        shared.allowance = shared.allowance.max(MAX_UNREAD_EVENTS) + events.len();
        events.extend(shared.unread.drain(..));
        shared.unread = events.into();
    }

    /// Adds an event, and returns the reader to wake if it is waiting.
    pub(super) fn push(&self, event: E, allowance: usize) -> Result<Option<Waker>, StreamEnd> {
        let mut shared = lock(&self.shared);
        shared.allowance = shared.allowance.max(allowance);
        if shared.unread.len() >= shared.allowance {
            return Err(StreamEnd::Lagged);
        }
        shared.unread.push_back(event);
        Ok(shared.waker.take())
    }

    /// How long the reader has left events unread without reading any, or `None` if none are
    /// waiting.
    pub(super) fn unread_for(&self) -> Option<Duration> {
        let mut shared = lock(&self.shared);
        let any_unread = !shared.unread.is_empty();
        any_unread.then(|| {
            shared
                .stalled_since
                .get_or_insert_with(Instant::now)
                .elapsed()
        })
    }

    pub(super) fn close(self, end: StreamEnd) {
        lock(&self.shared).end = Some(end);
    }
}

/// Ending the stream here means that its reader is also told if the allocator's thread panics.
impl<E> Drop for Mailbox<E> {
    fn drop(&mut self) {
        let mut shared = lock(&self.shared);
        shared.end.get_or_insert(StreamEnd::Shutdown);
        shared.unread = VecDeque::new();
        let reader = shared.waker.take();
        drop(shared);
        reader.into_iter().for_each(Waker::wake);
    }
}

impl<E> MailboxReader<E> {
    pub(crate) async fn recv(&mut self) -> Result<E, StreamEnd> {
        poll_fn(|context| self.poll_recv(context)).await
    }

    pub(crate) fn poll_recv(&mut self, context: &Context<'_>) -> Poll<Result<E, StreamEnd>> {
        let mut shared = lock(&self.shared);
        if let Some(end) = shared.end {
            return Poll::Ready(Err(end));
        }
        let Some(event) = shared.unread.pop_front() else {
            shared.waker = Some(context.waker().clone());
            return Poll::Pending;
        };
        shared.stalled_since = None;
        if shared.unread.is_empty() {
            shared.allowance = 0;
            shared.unread.shrink_to(IDLE_CAPACITY);
        }
        Poll::Ready(Ok(event))
    }
}

impl<E> Drop for MailboxReader<E> {
    fn drop(&mut self) {
        // After a shutdown there is nobody to tell.
        let _ = self.hangups.send(self.hangup);
    }
}
