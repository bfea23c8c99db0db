//! `within`, `near` and `spread`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::packing::Search;
use super::placing::Slot;

impl<'a> Search<'a> {
    /// Where the batch goes, given the agents that it may use, in order.
    pub(super) fn place(&self, agents: &[&'a str]) -> Option<Vec<Slot>> {
        match &self.batch.request.spec.within {
            Some(attribute) => {
                (self.domains(attribute, agents).iter()).find_map(|domain| self.place_near(domain))
            }
            None => self.place_near(agents),
        }
    }

    pub(super) fn place_by_name(&self) -> Option<Vec<Slot>> {
        self.place(&self.by_name())
    }

    pub(super) fn by_name(&self) -> Vec<&'a str> {
        self.space.keys().copied().collect()
    }

    /// The domains that `within` may use, by value.
    pub(super) fn open_domains(&self, attribute: &str, agents: &[&'a str]) -> Vec<Vec<&'a str>> {
        let placed = self.placed_by_value(attribute);
        let home = (placed.iter()).min_by_key(|(value, tasks)| (Reverse(**tasks), **value));
        let values: BTreeSet<&str> = match home {
            Some((value, _)) => BTreeSet::from([*value]),
            None => (agents.iter())
                .filter_map(|agent| self.value(agent, attribute))
                .collect(),
        };
        (values.into_iter())
            .map(|value| self.domain(attribute, value, agents))
            .collect()
    }

    /// How many tasks the agent's domain of `spread` has, with `slots`, if it may take another.
    pub(super) fn crowding(&self, slots: &[Slot], agent: &str) -> Option<u64> {
        let Some(spread) = &self.batch.request.spec.spread else {
            return Some(0);
        };
        let value = |agent| self.value(agent, &spread.attribute);
        let placed = self.model.placed(&self.batch.request);
        let all = placed.into_iter().chain(slots.iter().map(|s| &*s.agent));
        let tasks = all.filter(|other| value(other) == value(agent)).count() as u64;
        (spread.at_most.is_none_or(|most| tasks < most)).then_some(tasks)
    }

    fn place_near(&self, agents: &[&'a str]) -> Option<Vec<Slot>> {
        let near = &self.batch.request.spec.near;
        let in_one_domain = near.iter().enumerate().find_map(|(index, attribute)| {
            (self.domains(attribute, agents).iter())
                .find_map(|domain| self.place_closely(domain, &near[..index]))
        });
        in_one_domain.or_else(|| self.place_closely(agents, near))
    }

    /// Places the batch in few domains of the `narrower` attributes.
    fn place_closely(&self, agents: &[&'a str], narrower: &[String]) -> Option<Vec<Slot>> {
        let rank = |agent: &str, attribute: &str| {
            let Some(value) = self.value(agent, attribute) else {
                return (true, None);
            };
            let is_new = !self.placed_by_value(attribute).contains_key(value);
            let places = self.places_in(&self.domain(attribute, value, agents));
            (false, Some((is_new, Reverse(places), value)))
        };
        self.arrange(agents, |agent| {
            let widest_first = narrower.iter().rev();
            Vec::from_iter(widest_first.map(|attribute| rank(agent, attribute)))
        })
    }

    /// The domains that `within` may use, in the order in which it tries them.
    fn domains(&self, attribute: &str, agents: &[&'a str]) -> Vec<Vec<&'a str>> {
        let wants = (self.model).part_wants(&self.batch.request, self.batch.lots[0].part);
        let mut domains = self.open_domains(attribute, agents);
        domains.sort_by_cached_key(|domain| {
            let places = self.places_in(domain);
            (places < wants, places.abs_diff(wants))
        });
        domains
    }

    fn domain(&self, attribute: &str, value: &str, agents: &[&'a str]) -> Vec<&'a str> {
        let is_inside = |agent: &&str| self.value(agent, attribute) == Some(value);
        agents.iter().copied().filter(is_inside).collect()
    }

    fn places_in(&self, domain: &[&str]) -> u64 {
        let largest = self.batch.lots[0].part;
        domain.iter().map(|agent| self.places(largest, agent)).sum()
    }

    fn placed_by_value(&self, attribute: &str) -> BTreeMap<&'a str, u64> {
        let mut counts = BTreeMap::new();
        let placed = self.model.placed(&self.batch.request);
        for value in placed.iter().filter_map(|a| self.value(a, attribute)) {
            *counts.entry(value).or_default() += 1;
        }
        counts
    }

    fn value(&self, agent: &str, attribute: &str) -> Option<&'a str> {
        self.model.agents[agent].attributes.get(attribute)
    }
}
