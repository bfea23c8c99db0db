use super::facade::Allocator;
use crate::change::Cluster;
use crate::save::{self, SaveKind};

use crate::value::Result;

/// # Saving and restoring
impl Allocator {
    /// The whole state as bytes, which this release and every later one can
    /// [`restore`](Self::restore).
    ///
    /// Allocators that took the same calls save the same bytes, whether or not they were restored
    /// on the way. It takes a step for each agent, task, offer and filter. `docs/embedding.md` in
    /// the repository specifies the format.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    ///
    /// let restored = Allocator::restore(&allocator.save())?;
    /// assert_eq!(restored.find_agent("a1"), Some(agent));
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn save(&self) -> Vec<u8> {
        save::save(SaveKind::Allocator, self.state(), |_| ())
    }

    /// An allocator that answers every call as the one that [saved](Self::save) these bytes would.
    /// It honours that one's ids and [`Advice`](crate::Advice), and has its events waiting.
    ///
    /// It shares no [`Metrics`](crate::Metrics), and its [`Counters`](crate::Counters) of visits
    /// start from zero. Its [`next_wake`](Self::next_wake) may be another lower bound on the same
    /// timer.
    ///
    /// # Errors
    /// [`InvalidSave`](crate::ErrorKind::InvalidSave) if the bytes are damaged, cut short, from a
    /// later release, or not those of an allocator.
    pub fn restore(bytes: &[u8]) -> Result<Self> {
        save::restore::<(), (), _>(SaveKind::Allocator, bytes, |state, (), _| {
            Self::with_state(state)
        })
    }

    pub(crate) fn with_state(state: save::Restored) -> Result<Self> {
        Cluster::restore(state).map(Self::around)
    }
}
