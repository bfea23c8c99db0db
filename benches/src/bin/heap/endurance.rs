//! Filters set and ended for as long as one likes, by revive, by expiry, and with their agent or framework.

use std::time::Duration;

use offerwheel::{
    Agent, AgentId, AgentUpdate, Allocator, Event, FilterEnd, Framework, Resources, Result, Time,
};
use offerwheel_benches::allocator::YEAR;

use crate::measure::kept_by;

const AGENTS: usize = 100;
const WARM_UP_LAPS: u64 = 100;

/// The live heap of the allocator, in bytes.
pub(crate) struct Endurance {
    /// How many filters were set and ended after the warm-up.
    pub(crate) filters: u64,
    pub(crate) after_warm_up: i64,
    pub(crate) at_end: i64,
}

struct Run {
    allocator: Allocator,
    agents: Vec<AgentId>,
    now: Time,
    laps: u64,
}

/// Sets and ends at least so many `filters`.
pub(crate) fn endure(filters: u64) -> Result<Endurance> {
    let (run, after_warm_up) = kept_by(|| {
        let mut run = Run::new()?;
        (0..WARM_UP_LAPS).try_for_each(|_| run.lap()).map(|()| run)
    });
    let mut run = run?;
    let before = run.filters_ended();
    let (outcome, growth) = kept_by(|| {
        while run.filters_ended() - before < filters {
            run.lap()?;
        }
        Ok(())
    });
    outcome.map(|()| Endurance {
        filters: run.filters_ended() - before,
        after_warm_up,
        at_end: after_warm_up + growth,
    })
}

impl Run {
    fn new() -> Result<Self> {
        let (mut allocator, size) = (
            Allocator::default(),
            "cpus:8;mem:8192".parse::<Resources>()?,
        );
        let add = |number| allocator.add_agent(Agent::new(format!("agent-{number}"), size.clone()));
        let agents = (0..AGENTS).map(add).collect::<Result<_>>()?;
        Ok(Self {
            allocator,
            agents,
            now: Time::ZERO,
            laps: 0,
        })
    }

    /// A framework with a new name filters every agent, again and again, and then leaves.
    fn lap(&mut self) -> Result<()> {
        self.laps += 1;
        let name = format!("team-{:012}", self.laps);
        let framework = Framework::new(&name).role(name.parse()?);
        let framework = self.allocator.add_framework(framework)?;
        for _ in 0..16 {
            self.decline_all(YEAR)?;
            self.allocator.revive(framework)?;
        }
        // The first cycle after a filter is set always has it in force.
        for _ in 0..8 {
            self.decline_all(Duration::from_millis(1))?;
        }
        self.decline_all(YEAR)?;
        let moved = AgentUpdate::new().attributes(format!("lap:{:012}", self.laps).parse()?);
        self.allocator.update_agent(self.agents[0], moved)?;
        self.allocator.remove_framework(framework).map(drop)
    }

    fn decline_all(&mut self, refuse: Duration) -> Result<()> {
        self.now += Duration::from_secs(1);
        self.allocator.allocate(self.now);
        while let Some(Event::Offer(offer)) = self.allocator.poll_event() {
            self.allocator.decline(offer.id(), refuse, self.now)?;
        }
        Ok(())
    }

    fn filters_ended(&self) -> u64 {
        let counters = self.allocator.counters();
        FilterEnd::ALL
            .iter()
            .map(|&cause| counters.filters_ended(cause))
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_run_ends_no_higher_than_its_warm_up() -> Result<()> {
        let run = endure(100_000)?;
        assert!(run.filters >= 100_000 && run.after_warm_up > 0);
        assert!(
            run.at_end <= run.after_warm_up,
            "{} and then {}",
            run.after_warm_up,
            run.at_end
        );
        Ok(())
    }
}
