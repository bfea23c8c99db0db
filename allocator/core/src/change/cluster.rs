use crate::audit::Audit;
use crate::index::{Change, ClusterRef, Index, RoleRows};
use crate::placement;
use crate::spec::Config;
use crate::state::State;
use crate::value::Time;

/// All that the allocator knows. Only this module can write to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cluster {
    pub(super) state: State,
    pub(super) index: Index,
}

impl Cluster {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            index: Index::new(&config),
            state: State {
                config,
                ..State::default()
            },
        }
    }

    #[inline]
    pub(crate) fn read(&self) -> ClusterRef<'_> {
        ClusterRef {
            state: &self.state,
            index: &self.index,
        }
    }

    #[inline]
    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    /// For a look ahead, which goes on with the index alone.
    pub(crate) fn into_parts(self) -> (State, Index) {
        (self.state, self.index)
    }

    /// For the metrics, which follow the roles that have changed.
    #[inline]
    pub(crate) fn role_rows_mut(&mut self) -> &mut RoleRows {
        &mut self.index.roles
    }

    /// Has the next cycle look at what has changed.
    #[inline]
    pub(crate) fn unsettle(&mut self) {
        self.state.unsettled = true;
    }

    pub(crate) fn rebuild_index(&mut self) {
        self.index = Index::build(&self.state);
    }

    pub(crate) fn audit(&self) -> Audit {
        self.state.audit()?;
        self.index.audit(&self.state)?;
        placement::audit(self.read())
    }

    /// For a session, which tells the time before a call and takes it back if the call fails.
    #[cfg(feature = "json")]
    pub(crate) fn set_clock(&mut self, now: Time) {
        self.state.now = now;
    }

    #[inline]
    pub(super) fn advance(&mut self, now: Time) {
        self.state.now = self.state.now.max(now);
    }

    #[inline(always)]
    pub(super) fn tell(&mut self, change: Change<'_>) {
        self.index.apply(&self.state, change);
    }
}
