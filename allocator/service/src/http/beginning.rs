//! What a new run begins with.

use offerwheel::json::{Call, Session};
use offerwheel::{Config, Rules};

#[derive(Default)]
pub(super) struct Beginning {
    pub(super) config: Option<Config>,
    pub(super) rules: Option<Rules>,
}

impl Beginning {
    pub(super) fn rules(&self) -> Rules {
        let configured = self.config.as_ref().map(Config::selected_rules);
        self.rules.or(configured).unwrap_or_default()
    }

    /// An empty session, and the call to make first. Its offers are numbered from `run`, a time in
    /// microseconds: no earlier run has made one every microsecond.
    pub(super) fn session(&self, run: u64) -> (Session, Call) {
        let session = (self.config.clone()).map_or_else(Session::new, Session::with_config);
        (session, Call::begin_under(self.rules(), run))
    }
}
