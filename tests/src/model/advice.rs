//! Reclaim: the conditions that advice must meet, and what committing to it does.
//!
//! The rules leave a choice among sets of victims, so the model judges advice and gives none.

use std::collections::BTreeSet;

use offerwheel::{EndReason, ErrorKind, Quantities, ReclaimReason, Time};

use super::decision::Decision;
use super::judge::{Cycle, Trial};
use super::placing::{Slot, count};
use super::state::{Model, Offer, Request, RequestId, Task};
use super::{Outcome, Verdict, ensure, require};
use crate::call::Member;
use crate::fact::Fact;
use crate::items::firm_amounts;

/// A piece of advice, with names in place of ids.
#[derive(Clone, Debug)]
pub(crate) struct AdviceSpec {
    pub(crate) member: Member,
    pub(crate) id: RequestId,
    pub(crate) placements: Vec<PlacementSpec>,
}

#[derive(Clone, Debug)]
pub(crate) struct PlacementSpec {
    pub(crate) agent: String,
    pub(crate) part: usize,
    pub(crate) count: u64,
    pub(crate) reason: Option<ReclaimReason>,
    pub(crate) victims: Vec<u64>,
}

impl AdviceSpec {
    pub(crate) fn victims(&self) -> impl Iterator<Item = u64> {
        self.placements
            .iter()
            .flat_map(|placement| placement.victims.iter().copied())
    }

    /// A place for each task.
    pub(super) fn pins(&self) -> Vec<Slot> {
        let each =
            |p: &PlacementSpec| std::iter::repeat_n(Slot::new(p.part, &p.agent), p.count as usize);
        self.placements.iter().flat_map(each).collect()
    }
}

impl Model {
    pub(crate) fn commit(&mut self, advice: &AdviceSpec, now: Time) -> Outcome {
        let request = self.request(advice.id).ok_or(ErrorKind::StaleAdvice)?;
        let pins = advice.pins();
        let rivals = self.rivals_for_quota(request);
        let is_running = |key| self.task(key).is_some_and(|task| !task.is_ending());
        let is_open = |pin: &Slot| {
            self.agents.contains_key(&pin.agent)
                && self.suits_but_for_filters(request, pin.part, &pin.agent)
                && self.idle_room(&pin.agent).fits(request, pin.part)
        };
        require(
            self.wants_just(request, &pins)
                && self.is_served(&request.member)
                && !request.spec.never_preempts
                && !request.is_early
                && advice.victims().all(is_running)
                && pins.iter().all(is_open)
                && self.keeps_to_domains(request, &pins),
            ErrorKind::StaleAdvice,
        )?;

        self.now = self.now.max(now);
        for task in &mut self.tasks {
            let mut placements = advice.placements.iter();
            if let Some(placement) = placements.find(|it| it.victims.contains(&task.spec.key)) {
                task.ending_since = Some(self.now);
                let reason = EndReason::Reclaimed(placement.reason.expect("a victim has a reason"));
                self.task_events.push(Fact::TaskEnding(task.event(reason)));
            }
        }
        self.rescind(|offer| {
            offer.fills.is_empty()
                && (pins.iter().any(|pin| pin.agent == offer.agent) || rivals(offer))
        });
        self.pin(advice);
        self.tidy();
        Ok(())
    }

    /// Tells whether an offer takes up quota that the request could need.
    fn rivals_for_quota(&self, request: &Request) -> impl Fn(&Offer) -> bool + use<> {
        let names = request
            .parts()
            .flat_map(|part| firm_amounts(request.shape(part)).into_keys());
        let mut contested = Vec::new();
        for name in names {
            let has = |quantities: &Quantities| quantities.iter().any(|(own, _)| own == name);
            for (role, quota) in &self.quotas {
                if !quota.lend && has(&quota.guarantees) {
                    contested.push((name.clone(), None));
                } else if role.contains(&request.member.role) && has(&quota.limits) {
                    contested.push((name.clone(), Some(role.clone())));
                }
            }
        }
        move |offer| {
            contested.iter().any(|(name, under)| {
                firm_amounts(&offer.resources).contains_key(name)
                    && under
                        .as_ref()
                        .is_none_or(|role| role.contains(&offer.member.role))
            })
        }
    }

    /// Whether the request wants a task for each pin, and its gang no more.
    pub(super) fn wants_just(&self, request: &Request, pins: &[Slot]) -> bool {
        (request.parts()).all(|part| {
            (self.missing(request, part)..=self.part_wants(request, part))
                .contains(&count(pins, part))
        })
    }

    pub(super) fn set_ending(&mut self, key: u64, ending: bool) -> Outcome {
        let task = self.tasks.iter_mut().find(|task| task.spec.key == key);
        let task = task.ok_or(ErrorKind::UnknownTask)?;
        if !ending {
            (self.task_events)
                .retain(|event| !matches!(event, Fact::TaskEnding(it) if it.key == key));
        } else if !task.is_ending() {
            let event = task.event(EndReason::SetEnding);
            self.task_events.push(Fact::TaskEnding(event));
        }
        task.ending_since = ending.then_some(task.ending_since.unwrap_or(self.now));
        Ok(())
    }

    /// Checks all that one call of `reclaim` advised, given the `next` cycle of its look ahead.
    pub(crate) fn judge_advice(&self, all: &[AdviceSpec], next: &Decision) -> Verdict {
        let ahead = self.look_ahead(next)?;
        let victims: Vec<u64> = all.iter().flat_map(AdviceSpec::victims).collect();
        let distinct = BTreeSet::from_iter(victims.iter().copied());
        ensure(distinct.len() == victims.len(), "a task is named twice")?;
        ahead.judge_victims(&victims)?;
        // The copy that gave `next` had its ending tasks released. That moves past use, as a look
        // ahead does not, so its order may have been another.
        let has_ending = self.tasks.iter().any(|task| task.is_ending());
        if has_ending && self.half_life().is_some() && !next.offers.is_empty() {
            return Ok(());
        }

        let mut after = ahead.without(&victims);
        for advice in all {
            let request = ahead.request(advice.id).ok_or("the request is unknown")?;

            ensure(
                ahead.is_served(&request.member),
                "the requester is not served",
            )?;
            ensure(
                !self.is_early(request),
                "a request gets advice before its time",
            )?;
            ensure(
                !request.spec.never_preempts,
                "a request that may not preempt gets advice",
            )?;
            let pins = advice.pins();
            ensure(
                !pins.is_empty() && ahead.wants_just(request, &pins),
                "the request does not want that many",
            )?;
            ensure(after.place(request, advice), "the victims do not make room")?;
        }
        Trial::new(self, &ahead, all).judge(&after)
    }

    fn look_ahead(&self, next: &Decision) -> Verdict<Model> {
        let mut ahead = self.clone();
        ahead.tasks.retain(|task| !self.is_about_to_end(task));
        ahead.rescind(|offer| offer.fills.is_empty());
        ahead.tidy();
        ahead.begin_cycle(self.now);
        Ok(Cycle::new(ahead, next)?.adopted())
    }

    fn judge_victims(&self, all: &[u64]) -> Verdict {
        for &key in all {
            let victim = self
                .task(key)
                .ok_or("a victim is unknown or already ending")?;
            ensure(!victim.spec.is_protected(), "a victim is not preemptible")?;
            ensure(
                !victim.is_ending(),
                "a victim that was given up on is named again",
            )?;

            let group = self.group(victim);
            let is_named = |task: &&Task| all.contains(&task.spec.key);
            ensure(group.iter().all(is_named), "part of a group is named")?;
        }
        Ok(())
    }

    /// Offers the advised tasks, and tells whether they fitted.
    pub(super) fn place(&mut self, request: &Request, advice: &AdviceSpec) -> bool {
        let pins = advice.pins();
        pins.iter()
            .all(|pin| self.suits(request, pin.part, &pin.agent))
            && self.keeps_to_domains(request, &pins)
            && self.batches(request, pins).iter().all(|(batch, slots)| {
                let ledger = self.ledger();
                let is_possible = request.fits(slots, |agent| self.room(agent))
                    && batch.is_within_room(&ledger)
                    && (self.are_all_tainted(slots) || batch.is_within_reach(&ledger));
                if is_possible {
                    self.fill(batch, slots);
                }
                is_possible
            })
    }

    pub(super) fn without(&self, victims: &[u64]) -> Model {
        let mut model = self.clone();
        model.tasks.retain(|task| !victims.contains(&task.spec.key));
        model
    }

    /// The tasks that end together with `task`, itself included.
    pub(super) fn group(&self, task: &Task) -> Vec<&Task> {
        let together = |other: &&Task| match task.spec.group {
            None => other.spec.key == task.spec.key,
            group => other.spec.group == group && other.member.framework == task.member.framework,
        };
        self.tasks.iter().filter(together).collect()
    }

    pub(crate) fn task(&self, key: u64) -> Option<&Task> {
        self.tasks.iter().find(|task| task.spec.key == key)
    }

    pub(crate) fn takes_from_a_lower_tier(&self, advice: &AdviceSpec) -> bool {
        (advice.victims().filter_map(|key| self.task(key)))
            .any(|victim| self.compare_tiers(&advice.member, &victim.member).is_gt())
    }
}
