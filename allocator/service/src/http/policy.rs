//! The settings, weights and quota that a service is started with.

use offerwheel::json::{Call, Session};
use offerwheel::{Config, Time};

use crate::limits::DEFAULT_OFFER_TIMEOUT;

/// The allocator's defaults, but that offers time out: a client may hang and leave its stream open.
pub(super) fn default_config() -> Config {
    Config::new().or_offer_timeout(DEFAULT_OFFER_TIMEOUT)
}

/// What [`Service::config`](crate::Service::config) and [`Service::policy`](crate::Service::policy)
/// were given. They are applied as one, since the first sets all that the second may override.
#[derive(Default)]
pub(super) struct StartPolicy {
    configure: Option<Call>,
    calls: Vec<Call>,
}

impl StartPolicy {
    pub(super) fn set_config(&mut self, config: Config) {
        let config = config.or_offer_timeout(DEFAULT_OFFER_TIMEOUT);
        self.configure = Some(Call::configure(&config));
    }

    pub(super) fn set_calls(&mut self, calls: impl IntoIterator<Item = Call>) {
        self.calls = calls.into_iter().collect();
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.configure.iter().chain(&self.calls)
    }

    /// The calls, one to a line. A data directory keeps this, to tell when they have changed.
    pub(super) fn text(&self) -> String {
        self.calls().map(|call| format!("{call}\n")).collect()
    }

    /// Whether `session` takes every call. Pass a copy: the calls are made on it.
    pub(super) fn try_on(&self, mut session: Session, now: Time) -> offerwheel::Result<()> {
        self.calls()
            .try_for_each(|call| session.serve(call, now).map(drop))
    }
}
