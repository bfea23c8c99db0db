//! The steps that have been found, and how they become advice.

use super::relief::TakenSupply;
use super::sparing::spare_needless;
use super::step::{ClearedPlace, Found, Step, undo};
use super::trial::Trial;
use super::units::UnitIx;
use crate::index::{Column, Limiter, Pass, Tally};

use crate::spec::{Advice, Placement, ReclaimReason, RequestIx};
use crate::state::RoleIx;
use crate::store::{SlotMap, SlotSet};
use crate::value::TaskIx;
use crate::value::limits::MAX_RECLAIM_WORK;

#[derive(Debug, Default)]
pub(super) struct ReclaimPlan {
    steps: Vec<Found>,
}

/// All the steps of one request.
#[derive(Debug)]
struct Piece {
    request: RequestIx,
    role: RoleIx,
    steps: Vec<usize>,
    need: Tally,
    room: TakenSupply,
}

impl ReclaimPlan {
    pub(super) fn len(&self) -> usize {
        self.steps.len()
    }

    pub(super) fn add(
        &mut self,
        request: RequestIx,
        step: Step,
        need: Tally,
        without_victims: Option<ReclaimReason>,
    ) {
        self.steps.push(Found {
            request,
            step,
            need,
            without_victims,
        });
    }

    pub(super) fn into_advice(mut self, trial: &mut Trial<'_>) -> Vec<Advice> {
        // Each step was within quota when it was found, but a later victim can raise what is kept
        // for its own role. The first step alone is always sound.
        let mut pieces = self.pieces(trial);
        while !are_within_quota(trial, &pieces) {
            let later = self.steps.split_off(self.steps.len() / 2);
            later.into_iter().rev().for_each(|found| found.undo(trial));
            pieces = self.pieces(trial);
        }
        loop {
            let limits = limits_over(trial, &pieces);
            spare_needless(&mut self.steps, trial, |trial, unit| {
                is_quota_kept(trial, unit, &pieces, &limits)
            });
            let is_advice = |found: &Found| {
                found.without_victims.is_some()
                    || found.step.iter().any(|spot| !spot.victims.is_empty())
            };
            let kept = SlotSet::from_iter(
                self.steps
                    .iter()
                    .filter(|found| is_advice(found))
                    .map(|found| found.request),
            );
            if kept.len() == pieces.len() {
                break;
            }
            (self
                .steps
                .extract_if(.., |found| !kept.contains(&found.request)))
            .for_each(|found| found.undo(trial));
            pieces = self.pieces(trial);
            // A step on a tainted agent can have lowered what is kept for a guarantee.
            if !are_within_quota(trial, &pieces) {
                return Vec::new();
            }
        }
        let mut named = SlotSet::default();
        pieces
            .iter()
            .map(|piece| self.describe(trial, piece, &mut named))
            .collect()
    }

    /// Groups the steps by request, in the order of each request's first step.
    fn pieces(&self, trial: &Trial<'_>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut numbers = SlotMap::default();
        for (
            at,
            &Found {
                request, ref need, ..
            },
        ) in self.steps.iter().enumerate()
        {
            let number = *numbers.entry(request).or_insert_with(|| {
                pieces.push(Piece {
                    request,
                    role: trial.index.members[trial.state.requests[request].member].role,
                    steps: Vec::new(),
                    need: Tally::default(),
                    room: TakenSupply::default(),
                });
                pieces.len() - 1
            });
            pieces[number].steps.push(at);
            pieces[number].need += need;
        }
        for piece in &mut pieces {
            piece.room = TakenSupply::of(trial, self.spots(piece).map(ClearedPlace::taken));
        }
        pieces
    }

    fn spots(&self, piece: &Piece) -> impl Iterator<Item = &ClearedPlace> {
        piece.steps.iter().flat_map(|&at| &self.steps[at].step)
    }

    /// Turns a piece into advice. It leaves out the tasks that are `named` already, as companions
    /// can be.
    fn describe(&self, trial: &Trial<'_>, piece: &Piece, named: &mut SlotSet<TaskIx>) -> Advice {
        let state = trial.state;
        let units = trial.units;
        let record = &trial.state.requests[piece.request];
        let mut placements = Vec::new();
        let mut numbers = SlotMap::default();
        for ClearedPlace { place, victims, .. } in self.spots(piece) {
            let number = *numbers.entry((place.agent, place.part)).or_insert_with(|| {
                placements.push(Placement {
                    agent: state.agents.id(place.agent),
                    part: record.spec.parts[usize::from(place.part)].name.clone(),
                    count: 0,
                    reason: None,
                    victims: Vec::new(),
                });
                placements.len() - 1
            });
            let placement = &mut placements[number];
            placement.count += place.count;
            for &(unit, ground) in victims {
                placement.reason = placement.reason.max(Some(ground.into()));
                let tasks = units
                    .with_companions(unit)
                    .flat_map(|unit| &units[unit].tasks);
                let new = tasks.filter(|&&task| named.insert(task));
                placement
                    .victims
                    .extend(new.map(|&task| state.describe_task(task)));
            }
        }
        let weakest = placements.iter().filter_map(Placement::reason).max();
        let weakest = weakest.or_else(|| {
            piece
                .steps
                .iter()
                .filter_map(|&at| self.steps[at].without_victims)
                .max()
        });
        for placement in &mut placements {
            placement.reason = placement.reason.or(weakest);
        }
        state.describe_advice(piece.request, placements)
    }
}

impl Found {
    fn undo(self, trial: &mut Trial<'_>) {
        trial.charge(trial.state.requests[self.request].member, &self.need, false);
        undo(trial, self.step);
    }
}

/// The limits that the pieces draw on.
fn limits_over(trial: &Trial<'_>, pieces: &[Piece]) -> SlotSet<(Limiter, Column)> {
    let limits = pieces.iter().flat_map(|piece| {
        let all = trial
            .index
            .ledger
            .limits_over(piece.role)
            .map(|(limiter, line)| (limiter, line.column()));
        all.filter(|&(_, column)| piece.need.firm.get(column) > 0)
    });
    limits.collect()
}

/// Whether the pieces are still within quota, now that `unit` is back.
fn is_quota_kept(
    trial: &mut Trial<'_>,
    unit: UnitIx,
    pieces: &[Piece],
    limits: &SlotSet<(Limiter, Column)>,
) -> bool {
    let ledger = &trial.index.ledger;
    let role = trial.index.members[trial.units[unit].member].role;
    // This settles most cases without a look at each piece.
    let is_over_a_limit = ledger.limits_over(role).any(|(limiter, line)| {
        limits.contains(&(limiter, line.column())) && ledger.is_overdrawn(limiter, line)
    });
    ledger.is_unused()
        || (!is_over_a_limit
            && trial.work() < 2 * MAX_RECLAIM_WORK
            && are_within_quota(trial, pieces))
}

/// Whether quota would let a cycle serve the pieces one after another, as it serves pinned holds.
fn are_within_quota(trial: &mut Trial<'_>, pieces: &[Piece]) -> bool {
    if trial.index.ledger.is_unused() {
        return true;
    }
    trial.count_work(pieces.len());
    let mut supply = trial.supply().clone();
    for piece in pieces {
        trial.index.ledger.restore(piece.role, &piece.need.firm);
        piece.room.supply.iter().for_each(|taken| supply += taken);
    }
    let mut are_within = true;
    for piece in pieces {
        let role = piece.role;
        let needed = &piece.need.firm;
        let ledger = &mut trial.index.ledger;
        are_within &= ledger
            .allowance(role, &supply)
            .bounds()
            .iter()
            .all(|bound| {
                needed.get(bound.column)
                    <= if piece.room.supply.is_some() {
                        bound.most(Pass::First)
                    } else {
                        bound.room
                    }
            });
        let mut on_tainted = needed.clone();
        if let Some(taken) = &piece.room.supply {
            ledger.consume(role, taken);
            supply -= taken;
            on_tainted -= taken;
        }
        let kept = ledger.kept_in_all();
        ledger.consume(role, &on_tainted);
        ledger.withhold_down_from(&kept);
    }
    trial.index.ledger.end_withholding();
    are_within
}
