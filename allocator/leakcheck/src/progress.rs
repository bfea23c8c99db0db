//! Telling the user what a failing check has found, while it goes on.

use std::fmt::Display;
use std::io::{self, Write};

/// Where the news of one check goes.
#[derive(Clone, Copy)]
pub(crate) enum Progress {
    Shown,
    /// The check is run again only to get to a later one, so its news has been told.
    Hidden,
}

impl Progress {
    pub(crate) fn tell(self, news: impl Display) {
        if let Self::Shown = self {
            // The test harness would hold `eprintln!` back until the test has ended.
            let _ = io::stderr().write_all(format!("leak check: {news}\n").as_bytes());
        }
    }
}
