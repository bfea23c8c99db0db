//! A cycle: timers, standing holds, two passes over the agents, inverse offers.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{AgentOrder, Fairness, FilterEnd, Resources, Time};

use super::offers::Pass;
use super::state::{InverseOffer, Model, Term};
use super::turns::Progress;
use crate::call::Member;

const DEFAULT_REFUSAL: Duration = Duration::from_secs(5);

impl Model {
    pub(super) fn allocate(&mut self, now: Time) {
        self.begin_cycle(now);
        if self.is_recovering() {
            return;
        }
        self.serve_standing_holds();
        self.make_passes();
        self.kept.clear();
        self.kept_room.clear();
        self.bookings.clear();
        self.set_aside.clear();
        self.withheld.clear();
        self.send_inverse_offers();
    }

    /// Ends whatever is due.
    pub(super) fn begin_cycle(&mut self, now: Time) {
        self.now = now;
        self.cycles += 1;
        self.holders.clear();
        for request in &mut self.requests {
            request.since.get_or_insert(now);
        }
        self.refresh_past_use();
        let is_due = |term: Term| term.saw_cycle && term.ends <= now;
        self.end_filters(FilterEnd::Expired, |filter| is_due(filter.term));
        self.inverse_filters.retain(|filter| !is_due(filter.term));
        self.filters
            .iter_mut()
            .for_each(|filter| filter.term.saw_cycle = true);
        self.inverse_filters
            .iter_mut()
            .for_each(|filter| filter.term.saw_cycle = true);

        if let Some(timeout) = self.settings.offer_timeout {
            for offer in self.rescind(|offer| offer.made + timeout <= now) {
                let term = Term {
                    ends: now + DEFAULT_REFUSAL,
                    saw_cycle: true,
                };
                self.set_filter(&offer, offer.resources.clone(), term);
            }
        }
        self.time_out_holds();
        self.recovery.take_if(|recovery| recovery.ends <= now);
    }

    pub(super) fn is_recovering(&self) -> bool {
        self.recovery.is_some() && !self.quotas.is_empty()
    }

    pub(super) fn make_passes(&mut self) {
        let packs = self.settings.agent_order == AgentOrder::Pack;
        let packed = if packs {
            self.by_load(true)
        } else {
            Vec::new()
        };
        // Without quota nobody has a claim, and so a first pass could give nothing.
        let passes = [
            (!self.quotas.is_empty()).then_some(Pass::First),
            Some(Pass::Second),
        ];
        for pass in passes.into_iter().flatten() {
            let mut progress = Progress::new(pass, packed.clone());
            self.judge_everyone(&mut progress);
            let mut visited = BTreeSet::new();
            while let Some(agent) = self
                .agent_order(&progress)
                .into_iter()
                .find(|agent| !visited.contains(agent))
            {
                while !self.visit(&agent, &mut progress) {}
                visited.insert(agent);
            }
            while self.take_next_turn(&mut progress, None) {}
            if pass == Pass::Second {
                self.begin_hold_of_first(&progress);
            }
        }
    }

    /// Tries each plain subscription on one agent. False means that the visit must start over.
    fn visit(&mut self, agent: &str, progress: &mut Progress) -> bool {
        let plain: Vec<Member> = (self.subscriptions())
            .filter(|member| !self.is_on_request(member) && self.is_served(member))
            .collect();
        // The order takes long to work out, and matters only if someone would get an offer.
        if self
            .first_taker(agent, &mut plain.iter(), progress.pass)
            .is_none()
        {
            return true;
        }
        let order = self.fair_order(plain, progress);
        let mut untried = order.iter();
        while let Some((member, candidate)) = self.first_taker(agent, &mut untried, progress.pass) {
            let mut turns = 0;
            while self.take_next_turn(progress, Some(member)) {
                turns += 1;
            }
            if turns > 0 || self.begin_hold(member, &[agent.to_owned()], progress) {
                return false;
            }
            self.give(member, agent, &candidate);
            self.judge_after(member, progress);
            if self.settings.fairness == Fairness::Hdrf {
                return false;
            }
        }
        true
    }

    /// Tries `members` until one has a candidate on the agent.
    fn first_taker<'a>(
        &self,
        agent: &str,
        members: &mut impl ExactSizeIterator<Item = &'a Member>,
        pass: Pass,
    ) -> Option<(&'a Member, Resources)> {
        let offerable = self.offerable(agent);
        if members.len() == 0 || offerable.is_empty() {
            return None;
        }
        let ledger = self.ledger();
        members.find_map(|member| {
            Some((
                member,
                self.candidate(member, agent, &offerable, pass, &ledger)?,
            ))
        })
    }

    fn send_inverse_offers(&mut self) {
        let holders: BTreeSet<(String, String)> = (self.holdings())
            .map(|(agent, member, _)| (agent.to_owned(), member.framework.clone()))
            .collect();
        for (agent, framework) in holders {
            let outstanding = self.inverse_offers.iter().map(|o| (&o.agent, &o.framework));
            let filtered = self
                .inverse_filters
                .iter()
                .map(|f| (&f.agent, &f.framework));
            if let Some(window) = self.agents[&agent].window
                && self.frameworks[&framework].active
                && !outstanding
                    .chain(filtered)
                    .any(|pair| pair == (&agent, &framework))
            {
                self.inverse_offers.push(InverseOffer {
                    agent,
                    framework,
                    window,
                    delivered: false,
                });
            }
        }
    }
}
