//! The course of a cycle.

use super::drafts::Draft;
use super::holds::HoldChanges;
use super::state::Cycle;
use crate::index::{Lane, Pass};
use crate::value::Time;

/// What a cycle has decided.
#[derive(Debug, Default)]
pub(crate) struct Decision {
    pub(crate) drafts: Vec<Draft>,
    pub(crate) holds: HoldChanges,
    /// Whether the next cycle has something to do even without a call.
    pub(crate) goes_on: bool,
    pub(crate) next_review: Option<Time>,
    pub(crate) agents_visited: u64,
    pub(crate) subscriptions_visited: u64,
}

impl Cycle<'_> {
    pub(crate) fn run_passes(&mut self) {
        let index = self.index();
        if !index.tree.anyone_waits(Lane::Offers) && !self.turns_can_matter() {
            return;
        }
        let waits = |role| {
            let node = index.roles[role].node;
            index.tree.waits(node, Lane::Offers) || index.tree.waits(node, Lane::Requests)
        };
        if index.ledger.anyone_claims(waits) {
            self.run_pass(Pass::First);
        }
        self.run_pass(Pass::Second);
    }

    fn run_pass(&mut self, pass: Pass) {
        self.begin_pass(pass);
        self.scale_for_pass();
        self.plan_shortest_first();

        if pass == Pass::Second && self.seeking().is_possible {
            self.take_turns_of_longest_waits();
        }
        self.visit_agents();
        while self.turns_can_matter()
            && let Some(member) = self.next_turn()
        {
            self.take_turn(member);
        }
    }

    /// Whether a turn could still place a task or lead to a hold.
    #[inline]
    fn turns_can_matter(&self) -> bool {
        !self.index().classes.open().is_empty()
            || self.seeking().is_possible
            || self.backfill().has_bookings
    }
}
