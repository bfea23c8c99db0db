//! `hdrf`: who is blocked, and how a role adds up its children.

use std::collections::BTreeSet;

use offerwheel::{Fairness, Resources};

use super::scene::Scene;
use super::state::Model;
use super::turns::Progress;
use crate::call::Member;
use crate::fact::Amounts;
use crate::items::{amount, scalars};

/// The units in a whole, 2⁶⁴.
const WHOLE: f64 = (1_u128 << 64) as f64;
const MAX_UNITS: u128 = 1 << 96;

/// Who could take something, as last judged in a pass.
#[derive(Default)]
pub(super) struct Judgement {
    pub(super) unblocked: BTreeSet<Member>,
    /// The scalars that were not exhausted when everyone was last judged.
    available: BTreeSet<String>,
}

/// A child of a role, as that role sees it.
pub(super) struct Child {
    pub(super) blocked: bool,
    pub(super) share: f64,
    pub(super) vector: Amounts,
}

impl Child {
    pub(super) fn is_scaled(&self) -> bool {
        !self.blocked && self.share > 0.0
    }
}

impl Model {
    /// The scalars that are not exhausted.
    pub(super) fn available(&self) -> BTreeSet<String> {
        let free: Vec<Resources> = self
            .active_agents()
            .map(|agent| self.unheld(agent))
            .collect();
        let items = free.iter().flat_map(Resources::iter);
        scalars(items.filter(|item| !item.is_shared()))
            .into_keys()
            .collect()
    }

    pub(super) fn judge_everyone(&self, progress: &mut Progress) {
        if self.keeps_judgement() {
            let scene = self.scene(progress);
            let unblocked = self
                .subscriptions()
                .filter(|member| self.can_take(member, &scene));
            progress.judgement = Judgement {
                unblocked: unblocked.collect(),
                available: self.available(),
            };
        }
    }

    /// Follows a turn, plain offer or new hold of `member`.
    pub(super) fn judge_after(&self, member: &Member, progress: &mut Progress) {
        if !self.keeps_judgement() {
            return;
        }
        if self.available() != progress.judgement.available {
            self.judge_everyone(progress);
        } else if self.can_take(member, &self.scene(progress)) {
            progress.judgement.unblocked.insert(member.clone());
        } else {
            progress.judgement.unblocked.remove(member);
        }
    }

    /// A role's vector. Those of its children that are scaled count as if their share were `lowest`.
    pub(super) fn scaled_sum(&self, children: &[Child], lowest: f64, totals: &Amounts) -> Amounts {
        let (scaled, others): (Vec<_>, Vec<_>) = children.iter().partition(|c| c.is_scaled());
        // No other name counts in any share.
        let counted =
            (totals.iter()).filter(|(name, _)| !self.settings.fairness_exclude.contains(name));
        let sums = counted.map(|(name, &total)| {
            let total = total as f64;
            let units_of = |child: &&Child| {
                let fraction = amount(&child.vector, name) as f64 / total;
                ((fraction / child.share * WHOLE) as u128).min(MAX_UNITS)
            };
            let scaled = match scaled.iter().map(units_of).sum::<u128>() {
                0 => 0,
                units => (lowest * (units as f64 / WHOLE) * total).round() as u64,
            };
            let others = others.iter().map(|child| amount(&child.vector, name));
            (name.clone(), others.fold(scaled, u64::saturating_add))
        });
        sums.collect()
    }

    fn keeps_judgement(&self) -> bool {
        self.settings.fairness == Fairness::Hdrf
    }

    fn can_take(&self, member: &Member, scene: &Scene<'_>) -> bool {
        if !self.is_served(member) {
            false
        } else if self.is_on_request(member) {
            self.wanting(member).any(|request| {
                let batch = self.batch(request);
                scene
                    .plan(&batch, batch.is_within_reach(&scene.ledger))
                    .is_some()
            })
        } else {
            !self.has_filters(member)
                && self
                    .active_agents()
                    .any(|agent| self.has_enough_for(member, agent, scene))
        }
    }

    fn has_enough_for(&self, member: &Member, agent: &str, scene: &Scene<'_>) -> bool {
        let usable = self.usable(member, &scene.space[agent]);
        self.passes_checks(member, agent)
            && self.is_big_enough(
                member,
                &self.cut_to_reach(member, agent, &usable, &scene.ledger),
            )
    }
}
