//! Whether a reason that `explain` gives is true of the cycle that would run next.
//!
//! For a plain offer that no hold can touch, there is one right reason. Otherwise several may be
//! true, and any of them will do.

use offerwheel::{Reason, Resources};

use super::Cycle;
use crate::call::Member;
use crate::fact::BookingFact;
use crate::items::{cut, is_firm, is_usable_by, only, owner, plus, quantity};
use crate::model::batch::Batch;
use crate::model::offers::{Pass, within_quota};
use crate::model::placing::Space;
use crate::model::state::{Model, Request};

/// The reason beside the first condition that holds. Later ones are not worked out.
macro_rules! first {
    ($($applies:expr => $reason:expr,)+) => {
        $(if $applies { Some($reason) } else)+ { None }
    };
}

/// A cycle, with bounds on what its standing holds leave. Reasons speak of that moment.
pub(crate) struct Forecast {
    cycle: Cycle,
    /// The model once the holders have all that the cycle gives them.
    served: Model,
    /// What is free then, whatever the holds keep.
    unheld: Space,
}

impl Cycle {
    pub(crate) fn forecast(self) -> Forecast {
        let grants = self.grants.iter();
        let served = self
            .start
            .after(grants.filter(|it| it.request().is_some_and(|it| self.is_holder(it))));
        let unheld = self.beside(served.free_space(), &self.holders);
        Forecast {
            cycle: self,
            served,
            unheld,
        }
    }

    fn may_be_held(&self, agent: &String) -> bool {
        self.holders
            .iter()
            .any(|holder| self.agents_of(holder).contains(agent))
    }
}

impl Forecast {
    pub(crate) fn is_true_of_agent(&self, reason: Reason, member: &Member, agent: &String) -> bool {
        let Cycle {
            start,
            end,
            grants,
            holders,
        } = &self.cycle;
        let is_content = |at: &Model| at.is_on_request(member) && !at.wants_tasks(member);
        let mut taken = grants
            .iter()
            .filter(|it| it.member == *member)
            .flat_map(|it| &it.takes);
        let settled = start.obstacle_to_member(member).or(first! {
            is_content(start) && start.waits_for_its_time(member) => Reason::NotBefore,
            is_content(start) => Reason::NoRequests,
            taken.any(|(on, _)| on == agent) => Reason::Eligible,
        });
        if let Some(settled) = settled {
            return reason == settled;
        }
        if reason == Reason::Eligible {
            return is_content(end);
        }
        if start.is_on_request(member) {
            return start.wanting(member).any(|request| {
                let mut parts = request
                    .parts()
                    .filter(|&part| start.part_wants(request, part) > 0);
                parts.any(|part| self.is_true_of_task(reason, request, part, agent))
            });
        }
        let may_keep_quota = !holders.is_empty() && start.is_bounded(&member.role);
        match start.lasting_obstacle(member, agent, None) {
            Some(lasting) => reason == lasting,
            None if may_keep_quota || self.cycle.may_be_held(agent) => {
                self.is_true_of_offer(reason, member, agent)
            }
            None => reason == start.obstacle_to_offer(member, agent),
        }
    }

    fn is_true_of_offer(&self, reason: Reason, member: &Member, agent: &String) -> bool {
        let start = &self.cycle.start;
        match reason {
            Reason::Limit => start.is_limited(&member.role),
            Reason::Headroom => start.keeps_headroom(),
            Reason::TooSmall => !start.minimum_sizes(member).is_empty(),
            Reason::Filtered => start
                .filters
                .iter()
                .any(|it| it.member == *member && it.agent == *agent),
            Reason::Outranked => {
                start.is_big_enough(member, &start.usable(member, &start.offerable(agent)))
            }
            _ => self.is_true_of_what_is_free(reason, member, agent),
        }
    }

    fn is_true_of_task(
        &self,
        reason: Reason,
        request: &Request,
        part: usize,
        agent: &String,
    ) -> bool {
        let start = &self.cycle.start;
        let member = &request.member;
        if let Some(lasting) = start.lasting_obstacle(member, agent, Some((request, part))) {
            return reason == lasting;
        }
        let shape = request.shape(part);
        let batch = start.batch(request);
        let is_free = || start.room(agent).fits(request, part);
        match reason {
            Reason::Limit | Reason::Pool | Reason::Headroom => {
                // Its hold may be filled first, and the reason then speaks of the batch after that.
                let next = Batch::single(request, part);
                self.is_true_of_quota(reason, &batch)
                    || (self.cycle.is_holder(request) && self.is_true_of_quota(reason, &next))
            }
            Reason::TooSmall => shape.is_empty() || !self.unheld[agent].fits(request, part),
            Reason::Gang => {
                let has_moved_on = self.served.on_offer(request) > start.on_offer(request);
                is_free() && (has_moved_on || !self.surely_fits(&batch))
            }
            Reason::Filtered => start.is_filtered(member, agent, shape),
            Reason::Outranked => is_free() && !start.is_filtered(member, agent, shape),
            _ => self.is_true_of_what_is_free(reason, member, agent),
        }
    }

    fn is_true_of_what_is_free(&self, reason: Reason, member: &Member, agent: &String) -> bool {
        let start = &self.cycle.start;
        let most = start.offerable(agent);
        let least = self.served.offerable(agent);
        let is_foreign = |item| !is_usable_by(item, &member.role);
        match reason {
            Reason::NothingFree => least.is_empty(),
            Reason::Reserved => most.iter().any(is_foreign) && least.iter().all(is_foreign),
            Reason::Capability => {
                most.iter()
                    .any(|item| !start.is_capable_of_item(member, item))
                    && start.usable(member, &least).is_empty()
            }
            Reason::Held => !most.is_empty() && self.cycle.may_be_held(agent),
            _ => false,
        }
    }

    /// Whether the reason is true of at least one of the request's alternatives.
    pub(crate) fn is_true_of_request(&self, reason: Reason, member: &Member, key: u64) -> bool {
        let start = &self.cycle.start;
        match (
            start.obstacle_to_member(member),
            start.request_named(member, key),
        ) {
            (Some(unserved), _) => reason == unserved,
            (None, None) => reason == Reason::NoRequests,
            (None, Some(request)) if !self.is_left_waiting(request) => reason == Reason::Eligible,
            (None, Some(request)) if request.is_early => reason == Reason::NotBefore,
            (None, Some(request)) => (start.family(request))
                .any(|it| start.wants(it) > 0 && self.is_true_of_waiting(reason, it)),
        }
    }

    fn is_left_waiting(&self, request: &Request) -> bool {
        let start = &self.cycle.start;
        start.family(request).any(|it| start.wants(it) > 0) && !self.cycle.is_family_filled(request)
    }

    fn is_true_of_waiting(&self, reason: Reason, request: &Request) -> bool {
        let Cycle {
            start,
            grants,
            holders,
            ..
        } = &self.cycle;
        let member = &request.member;
        let batch = start.batch(request);
        let fits = |model: &Model| model.has_layout(&batch, &start.free_space(), start.now);
        let fits_if_idle =
            |model: &Model| model.has_layout(&batch, &start.whole_space(), start.now);
        let mut open = start.clone();
        open.filters.clear();
        let is_kept_out = !self.surely_fits(&batch);
        match reason {
            Reason::NeverFits => {
                batch.may_be_missed() || !fits_if_idle(&open) || start.exceeds_the_pool(&batch)
            }
            Reason::Limit | Reason::Pool => self.is_true_of_quota(reason, &batch),
            Reason::Headroom => fits(start) && self.is_true_of_quota(reason, &batch),
            Reason::Outranked => fits(start) && !(grants.is_empty() && holders.is_empty()),
            Reason::Held => {
                fits(start) && is_kept_out && holders.iter().any(|it| it.id != request.id)
            }
            Reason::Filtered => is_kept_out && start.has_filters(member) && fits(&open),
            Reason::Maintenance => {
                open.agents
                    .values_mut()
                    .for_each(|agent| agent.window = None);
                let meets_window = |agent: &String| start.meets_window(request, agent, start.now);
                is_kept_out && start.agents.keys().any(meets_window) && fits_if_idle(&open)
            }
            Reason::Reserved => {
                let shapes = request.parts().flat_map(|part| request.shape(part).iter());
                is_kept_out
                    && shapes
                        .chain(start.cluster_items())
                        .any(|item| owner(item).is_some())
            }
            Reason::NothingFree => is_kept_out && fits_if_idle(&open),
            _ => false,
        }
    }

    /// A request that is left waiting is told its booking, or else an estimate if it has a future.
    pub(crate) fn is_true_of_start(&self, told: &BookingFact, member: &Member, key: u64) -> bool {
        let Cycle { start, end, .. } = &self.cycle;
        let request = start
            .request_named(member, key)
            .filter(|it| start.obstacle_to_member(member).is_none() && self.is_left_waiting(it));
        match request {
            None => *told == BookingFact::default(),
            Some(request) if end.family(request).any(|it| end.hold(it).is_some()) => {
                *told == end.booking_fact(request)
            }
            Some(request) if request.is_early => {
                told.agents.is_empty()
                    && told
                        .start
                        .is_none_or(|time| Some(time) >= request.spec.not_before)
            }
            Some(request) => {
                let is_sound = |time| time >= end.now;
                // The estimate is for one alternative, which may be one that has no future.
                let has_a_future = |it| end.is_ruled_out(it) || end.has_a_future(it);
                told.agents.is_empty()
                    && told
                        .start
                        .map_or_else(|| !end.family(request).all(has_a_future), is_sound)
            }
        }
    }

    /// A window that is on time has no cause to give, and one that is late or missing has.
    pub(crate) fn is_true_of_cause(
        &self,
        cause: Option<Reason>,
        member: &Member,
        key: u64,
    ) -> bool {
        let Cycle { start, end, .. } = &self.cycle;
        let early = start.request_named(member, key).filter(|it| {
            it.is_early && start.obstacle_to_member(member).is_none() && self.is_left_waiting(it)
        });
        let Some(request) = early else {
            return cause.is_none();
        };
        let is_on_time = end.booking_fact(request).start == request.spec.not_before;
        let of_any = |test: &dyn Fn(&Request) -> bool| {
            start
                .family(request)
                .any(|it| start.wants(it) > 0 && test(it))
        };
        match cause {
            None => is_on_time || request.spec.hold != Some(true),
            Some(_) if is_on_time => false,
            Some(Reason::NeverFits) => of_any(&|it| self.is_true_of_waiting(Reason::NeverFits, it)),
            Some(Reason::Limit) => start.is_limited(&member.role),
            Some(Reason::Pool) => of_any(&|it| start.batch(it).needs_the_pool()),
            Some(Reason::Headroom) => start.is_bounded(&member.role) || request.spec.protected,
            Some(Reason::Held) => self
                .cycle
                .holders
                .iter()
                .any(|it| it.family() != request.family()),
            Some(Reason::Maintenance) => start.agents.values().any(|agent| agent.window.is_some()),
            Some(Reason::Filtered) => start.has_filters(member),
            Some(other) => other == Reason::NothingFree,
        }
    }

    fn is_true_of_quota(&self, reason: Reason, batch: &Batch) -> bool {
        let served = &self.served;
        let ledger = served.ledger();
        let role = &batch.request.member.role;
        let may_be_kept = !self.cycle.holders.is_empty();
        let is_within_limits = batch.is_within(|name| ledger.room_under_limits(role, name));
        match reason {
            Reason::Limit => {
                served.is_limited(role)
                    && (may_be_kept || !is_within_limits || batch.borrows(&ledger, true))
            }
            Reason::Pool => {
                batch.needs_the_pool()
                    && (may_be_kept || (is_within_limits && !batch.is_within_room(&ledger)))
            }
            _ => (served.keeps_headroom() && may_be_kept) || !batch.is_within_reach(&ledger),
        }
    }

    fn surely_fits(&self, batch: &Batch) -> bool {
        !batch.may_be_missed() && self.served.has_layout(batch, &self.unheld, self.served.now)
    }
}

impl Model {
    /// Why the member is not served at all, if it is not.
    fn obstacle_to_member(&self, member: &Member) -> Option<Reason> {
        first! {
            self.waits_for_agents(member) => Reason::Recovering,
            !self.frameworks[&member.framework].active => Reason::FrameworkInactive,
            !self.is_served(member) => Reason::Suppressed,
        }
    }

    fn exceeds_the_pool(&self, batch: &Batch) -> bool {
        (batch.pooled().iter()).any(|(name, needed)| Some(*needed) > quantity(&self.pool, name))
    }

    /// What rules the agent out for a plain offer, or for one part of a request, whatever is free.
    fn lasting_obstacle(
        &self,
        member: &Member,
        agent: &str,
        part: Option<(&Request, usize)>,
    ) -> Option<Reason> {
        let tolerated = part.map_or(&[][..], |(request, _)| &request.spec.tolerates);
        let mut shape = part
            .into_iter()
            .flat_map(|(request, part)| request.shape(part).iter());
        let is_rejected = |(request, part)| !self.passes_own_constraints(request, part, agent);
        let meets_window = |(request, part)| {
            self.meets_window(request, agent, self.now)
                && self.suits_but_for_filters(request, part, agent)
        };
        first! {
            !self.agents[agent].active => Reason::AgentInactive,
            !self.passes_constraints(member, agent) => Reason::Constraint,
            part.is_some_and(is_rejected) => Reason::Constraint,
            !self.tolerates(member, tolerated, agent) => Reason::Taint,
            !self.is_capable_of_agent(member, agent) => Reason::Capability,
            !shape.all(|item| self.is_capable_of_item(member, item)) => Reason::Capability,
            part.is_some_and(meets_window) => Reason::Maintenance,
        }
    }

    fn obstacle_to_offer(&self, member: &Member, agent: &str) -> Reason {
        let ledger = self.ledger();
        let is_enough = |resources: &Resources| self.is_big_enough(member, resources);
        // A step is to blame if it leaves nothing, or makes too small what was large enough.
        let spoils = |before: &Resources, after: &Resources| {
            after.is_empty() || (is_enough(before) && !is_enough(after))
        };
        let free = self.offerable(agent);
        let usable = self.usable(member, &free);
        let firm = cut(&only(&usable, is_firm), |name| {
            ledger.room(&member.role, name)
        });
        let in_room = plus(&firm, &only(&usable, |item| !is_firm(item)));
        let passes = [Pass::First, Pass::Second];
        let cut_in =
            |pass: &Pass| within_quota(&usable, member, *pass, &ledger, self.is_tainted(agent));
        let cuts = Vec::from_iter(passes.iter().filter_map(cut_in));
        let too_little = !cuts.iter().any(is_enough);
        let is_refused = |pass: &Pass| {
            self.candidate(member, agent, &free, *pass, &ledger)
                .is_none()
        };

        let reason = first! {
            free.is_empty() => Reason::NothingFree,
            !free.iter().any(|item| is_usable_by(item, &member.role)) => Reason::Reserved,
            usable.is_empty() => Reason::Capability,
            too_little && spoils(&usable, &in_room) => Reason::Limit,
            too_little && spoils(&in_room, &cuts[0]) => Reason::Headroom,
            too_little => Reason::TooSmall,
            passes.iter().all(is_refused) => Reason::Filtered,
        };
        reason.unwrap_or(Reason::Outranked)
    }
}
