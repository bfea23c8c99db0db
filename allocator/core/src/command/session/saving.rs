//! Saving a session, and restoring it.

use super::{NamedFrameworks, NamedTasks, NumberedOffers, RegisteredAgents, Session};
use crate::save::{self, SaveKind, record};
use crate::{Allocator, Result, Time};

impl Session {
    /// The whole state as bytes, with names and offer numbers: see [`Allocator::save`].
    ///
    /// A session that is [served](Self::serve) saves the same bytes as one that has
    /// [played](Self::play) its recording.
    #[must_use]
    pub fn save(&self) -> Vec<u8> {
        // The names of tasks are not saved here, as the allocator has them too.
        let Self {
            allocator,
            default_offer_timeout: _,
            now,
            has_begun,
            agents,
            frameworks,
            offers,
            tasks: _,
        } = self;
        save::save(SaveKind::Session, allocator.state(), |interners| {
            record::Session {
                now: now.as_millis(),
                has_begun: *has_begun,
                digests: agents.save(),
                frameworks: frameworks.save(interners),
                offers: offers.save(),
            }
        })
    }

    /// A copy whose time is no later than `to`, for when the clock was wrong. It costs a save and a
    /// restore, and has no [`metrics`](Self::metrics) yet.
    ///
    /// Maintenance keeps its times, and filters keep the time that they have left. Whatever began
    /// after `to`, such as a task or a wait, is taken to have begun then.
    ///
    /// # Errors
    /// [`InvalidSave`](crate::ErrorKind::InvalidSave) if `to` is so near zero that timers would
    /// have ended before that, and their order is lost.
    pub fn set_back(&self, to: Time) -> Result<Self> {
        Self::restore(&save::set_back(&self.save(), to.min(self.now))?)
    }

    /// A session that answers every call as the one that [saved](Self::save) these bytes would.
    /// Take its [`metrics`](Self::metrics) anew.
    ///
    /// # Errors
    /// [`InvalidSave`](crate::ErrorKind::InvalidSave) if the bytes are damaged, cut short, from a
    /// later release, or not those of a session.
    pub fn restore(bytes: &[u8]) -> Result<Self> {
        save::restore::<record::Session<'_>, record::format_1::Session<'_>, _>(
            SaveKind::Session,
            bytes,
            |state, record, values| {
                // The numbers are matched to the saved offers first, since restoring may rescind
                // some.
                let mut offers = NumberedOffers::restore(&state.state, record.offers)?;
                let mut allocator = Allocator::with_state(state)?;
                offers.note_rescinds(&mut allocator, None);
                Ok(Self {
                    default_offer_timeout: None,
                    now: Time::from_millis(record.now),
                    has_begun: record.has_begun,
                    agents: RegisteredAgents::restore(&allocator, record.digests)?,
                    frameworks: NamedFrameworks::restore(&allocator, record.frameworks, values)?,
                    offers,
                    tasks: NamedTasks::restore(&allocator)?,
                    allocator,
                })
            },
        )
    }
}
