//! Saving a session, and restoring it.

use super::{Agents, Frameworks, Offers, Session, Stage, Tasks};
use crate::save::{self, Kind, record};
use crate::{Allocator, Result, Time};

impl Session {
    /// The whole state as bytes, with names, offer numbers and the rules: see [`Allocator::save`].
    ///
    /// A session that is [served](Self::serve) saves the same bytes as one that has
    /// [played](Self::play) its recording.
    #[must_use]
    pub fn save(&self) -> Vec<u8> {
        // The config and the names of tasks are the allocator's too.
        let Self {
            allocator,
            config: _,
            now,
            stage,
            is_configured,
            agents,
            frameworks,
            offers,
            tasks: _,
        } = self;
        save::save(Kind::Session, allocator.state(), |pools| record::Session {
            now: now.as_millis(),
            stage: match stage {
                Stage::New => record::Stage::New,
                Stage::Begun => record::Stage::Begun,
                Stage::Running => record::Stage::Running,
            },
            configured: *is_configured,
            digests: agents.save(),
            frameworks: frameworks.save(pools),
            offers: offers.save(),
        })
    }

    /// A session that answers every call as the one that [saved](Self::save) these bytes would.
    /// Take its [`metrics`](Self::metrics) anew.
    ///
    /// # Errors
    /// [`InvalidSave`](crate::ErrorKind::InvalidSave) if the bytes are damaged, cut short, from a
    /// later release, or not those of a session.
    pub fn restore(bytes: &[u8]) -> Result<Self> {
        save::restore(
            Kind::Session,
            bytes,
            |state, record: record::Session<'_>, values| {
                let allocator = Allocator::with_state(state)?;
                Ok(Self {
                    config: allocator.state().config.clone(),
                    now: Time::from_millis(record.now),
                    stage: match record.stage {
                        record::Stage::New => Stage::New,
                        record::Stage::Begun => Stage::Begun,
                        record::Stage::Running => Stage::Running,
                    },
                    is_configured: record.configured,
                    agents: Agents::restore(&allocator, record.digests)?,
                    frameworks: Frameworks::restore(&allocator, record.frameworks, values)?,
                    offers: Offers::restore(&allocator, record.offers)?,
                    tasks: Tasks::restore(&allocator)?,
                    allocator,
                })
            },
        )
    }
}
