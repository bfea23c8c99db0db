//! `hdrf` with a narrower idea of who is blocked, and rounded child by child.

use crate::index::{Amounts, ClusterRef, Lane};
use crate::state::MemberIx;
use crate::value::Resource;

impl ClusterRef<'_> {
    /// `is_done` if the member has had its last turn of a second pass.
    pub(crate) fn is_blocked_v1(self, member: MemberIx, is_done: bool) -> bool {
        let index = self.index;
        if index.waits(member, Lane::Offers) {
            return self.state.filters.member_has_any(member);
        }
        let is_exhausted = |item: &Resource| {
            let column = index.catalog.column(item.key());
            item.as_thousandths().is_some()
                && !item.is_shared()
                && column.is_none_or(|column| index.stocks.supply().all.get(column) == 0)
        };
        !index.waits(member, Lane::Requests)
            || is_done
            || (index.queues.heads(member)).all(|(_, class)| {
                index.classes[class].batch.demands[0]
                    .shape
                    .iter()
                    .any(is_exhausted)
            })
    }
}

impl Amounts {
    /// Adds up children, each with its share unless it is blocked.
    pub(crate) fn rescaled_sum_v1(children: &[(Self, Option<f64>)]) -> Self {
        let shares = children.iter().filter_map(|&(_, share)| share);
        let lowest = shares.fold(f64::INFINITY, f64::min);
        let mut sum = Self::default();
        for (amounts, share) in children {
            match share.filter(|&share| share > 0.0) {
                None => sum += amounts,
                Some(share) => amounts.iter().for_each(|(column, amount)| {
                    sum.add_at(column, (amount as f64 * (lowest / share)).round() as u64);
                }),
            }
        }
        sum
    }
}
