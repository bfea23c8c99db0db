//! Frameworks that let their offers time out.

use std::collections::BTreeMap;

use crate::value::{FrameworkIx, Time};

/// The frameworks that have answered no offer since one of theirs timed out. No rule looks at
/// these: they tell a server which of its clients have hung.
#[derive(Clone, Debug, Default)]
pub(crate) struct Silences(pub(crate) BTreeMap<FrameworkIx, Silence>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Silence {
    pub(crate) first_timeout: Time,
    /// Whether an offer that was made after `first_timeout` has timed out too.
    pub(crate) is_repeated: bool,
}

impl Silences {
    /// Notes that an offer from the time `made` has timed out at `now`.
    pub(crate) fn note_timeout(&mut self, framework: FrameworkIx, made: Time, now: Time) {
        let silence = self.0.entry(framework).or_insert(Silence {
            first_timeout: now,
            is_repeated: false,
        });
        silence.is_repeated |= made >= silence.first_timeout && now > silence.first_timeout;
    }

    pub(crate) fn end(&mut self, framework: FrameworkIx) {
        if self.0.remove(&framework).is_some() && self.0.is_empty() {
            // An emptied map would keep its last node allocated.
            *self = Self::default();
        }
    }
}
