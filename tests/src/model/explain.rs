//! Why a subscription gets nothing from an agent.

use std::borrow::Cow;

use offerwheel::{ErrorKind, Reason, Resources, Time};

use super::batch::Batch;
use super::offers::{Pass, within_quota};
use super::quota::Ledger;
use super::state::{Model, Request, RequestId};
use super::{Outcome, require};
use crate::call::Member;
use crate::items::{cut, is_firm, is_usable_by, only, plus};

/// The reason beside the first condition that holds. Later ones are not worked out.
macro_rules! first {
    ($($applies:expr => $reason:expr,)+) => {
        $(if $applies { Some($reason) } else)+ { None }
    };
}
pub(super) use first;

/// The cycle that would run next, at three moments.
pub(crate) struct Forecast {
    /// Once whatever is due has ended.
    pub(super) start: Model,
    /// Once the standing holds are served.
    pub(super) held: Model,
    /// After the passes, with what is kept still in place.
    pub(super) end: Model,
}

impl Model {
    pub(crate) fn forecast(&self, now: Time) -> Forecast {
        let mut start = self.clone();
        start.begin_cycle(now.max(self.now));
        let mut held = start.clone();
        if !start.is_recovering() {
            held.serve_standing_holds();
        }
        let mut end = held.clone();
        if !start.is_recovering() {
            end.make_passes();
        }
        Forecast { start, held, end }
    }
}

impl Forecast {
    pub(crate) fn explain(&self, member: &Member, agent: &str) -> Outcome<Reason> {
        let Self { start, held, end } = self;
        let unserved = start.obstacle_to_member(member)?;
        require(start.agents.contains_key(agent), ErrorKind::UnknownAgent)?;
        let is_content = |at: &Model| at.is_on_request(member) && !at.wants_tasks(member);
        let offered = (end.offers.iter()).any(|offer| {
            offer.cycle == end.cycles && offer.agent == agent && offer.member == *member
        });

        let before_the_cycle = unserved.or(first! {
            is_content(start) => Reason::NoRequests,
            offered => Reason::Eligible,
        });
        if let Some(reason) = before_the_cycle {
            return Ok(reason);
        }
        let obstacle = if start.is_on_request(member) {
            let each = held.wanting(member).flat_map(|request| {
                let batch = held.batch(request);
                let lots = batch.lots.clone().into_iter();
                lots.map(move |lot| held.obstacle_to_part(&batch, lot.part, agent))
            });
            each.collect::<Option<Vec<_>>>()
                .and_then(|reasons| reasons.into_iter().max())
        } else {
            held.obstacle_to_offer(member, agent)
        };
        let newly_kept = end.kept[held.kept.len()..].iter().any(|kept| {
            kept.agent == agent && kept.member != *member && !kept.resources.is_empty()
        });
        let newly_booked = end.set_aside_by_booking().iter().any(|(booking, on, _)| {
            let is_new = held.bookings.iter().all(|b| b.request != booking.request);
            is_new && *on == agent && booking.member != *member
        });
        let in_the_passes = first! {
            is_content(end) => Reason::Eligible,
            newly_kept || newly_booked => Reason::Held,
        };
        Ok(obstacle.or(in_the_passes).unwrap_or(Reason::Outranked))
    }
}

impl Model {
    /// Why the member is not served at all, if it is not.
    pub(super) fn obstacle_to_member(&self, member: &Member) -> Outcome<Option<Reason>> {
        let framework =
            (self.frameworks.get(&member.framework)).ok_or(ErrorKind::UnknownFramework)?;
        let subscription = self.subscription(member).ok_or(ErrorKind::NotSubscribed)?;
        Ok(first! {
            self.is_recovering() => Reason::Recovering,
            !framework.active => Reason::FrameworkInactive,
            subscription.suppressed => Reason::Suppressed,
        })
    }

    fn obstacle_to_offer(&self, member: &Member, agent: &str) -> Option<Reason> {
        if let Some(reason) = self.obstacle_to_all(member, agent, None) {
            return Some(reason);
        }
        let ledger = self.ledger();
        let is_enough = |resources: &Resources| self.is_big_enough(member, resources);
        // A step is to blame if it leaves nothing, or makes too small what was large enough.
        let spoils = |before: &Resources, after: &Resources| {
            after.is_empty() || (is_enough(before) && !is_enough(after))
        };
        let without_holds = self.usable(member, &self.without_kept(|_| true).offerable(agent));
        let offerable = self.offerable(agent);
        let usable = self.usable(member, &offerable);
        let firm = cut(&only(&usable, is_firm), |name| {
            ledger.room(&member.role, name)
        });
        let in_room = plus(&firm, &only(&usable, |item| !is_firm(item)));
        let passes = [Pass::First, Pass::Second];
        let cuts: Vec<Resources> = passes
            .iter()
            .filter_map(|pass| {
                within_quota(&usable, member, *pass, &ledger, self.is_tainted(agent))
            })
            .collect();
        let too_little = !cuts.iter().any(is_enough);
        let refused = passes.iter().all(|p| {
            self.candidate(member, agent, &offerable, *p, &ledger)
                .is_none()
        });

        first! {
            spoils(&without_holds, &usable) => Reason::Held,
            too_little && spoils(&usable, &in_room) => Reason::Limit,
            too_little && spoils(&in_room, &cuts[0]) => Reason::Headroom,
            too_little => Reason::TooSmall,
            refused => Reason::Filtered,
        }
    }

    fn obstacle_to_part(&self, batch: &Batch, part: usize, agent: &str) -> Option<Reason> {
        let request = &batch.request;
        let (member, shape) = (&request.member, request.shape(part));
        if let Some(reason) = self.obstacle_to_all(member, agent, Some((request, part))) {
            return Some(reason);
        }
        // What its own hold keeps is as good as free, and its filters are a reason of their own.
        let own = self.as_seen_by(request);
        let ledger = own.ledger();
        let is_free = |model: &Model| model.offerable(agent).contains(shape);
        let has_room = |model: &Model| model.search(batch).place_by_name().is_some();

        first! {
            !is_free(&own) && is_free(&self.without_kept(|_| true)) => Reason::Held,
            !batch.is_within_room(&ledger) => Reason::Limit,
            !self.is_tainted(agent) && is_short_for_others_sake(batch, &ledger) => Reason::Headroom,
            !is_free(&own) => Reason::TooSmall,
            !has_room(&own.without_filters()) => Reason::Gang,
            self.is_filtered(member, agent, shape) => Reason::Filtered,
            !has_room(&own) => Reason::Gang,
        }
    }

    /// The reasons that plain offers and requests have in common.
    fn obstacle_to_all(
        &self,
        member: &Member,
        agent: &str,
        part: Option<(&Request, usize)>,
    ) -> Option<Reason> {
        let record = &self.agents[agent];
        let tolerated = part.map_or(&[][..], |(request, _)| &request.spec.tolerates);
        let mut shape = part
            .into_iter()
            .flat_map(|(request, part)| request.shape(part).iter());
        let is_rejected = |(request, part)| !self.passes_own_constraints(request, part, agent);
        let meets_window = |(request, part)| {
            self.meets_window(request, agent, self.at_once())
                && self.suits_but_for_filters(request, part, agent)
        };
        let lasting = first! {
            !record.active => Reason::AgentInactive,
            !self.passes_constraints(member, agent) => Reason::Constraint,
            part.is_some_and(is_rejected) => Reason::Constraint,
            !self.tolerates(member, tolerated, agent) => Reason::Taint,
            !self.is_capable_of_agent(member, agent) => Reason::Capability,
            !shape.all(|item| self.is_capable_of_item(member, item)) => Reason::Capability,
            part.is_some_and(meets_window) => Reason::Maintenance,
        };
        lasting.or_else(|| {
            let free = self.without_kept(|_| true).offerable(agent);
            first! {
                free.is_empty() => Reason::NothingFree,
                !free.iter().any(|item| is_usable_by(item, &member.role)) => Reason::Reserved,
                self.usable(member, &free).is_empty() => Reason::Capability,
            }
        })
    }

    /// Without what the request's own hold keeps and, if it has one, the quota that any hold keeps.
    pub(super) fn as_seen_by(&self, request: &Request) -> Cow<'_, Model> {
        let mut model = self.without_kept(|id| id == request.id);
        if self.is_holding(request) {
            let model = model.to_mut();
            model.kept_room.clear();
            for booking in &mut model.bookings {
                booking.keeps.clear();
            }
        }
        model
    }

    pub(super) fn without_kept(&self, which: impl Fn(RequestId) -> bool) -> Cow<'_, Model> {
        let mut keepers = (self.kept.iter().map(|kept| kept.request))
            .chain(self.kept_room.iter().map(|kept| kept.request))
            .chain(self.bookings.iter().map(|booking| booking.request));
        if !keepers.any(&which) {
            return Cow::Borrowed(self);
        }
        let mut model = self.clone();
        model.kept.retain(|kept| !which(kept.request));
        model.kept_room.retain(|kept| !which(kept.request));
        model.bookings.retain(|booking| !which(booking.request));
        for (booking, agent, own) in self.set_aside_by_booking() {
            if let Some(rest) = model
                .set_aside
                .get_mut(agent)
                .filter(|_| which(booking.request))
            {
                *rest = rest.saturating_sub(&own);
            }
        }
        Cow::Owned(model)
    }

    pub(super) fn without_filters(&self) -> Cow<'_, Model> {
        let mut model = Cow::Borrowed(self);
        if !self.filters.is_empty() {
            model.to_mut().filters.clear();
        }
        model
    }
}

fn is_short_for_others_sake(batch: &Batch, ledger: &Ledger<'_>) -> bool {
    let role = &batch.request.member.role;
    batch.firm().iter().any(|(name, sum)| {
        ledger.set_aside(name) > ledger.unlent_claim(role, name) && *sum > ledger.reach(role, name)
    })
}
