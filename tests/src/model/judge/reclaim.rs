//! The conditions that advice must meet.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use offerwheel::{Fairness, ReclaimReason, Role};

use crate::items::{amount, scalars};
use crate::measure::{Census, Cover, Scales, Unit};
use crate::model::advice::AdviceSpec;
use crate::model::batch::Batch;
use crate::model::placing::count;
use crate::model::state::{Model, Node, Request, Task, lineage};
use crate::model::{Verdict, ensure};

/// Up to so many sets that could end, every choice among them is tried.
const MAX_CHOICES: usize = 5;

/// All that one call has advised, and the state that it was advised in.
pub(in crate::model) struct Trial<'a> {
    now: &'a Model,
    ahead: &'a Model,
    all: &'a [AdviceSpec],
    victims: Vec<u64>,
    census: Census,
    scales: Scales,
    cover: Cover,
    /// The unit of each task, by key.
    units: BTreeMap<u64, u64>,
}

impl<'a> Trial<'a> {
    pub(in crate::model) fn new(now: &'a Model, ahead: &'a Model, all: &'a [AdviceSpec]) -> Self {
        let (census, units) = now.census();
        let scales = Scales::new(&census);
        let victims = all.iter().flat_map(AdviceSpec::victims).collect();
        Self {
            now,
            ahead,
            all,
            victims,
            cover: census.cover(&scales),
            census,
            scales,
            units,
        }
    }

    /// `after` is the look ahead with the advice followed.
    pub(in crate::model) fn judge(&self, after: &Model) -> Verdict {
        if self.all.is_empty() {
            let mut offers = self
                .ahead
                .offers
                .iter()
                .filter(|offer| offer.cycle == self.ahead.cycles);
            let must_wait = offers.any(|offer| self.ahead.is_tainted(&offer.agent));
            let is_owed = |request| !must_wait && self.could_be_met(request);
            return ensure(
                !self.ahead.requests.iter().any(is_owed),
                "a guarantee or a higher tier could have been served",
            );
        }
        for advice in self.all {
            for placement in &advice.placements {
                let reason = placement.reason.ok_or("there is no reason")?;
                ensure(
                    self.now.settings.reclaims_for(reason),
                    "the reason is not enabled",
                )?;
                for victim in placement
                    .victims
                    .iter()
                    .filter_map(|&key| self.ahead.task(key))
                {
                    self.judge_victim(advice, victim, reason, after)?;
                }
            }
        }
        ensure(self.measure_rises(), "the measure does not rise")
    }

    fn judge_victim(
        &self,
        advice: &AdviceSpec,
        victim: &Task,
        reason: ReclaimReason,
        after: &Model,
    ) -> Verdict {
        let request = self.request(advice);
        let with = self.ends_with(victim);
        ensure(self.is_old_enough(victim), "a victim is too young")?;
        ensure(
            with.iter().all(|key| self.victims.contains(key)),
            "an elastic gang is left below its minimum",
        )?;
        ensure(!self.is_covered(victim, request), "a victim is covered")?;

        let is_allowed = |wanted| wanted <= reason && self.now.settings.reclaims_for(wanted);
        let has_right = if victim.member == request.member {
            is_allowed(ReclaimReason::Priority)
                && victim.spec.priority.unwrap_or(0) < request.spec.priority
        } else {
            let by_order = || match self.now.compare_tiers(&request.member, &victim.member) {
                // Lower tiers are tried before fairness, and a placement names the last reason that it needs.
                Ordering::Greater => {
                    reason > ReclaimReason::Guarantee
                        && self.now.settings.reclaims_for(ReclaimReason::Priority)
                }
                Ordering::Less => false,
                Ordering::Equal => {
                    is_allowed(ReclaimReason::Fairness)
                        && self.ahead.now.duration_since(victim.started) >= victim.shield
                        && self.is_fair(request, victim, after)
                }
            };
            (is_allowed(ReclaimReason::Guarantee) && self.is_guaranteed_against(advice, victim))
                || by_order()
        };
        ensure(has_right, "a victim is named for no reason")?;

        let is_gang_ended = self
            .ahead
            .gang_of(victim)
            .is_some_and(|gang| self.victims.contains(&gang.spec.key));
        let others = Vec::from_iter(
            self.victims
                .iter()
                .copied()
                .filter(|key| !with.contains(key)),
        );
        let mut spared = self.ahead.without(&others);
        let is_needless = self
            .all
            .iter()
            .all(|advice| spared.place(self.request(advice), advice));
        ensure(is_gang_ended || !is_needless, "a victim is not needed")
    }

    /// Advice does not show which batch a victim was for, so any of the request's will do.
    fn is_guaranteed_against(&self, advice: &AdviceSpec, victim: &Task) -> bool {
        let request = self.request(advice);
        let singles = advice
            .placements
            .iter()
            .map(|placement| Batch::single(request, placement.part));
        let mut batches = singles
            .filter(|_| request.spec.is_elastic())
            .chain([self.ahead.batch(request)]);
        batches.any(|batch| {
            self.guarantor(&batch)
                .is_some_and(|role| !role.contains(&victim.member.role))
        })
    }

    /// Shares depend on the order of steps, which advice does not show. Nor does it show the steps that
    /// needed no victim. So this is exact only where nobody else in the two branches wants anything or loses it.
    fn is_fair(&self, request: &Request, victim: &Task, after: &Model) -> bool {
        let (ours, theirs) = Node::branches(&request.member, &victim.member).expect("two members");
        let victims = self.victims.iter().filter_map(|&key| self.ahead.task(key));
        let mut wanting = self
            .ahead
            .requests
            .iter()
            .filter(|r| r.id != request.id && self.ahead.wants(r) > 0);
        let is_exact = !victims.into_iter().any(|task| ours.covers(&task.member))
            && !wanting.any(|r| {
                theirs.covers(&r.member) || (ours.covers(&r.member) && self.all.len() > 1)
            });
        let has_volumes = self.ahead.cluster_items().any(|item| item.is_shared());
        let share = |model: &Model, node: &Node| self.share(model, node, request);
        !is_exact
            || has_volumes
            || request.spec.parts.len() > 1 && self.now.settings.fairness == Fairness::Hdrf
            || (share(self.ahead, &ours) < share(self.ahead, &theirs)
                && (self.all.len() > 1 || share(after, &ours) <= share(after, &theirs)))
    }

    /// Under `hdrf`, a role with members in child roles leaves out what would still be exhausted.
    fn share(&self, model: &Model, node: &Node, request: &Request) -> f64 {
        let mut counted = model.counted_for(node);
        if self.now.is_scaled(node) {
            let free = self.ahead.available();
            let needed = scalars(request.whole_shape(0).iter());
            counted.retain(|name, _| free.contains(name) || needed.contains_key(name));
        }
        model.share_of(node, &counted, &model.totals())
    }

    fn measure_rises(&self) -> bool {
        let mut census = self.census.clone();
        let ended = BTreeSet::from_iter(self.victims.iter().map(|key| self.units[key]));
        let mut numbers = self.now.tasks.len() as u64..;
        for tenant in &mut census.tenants {
            tenant.running.retain(|unit| !ended.contains(&unit.number));
            let is_own = |advice: &&AdviceSpec| {
                (&advice.member.role, &advice.member.framework) == (&tenant.role, &tenant.framework)
            };
            let started = self
                .all
                .iter()
                .filter(is_own)
                .flat_map(|advice| self.started(advice, &mut numbers));
            tenant.running.extend(Vec::from_iter(started));
        }
        census.measure(&self.scales) > self.census.measure(&self.scales)
    }

    /// The units that the advice makes room for.
    fn started(&self, advice: &AdviceSpec, numbers: &mut impl Iterator<Item = u64>) -> Vec<Unit> {
        let request = self.request(advice);
        let pins = advice.pins();
        let missing = |part| self.ahead.missing(request, part);
        let mut start = |unit: Unit, gang| Unit {
            number: numbers.next().unwrap_or_default(),
            priority: request.spec.priority,
            gang,
            ..unit
        };
        let gang = self.now.unit(
            request
                .parts()
                .map(|part| (request.whole_shape(part), missing(part))),
        );
        let mut units = Vec::from_iter((gang.tasks > 0).then(|| start(gang, None)));
        let running = self
            .now
            .group_named(&request.member, request.spec.key)
            .filter(|task| !self.victims.contains(&task.spec.key));
        let gang = units
            .first()
            .map(|gang| gang.number)
            .or(running.map(|task| self.units[&task.spec.key]));
        for part in request.parts() {
            let singles = missing(part)..count(&pins, part);
            units.extend(
                singles.map(|_| start(self.now.unit([(request.whole_shape(part), 1)]), gang)),
            );
        }
        units
    }

    /// Whether the request's batch would have room if some tasks ended that its guarantee or its tier may take.
    fn could_be_met(&self, request: &Request) -> bool {
        let ahead = self.ahead;
        let is_unsteady = || {
            let before = self
                .now
                .request(request.id)
                .map_or(0, |before| self.now.on_offer(before));
            self.now.running(request).any(|task| task.is_ending())
                || ahead.on_offer(request) != before
        };
        let batch_borrows = || ahead.batch(request).borrows(&ahead.ledger(), false);
        let is_heuristic = request.spec.parts.len() > 1 && request.spec.spread.is_some()
            || request.has_rival_parts();
        if ahead.recovery.is_some()
            || !ahead.is_served(&request.member)
            || ahead.wants(request) == 0
            || self.now.is_early(request)
            || request.spec.never_preempts
            || is_heuristic
            || batch_borrows()
            || (!request.spec.is_plain() && is_unsteady())
        {
            return false;
        }
        let is_starting = request.spec.is_gang() && ahead.on_offer(request) > 0;
        if is_starting
            && self
                .now
                .group_named(&request.member, request.spec.key)
                .is_none()
        {
            return false;
        }
        let batch = ahead.batch(request);
        let guarantor = self
            .guarantor(&batch)
            .filter(|_| ahead.settings.reclaims_for(ReclaimReason::Guarantee));
        let by_tier = ahead.settings.reclaims_for(ReclaimReason::Priority);
        // Under a guarantee that is over both, the order of its line decides.
        let is_uncovered = |task: &Task| !self.cover.contains_key(&self.units[&task.spec.key]);
        let is_owed = |task: &Task| {
            guarantor
                .as_ref()
                .is_some_and(|role| !role.contains(&task.member.role))
                || (by_tier
                    && is_uncovered(task)
                    && ahead.compare_tiers(&request.member, &task.member).is_gt())
        };
        let has_room_without = |batch: &Batch, victims: &[u64]| {
            let without = ahead.without(victims);
            let ledger = without.ledger();
            batch.is_within_room(&ledger)
                && without.can_start(batch, without.free_space(), batch.is_within_reach(&ledger))
        };
        // A tier alone does not displace every hold, and reclaim keeps the room of any request that
        // has some, though a hold keeps it out.
        let is_kept_out = |it: &Request| {
            ahead.wants(it) > 0 && !it.is_early && has_room_without(&ahead.batch(it), &[])
        };
        if guarantor.is_none()
            && (!ahead.tasks.iter().any(is_owed) || ahead.requests.iter().any(is_kept_out))
        {
            return false;
        }
        let is_borrowed = |task: &Task| {
            !task.stays()
                && self.is_old_enough(task)
                && is_owed(task)
                && !self.is_covered(task, request)
        };
        let sets = ahead.tasks.iter().map(|task| self.ends_with(task));
        let sets = sets.filter(|set| {
            set.iter()
                .filter_map(|&key| ahead.task(key))
                .all(is_borrowed)
        });
        let sets = Vec::from_iter(BTreeSet::from_iter(sets));
        let choices = if sets.len() <= MAX_CHOICES {
            0..1 << sets.len()
        } else {
            u64::MAX - 1..u64::MAX
        };
        choices.into_iter().any(|choice| {
            let chosen = sets
                .iter()
                .enumerate()
                .filter(|(at, _)| sets.len() > MAX_CHOICES || choice >> at & 1 == 1);
            has_room_without(
                &batch,
                &Vec::from_iter(chosen.flat_map(|(_, set)| set.iter().copied())),
            )
        })
    }

    /// The lowest role whose guarantee the batch lies within.
    fn guarantor(&self, batch: &Batch) -> Option<Role> {
        let ahead = self.ahead;
        let request = &batch.request;
        let ledger = ahead.ledger();
        let firm = batch.firm();
        let names = self.now.value_types();
        let gang = self.now.group_named(&request.member, request.spec.key);
        let mut guaranteed =
            lineage(&request.member.role).filter(|role| self.census.guarantees.contains_key(role));
        guaranteed.find(|role| {
            let promised = names.keys().zip(self.census.promised(role));
            let used = Vec::from_iter(
                promised.filter(|&(name, promised)| promised > 0 && amount(&firm, name) > 0),
            );
            let fits = |&(name, promised): &(&&str, u64)| {
                let up_to_role = lineage(&request.member.role).filter(|below| role.contains(below));
                let claim: u64 = up_to_role
                    .map(|below| ledger.owed_to_itself(&below, name))
                    .sum();
                amount(&firm, name)
                    <= claim.min(promised.saturating_sub(amount(&ahead.consumed(role), name)))
            };
            let is_safe = |gang: &Task| {
                let group = self.now.group(gang);
                let mut unit = (group.iter())
                    .filter(|it| it.member == gang.member && !self.now.is_about_to_end(it));
                let goes_first =
                    (unit.clone()).any(|it| it.spec.priority.unwrap_or(0) >= request.spec.priority);
                let covering = self.cover.get(&self.units[&gang.spec.key]);
                unit.any(|task| task.stays())
                    || covering.is_some_and(|own| role.contains(own) && (own != role || goes_first))
            };
            let names_its_gpus =
                amount(&firm, "gpus") == 0 || used.iter().any(|(name, _)| **name == "gpus");
            names_its_gpus && !used.is_empty() && used.iter().all(fits) && gang.is_none_or(is_safe)
        })
    }

    /// The keys of its group, and of what any gang in that has grown by.
    fn ends_with(&self, task: &Task) -> Vec<u64> {
        let group = Vec::from_iter(self.ahead.group(task).iter().map(|task| task.spec.key));
        let extends = |other: &&Task| {
            self.ahead
                .gang_of(other)
                .is_some_and(|gang| group.contains(&gang.spec.key))
        };
        let grown = self
            .ahead
            .tasks
            .iter()
            .filter(extends)
            .map(|task| task.spec.key);
        group.iter().copied().chain(grown).collect()
    }

    fn is_covered(&self, task: &Task, request: &Request) -> bool {
        self.cover
            .get(&self.units[&task.spec.key])
            .is_some_and(|role| !role.contains(&request.member.role))
    }

    fn is_old_enough(&self, task: &Task) -> bool {
        self.ahead.now.duration_since(task.started) >= self.now.settings.min_runtime
    }

    fn request(&self, advice: &AdviceSpec) -> &'a Request {
        self.ahead.request(advice.id).expect("it has been placed")
    }
}
