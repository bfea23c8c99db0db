//! Ends a team's event stream when an admin moves its framework to roles that are not the team's.

use std::collections::HashMap;

use offerwheel::FrameworkId;
use offerwheel::json::{Session, Team};
use tokio_util::sync::CancellationToken;

/// The team that reads each framework's stream, and what ends that stream.
#[derive(Default)]
pub(in crate::http) struct TeamStreams(HashMap<FrameworkId, (Team, CancellationToken)>);

impl TeamStreams {
    /// Watches a new stream. The stream must cancel `lost` when it ends, so that its entry is
    /// removed.
    pub(in crate::http) fn watch(
        &mut self,
        framework: FrameworkId,
        team: &Team,
        lost: CancellationToken,
    ) {
        // Sweeping only when the table is full keeps the average cost of opening a stream constant.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, (_, lost)| !lost.is_cancelled());
        }
        self.0.insert(framework, (team.clone(), lost));
    }

    /// Ends the framework's stream if the team that reads it no longer owns the framework.
    pub(in crate::http) fn recheck(&self, session: &Session, framework: FrameworkId) {
        if let Some((team, lost)) = self.0.get(&framework)
            && !session.is_owned_by(framework, team)
        {
            lost.cancel();
        }
    }
}
