//! The course of a cycle.

use super::drafts::Draft;
use super::holds::HoldChange;
use super::overtaking::PassedOver;
use super::state::Cycle;
use crate::index::{Index, Lane, Pass, Scope};
use crate::state::State;
use crate::value::Time;
use crate::value::limits::MAX_TASKS_PER_CYCLE;

/// What a cycle has decided.
#[derive(Debug, Default)]
pub(crate) struct Decision {
    pub(crate) drafts: Vec<Draft>,
    pub(crate) holds: Vec<HoldChange>,
    /// Whether the next cycle has something to do even without a call.
    pub(crate) goes_on: bool,
    pub(crate) next_review: Option<Time>,
    pub(crate) agents_visited: u64,
    pub(crate) subscriptions_visited: u64,
}

impl<'a> Cycle<'a> {
    /// Begins cycle `number`: serves the standing holds, and lines up the agents.
    pub(crate) fn open(state: &'a State, index: &'a mut Index, number: u64) -> Self {
        index.round += 1;
        let mut cycle = Self::new(state, index, number);
        cycle.serve_holds();
        // Merging two lists costs more than visiting a few agents in vain.
        let lineup = &cycle.index.lineup;
        let are_few = (1..=lineup.woken().len() / 4).contains(&lineup.len(Scope::QuotaCut));
        if are_few && cycle.quota_has_loosened() {
            cycle.index.lineup.wake_quota_cut();
        }
        cycle.agents_visited += cycle.index.line_up(state);
        cycle
    }

    pub(crate) fn run_passes(&mut self) {
        let index = &*self.index;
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
        self.begin_hold_of_first();
    }

    fn run_pass(&mut self, pass: Pass) {
        (self.pass, self.stamp) = (pass, pass.stamp(self.index.round));
        self.passed_over = PassedOver::default();
        self.turns.clear();
        self.planner.begin_pass();
        self.index.lineup.begin_pass(self.number, pass);
        self.scale_for_pass();
        self.plan_shortest_first();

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
        !self.index.classes.open().is_empty() || self.index.queues.anyone_seeks_hold()
    }

    pub(crate) fn close(mut self) -> Decision {
        let quota_loosens = self.index.end_round(self.state);
        // With separate disks, taints or holds in play, one change can bring on another without any call.
        let holds_in_play = self.close_holds();
        // This is saved, so it must not depend on which agents were parked.
        let may_cut_disks =
            !self.index.ledger.is_unused() && self.index.catalog.has_separate_disks();
        // A layout of several parts that has given up may succeed with less to choose from.
        let may_lay_out = self.index.classes.anyone_waits_for_parts();
        let may_go_on = may_cut_disks
            || may_lay_out
            || quota_loosens
            || holds_in_play
            || self.may_have_new_claim;
        for draft in self.drafts.iter() {
            *self.index.stocks.last_draft_mut(draft.agent) = None;
        }
        Decision {
            drafts: self.drafts.into_vec(),
            next_review: self.holds.next_review,
            holds: self.holds.changes,
            goes_on: (self.made_change && may_go_on) || self.tasks_placed >= MAX_TASKS_PER_CYCLE,
            agents_visited: self.agents_visited + self.planner.finish(self.index),
            subscriptions_visited: self.subscriptions_visited + self.index.tree.take_work(),
        }
    }
}
