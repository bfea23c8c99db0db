//! What a request may take, and on what ground.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::cover::{Entrant, Gang, unnamed_gpus};
use super::levels::Holding;
use super::trial::Trial;
use super::units::UnitIx;
use crate::index::{Amounts, Divisors, NodeIx, Tally};
use crate::spec::{Fairness, ReclaimReason, RequestIx};
use crate::state::{Hold, MemberIx, RoleIx};
use crate::store::{SlotMap, SlotSet};
use crate::value::AgentIx;

/// Why a unit may be taken. A request tries them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Ground {
    Guarantee,
    /// The unit is of a lower tier.
    Tier,
    Fairness,
    /// The unit is the subscription's own, and less urgent.
    Priority,
}

impl From<Ground> for ReclaimReason {
    fn from(ground: Ground) -> Self {
        match ground {
            Ground::Guarantee => Self::Guarantee,
            Ground::Fairness => Self::Fairness,
            Ground::Tier | Ground::Priority => Self::Priority,
        }
    }
}

/// The rights of a request's next batch.
#[derive(Debug)]
pub(super) struct Rights<'a> {
    pub(super) request: RequestIx,
    pub(super) standing: Standing,
    pub(super) need: Tally,
    /// The nodes of its path, from the root down.
    sides: SmallVec<[Side; 5]>,
    /// Under `hdrf`, the totals of the names that would not be exhausted once it had its victims.
    unexhausted: Option<Divisors>,
    /// The requests that have a step already. Their tasks must stay, because the plan builds on
    /// where they are.
    planned: &'a Planned,
}

/// The part of a batch's rights that does not change as shares do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Standing {
    pub(super) member: MemberIx,
    pub(super) priority: i32,
    /// The lowest role whose guarantee it lies within.
    pub(super) guarantor: Option<RoleIx>,
    pub(super) grows: Option<Gang>,
    /// The last ground that the batch may use so far.
    pub(super) last_ground: Ground,
}

/// One node above the requester, for comparing with its siblings.
#[derive(Debug)]
struct Side {
    node: NodeIx,
    share: f64,
    /// The node's share once the batch is placed.
    share_reached: f64,
}

/// The requests that have a step, each with the guarantor of its first.
pub(super) type Planned = SlotMap<RequestIx, Option<RoleIx>>;

/// A unit that is to end, and why it may.
pub(super) type Victim = (UnitIx, Ground);

impl<'a> Rights<'a> {
    /// The rights of the request's next batch, limited to the first ground for now.
    pub(super) fn new(trial: &Trial<'_>, request: RequestIx, planned: &'a Planned) -> Self {
        let index = &*trial.index;
        let record = &trial.state.requests[request];
        let need = index.tally_of(request);
        let is_hdrf = trial.state.config.fairness == Fairness::Hdrf && index.tree.is_nested();
        let is_left = |column| index.has_any_left(column) || need.all.get(column) > 0;
        let mut rights = Self {
            request,
            standing: Standing {
                member: record.member,
                priority: record.spec.priority,
                guarantor: None,
                grows: gang_grown_by(trial, request, planned),
                last_ground: Ground::Guarantee,
            },
            sides: SmallVec::new(),
            unexhausted: is_hdrf.then(|| index.catalog.divisors(is_left)),
            need,
            planned,
        };
        rights.standing.guarantor = rights.find_guarantor(trial);
        for node in index.tree.path(index.members[record.member].node) {
            let mut held = index.tree.held(node).clone();
            let share = rights.share(trial, node, &held);
            held += &rights.need.all;
            let share_reached = rights.share(trial, node, &held);
            rights.sides.push(Side {
                node,
                share,
                share_reached,
            });
        }
        rights.sides.reverse();
        rights
    }

    /// Whether `ground` might let it take anything.
    pub(super) fn could_use(&self, trial: &Trial<'_>, ground: Ground) -> bool {
        let Standing {
            member,
            priority,
            guarantor,
            ..
        } = self.standing;
        trial.state.config.reclaims_for(ground.into())
            && match ground {
                Ground::Guarantee => guarantor.is_some(),
                Ground::Tier => {
                    self.sides.windows(2).any(|pair| {
                        let tree = &trial.index.tree;
                        let last = trial.ranking.last_child(pair[0].node);
                        last.is_some_and(|last| tree.tier(last) < tree.tier(pair[1].node))
                    }) || trial.index.tree.has_tiers()
                        && trial
                            .state
                            .holds
                            .iter()
                            .any(|hold| self.outranks(trial, hold))
                }
                Ground::Fairness => self.sides.windows(2).any(|pair| {
                    // A share under `hdrf` is no higher than by plain sums.
                    let last =
                        trial
                            .ranking
                            .last_peer(&trial.index.tree, pair[0].node, pair[1].node);
                    last.is_some_and(|last| {
                        pair[1].is_behind(
                            trial
                                .index
                                .tree
                                .share_with(last, trial.index.tree.held(last)),
                        )
                    })
                }),
                Ground::Priority => {
                    let lowest = trial.units.of_member(member).last();
                    lowest.is_some_and(|&unit| trial.units[unit].priority < priority)
                }
            }
    }

    /// Whether the agents of `places` are booked, and only by holds of lower tiers.
    pub(super) fn displaces_lower_holds(
        &self,
        trial: &Trial<'_>,
        places: impl Iterator<Item = AgentIx>,
    ) -> bool {
        let agents = SlotSet::from_iter(places.map(|agent| trial.state.agents.id(agent)));
        let holds = trial.state.holds.iter();
        let mut there = holds
            .filter(|hold| hold.booking.agents().any(|it| agents.contains(&it)))
            .peekable();
        there.peek().is_some() && there.all(|hold| self.outranks(trial, hold))
    }

    /// Whether the requester's tier lets it displace `hold`. A pinned hold is never displaced,
    /// since tasks have ended for it.
    fn outranks(&self, trial: &Trial<'_>, hold: &Hold) -> bool {
        let index = &*trial.index;
        let members = [
            self.standing.member,
            trial.state.requests[hold.request].member,
        ];
        hold.victims.is_none() && members[0] != members[1] && {
            let [own, other] = members.map(|member| index.members[member].node);
            let (own, other) = index.tree.branches(own, other);
            index.tree.tier(own) > index.tree.tier(other)
        }
    }

    /// False if nothing may be taken from `member`, as shares and levels stand.
    pub(super) fn may_take_from(&self, trial: &Trial<'_>, member: MemberIx) -> bool {
        let mut units = trial.units.of_member(member).iter();
        let has_any = units.any(|&unit| !trial.is_evicted(unit));
        let Some(least) = trial.units.least(member).filter(|_| has_any) else {
            return false;
        };
        self.may_take(trial, member, least)
            && (self.ground_against(trial, member) != Some(Ground::Fairness)
                || self.stays_above(
                    trial,
                    member,
                    i32::MIN,
                    &trial.lost(member, i32::MIN).and_task(least),
                ))
    }

    /// False if shares forbid taking `amounts` of what `member` holds, or any more than that.
    pub(super) fn may_take(&self, trial: &Trial<'_>, member: MemberIx, amounts: &Amounts) -> bool {
        match self.ground_against(trial, member) {
            Some(Ground::Fairness) => {
                let (own, branch) = self.branches(trial, member);
                let held = trial.index.tree.held(branch);
                let mut left = held.clone();
                left -= amounts;
                own.share_reached <= self.share(trial, branch, &left)
                    && own.share < self.share(trial, branch, held)
            }
            ground => ground.is_some(),
        }
    }

    /// Whether `unit` and its companions may end, shares aside.
    pub(super) fn reaches(&self, trial: &Trial<'_>, unit: UnitIx) -> bool {
        trial.units.with_companions(unit).all(|slot| {
            trial.count_work(1);
            let unit = &trial.units[slot];
            let is_planned = |job| job == self.request || self.planned.contains_key(&job);
            unit.may_end
                && !unit.job.is_some_and(is_planned)
                && self
                    .ground_against(trial, unit.member)
                    .is_some_and(|ground| {
                        (ground != Ground::Priority || unit.priority < self.standing.priority)
                            && (ground != Ground::Fairness || !unit.is_shielded)
                            && self.gets_past_cover(trial, slot, ground)
                    })
        })
    }

    /// The ground on which `unit` may end, in addition to the victims `taken` that the trial does
    /// not have yet. The request must [reach](Self::reaches) the unit.
    pub(super) fn ground(
        &self,
        trial: &Trial<'_>,
        unit: UnitIx,
        taken: &[Victim],
    ) -> Option<Ground> {
        let units = trial.units;
        let mut weakest = Ground::Guarantee;
        let mut judged = SmallVec::<[_; 2]>::new();
        for part in units
            .with_companions(unit)
            .filter(|&part| !trial.is_evicted(part))
        {
            let member = units[part].member;
            let priority = units[part].priority;
            if !judged.contains(&(member, priority)) {
                judged.push((member, priority));
                let ground = self.ground_against(trial, member)?;
                let all = taken.iter().map(|&(taken, _)| taken).chain([unit]);
                if ground == Ground::Fairness && !self.is_fair(trial, member, priority, all) {
                    return None;
                }
                weakest = weakest.max(ground);
            }
        }
        Some(weakest)
    }

    /// Where the paths of the requester and `member` part: the requester's node, and the share of
    /// the other branch.
    pub(super) fn rival(&self, trial: &Trial<'_>, member: MemberIx) -> (NodeIx, f64) {
        let (own, branch) = self.branches(trial, member);
        (
            own.node,
            self.share(trial, branch, trial.index.tree.held(branch)),
        )
    }

    /// Whether the batch would lift `node`, which is on its path, above `share`.
    pub(super) fn would_pass(&self, node: NodeIx, share: f64) -> bool {
        self.sides
            .iter()
            .any(|side| side.node == node && side.share_reached > share)
    }

    /// The only ground on which a task of `member` could be taken.
    pub(super) fn ground_against(&self, trial: &Trial<'_>, member: MemberIx) -> Option<Ground> {
        let ground = match self.standing.guarantor {
            _ if member == self.standing.member => Ground::Priority,
            Some(role) if !is_within(trial, member, role) => Ground::Guarantee,
            _ if !trial.index.tree.has_tiers() => Ground::Fairness,
            _ => {
                let (own, other) = self.branches(trial, member);
                match trial
                    .index
                    .tree
                    .tier(own.node)
                    .cmp(&trial.index.tree.tier(other))
                {
                    Ordering::Greater => Ground::Tier,
                    Ordering::Equal => Ground::Fairness,
                    Ordering::Less => return None,
                }
            }
        };
        (ground <= self.standing.last_ground && trial.state.config.reclaims_for(ground.into()))
            .then_some(ground)
    }

    fn gets_past_cover(&self, trial: &Trial<'_>, unit: UnitIx, ground: Ground) -> bool {
        let Standing {
            member,
            priority,
            grows,
            ..
        } = self.standing;
        trial.cover().role(unit).is_none_or(|role| {
            let entrant = Entrant {
                member,
                priority,
                firm: &self.need.firm,
                grows,
            };
            is_within(trial, member, role)
                && (ground == Ground::Guarantee
                    || (trial.cover()).prefers(
                        &entrant,
                        unit,
                        trial.cluster(),
                        trial.units,
                        trial.levels(),
                    ))
        })
    }

    /// Whether the end of `all` leaves enough to `member`, and to its tasks of at least `priority`.
    fn is_fair(
        &self,
        trial: &Trial<'_>,
        member: MemberIx,
        priority: i32,
        all: impl Iterator<Item = UnitIx>,
    ) -> bool {
        let units = trial.units;
        let (own, branch) = self.branches(trial, member);
        let mut gone =
            SmallVec::<[_; 8]>::from_iter(all.flat_map(|unit| units.with_companions(unit)));
        gone.sort_unstable();
        gone.dedup();

        let held = trial.index.tree.held(branch);
        let mut left = held.clone();
        let mut lost = trial.lost(member, priority);
        gone.retain(|&mut unit| !trial.is_evicted(unit));
        for unit in gone.iter().map(|&unit| &units[unit]) {
            if trial.ranking.path(unit.member).contains(&branch) {
                left -= &unit.tally.all;
            }
            if unit.member == member && unit.priority >= priority {
                lost.add(unit);
            }
        }
        let before = self.share(trial, branch, held);
        let after = self.share(trial, branch, &left);
        own.share < before
            && own.share_reached <= after
            && (after < before || !self.falls_on_the_poor(trial, member, &gone))
            && self.stays_above(trial, member, priority, &lost)
    }

    /// Whether the member's level at `priority`, without what it has `lost`, is above the requester's.
    fn stays_above(
        &self,
        trial: &Trial<'_>,
        member: MemberIx,
        priority: i32,
        lost: &Holding,
    ) -> bool {
        let asker = self.standing;
        // A subscription that takes plain offers never reclaims, so it cannot be part of a loop.
        !trial.state.frameworks.owner(member).on_request
            || trial.levels().at(member, priority, lost)
                > trial
                    .levels()
                    .at(asker.member, asker.priority, &Holding::default())
    }

    /// Whether the loss of `gone` would fall on a poor node within the member's branch: one that is
    /// behind a sibling, and would be behind the requester too. The branch is then rich only
    /// through that sibling.
    fn falls_on_the_poor(&self, trial: &Trial<'_>, member: MemberIx, gone: &[UnitIx]) -> bool {
        let tree = &trial.index.tree;
        let (own, branch) = self.branches(trial, member);
        let share = |node| self.share(trial, node, tree.held(node));
        let mut below = trial
            .ranking
            .path(member)
            .windows(2)
            .skip_while(|pair| pair[0] != branch);
        below.any(|pair| {
            let node = pair[1];
            let mut left = tree.held(pair[1]).clone();
            let lost = gone.iter().map(|&unit| &trial.units[unit]);
            lost.filter(|unit| trial.ranking.path(unit.member).contains(&node))
                .for_each(|unit| left -= &unit.tally.all);
            self.share(trial, node, &left) < own.share_reached
                && trial
                    .ranking
                    .last_peer(&trial.index.tree, pair[0], node)
                    .is_some_and(|sibling| share(sibling) > share(node))
        })
    }

    /// The two sibling nodes at which the paths of the requester and `member` part. `member` must
    /// have tasks.
    fn branches(&self, trial: &Trial<'_>, member: MemberIx) -> (&Side, NodeIx) {
        let mut pairs = self
            .sides
            .iter()
            .zip(trial.ranking.path(member).iter().copied());
        pairs
            .find(|(own, other)| own.node != *other)
            .expect("two different members")
    }

    /// The share that a cycle would give `node` if it held `held`.
    fn share(&self, trial: &Trial<'_>, node: NodeIx, held: &Amounts) -> f64 {
        match &self.unexhausted {
            Some(unexhausted) => trial.index.tree.blocked_share_with(node, held, unexhausted),
            None => trial.index.tree.share_with(node, held),
        }
    }

    fn find_guarantor(&self, trial: &Trial<'_>) -> Option<RoleIx> {
        let own = trial.index.members[self.standing.member].role;
        let mut path = trial
            .state
            .roles
            .path(own)
            .filter(|_| trial.state.config.reclaims_for(ReclaimReason::Guarantee));
        path.find(|&role| {
            let is_safe = |gang| {
                let cover = trial.cover();
                cover.is_safe_within(gang, role, trial.cluster(), trial.units)
                    && !cover.would_precede(self.standing.priority, gang, role, trial.units)
            };
            trial.claims.guarantees(role, own, &self.need.firm)
                && unnamed_gpus(trial.index, role).is_none_or(|gpus| self.need.firm.get(gpus) == 0)
                && self.standing.grows.is_none_or(is_safe)
        })
    }
}

impl Side {
    fn is_behind(&self, share: f64) -> bool {
        self.share < share && self.share_reached <= share
    }
}

fn is_within(trial: &Trial<'_>, member: MemberIx, role: RoleIx) -> bool {
    let mut path = trial.state.roles.path(trial.index.members[member].role);
    path.any(|above| above == role)
}

pub(super) fn gang_grown_by(
    trial: &Trial<'_>,
    request: RequestIx,
    planned: &Planned,
) -> Option<Gang> {
    let record = &trial.state.requests[request];
    let framework = trial.state.frameworks[record.member].framework;
    let is_starting = record.spec.is_gang() && trial.index.queues.on_offer(request) > 0;
    let running = trial
        .units
        .in_group(framework, record.member, &record.spec.key);
    (running.map(Gang::Running))
        .or_else(|| is_starting.then(|| Gang::Starting(planned.get(&request).copied().flatten())))
}
