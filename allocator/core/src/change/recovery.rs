//! Waiting for agents to come back after a restart.

use super::Cluster;
use crate::spec::Recovery;
use crate::state::OtherTimer;
use crate::value::{Result, Time, bail};

impl Cluster {
    pub(crate) fn recover(&mut self, recovery: Recovery, now: Time) -> Result<()> {
        if !(0.0..=1.0).contains(&recovery.fraction) {
            bail!(
                InvalidArgument,
                "the fraction of agents to wait for must lie between 0 and 1, not be {:?}",
                recovery.fraction
            );
        }
        self.advance(now);
        self.end_recovery();
        if !recovery.is_met_by(self.state.agents.len()) {
            let end = self.state.now + recovery.timeout;
            self.state.recovery = Some((
                recovery,
                self.state
                    .timers
                    .insert(end.as_millis(), OtherTimer::Recovery.into()),
            ));
        }
        Ok(())
    }

    pub(super) fn end_recovery(&mut self) {
        if let Some((_, timeout)) = self.state.recovery.take() {
            self.state.timers.cancel(timeout);
            self.state.unsettled = true;
        }
    }
}
