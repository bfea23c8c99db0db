//! Choosing domains, for `within` and `near`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Layout, NoPlan, Spot};
use crate::index::Job;
use crate::placement::place::{Place, Plan};

/// A spot, with the number of its group. Those of a lower group are taken first, even if avoided.
pub(super) type Ranked<'s, 'a> = (usize, &'s Spot<'a>);

impl<'a> Layout<'a> {
    pub(super) fn in_domains(&self, spots: &[&Spot<'a>]) -> Result<Plan, NoPlan> {
        match self
            .topology
            .and_then(|topology| topology.within.as_deref())
        {
            Some(attribute) => {
                first_plan(self.domains(attribute, spots), |domain| self.near(&domain))
            }
            None => self.near(spots),
        }
    }

    /// A sort key for a domain's number of places. Domains with room for all that is wanted go
    /// first, and then the nearer to that number the better.
    pub(in crate::placement) fn tightness(&self) -> impl Fn(u64) -> (bool, u64) + use<> {
        let state = self.cluster.state;
        let index = self.cluster.index;
        let wanted = index.wanted(state, self.request, self.lead().part.into());
        move |places| (places < wanted, places.abs_diff(wanted))
    }

    /// How many of the request's tasks each value of `attribute` has already.
    pub(in crate::placement) fn placed_by(&self, attribute: &str) -> BTreeMap<&'a str, u64> {
        let placed = self
            .job()
            .map(|job| job.by_domain(self.cluster.state, attribute));
        placed.unwrap_or_default()
    }

    /// The domain that the request is tied to by the tasks that it has placed.
    pub(in crate::placement) fn home(&self, attribute: &str) -> Option<&'a str> {
        self.job()?.home(self.cluster.state, attribute)
    }

    /// Whether all of `plan`, with the tasks that are placed, keeps to `within` and `at_most`.
    pub(crate) fn permits(&self, plan: &[Place]) -> bool {
        let Some(topology) = self.topology else {
            return true;
        };
        let value = |place: &Place, attribute| {
            self.cluster.state.agents[place.agent]
                .attributes()
                .get(attribute)
        };
        let is_within = topology.within.as_deref().is_none_or(|attribute| {
            let domain = self
                .home(attribute)
                .or_else(|| value(plan.first()?, attribute));
            plan.iter().all(|place| value(place, attribute) == domain)
        });
        is_within
            && topology.spread.as_ref().is_none_or(|spread| {
                let mut counts = self.placed_by(&spread.attribute);
                plan.iter().all(|place| {
                    let count = counts
                        .entry(value(place, &spread.attribute).unwrap_or_default())
                        .or_default();
                    *count += place.count;
                    *count <= spread.at_most
                })
            })
    }

    fn job(&self) -> Option<&'a Job> {
        let record = &self.cluster.state.requests[self.request];
        self.cluster.index.jobs.get(record.member, &record.spec.key)
    }

    /// The domains that the request may use, sorted by value. Each keeps its spots in their order.
    fn permitted<'s>(&self, attribute: &str, spots: &[&'s Spot<'a>]) -> Vec<Vec<&'s Spot<'a>>> {
        let home = self.home(attribute);
        let mut domains = BTreeMap::<_, Vec<_>>::new();
        for &spot in spots {
            if let Some(value) = self.value(spot, attribute)
                && home.is_none_or(|home| home == value)
            {
                domains.entry(value).or_default().push(spot);
            }
        }
        domains.into_values().collect()
    }

    pub(super) fn value(&self, spot: &Spot<'_>, attribute: &str) -> Option<&'a str> {
        self.cluster.state.agents[spot.agent]
            .attributes()
            .get(attribute)
    }

    /// The [`permitted`](Self::permitted) domains, the tightest first.
    fn domains<'s>(&self, attribute: &str, spots: &[&'s Spot<'a>]) -> Vec<Vec<&'s Spot<'a>>> {
        let mut domains = self.permitted(attribute, spots);
        let tightness = self.tightness();
        domains.sort_by_cached_key(|domain| {
            let places = domain.iter().map(|spot| self.places(0, spot));
            tightness(places.fold(0, u64::saturating_add))
        });
        domains
    }

    fn near(&self, spots: &[&Spot<'a>]) -> Result<Plan, NoPlan> {
        let attributes = self.topology.map_or(&[][..], |topology| &topology.near);
        let in_one = first_plan(attributes.iter().enumerate(), |(level, attribute)| {
            first_plan(self.domains(attribute, spots), |domain| {
                self.fill(&domain, &attributes[..level])
            })
        });
        in_one.or_else(|why| self.fill(spots, attributes).map_err(|also| why.max(also)))
    }

    /// Places the batch on `spots`, in as few domains of the `narrower` attributes as it can.
    fn fill(&self, spots: &[&Spot<'a>], narrower: &[String]) -> Result<Plan, NoPlan> {
        let mut keyed = Vec::from_iter(spots.iter().map(|&spot| (Vec::new(), spot)));
        for attribute in narrower.iter().rev() {
            let placed = self.placed_by(attribute);
            let mut places = BTreeMap::<_, u64>::new();
            for spot in spots {
                let sum = places.entry(self.value(spot, attribute)).or_default();
                *sum = sum.saturating_add(self.places(0, spot));
            }
            for (key, spot) in &mut keyed {
                let value = self.value(spot, attribute);
                let is_new = value.is_none_or(|value| !placed.contains_key(value));
                key.push((value.is_none(), is_new, Reverse(places[&value]), value));
            }
        }
        keyed.sort_by(|(a, _), (b, _)| a.cmp(b));
        let groups = keyed.chunk_by(|(a, _), (b, _)| a == b).enumerate();
        let ranked =
            groups.flat_map(|(number, group)| group.iter().map(move |&(_, spot)| (number, spot)));
        let ranked = Vec::from_iter(ranked);
        match self.topology.and_then(|topology| topology.spread.as_ref()) {
            Some(spread) => self.spread(&ranked, spread),
            None => self.pack(&ranked),
        }
    }

    /// The positions in `spots` of those that suit one demand, in the order that it takes them.
    pub(super) fn order_for(&self, demand: usize, spots: &[Ranked<'_, 'a>]) -> Vec<usize> {
        let mut order =
            Vec::from_iter((0..spots.len()).filter(|&at| spots[at].1.suits >> demand & 1 == 1));
        let shape = &self.demands[demand].shape;
        // Spreading never backtracks, so whether later parts fit depends on the order. That must
        // not depend on the shuffle.
        let by_name = self.demands.len() > 1 && self.topology.is_some_and(|it| it.spread.is_some());
        order.sort_by_cached_key(|&at| {
            let (group, &Spot { agent, .. }) = spots[at];
            let name = by_name.then(|| self.cluster.state.agents[agent].name());
            (group, self.cluster.is_avoided(shape, agent), name)
        });
        if self.ranks && !by_name {
            self.rank_first(demand, &mut order, spots);
        }
        order
    }
}

/// The plan of the first choice that has one.
pub(in crate::placement) fn first_plan<T>(
    choices: impl IntoIterator<Item = T>,
    mut plan: impl FnMut(T) -> Result<Plan, NoPlan>,
) -> Result<Plan, NoPlan> {
    let mut why = NoPlan::Impossible;
    for choice in choices {
        match plan(choice) {
            Ok(plan) => return Ok(plan),
            Err(here) => why = why.max(here),
        }
    }
    Err(why)
}
