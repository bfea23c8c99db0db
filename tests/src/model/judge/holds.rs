//! What a request can count on when it holds.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::Time;

use super::Cycle;
use crate::call::Member;
use crate::items::scalars;
use crate::model::batch::Batch;
use crate::model::holds::Hold;
use crate::model::placing::Space;
use crate::model::state::{Model, Node, Request};
use crate::model::{Verdict, ensure};

impl Cycle {
    /// Returns labels for the promises that had something to check.
    pub(super) fn honours_holds(&self) -> Verdict<Vec<&'static str>> {
        self.holds_are_allowed()?;
        let mut used = Vec::new();
        let mut note = |is_used: bool, label| used.extend(is_used.then_some(label));
        for request in &self.start.requests {
            if let Some(hold) = self.end.hold(request) {
                note(self.booking_can_be_met(request, hold)?, "booking");
                note(self.window_is_kept_clear(request, hold)?, "window");
                note(self.end.misses_someone(request, hold), "grace");
                note(
                    request.spec.hold.is_none() && hold.pins.is_none(),
                    "hold_by_itself",
                );
            }
            note(
                self.is_filled(request) && self.start.has_window(request),
                "window_filled",
            );
            // It does not show which alternative holds, and another may take over.
            if self.is_filled(request) || request.may_have_lapsed || request.alternative.is_some() {
                continue;
            }
            if let Some(hold) = self.start.hold(request) {
                let has_passed = !self.start.is_window(hold)
                    && self.holders.iter().any(|it| request.yields_to(it));
                note(has_passed, "hold_passed");
                if !has_passed {
                    self.hold_stands(request, hold)?;
                    self.hold_starts_when_it_can(request, hold)?;
                    note(self.start_does_not_slip(request, hold)?, "start_kept");
                }
            } else if self.start.is_served(&request.member) && self.start.wants(request) > 0 {
                if request.is_early {
                    self.window_is_booked(request)?;
                } else {
                    self.hold_begins_in_its_turn(request)?;
                }
            }
        }
        let is_booked = |agent| self.end.holds.iter().any(|it| it.agents.contains(agent));
        let mut slots = self.grants.iter().flat_map(|grant| &grant.slots);
        note(slots.any(|slot| is_booked(&slot.agent)), "backfill");
        Ok(used)
    }

    fn holds_are_allowed(&self) -> Verdict {
        let start = &self.start;
        let mut unpinned = Vec::new();
        let mut any_began = false;
        for request in &self.holders {
            let Some(hold) = self.end.hold(request) else {
                continue;
            };
            let is_present =
                start.is_served(&request.member) && !start.misses_someone(request, hold);
            ensure(
                is_present || start.is_in_grace(request, hold),
                "a hold outlasts its grace",
            )?;
            if request.is_early {
                ensure(
                    request.spec.hold == Some(true) && hold.start >= request.spec.not_before,
                    "an early request holds that may not, or books too soon",
                )?;
            }
            if hold.pins.is_some() || request.is_early {
                continue;
            }
            if !self.end.may_be_window(hold) {
                ensure(
                    !unpinned.contains(&&request.member),
                    "a subscription has two holds",
                )?;
                unpinned.push(&request.member);
            }
            if start.holds_open_to(request).next().is_none() {
                any_began = true;
                let is_seeker = |it: &Request| it.id == request.id || it.yields_to(request);
                let may = start
                    .requests
                    .iter()
                    .any(|it| is_seeker(it) && start.may_hold(it));
                ensure(may, "a request holds that may not")?;
            }
        }
        let most = start.settings.max_holds.filter(|_| any_began);
        ensure(
            most.is_none_or(|most| unpinned.len() <= most),
            "a hold begins beyond `max_holds`",
        )
    }

    /// A request that may hold does so, at the earliest start there is, unless a rival is ahead of it.
    fn hold_begins_in_its_turn(&self, request: &Request) -> Verdict {
        let start = &self.start;
        let own = &request.member;
        let others = Vec::from_iter(self.holders.iter().filter(|it| it.id != request.id));
        let counted = Vec::from_iter(others.iter().filter(|it| !it.is_early));
        if counted.iter().any(|it| it.member == *own) {
            return Ok(());
        }
        let Some(hold) = self.end.hold(request) else {
            let may_be_ahead = |other: Member| {
                Node::branches(own, &other).is_some_and(|(ours, theirs)| {
                    start.is_served(&other)
                        && (!start.is_on_request(&other) || start.wants_tasks(&other))
                        && match start.tier(&theirs).cmp(&start.tier(&ours)) {
                            Ordering::Equal => {
                                !has_plain_share(start, &theirs)
                                    || share(start, &theirs) < share(&self.end, &ours)
                            }
                            tiers => tiers.is_gt(),
                        }
                })
            };
            let is_due = start.may_hold(request)
                && start.recovery.is_none()
                && (request.spec.hold.is_some() || others.is_empty())
                && start
                    .settings
                    .max_holds
                    .is_none_or(|most| counted.len() < most)
                && !start.subscriptions().any(may_be_ahead)
                && start.has_a_future(request)
                && self.end.has_a_future(request);
            return ensure(!is_due, "a request that may hold does not");
        };
        let is_own = !start.requests.iter().any(|it| it.yields_to(request));
        let is_ahead = |other: &Request| self.is_rival(other, request);
        ensure(
            !is_own || start.is_guaranteed(&own.role) || !start.requests.iter().any(is_ahead),
            "a hold begins ahead of a rival",
        )?;

        self.booking_is_soonest(request, hold)
    }

    pub(super) fn booking_is_soonest(&self, request: &Request, hold: &Hold) -> Verdict {
        let start = &self.start;
        let others = self.holders.iter().filter(|it| it.id != request.id);
        // A guess counts only if it is strictly in time, which may cost a millisecond.
        let booked = hold.start.ok_or("a hold has no start")?;
        let sooner = Time::from_millis(booked.as_millis().saturating_sub(2));
        let batch = start.batch(request);
        let space = self.apart_from(self.end.expected_at(sooner).free_space(), others);
        let could_be_sooner = sooner > start.now
            && Some(sooner) >= request.spec.not_before
            && start.quotas.is_empty()
            && !batch.needs_the_pool()
            && !batch.may_be_missed()
            && self.end.has_layout(&batch, &space, sooner);
        ensure(!could_be_sooner, "a new booking is later than it need be")
    }

    /// Whether `other` surely goes first and has no hold, and waits for the same as `request`.
    fn is_rival(&self, other: &Request, request: &Request) -> bool {
        let start = &self.start;
        let Some((ours, theirs)) = Node::branches(&request.member, &other.member) else {
            return false;
        };
        let is_patient = start.may_hold(other) && !other.may_have_lapsed
            || other
                .unfilled_since()
                .is_some_and(|since| start.now < since + Duration::from_secs(24 * 3600));
        let competes = || {
            let [one, two] = [request, other].map(|it| start.batch(it).lots[0].part);
            let names = scalars(request.shape(one).iter());
            let whole = start.whole_space();
            scalars(other.shape(two).iter())
                .keys()
                .any(|name| names.contains_key(name))
                && (start.agents.keys()).any(|it| {
                    start.suits(request, one, it)
                        && start.suits(other, two, it)
                        && whole[it].fits(other, two)
                        && whole[it].fits(request, one)
                })
        };
        start.is_served(&other.member)
            && start.wants(other) > 0
            && !other.is_early
            && is_patient
            && !self.is_family_filled(other)
            && self.holders.iter().all(|it| it.member != other.member)
            && !start.is_limited(&other.member.role)
            && start
                .batch(other)
                .is_within(|name| self.end.ledger().room(&other.member.role, name))
            && match start.tier(&theirs).cmp(&start.tier(&ours)) {
                Ordering::Equal => {
                    has_plain_share(start, &ours) && share(&self.end, &theirs) < share(start, &ours)
                }
                tiers => tiers.is_gt(),
            }
            && competes()
            && self.end.has_a_future(other)
    }

    fn hold_stands(&self, request: &Request, hold: &Hold) -> Verdict {
        let may_end =
            || !self.start.must_stand(request, hold) || !self.end.must_stand(request, hold);
        ensure(
            self.end.hold(request).is_some() || may_end(),
            "a hold ends for no reason",
        )
    }

    /// A standing hold goes before all but older ones.
    fn hold_starts_when_it_can(&self, request: &Request, hold: &Hold) -> Verdict {
        let start = &self.start;
        let space = self.beside(start.free_space(), self.elders(hold));
        let batch = start.batch(request);
        let ledger = start.ledger();
        let spares_guarantees = batch.is_within_reach(&ledger);
        let has_places = match hold.pins {
            Some(_) => start.open_pins(request).is_some_and(|pins| {
                (spares_guarantees
                    || start.has_seen_victims_end(request) && !request.spec.protected)
                    && request.fits(pins, |agent| space[agent].clone())
            }),
            None => !batch.may_be_missed() && start.can_start(&batch, space, spares_guarantees),
        };
        let could_start = has_places
            && !request.is_early
            && self.has_first_say(&batch, hold)
            && batch.is_within_room(&ledger);
        ensure(!could_start, "a hold that could start does not")
    }

    /// With all that the cycle has handed out, the booked agents have room by the booked start,
    /// and so have the limits.
    fn booking_can_be_met(&self, request: &Request, hold: &Hold) -> Verdict<bool> {
        let end = &self.end;
        let time = hold
            .start
            .filter(|time| *time >= end.now)
            .ok_or("a hold has no start ahead")?;
        if end.misses_someone(request, hold) {
            return Ok(false);
        }
        end.has_room_for(&end.batch(request), &hold.agents, time)?;
        Ok(true)
    }

    /// A booked start moves back only if its places, or its quota, will not be there by then.
    fn start_does_not_slip(&self, request: &Request, hold: &Hold) -> Verdict<bool> {
        let start = &self.start;
        let batch = start.batch(request);
        let Some(told) = hold
            .start
            .filter(|_| hold.pins.is_none() && hold.lots == batch.lots)
        else {
            return Ok(false);
        };
        let told = told.max(start.now);
        let mut space = self.apart_from(start.expected_at(told).free_space(), self.elders(hold));
        space.retain(|agent, _| hold.agents.contains(agent));
        // It does not show how many tasks it has booked on each agent, so each must have the most.
        let has_room_on_each = match batch.lots[..] {
            _ if space.len() < hold.agents.len() => false,
            _ if space.len() == 1 => true,
            [lot] if !request.spec.has_domains() => space.iter().all(|(agent, free)| {
                let most = lot.tasks + 1 - space.len() as u64;
                free.count(request, lot.part, most) == most
                    && start.suits_from(request, lot.part, agent, told)
            }),
            _ => false,
        };
        let is_owed = has_room_on_each
            && !batch.may_be_missed()
            && self.has_first_say(&batch, hold)
            && start.allows_at(&batch, told)
            && start.has_layout(&batch, &space, told);
        let booked = self.end.hold(request).and_then(|hold| hold.start);
        ensure(
            !is_owed || booked.is_some_and(|time| time <= told),
            "a booked start slips",
        )?;
        Ok(is_owed)
    }

    /// Whether the hold is served, and no older one could take the quota that it needs.
    fn has_first_say(&self, batch: &Batch, hold: &Hold) -> bool {
        let Request { member, spec, .. } = &batch.request;
        self.start.is_served(member)
            && (self.elders(hold).next().is_none()
                || !(self.start.may_deny(batch) || spec.protected))
    }

    /// `space` without the agents of `holders`. A hold that distrusts a guess claims more than it needs.
    fn apart_from<'a>(
        &self,
        mut space: Space,
        holders: impl IntoIterator<Item = &'a Request>,
    ) -> Space {
        for agent in holders.into_iter().flat_map(|it| self.agents_of(it)) {
            space.remove(agent);
        }
        space
    }

    /// The holders that may be served before a standing hold.
    fn elders(&self, hold: &Hold) -> impl Iterator<Item = &Request> {
        let start = &self.start;
        self.holders.iter().filter(move |request| {
            start.holds_open_to(request).any(|other| {
                let may_be_unpinned = hold.pins.as_ref().is_none_or(Vec::is_empty);
                let goes_first = if start.is_window(hold) && start.is_on_time(hold) {
                    start.is_on_time(other)
                } else {
                    // A window's age is that of its booking, which its `began` does not tell.
                    other.earliest <= hold.latest
                        || start.may_be_window(hold)
                        || start.may_be_window(other)
                        || start.is_on_time(other)
                };
                request.id != hold.request
                    && (other.pins.is_some() || (goes_first && may_be_unpinned))
            })
        })
    }
}

impl Model {
    /// Whether the agents, the limits and the pool are expected to have room for the batch by then.
    pub(super) fn has_room_for(
        &self,
        batch: &Batch,
        agents: &BTreeSet<String>,
        time: Time,
    ) -> Verdict {
        let then = self.expected_at(time);
        let mut space = then.free_space();
        space.retain(|agent, _| agents.contains(agent));
        ensure(
            self.has_layout(batch, &space, time),
            "a task is in the way of a booking",
        )?;
        ensure(
            then.ledger()
                .is_within_limits(&batch.request.member.role, &batch.firm()),
            "a limit or the pool leaves a booking no room",
        )
    }
}

fn share(model: &Model, node: &Node) -> f64 {
    model.share_of(node, &model.counted_for(node), &model.totals())
}

/// Whether rivals are told by the sum of what the node holds, with nothing left out.
fn has_plain_share(model: &Model, node: &Node) -> bool {
    !model.is_scaled(node) && model.half_life().is_none()
}
