//! What a request is short of, and who has it on offer.

use std::borrow::Cow;

use super::explanation::{Awaited, Finding, Reason};
use super::obstacle::Inquiry;
use crate::placement::{Layout, Unfit};
use crate::spec::RequestIx;
use crate::state::{MemberIx, OfferRecord};
use crate::value::{AgentIx, Amount, Lot, Name};

impl Inquiry<'_> {
    pub(super) fn nothing_free(&self, request: RequestIx) -> Finding {
        let state = self.cluster.state;
        let is_ending = |task| state.is_about_to_end(&state.tasks[task], self.cluster.index.now);
        let awaits_victims = state.holds.get(request).is_some_and(|hold| {
            hold.victims
                .iter()
                .flatten()
                .filter_map(|id| state.tasks.slot(id.0))
                .any(is_ending)
        });
        let awaited = if awaits_victims {
            Some(Awaited::Victims)
        } else {
            // Requested tasks are likely to start, so plain offers are blamed first.
            let is_plain = |offer: &OfferRecord| offer.details.fills().is_empty();
            let is_plain_or_foreign =
                |offer: &OfferRecord| is_plain(offer) || self.is_foreign(offer);
            self.slowest_to_answer(request, is_plain)
                .or_else(|| self.slowest_to_answer(request, is_plain_or_foreign))
                .map(Awaited::Answer)
        };
        Finding {
            shortfall: self.scarcest(request, |agent| self.free_for(request, agent)),
            awaited,
            ..Reason::NothingFree.into()
        }
    }

    /// If too little is free on `agent`, this names the other framework that has had an offer there
    /// for longest.
    pub(super) fn blame_offers(&self, finding: Finding, agent: AgentIx) -> Finding {
        if !matches!(finding.reason, Reason::NothingFree | Reason::TooSmall) {
            return finding;
        }
        let state = self.cluster.state;
        let offers = state.offers.on_agent(agent).map(|it| &state.offers[it]);
        let oldest = self.oldest(offers.filter(|offer| self.is_foreign(offer)));
        Finding {
            awaited: oldest.map(Awaited::Answer),
            ..finding
        }
    }

    /// Whether the offer is to another framework than the one that asks.
    fn is_foreign(&self, offer: &OfferRecord) -> bool {
        let frameworks = &self.cluster.state.frameworks;
        frameworks[offer.member].framework != frameworks[self.member].framework
    }

    /// The subscription that has the oldest of `offers`.
    fn oldest<'o>(&self, offers: impl Iterator<Item = &'o OfferRecord>) -> Option<MemberIx> {
        let name = |member| &self.cluster.state.frameworks.owner(member).name;
        let oldest = offers.min_by_key(|offer| (offer.details.made, name(offer.member)));
        oldest.map(|offer| offer.member)
    }

    /// The subscription with the oldest offer in the request's way. Returns `None` unless the
    /// request would fit once the offers that `may_return` accepts are back.
    fn slowest_to_answer(
        &self,
        request: RequestIx,
        may_return: impl Fn(&OfferRecord) -> bool,
    ) -> Option<MemberIx> {
        let state = self.cluster.state;
        let offers_on = |agent| {
            let offers = state
                .offers
                .on_agent(agent)
                .map(|offer| &state.offers[offer]);
            offers.filter(|offer| may_return(offer))
        };
        let in_the_way = self.suited(request).flat_map(|(agent, shape)| {
            offers_on(agent).filter(|offer| offer.resources.overlaps(shape))
        });
        let oldest = self.oldest(in_the_way)?;

        let with_offers = |agent| {
            let mut free = self.free_for(request, agent);
            offers_on(agent).for_each(|offer| free.to_mut().add(&offer.lot()));
            Some(free)
        };
        let layout = Layout::new(self.cluster, request).ignoring_filters();
        layout.fits(with_offers).then_some(oldest)
    }

    /// The resource whose shortage alone costs the batch most places, and how much more of it is
    /// needed.
    pub(super) fn scarcest<'r>(
        &self,
        request: RequestIx,
        available: impl Fn(AgentIx) -> Cow<'r, Lot>,
    ) -> Option<(Name, Amount)> {
        let cluster = self.cluster;
        let shortages = cluster
            .index
            .batch(request)
            .demands
            .iter()
            .flat_map(|demand| {
                let suits_but_for_size = |&agent: &AgentIx| {
                    cluster
                        .eligible(demand, None, agent)
                        .err()
                        .is_none_or(|unfit| unfit == Unfit::TooSmall)
                };
                let agents = cluster.state.agents.iter().map(|(agent, _)| agent);
                let available = Vec::from_iter(
                    agents
                        .filter(suits_but_for_size)
                        .map(|agent| (cluster.fit(demand, agent), available(agent))),
                );
                demand.shape.scalar_sums().filter_map(move |(name, each)| {
                    let amounts = available.iter().map(|(fit, free)| {
                        // What is spread over devices that cannot take a task is of no use.
                        let tasks = fit.count_on_devices(&free.devices, |it| it == name);
                        let amount = free.resources.size_of(name);
                        if amount / each > tasks {
                            tasks * each
                        } else {
                            amount
                        }
                    });
                    Some((name, each, missing(amounts, each, demand.count)?))
                })
            });
        let in_tasks = |&(_, each, missing): &(&Name, u64, u64)| missing as f64 / each as f64;
        let (name, _, missing) = shortages.max_by(|a, b| in_tasks(a).total_cmp(&in_tasks(b)))?;
        Some((name.clone(), Amount::from_thousandths(missing)))
    }
}

/// The least that must be added to agents with these `amounts` for `count` tasks of `each` to fit.
/// Returns `None` if they fit already, or if there is no agent.
fn missing(amounts: impl Iterator<Item = u64>, each: u64, count: u64) -> Option<u64> {
    let mut lacking = count;
    let mut leftovers = Vec::new();
    for amount in amounts {
        lacking = lacking.saturating_sub(amount / each);
        leftovers.push(amount % each);
    }
    if lacking == 0 || leftovers.is_empty() {
        return None;
    }
    leftovers.sort_unstable();
    let useful = leftovers.iter().rev().zip(0..lacking).map(|(left, _)| left);
    Some(useful.fold(lacking.saturating_mul(each), |rest, &left| {
        rest.saturating_sub(left)
    }))
}
