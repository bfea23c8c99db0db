//! Maintenance windows, and asking frameworks to leave.

use std::time::Duration;

use super::Cluster;
use crate::index::Change;
use crate::spec::{Answer, Event, Window};
use crate::state::{InverseFilter, InverseNotice, refusal_end};
use crate::value::{AgentIx, FrameworkIx, Result, Time, bail, quoted};

impl Cluster {
    pub(crate) fn set_window(&mut self, agent: AgentIx, window: Option<Window>) {
        self.rescind_by_rule(self.state.offers.on_agent(agent).collect());
        let had_any = !self.state.maintenance.is_unused();
        let rescinded = self
            .state
            .maintenance
            .set_window(&mut self.state.timers, agent, window);
        self.tell(Change::WindowSet { agent, had_any });
        self.announce_inverse_rescinds(rescinded);
    }

    pub(crate) fn answer_inverse_offer(
        &mut self,
        agent: AgentIx,
        framework: FrameworkIx,
        answer: Answer,
        refuse: Duration,
        now: Time,
    ) -> Result<()> {
        if !self.state.maintenance.is_asked(agent, framework) {
            let agent = quoted(self.state.agents[agent].name());
            let framework = quoted(&self.state.frameworks[framework].name);
            bail!(
                UnknownInverseOffer,
                "framework {framework} has no inverse offer for agent {agent}"
            );
        }
        self.advance(now);
        self.state.maintenance.answer(agent, framework, answer);
        if let Some(end) = refusal_end(self.state.now, refuse) {
            let filter = InverseFilter {
                agent,
                framework,
                set_after: self.state.counters.cycles,
            };
            self.state.maintenance.set_filter(
                agent,
                framework,
                self.state.timers.insert(end, filter.into()),
            );
        }
        Ok(())
    }

    /// Asks everyone who holds something on an agent with a window, and is due to be asked.
    pub(super) fn make_inverse_offers(&mut self) {
        while let Some(agent) = self.state.maintenance.pop_pending() {
            let with_tasks = self
                .state
                .tasks
                .on_agent(agent)
                .map(|task| self.state.tasks[task].member);
            let with_offers = self
                .state
                .offers
                .on_agent(agent)
                .map(|offer| self.state.offers[offer].member);
            for member in with_tasks
                .chain(with_offers)
                .filter(|&member| self.state.frameworks.owner(member).active)
            {
                self.state
                    .maintenance
                    .ask(agent, self.state.frameworks[member].framework.0.slot);
            }
        }
    }

    pub(super) fn end_inverse_offers_of(&mut self, framework: FrameworkIx, keep_answers: bool) {
        let rescinded = self.state.maintenance.end_of_framework(
            &mut self.state.timers,
            framework,
            keep_answers,
        );
        self.announce_inverse_rescinds(rescinded);
    }

    fn announce_inverse_rescinds(&mut self, rescinded: Vec<InverseNotice>) {
        for notice in rescinded {
            let rescind = self.state.describe_inverse_offer(notice);
            self.state
                .rescinds
                .push_back(Event::InverseRescind(rescind));
        }
    }
}
