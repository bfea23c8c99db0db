//! The driver and the HTTP service, on loopback.

#[cfg(feature = "http")]
mod calls;
mod driver;
#[cfg(feature = "raft")]
mod durable;
#[cfg(feature = "http")]
mod events;
#[cfg(feature = "http")]
mod guards;
#[cfg(feature = "http")]
mod hangups;
#[cfg(feature = "http")]
mod idempotency;
#[cfg(feature = "http")]
mod metrics;
#[cfg(feature = "axum-0-8")]
mod mounted;
#[cfg(feature = "http")]
mod policy;
#[cfg(feature = "http")]
mod questions;
#[cfg(feature = "http")]
mod recording;
#[cfg(feature = "http")]
mod scopes;
#[cfg(feature = "http")]
mod server;
#[cfg(feature = "http")]
mod state;
#[cfg(feature = "http")]
mod status;
mod task_events;
#[cfg(feature = "http")]
mod timeouts;

use std::thread;
use std::time::{Duration, Instant};

/// Long enough for the slowest machine. It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "the condition never held");
        thread::sleep(Duration::from_millis(2));
    }
}

/// The value of a series, given without its `offerwheel_` prefix, in Prometheus text.
fn sample(text: &str, series: &str) -> Option<f64> {
    let prefix = format!("offerwheel_{series} ");
    text.lines()
        .find_map(|line| line.strip_prefix(&prefix))
        .map(|value| value.parse().unwrap())
}
