//! The turns that requests take within a pass, and the order of agents.

use offerwheel::AgentOrder;

use super::batch::{Batch, Lot};
use super::hash::{agent_position, pass_start};
use super::hdrf::Judgement;
use super::offers::Pass;
use super::placing::Slot;
use super::state::{Model, Request, RequestId, lineage};
use crate::call::Member;

/// What has happened so far in one pass.
pub(super) struct Progress {
    pub(super) pass: Pass,
    /// The agents as `pack` ordered them for this cycle.
    packed: Vec<String>,
    pub(super) done: Vec<Member>,
    left_out: Vec<RequestId>,
    /// Requests whose hold may begin in this pass, in the order of their turns.
    may_hold: Vec<RequestId>,
    pub(super) judgement: Judgement,
    /// How many bookings there were when the shortest requests last tried to backfill.
    pub(super) bookings_seen: usize,
}

impl Progress {
    pub(super) fn new(pass: Pass, packed: Vec<String>) -> Self {
        Self {
            pass,
            packed,
            done: Vec::new(),
            left_out: Vec::new(),
            may_hold: Vec::new(),
            judgement: Judgement::default(),
            bookings_seen: 0,
        }
    }
}

/// What a turn is about to offer.
struct Found {
    batch: Batch,
    slots: Vec<Slot>,
    is_backfill: bool,
}

impl Model {
    pub(super) fn agent_order(&self, progress: &Progress) -> Vec<String> {
        let by_name = || self.active_agents().cloned().collect::<Vec<_>>();
        match self.settings.agent_order {
            AgentOrder::Name => by_name(),
            AgentOrder::Pack => progress.packed.clone(),
            AgentOrder::Spread => self.by_load(false),
            AgentOrder::Shuffled => {
                let seed = self.settings.seed;
                let start = pass_start(seed, self.cycles, progress.pass as u64);
                let mut agents = by_name();
                agents.sort_by_cached_key(|agent| agent_position(seed, agent).wrapping_sub(start));
                agents
            }
            unknown => panic!("the model lacks {unknown:?}"),
        }
    }

    /// Whose turn is next, provided that it comes before `rival` in the fair order.
    fn next_turn(&self, progress: &Progress, rival: Option<&Member>) -> Option<Member> {
        let waits = |member: &Member| {
            !progress.done.contains(member) && self.wants_tasks(member) && self.is_served(member)
        };
        let waiting = self.subscriptions().filter(waits).chain(rival.cloned());
        let order = self.fair_order(waiting.collect(), progress);
        order
            .into_iter()
            .next()
            .filter(|first| Some(first) != rival)
    }

    /// False means that no turn was left before `rival`.
    pub(super) fn take_next_turn(
        &mut self,
        progress: &mut Progress,
        rival: Option<&Member>,
    ) -> bool {
        let mut next = self.next_turn(progress, rival);
        if next.is_none() {
            return false;
        }
        if self.backfill_shortest(progress) {
            next = self.next_turn(progress, rival);
        }
        if let Some(member) = next {
            self.take_turn(&member, progress);
            self.judge_after(&member, progress);
        }
        true
    }

    fn take_turn(&mut self, member: &Member, progress: &mut Progress) {
        let Some(Found {
            batch,
            slots,
            is_backfill,
        }) = self.try_requests(member, progress)
        else {
            return progress.done.push(member.clone());
        };
        let agents: Vec<String> = slots.iter().map(|slot| slot.agent.clone()).collect();
        if self.begin_hold(member, &agents, progress) {
            return;
        }
        if is_backfill {
            let ledger = self.ledger();
            let is_allowed =
                batch.is_within_room(&ledger) && batch.spares_guarantees(&ledger, progress.pass);
            self.note(true, "backfill");
            self.note(!is_allowed, "backfill_on_kept_quota");
        }
        self.fill(&batch, &slots);
    }

    /// The first batch of the member's that has a place. The requests before it are left out.
    fn try_requests(&self, member: &Member, progress: &mut Progress) -> Option<Found> {
        let (scene, pass) = (self.scene(progress), progress.pass);
        for request in self.wanting(member) {
            if progress.left_out.contains(&request.id) {
                continue;
            }
            let batch = self.batch(request);
            let takes_part = pass == Pass::Second || batch.has_claim(&scene.ledger);
            let ordinary = takes_part
                .then(|| scene.plan(&batch, batch.spares_guarantees(&scene.ledger, pass)))
                .flatten();
            let is_backfill = ordinary.is_none();
            if let Some(slots) = ordinary.or_else(|| self.plan_backfill(&batch, &scene, pass)) {
                return Some(Found {
                    batch,
                    slots,
                    is_backfill,
                });
            }
            progress.left_out.push(request.id);
            if request.spec.hold && takes_part {
                progress.may_hold.push(request.id);
            }
        }
        None
    }

    /// Lets the waiting requests that an offer of `agents` to `taker` would overtake try their
    /// holds, until one takes effect.
    pub(super) fn begin_hold(
        &mut self,
        taker: &Member,
        agents: &[String],
        progress: &mut Progress,
    ) -> bool {
        if let Some([_, oldest]) = self.first_and_oldest_of_level(progress) {
            (progress.may_hold)
                .sort_by_key(|&id| self.request(id).is_none_or(|r| r.member != oldest));
        }
        for id in progress.may_hold.clone() {
            let request = self.request(id).expect("requests outlast a cycle").clone();
            let suits = |lot: &Lot| agents.iter().any(|a| self.suits(&request, lot.part, a));
            let batch = self.batch(&request);
            let is_suited = batch.lots.iter().any(suits);
            if is_suited || self.shares_a_limit(&batch, taker) {
                progress.may_hold.retain(|other| *other != id);
                if self.try_hold(&request) {
                    self.note(!is_suited, "hold_under_a_limit");
                    self.judge_after(&request.member, progress);
                    return true;
                }
            }
        }
        false
    }

    /// With a `max_holds`: who would try first, and who of those level with it has waited longest.
    fn first_and_oldest_of_level(&self, progress: &Progress) -> Option<[Member; 2]> {
        self.settings.max_holds?;
        let mut next = Vec::<&Request>::new();
        for request in progress.may_hold.iter().filter_map(|&id| self.request(id)) {
            if self.may_begin_hold(request) && next.iter().all(|r| r.member != request.member) {
                next.push(request);
            }
        }
        let first = &next.first()?.member;
        let level = next
            .iter()
            .filter(|r| self.are_level(first, &r.member, progress));
        Some([first.clone(), level.min_by_key(|r| r.id)?.member.clone()])
    }

    fn shares_a_limit(&self, batch: &Batch, taker: &Member) -> bool {
        let (ledger, needed) = (self.ledger(), batch.firm());
        let mut shared = lineage(&batch.request.member.role).filter(|r| r.contains(&taker.role));
        shared.any(|role| needed.keys().any(|name| ledger.is_limited(&role, name)))
    }

    /// Lets the requests of whoever is first in line try their holds, until one takes effect.
    pub(super) fn begin_hold_of_first(&mut self, progress: &Progress) {
        if progress.may_hold.is_empty() {
            return;
        }
        let in_line = self.subscriptions().filter(|member| {
            self.is_served(member) && (!self.is_on_request(member) || self.wants_tasks(member))
        });
        let mut first = self
            .fair_order(in_line.collect(), progress)
            .into_iter()
            .next();
        if let Some([leading, oldest]) = self.first_and_oldest_of_level(progress)
            && first == Some(leading)
        {
            first = Some(oldest);
        }
        for &id in &progress.may_hold {
            let request = self.request(id).expect("requests outlast a cycle").clone();
            if Some(&request.member) == first.as_ref() && self.try_hold(&request) {
                return;
            }
        }
    }
}
