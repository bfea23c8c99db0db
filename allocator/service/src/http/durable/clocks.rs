//! Chooses the time at which a leader begins, and lets an operator correct it.
//!
//! By itself, a machine cannot tell whether its clock is fast or the service was stopped for long.
//! Nor can it tell whether its clock is slow or the log is ahead. So a leader moves the time
//! forward only as far as the other members' clocks agree, and back only when an operator asks.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, HeaderValue};
use offerwheel::Time;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use crate::clock::{Clock, unix_time};
use crate::lock::lock;

/// The header in which a member tells another its wall clock, in Unix milliseconds.
const HEADER: &str = "offerwheel-clock";

/// The clock of a member that has been silent for this long no longer counts.
const HEARD_WITHIN: Duration = Duration::from_secs(60);

/// Clocks that are further apart than this are reported.
const TOLERANCE: Duration = Duration::from_secs(60);
const REPORT_EVERY: Duration = Duration::from_secs(60);

/// How long a request to set the time waits for the leader, which has to copy its state.
const SETTING_WAIT: Duration = Duration::from_secs(30);

/// What this member knows of the other members' clocks.
#[derive(Default)]
pub(super) struct Clocks {
    /// What the member at each address last said, and when.
    heard: Mutex<BTreeMap<String, (Time, Instant)>>,
    /// The operators' requests to set the time. Each is answered once that is done.
    requests: watch::Sender<Vec<oneshot::Sender<()>>>,
}

impl Clocks {
    /// The header for an answer to another member.
    pub(super) fn tell() -> [(&'static str, HeaderValue); 1] {
        [(HEADER, unix_time().as_millis().into())]
    }

    pub(super) fn hear(&self, address: String, answer: &HeaderMap) {
        let millis = answer
            .get(HEADER)
            .and_then(|it| it.to_str().ok()?.parse().ok());
        if let Some(millis) = millis {
            lock(&self.heard).insert(address, (Time::from_millis(millis), Instant::now()));
        }
    }

    /// The median of the members' wall clocks, or the earlier of the middle two. A new leader has
    /// just heard from a majority, so one fast clock cannot move this forward.
    pub(super) fn agreed(&self) -> Time {
        let mut heard = lock(&self.heard);
        heard.retain(|_, (_, at)| at.elapsed() < HEARD_WITHIN);
        let others = heard.values().map(|(time, at)| *time + at.elapsed());
        let mut times = Vec::from_iter(others.chain([unix_time()]));
        times.sort();
        times[(times.len() - 1) / 2]
    }

    /// Starts a new leader's clock. `logged` is the latest time in the log.
    pub(super) fn start(&self, logged: Time) -> Clock {
        let agreed = self.agreed();
        let gap = agreed.duration_since(logged);
        if logged > Time::ZERO && gap > TOLERANCE {
            tracing::info!(
                "by the clock, {} s have passed since the last call",
                gap.as_secs()
            );
        }
        Clock::starting_at(agreed.max(logged))
    }

    /// Reports a wrong time for as long as it lasts. Returns when someone asks for it to be set.
    pub(super) async fn watch(&self, clock: Clock) {
        let mut requests = self.requests.subscribe();
        loop {
            let agreed = self.agreed();
            if let Some(how) = difference(clock.now(), agreed) {
                tracing::warn!(
                    "the service's time is {how} the clock; if the clock is right, send `PUT /v1/clock`"
                );
            }
            if let Some(how) = difference(unix_time(), agreed) {
                tracing::warn!("this machine's clock is {how} another member's, and is not used");
            }
            tokio::select! {
                _ = requests.wait_for(|waiting| !waiting.is_empty()) => return,
                () = sleep(REPORT_EVERY) => {}
            }
        }
    }

    /// Asks the leading task to set the service's time to the clocks', and says whether it has.
    pub(super) async fn request_setting(&self) -> bool {
        let (request, done) = oneshot::channel();
        self.requests.send_modify(|waiting| waiting.push(request));
        matches!(timeout(SETTING_WAIT, done).await, Ok(Ok(())))
    }

    /// Takes the requests to set the time. Those whose client has given up are dropped, or they
    /// could take effect at a much later election.
    pub(super) fn take_requests(&self) -> Vec<oneshot::Sender<()>> {
        let mut requests = self.requests.send_replace(Vec::new());
        requests.retain(|request| !request.is_closed());
        requests
    }
}

fn difference(time: Time, other: Time) -> Option<String> {
    let gap = time.max(other).duration_since(time.min(other));
    let side = if time > other { "ahead of" } else { "behind" };
    (gap > TOLERANCE).then(|| format!("{} s {side}", gap.as_secs()))
}
