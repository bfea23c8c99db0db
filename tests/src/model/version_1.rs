//! Where version 1 of the rules differs.

use std::collections::BTreeSet;

use super::hdrf::Child;
use super::offers::Pass;
use super::state::Model;
use super::turns::Progress;
use crate::call::Member;
use crate::fact::Amounts;
use crate::items::scalars;

impl Model {
    pub(super) fn unblocked_in_version_1(&self, progress: &Progress) -> BTreeSet<Member> {
        let available = self.available();
        let can_take = |member: &Member| {
            if !self.is_on_request(member) {
                return !self.has_filters(member);
            }
            let is_done = progress.pass == Pass::Second && progress.done.contains(member);
            let mut shapes = self
                .wanting(member)
                .map(|r| scalars(r.spec.shape.iter().filter(|item| !item.is_shared())));
            !is_done && shapes.any(|shape| shape.keys().all(|name| available.contains(name)))
        };
        self.subscriptions()
            .filter(|member| self.is_served(member) && can_take(member))
            .collect()
    }
}

/// A role's vector, with each child rounded by itself.
pub(super) fn scaled_sum(children: &[Child], lowest: f64) -> Amounts {
    let mut sum = Amounts::new();
    for child in children {
        let scale = if child.is_scaled() {
            lowest / child.share
        } else {
            1.0
        };
        for (name, &amount) in &child.vector {
            *sum.entry(name.clone()).or_default() += (amount as f64 * scale).round() as u64;
        }
    }
    sum
}
