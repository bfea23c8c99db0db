//! The backend of the HTTP service: a JSON session, recorded if asked.

use std::collections::VecDeque;
use std::io::Write;

use offerwheel::json::{Call, Notice, Reply, Session};
use offerwheel::{Allocator, FrameworkId, Time};
use serde_json::json;

use super::recorder::Recorder;
use crate::engine::Backend;
use crate::error::{Error, Result};
use crate::metrics::Monitor;

/// Every change goes through [`Self::serve`], the service's own too, so that a recording is whole.
pub(super) struct ServedSession {
    session: Session,
    recorder: Recorder,
    monitor: Monitor,
    undelivered: VecDeque<Notice>,
}

impl ServedSession {
    pub(super) fn begin(
        mut session: Session,
        begin: &Call,
        recording: Option<Box<dyn Write + Send>>,
    ) -> Self {
        let monitor = Monitor::new(session.metrics());
        let recorder = Recorder::new(recording, monitor.clone());
        let mut this = Self {
            session,
            recorder,
            monitor,
            undelivered: VecDeque::new(),
        };
        this.serve_own(begin, Time::ZERO);
        this
    }

    pub(super) fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub(super) fn find_framework(&self, name: &str) -> Option<FrameworkId> {
        self.session.find_framework(name)
    }

    /// Serves a client's lines in order. One that did not parse keeps its error.
    pub(super) fn serve_all(
        &mut self,
        calls: &[offerwheel::Result<Call>],
        now: Time,
    ) -> Vec<offerwheel::Result<Reply>> {
        let replies: Vec<_> = calls
            .iter()
            .map(|call| self.serve(call.as_ref().map_err(Clone::clone)?, now))
            .collect();
        self.recorder.flush();
        let notices = replies.iter().flatten().flat_map(Reply::notices);
        self.undelivered.extend(notices.cloned());
        let succeeded = replies.iter().flatten().count();
        self.monitor
            .record_calls(succeeded, replies.len() - succeeded);
        replies
    }

    pub(super) fn finish(self) -> Result<()> {
        self.recorder.finish().map_err(Error::Recording)
    }

    fn serve_own(&mut self, call: &Call, now: Time) {
        match self.serve(call, now) {
            Ok(reply) => self.undelivered.extend(reply.into_notices()),
            Err(error) => {
                tracing::error!(call = call.name(), ?error, "the service's own call failed");
            }
        }
        self.recorder.flush();
    }

    fn serve(&mut self, call: &Call, now: Time) -> offerwheel::Result<Reply> {
        let reply = self.session.serve(call, now)?;
        if matches!(call.name(), "begin" | "configure") {
            self.monitor.follow(self.session.metrics());
        }
        if reply.changed() {
            self.recorder.write(call, &reply, now);
        }
        Ok(reply)
    }
}

impl Backend for ServedSession {
    type Event = Notice;

    fn allocator(&self) -> &Allocator {
        self.session.allocator()
    }

    fn next_wake(&self) -> Option<Time> {
        self.session.next_wake()
    }

    fn allocate(&mut self, now: Time) {
        self.serve_own(&Call::allocate(), now);
    }

    fn set_active(&mut self, framework: FrameworkId, active: bool, now: Time) {
        let Some(view) = self.allocator().framework(framework) else {
            return;
        };
        let call = if active {
            "activate_framework"
        } else {
            "deactivate_framework"
        };
        let line = json!({"call": call, "framework": view.name()}).to_string();
        self.serve_own(
            &line.parse().expect("a registered name makes a valid call"),
            now,
        );
    }

    fn poll_event(&mut self) -> Option<(FrameworkId, Notice)> {
        while let Some(notice) = self.undelivered.pop_front() {
            if let Some(framework) = notice
                .framework()
                .and_then(|name| self.find_framework(name))
            {
                return Some((framework, notice));
            }
        }
        self.undelivered.shrink_to_fit();
        None
    }
}
