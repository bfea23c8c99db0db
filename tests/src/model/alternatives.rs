//! The model keeps a request with alternatives as one request for each alternative. These have
//! consecutive ids, and share their counts.

use offerwheel::ErrorKind;

use super::state::{Model, Request, RequestId};
use super::{Outcome, require};
use crate::call::{AlternativeSpec, Member, RequestSpec};
use crate::fact::BookingFact;

impl Request {
    /// The id of its first alternative.
    pub(super) fn family(&self) -> RequestId {
        family(self.id, self.alternative)
    }

    pub(crate) fn is_first(&self) -> bool {
        self.family() == self.id
    }
}

pub(super) fn family(id: RequestId, alternative: Option<usize>) -> RequestId {
    id - alternative.unwrap_or(0) as u64
}

/// One copy of the request for each alternative, or just the request if it has none.
pub(super) fn ways_to_serve(spec: &RequestSpec) -> Outcome<Vec<(Option<usize>, RequestSpec)>> {
    let mut ways = Vec::new();
    for (at, alternative) in spec.alternatives.iter().cloned().enumerate() {
        let AlternativeSpec {
            shape,
            constraints,
            devices,
            duration,
        } = alternative;
        let mut way = spec.clone();
        way.constraints = constraints.or(way.constraints);
        way.devices = devices.or(way.devices);
        way.duration = duration.or(way.duration);
        if let Some(shape) = shape {
            require(!spec.has_named_parts(), ErrorKind::InvalidArgument)?;
            way.parts[0].shape = shape;
        }
        ways.push((Some(at), way));
    }
    if ways.is_empty() {
        ways.push((None, spec.clone()));
    }
    Ok(ways)
}

impl Model {
    pub(super) fn family(&self, request: &Request) -> impl Iterator<Item = &Request> + use<'_> {
        let family = request.family();
        self.requests.iter().filter(move |it| it.family() == family)
    }

    pub(crate) fn alternative_named(
        &self,
        member: &Member,
        key: u64,
        alternative: Option<usize>,
    ) -> Option<&Request> {
        self.family(self.request_named(member, key)?)
            .find(|it| it.alternative == alternative)
    }

    /// Whether it is a gang that has placed tasks under another alternative.
    pub(super) fn is_ruled_out(&self, request: &Request) -> bool {
        let Some(own) = request.alternative.filter(|_| request.spec.is_gang()) else {
            return false;
        };
        let running = self.running(request).filter(|task| !task.is_ending());
        let offers = self.offers.iter().filter(|it| it.member == request.member);
        let fills = offers
            .flat_map(|it| it.fills.values())
            .filter(|it| it.key == request.spec.key);
        let used = running
            .map(|it| it.alternative)
            .chain(fills.map(|it| it.alternative));
        (used.flatten().min())
            .is_some_and(|used| used != own && used < request.spec.alternatives.len())
    }

    /// A booking does not show its alternative. This is one that it has room for, and the one that
    /// held `before` if that will do.
    pub(super) fn alternative_booked<'a>(
        &self,
        before: &'a Model,
        request: &'a Request,
        booking: &BookingFact,
    ) -> &'a Request {
        let Some(time) = booking.start.filter(|_| request.alternative.is_some()) else {
            return request;
        };
        let then = self.expected_at(time);
        let mut space = then.free_space();
        space.retain(|agent, _| booking.agents.contains(agent));
        let wanting = before.family(request).filter(|it| self.wants(it) > 0);
        let rank = |it: &&Request| {
            let batch = self.batch(it);
            let has_room = self.has_layout(&batch, &space, time)
                && then
                    .ledger()
                    .is_within_limits(&it.member.role, &batch.firm());
            (!has_room, before.hold(it).is_none())
        };
        wanting.min_by_key(rank).unwrap_or(request)
    }
}
