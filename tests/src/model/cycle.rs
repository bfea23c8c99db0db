//! What every cycle does whatever it decides: it ends what is due, and sends inverse offers.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{FilterEnd, Time};

use super::state::{InverseOffer, Model, Term};
use crate::call::Member;

const DEFAULT_REFUSAL: Duration = Duration::from_secs(5);

impl Model {
    /// Ends whatever is due.
    pub(super) fn begin_cycle(&mut self, now: Time) {
        self.now = now;
        self.cycles += 1;
        self.last_cycle = now;
        for request in &mut self.requests {
            request.since.get_or_insert(now);
            request.is_early = request.spec.not_before > Some(now);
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
        self.recovery.is_some()
            && !(self.quotas.is_empty() && self.pool.is_empty() && self.holds.is_empty())
    }

    /// Requests wait during any recovery.
    pub(super) fn waits_for_agents(&self, member: &Member) -> bool {
        self.is_recovering() || (self.recovery.is_some() && self.is_on_request(member))
    }

    pub(super) fn end_cycle(&mut self) {
        self.withheld.clear();
        if !self.is_recovering() {
            self.send_inverse_offers();
        }
        self.tidy();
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
