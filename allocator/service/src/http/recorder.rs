//! Writes calls down for `replay`.

use std::io::{self, BufWriter, Write};

use crate::metrics::Monitor;

type Output = BufWriter<Box<dyn Write + Send>>;

/// Writes the recording, if there is one. After a failure it writes nothing more, since a recording
/// with a gap would replay to other offers.
pub(super) struct Recorder {
    output: Option<Output>,
    failure: Option<io::Error>,
    monitor: Monitor,
}

impl Recorder {
    pub(super) fn new(output: Option<Box<dyn Write + Send>>, monitor: Monitor) -> Self {
        monitor.set_recording(output.is_some());
        Self {
            output: output.map(BufWriter::new),
            failure: None,
            monitor,
        }
    }

    pub(super) fn is_recording(&self) -> bool {
        self.output.is_some()
    }

    pub(super) fn write(&mut self, line: &str) {
        self.attempt(|output| writeln!(output, "{line}"));
    }

    pub(super) fn flush(&mut self) {
        self.attempt(Write::flush);
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.flush();
        self.failure.map_or(Ok(()), Err)
    }

    fn attempt(&mut self, write: impl FnOnce(&mut Output) -> io::Result<()>) {
        if let Some(Err(failure)) = self.output.as_mut().map(write) {
            tracing::error!(%failure, "recording has stopped; the service goes on");
            self.monitor.set_recording(false);
            self.output = None;
            self.failure = Some(failure);
        }
    }
}
