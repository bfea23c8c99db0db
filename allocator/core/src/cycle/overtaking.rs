//! When a hold begins: as its request is about to be overtaken, or is first in line.

use std::ops::Range;

use smallvec::SmallVec;

use super::state::Cycle;
use crate::index::{Pass, Rank};
use crate::spec::RequestIx;
use crate::state::MemberIx;
use crate::store::SlotSet;
use crate::value::{AgentIx, Name};

/// The requests that have had their turn in this pass in vain, and may begin a hold.
#[derive(Debug, Default)]
pub(super) struct PassedOver {
    /// In the order of the turns. A turn can step over a whole queue at once, so it is kept as such.
    stretches: Vec<Stretch>,
    /// Each request tries once a pass.
    tried: SlotSet<RequestIx>,
}

/// What one turn has stepped over.
#[derive(Debug)]
struct Stretch {
    member: MemberIx,
    ranks: Range<Rank>,
    /// In the first pass, the names that the subscription had a claim on. A request must use one.
    claimed: Option<SmallVec<[Name; 2]>>,
}

impl Cycle<'_> {
    /// Notes that the member's requests within `ranks` have had their turn.
    #[inline]
    pub(super) fn pass_over(&mut self, member: MemberIx, ranks: Range<Rank>) {
        let queues = &self.index().queues;
        if !queues.anyone_seeks_hold()
            || !self.may_begin_hold(member)
            || queues.hold_seekers(member, ranks.clone()).next().is_none()
        {
            return;
        }
        let claimed = (self.pass() == Pass::First).then(|| {
            let allowance = self.index().allowance(member);
            let claims = allowance.bounds().iter().filter(|bound| bound.claim > 0);
            claims.map(|bound| bound.name.clone()).collect()
        });
        if !claimed.as_ref().is_some_and(SmallVec::is_empty) {
            self.passed_over_mut().stretches.push(Stretch {
                member,
                ranks,
                claimed,
            });
        }
    }

    /// Called before `taker` is offered `agents`. Returns true if a request that was
    /// passed over has begun to hold, which voids that offer.
    #[inline]
    pub(super) fn begin_hold_before(
        &mut self,
        taker: MemberIx,
        agents: impl Iterator<Item = AgentIx> + Clone,
    ) -> bool {
        if self.passed_over().stretches.is_empty() {
            return false;
        }
        if let Some([_, oldest]) = self.first_and_oldest_of_level() {
            (self.passed_over_mut().stretches).sort_by_key(|stretch| stretch.member != oldest);
        }
        self.begin_first_hold(|cycle, member, request| {
            let demands = &cycle.index().batch(request).demands;
            let suits = |agent, demand| {
                cycle
                    .cluster()
                    .eligible(demand, Some(member), agent)
                    .is_ok()
            };
            agents
                .clone()
                .any(|agent| demands.iter().any(|demand| suits(agent, demand)))
                || cycle.shares_limit(request, taker)
        })
    }

    /// Whether `taker` may use room under a limit that the request needs.
    fn shares_limit(&self, request: RequestIx, taker: MemberIx) -> bool {
        let (state, index) = (self.state(), self.index());
        let own = index.members[state.requests[request].member].role;
        index.ledger.limits_over(own).any(|(role, line)| {
            let mut items = index
                .batch(request)
                .tasks()
                .flat_map(|(shape, _)| shape.iter());
            state.roles[role]
                .role
                .contains(&state.frameworks[taker].role)
                && items.any(|item| item.firm().is_some() && item.key() == line.name())
        })
    }

    /// Lets whoever is first in the fair order hold, even though nobody is about to overtake it.
    ///
    /// Anyone further back must wait for that, or an endless queue of holds could take each piece
    /// that comes free from those ahead.
    pub(super) fn begin_hold_of_first(&mut self) {
        if self.passed_over().stretches.is_empty() {
            return;
        }
        self.follow_exhaustion();
        let mut first = self.tree_mut().first_in_line();
        if let Some([leading, oldest]) = self.first_and_oldest_of_level()
            && first == Some(leading)
        {
            first = Some(oldest);
        }
        (self.passed_over_mut().stretches).retain(|stretch| Some(stretch.member) == first);
        self.begin_first_hold(|_, _, _| true);
    }

    /// Where holds are rationed: the subscription that would try first, and of those level with it
    /// the one whose next request is oldest. All who hold nothing are level, and by grants alone a
    /// frequent user would wait for a hold behind every rare one.
    fn first_and_oldest_of_level(&mut self) -> Option<[MemberIx; 2]> {
        if self.state().config.max_holds == usize::MAX {
            return None;
        }
        let mut seen = SlotSet::default();
        let seekers = self.passed_over().stretches.iter().filter_map(|stretch| {
            let request = self.next_seeker(stretch, stretch.ranks.start)?.request();
            (seen.insert(stretch.member))
                .then(|| (self.state().requests.handle(request), stretch.member))
        });
        let (mut seekers, index) = (Vec::from_iter(seekers), self.searching().1);
        let &(_, first) = seekers.first()?;
        let node = index.members[first].node;
        seekers.retain(|&(_, member)| index.tree.is_level(node, index.members[member].node));
        Some([first, seekers.into_iter().min()?.1])
    }

    /// Lets the requests for which it `is_time` try, in order, until one is filled or begins to hold.
    fn begin_first_hold(&mut self, is_time: impl Fn(&Self, MemberIx, RequestIx) -> bool) -> bool {
        let mut stretches = std::mem::take(&mut self.passed_over_mut().stretches);
        let mut began = false;
        stretches.retain_mut(|stretch| {
            let (mut from, mut first_waiting) = (stretch.ranks.start, None);
            while !began && let Some(rank) = self.next_seeker(stretch, from) {
                self.count_subscription_visits(1);
                from = rank.next();
                if is_time(self, stretch.member, rank.request()) {
                    self.passed_over_mut().tried.insert(rank.request());
                    began = self.begin_hold(rank.request());
                } else {
                    first_waiting.get_or_insert(rank);
                }
            }
            stretch.ranks.start = first_waiting.unwrap_or(from);
            began || first_waiting.is_some()
        });
        self.passed_over_mut().stretches = stretches;
        began
    }

    /// The first request of `stretch` from `from` on that may still begin a hold.
    fn next_seeker(&self, stretch: &Stretch, from: Rank) -> Option<Rank> {
        if !self.may_begin_hold(stretch.member) || from >= stretch.ranks.end {
            return None;
        }
        let mut seekers = self
            .index()
            .queues
            .hold_seekers(stretch.member, from..stretch.ranks.end);
        seekers.find(|rank| {
            let request = rank.request();
            let uses = |names: &SmallVec<[Name; 2]>| {
                let mut items = self
                    .index()
                    .batch(request)
                    .tasks()
                    .flat_map(|(shape, _)| shape.iter());
                items.any(|item| item.firm().is_some() && names.contains(item.key()))
            };
            !self.passed_over().tried.contains(&request)
                && !self.holds().is_holding(request)
                && stretch.claimed.as_ref().is_none_or(uses)
        })
    }
}
