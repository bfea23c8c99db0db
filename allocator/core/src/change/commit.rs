//! Committing to advice, unless its victims would end for nothing.

use super::Cluster;
use crate::index::ClusterRef;
use crate::placement::{Layout, Place, Unfit};
use crate::spec::{Advice, EndReason, Placement, RequestIx, TaskRef};
use crate::state::{Hold, OfferRecord};
use crate::value::{Error, ErrorKind, Result, TaskIx, Time, quoted};

/// A piece of advice whose request, agents and victims have all been found unchanged.
struct CheckedAdvice {
    request: RequestIx,
    places: Vec<Place>,
    victims: Vec<(TaskIx, EndReason)>,
}

impl Cluster {
    /// Commits to all of `advice` or to none. No two pieces may be for one request.
    pub(crate) fn commit(&mut self, advice: &[Advice], now: Time) -> Result<()> {
        let resolved = advice.iter().map(|piece| {
            let named = resolve(self.read(), piece).and_then(|named| {
                if !self.is_following() {
                    check_still_sound(self.read(), piece, &named)?;
                }
                Ok(named)
            });
            named.map_err(|why| {
                let message = format!("the advice for request {:?} is stale: {why}", piece.request);
                Error::new(ErrorKind::StaleAdvice, message)
            })
        });
        for named in resolved.collect::<Result<Vec<_>>>()? {
            self.advance(now);
            self.pin(named);
        }
        Ok(())
    }

    fn pin(
        &mut self,
        CheckedAdvice {
            request,
            places,
            victims,
        }: CheckedAdvice,
    ) {
        for &(task, reason) in &victims {
            self.set_ending(task, Some(reason));
        }
        // The advice counts on the resources that plain offers hold on these agents.
        for place in &places {
            let offers = self.state.offers.on_agent(place.agent);
            let plain = offers.filter(|&offer| self.state.offers[offer].details.fills().is_empty());
            self.rescind_by_rule(plain.collect());
        }

        if !self.index.ledger.is_unused() {
            self.rescind_rivals_for_quota(request);
        }

        // The earlier hold ends, since with a topology its pinned places may lie in another domain.
        let earlier = self.end_hold(request);
        for alternative in self.state.requests.family(request) {
            if (self.state.holds.get(alternative)).is_some_and(|hold| hold.victims.is_none()) {
                self.end_hold(alternative);
            }
        }

        let mut hold = Hold::new(request, self.state.now);
        let mut awaited = Vec::from_iter(
            victims
                .into_iter()
                .map(|(task, _)| self.state.tasks.id(task)),
        );
        hold.booking
            .places
            .extend(places.iter().map(|place| place.booked(&self.state)));
        if let Some(Hold {
            victims: Some(victims),
            booking,
            ..
        }) = earlier
            && self.state.requests[request].spec.is_plain()
        {
            hold.booking.places.extend(booking.places);
            awaited.extend(
                victims
                    .into_iter()
                    .filter(|id| self.state.tasks.slot(id.0).is_some()),
            );
        }
        awaited.sort_unstable();
        awaited.dedup();
        hold.victims = Some(awaited);
        self.start_hold(hold);
    }

    /// Rescinds the plain offers, on any agent, that take up quota which the advice counts on.
    fn rescind_rivals_for_quota(&mut self, request: RequestIx) {
        let ClusterRef { state, index } = self.read();
        let record = &state.requests[request];
        let unlent = index.ledger.unlent_columns();
        let shapes = Vec::from_iter(
            record
                .spec
                .parts
                .iter()
                .map(|part| index.catalog.tally(&part.shape).firm),
        );
        let is_rival = |offer: &OfferRecord| {
            let firm = index.catalog.tally(&offer.resources).firm;
            let role = index.members[offer.member].role;
            let is_contested =
                |column| firm.get(column) > 0 && shapes.iter().any(|shape| shape.get(column) > 0);
            let mut limits = index.ledger.limits_over(index.members[record.member].role);
            unlent.iter().any(|&column| is_contested(column))
                || limits.any(|(above, line)| {
                    is_contested(line.column()) && index.ledger.is_under(role, above)
                })
        };
        let rivals = state
            .offers
            .iter()
            .filter(|(_, offer)| offer.details.fills().is_empty() && is_rival(offer));
        self.rescind_by_rule(rivals.map(|(offer, _)| offer).collect());
    }
}

/// Finds what the advice names, and checks that it adds up. The error says what has changed.
fn resolve(cluster: ClusterRef<'_>, advice: &Advice) -> Result<CheckedAdvice, String> {
    let ClusterRef { state, index } = cluster;
    let request = state
        .requests
        .slot(advice.handle)
        .ok_or("the request has gone")?;
    if !index.queues.is_queued(request) {
        return Err("the request now wants no tasks".into());
    }
    if state.is_early(request) {
        return Err("the request is now for a later time".into());
    }
    let place = |placement: &Placement| {
        let mut parts = state.requests[request].spec.parts.iter();
        let part = parts
            .position(|part| part.name == placement.part)
            .ok_or("the request has other parts")?;
        let agent = state
            .agents
            .slot(placement.agent)
            .ok_or("an agent has gone, and can no longer take its tasks")?;
        Ok(Place {
            agent,
            part: part as u8,
            count: placement.count,
        })
    };
    let running_task = |victim: &TaskRef| {
        let task = state
            .tasks
            .slot(victim.id.0)
            .filter(|&task| !state.tasks[task].details.is_ending());
        task.ok_or_else(|| format!("task {:?} has ended or is ending", victim.key))
    };
    let places = advice
        .placements
        .iter()
        .map(place)
        .collect::<Result<Vec<_>, String>>()?;
    for part in 0..state.requests[request].spec.parts.len() {
        let own = places
            .iter()
            .filter(|place| usize::from(place.part) == part);
        let placed = own.map(|place| place.count).fold(0, u64::saturating_add);
        let wanted = index.wanted(state, request, part);
        if !(index.missing(state, request, part)..=wanted).contains(&placed) {
            return Err(format!(
                "it makes room for {placed}, and the request now wants {wanted}"
            ));
        }
    }
    let mut victims = Vec::new();
    for placement in &advice.placements {
        let reason = (placement.reason).map_or(EndReason::SetEnding, EndReason::Reclaimed);
        for victim in &placement.victims {
            victims.push((running_task(victim)?, reason));
        }
    }
    Ok(CheckedAdvice {
        request,
        places,
        victims,
    })
}

/// Checks that the victims would not end for nothing. The error says what has changed.
fn check_still_sound(
    cluster: ClusterRef<'_>,
    advice: &Advice,
    named: &CheckedAdvice,
) -> Result<(), String> {
    let state = cluster.state;
    let request = named.request;
    let record = &state.requests[request];
    if !state.frameworks.is_served(record.member) {
        return Err("its framework is suppressed or inactive".into());
    }
    if !record.spec.may_preempt {
        return Err("the request may no longer preempt".into());
    }
    if advice.policy != state.policy_edition {
        return Err("the policy or a setting has changed".into());
    }
    for place in &named.places {
        // Filters are left out: the advice may count on one that is due at the next cycle.
        let verdict = cluster.part_eligible(request, place.part.into(), None, place.agent);
        if !matches!(verdict, Ok(()) | Err(Unfit::Maintenance)) {
            let name = quoted(state.agents[place.agent].name());
            return Err(format!("agent {name} can no longer take its tasks"));
        }
    }
    if !Layout::new(cluster, request).permits(&named.places) {
        return Err("its places no longer keep to the request's within or spread".into());
    }
    Ok(())
}
