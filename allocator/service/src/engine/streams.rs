//! Delivers events to mailboxes, and deactivates a framework when its stream ends.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::task::Waker;
use std::time::{Duration, Instant};

use offerwheel::{FrameworkId, Time};
use tokio::sync::mpsc;

use super::backend::Backend;
use super::backlog::Backlog;
use super::mailbox::{Hangup, Mailbox, MailboxReader};
use crate::clock::LONGEST_WAIT;
use crate::limits::MAX_UNREAD_EVENTS;
use crate::metrics::Monitor;
use crate::stream_end::StreamEnd;

/// How soon a stalled reader or a removed framework is noticed.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Streams<B: Backend> {
    mailboxes: HashMap<FrameworkId, Mailbox<B::Event>>,
    backlog: Backlog<B>,
    /// The frameworks that an earlier leader served, and that have yet to open a stream here. They
    /// stay active until `grace_ends`. They need no mailbox, since their new stream begins with all
    /// that is outstanding.
    awaited: HashSet<FrameworkId>,
    grace_ends: Instant,
    /// Hangups have a channel of their own, since `Drop` cannot wait for room in the queue. It
    /// stays small, because each stream sends one at most.
    hangup_sender: mpsc::UnboundedSender<Hangup>,
    hangups: mpsc::UnboundedReceiver<Hangup>,
    opened: u64,
    check_due: Option<Instant>,
    client_timeout: Duration,
    monitor: Monitor,
}

impl<B: Backend> Streams<B> {
    pub(super) fn new(
        inherited: Vec<FrameworkId>,
        client_timeout: Duration,
        monitor: Monitor,
    ) -> Self {
        let (hangup_sender, hangups) = mpsc::unbounded_channel();
        let mailboxes = HashMap::new();
        Self {
            mailboxes,
            backlog: Backlog::new(),
            awaited: HashSet::from_iter(inherited),
            grace_ends: Instant::now() + client_timeout.min(LONGEST_WAIT),
            hangup_sender,
            hangups,
            opened: 0,
            check_due: None,
            client_timeout,
            monitor,
        }
    }

    /// Gives the framework a reader and activates it. `None` if it does not exist.
    pub(super) fn open(
        &mut self,
        backend: &mut B,
        framework: FrameworkId,
        now: Time,
    ) -> Option<MailboxReader<B::Event>> {
        // The new reader cannot know what the old one was offered, so the framework starts afresh.
        if self.has_reader(framework) {
            self.end(backend, framework, StreamEnd::Replaced, now);
        }
        if !backend.is_active(framework)? {
            backend.set_active(framework, true, now);
        }
        self.opened += 1;
        self.monitor.record_stream_opened();
        let hangup = Hangup {
            framework,
            reader: self.opened,
        };
        let mut first = self.backlog.take(backend, framework);
        if self.awaited.remove(&framework) {
            first.extend(backend.outstanding(framework));
        }
        let mailbox = self.mailboxes.entry(framework).or_insert_with(Mailbox::new);
        mailbox.begin_with(first);
        Some(mailbox.attach(hangup, self.hangup_sender.clone()))
    }

    /// Moves the backend's events to their mailboxes. It never waits for a reader.
    pub(super) fn deliver(&mut self, backend: &mut B, now: Time) {
        let mut allowance = None;
        let mut readers = Vec::new();
        while let Some((framework, event)) = backend.poll_event() {
            if B::is_about_tasks(&event) && !self.has_reader(framework) {
                self.backlog.keep(framework, event);
                continue;
            }
            let allowance = *allowance.get_or_insert_with(|| {
                let stats = backend.allocator().stats();
                MAX_UNREAD_EVENTS + 4 * (stats.offers + stats.inverse_offers)
            });
            let mailbox = match self.mailboxes.entry(framework) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(_) if self.awaited.contains(&framework) => continue,
                // A framework that was just added gets offers before it can open its stream.
                Entry::Vacant(entry) if backend.is_active(framework) == Some(true) => {
                    entry.insert(Mailbox::new())
                }
                Entry::Vacant(_) => continue,
            };
            match mailbox.push(event, allowance) {
                Ok(reader) => readers.extend(reader),
                Err(end) => self.end(backend, framework, end, now),
            }
        }
        if allowance.is_some() {
            self.check_soon();
        }
        // Readers are woken last, so that each finds the whole cycle's events and can send them in
        // one write.
        readers.into_iter().for_each(Waker::wake);
    }

    pub(super) async fn next_hangup(&mut self) -> Hangup {
        self.hangups
            .recv()
            .await
            .expect("a sender is kept beside the receiver")
    }

    pub(super) fn hang_up(&mut self, backend: &mut B, hangup: Hangup, now: Time) {
        // The stream may have ended already, and another have taken its place.
        if self
            .mailboxes
            .get(&hangup.framework)
            .and_then(Mailbox::reader)
            == Some(hangup.reader)
        {
            self.end(backend, hangup.framework, StreamEnd::Closed, now);
        }
    }

    pub(super) fn check_due(&self) -> Option<Instant> {
        let grace_ends = (!self.awaited.is_empty()).then_some(self.grace_ends);
        self.check_due.into_iter().chain(grace_ends).min()
    }

    pub(super) fn check_soon(&mut self) {
        if self.check_due.is_none() && !(self.mailboxes.is_empty() && self.backlog.is_empty()) {
            self.check_due = Some(Instant::now() + CHECK_INTERVAL);
        }
    }

    /// Ends the streams of frameworks that were removed, that read nothing, or that answer no
    /// offers. Once the grace is over, it also deactivates the inherited frameworks that have not
    /// come back.
    pub(super) fn check(&mut self, backend: &mut B, now: Time) {
        if self.grace_ends <= Instant::now() {
            for framework in mem::take(&mut self.awaited) {
                deactivate(backend, framework, StreamEnd::Lagged, now);
            }
        }
        let mut ended = Vec::new();
        let mut any_unread = false;
        for (&framework, mailbox) in &self.mailboxes {
            match (
                backend.allocator().framework(framework),
                mailbox.unread_for(),
            ) {
                (None, _) => ended.push((framework, StreamEnd::Removed)),
                (_, Some(wait)) if wait >= self.client_timeout => {
                    ended.push((framework, StreamEnd::Lagged));
                }
                // Left active, it would be offered each agent again as soon as that offer timed
                // out, and a waiting gang would never find them all free.
                (Some(view), _) if view.is_unresponsive() => {
                    ended.push((framework, StreamEnd::Unanswered));
                }
                (_, wait) => any_unread |= wait.is_some(),
            }
        }
        for (framework, end) in ended {
            self.end(backend, framework, end, now);
        }
        self.backlog.forget_removed(backend);
        self.mailboxes.shrink_to(4 * self.mailboxes.len());
        self.check_due = any_unread.then(|| Instant::now() + CHECK_INTERVAL);
    }

    pub(super) fn end_all(&mut self, backend: &mut B, now: Time) {
        for framework in Vec::from_iter(self.mailboxes.keys().copied()) {
            self.end(backend, framework, StreamEnd::Shutdown, now);
        }
    }

    fn has_reader(&self, framework: FrameworkId) -> bool {
        let mailbox = self.mailboxes.get(&framework);
        mailbox.and_then(Mailbox::reader).is_some()
    }

    fn end(&mut self, backend: &mut B, framework: FrameworkId, end: StreamEnd, now: Time) {
        let Some(mailbox) = self.mailboxes.remove(&framework) else {
            return;
        };
        deactivate(backend, framework, end, now);
        self.monitor
            .record_stream_ended(end, mailbox.reader().is_some());
        mailbox.close(end);
    }
}

fn deactivate<B: Backend>(backend: &mut B, framework: FrameworkId, end: StreamEnd, now: Time) {
    let view = backend.allocator().framework(framework);
    if let Some(view) = view.filter(|view| view.is_active()) {
        if end == StreamEnd::Lagged {
            tracing::warn!(framework = ?view.name(), "deactivated: its events were not read");
        } else if end == StreamEnd::Unanswered {
            tracing::warn!(framework = ?view.name(), "deactivated: it answers no offers");
        }
        backend.set_active(framework, false, now);
    }
}
