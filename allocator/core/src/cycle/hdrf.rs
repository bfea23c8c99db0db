//! Keeps the tree's measure of shares in step with the cluster, and judges who is blocked.

use super::state::Cycle;
use super::turns::QuotaTest;
use crate::index::{Lane, Pass, Rank, Scope};
use crate::spec::Fairness;
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, is_enough};

/// What a pass under `hdrf` remembers.
#[derive(Debug, Default)]
pub(super) struct HdrfPass {
    /// How many scalar names had anything free when everyone was last judged.
    unexhausted: usize,
    /// Each subscription's first request that could still be placed.
    placeable: SlotMap<MemberIx, Rank>,
    /// The awake agents, and the other open ones, in the order of the pass. The last is the likeliest
    /// to have something left. Each list is made when it is first needed.
    agents: [Option<Vec<AgentIx>>; 2],
}

impl Cycle<'_> {
    pub(super) fn scale_for_pass(&mut self) {
        let is_hdrf = self.state().config.fairness == Fairness::Hdrf;
        let (_, index) = self.searching();
        if is_hdrf && index.tree.is_nested() {
            index.scaled_to = None;
            *self.hdrf_mut() = Some(HdrfPass::default());
            self.rescale();
        } else if index.scaled_to.replace(index.catalog.version()) != index.scaled_to {
            index.tree.scale_by_sums(index.catalog.divisors(|_| true));
        }
    }

    /// Under `hdrf`, rescales the shares if a resource has run out since they were last scaled.
    #[inline]
    pub(super) fn follow_exhaustion(&mut self) {
        if (self.hdrf().as_ref()).is_some_and(|hdrf| hdrf.unexhausted != self.index().names_left())
        {
            self.rescale();
        }
    }

    /// Under `hdrf`, judges anew whether `member` can take anything.
    #[inline]
    pub(super) fn judge_blocked(&mut self, member: MemberIx) {
        if let Some(mut hdrf) = self.hdrf_mut().take() {
            self.judge(member, &mut hdrf);
            *self.hdrf_mut() = Some(hdrf);
        }
    }

    fn rescale(&mut self) {
        let mut hdrf = self.hdrf_mut().take().unwrap_or_default();
        let index = self.searching().1;
        hdrf.unexhausted = index.names_left();
        let unexhausted = index.catalog.divisors(|column| index.has_any_left(column));
        (index.tree).scale_by_hdrf(index.catalog.divisors(|_| true), unexhausted);
        for (member, _) in self.state().frameworks.all_members() {
            self.judge(member, &mut hdrf);
        }
        *self.hdrf_mut() = Some(hdrf);
    }

    fn judge(&mut self, member: MemberIx, hdrf: &mut HdrfPass) {
        let node = self.index().members[member].node;
        let is_blocked = if self.index().waits(member, Lane::Requests) {
            !self.could_place(member, hdrf)
        } else {
            // The allocator cannot see what a plain subscription wants, so a filter is taken to
            // mean that it has enough.
            !self.index().waits(member, Lane::Offers)
                || self.state().filters.member_has_any(member)
                || !self.could_be_offered(member, hdrf)
        };
        self.tree_mut().set_blocked(node, is_blocked);
    }

    fn could_place(&mut self, member: MemberIx, hdrf: &mut HdrfPass) -> bool {
        let from = hdrf.placeable.entry(member).or_insert(Rank::FIRST);
        let found = self.first_placeable(member, *from, QuotaTest::OfEither);
        *from = found.as_ref().map_or(Rank::LAST, |(rank, _)| *rank);
        found.is_some()
    }

    /// Whether any agent has a plain offer for a member that has no filters.
    fn could_be_offered(&mut self, member: MemberIx, hdrf: &mut HdrfPass) -> bool {
        if self.is_spent(&self.index().allowance(member).with_claim(), Pass::Second) {
            return false;
        }
        let round = self.index().round;
        let scopes = match self.index().members[member].starved_in {
            Some(starved_in) if starved_in == round => &[][..],
            Some(starved_in) if starved_in == round - 1 => &[Scope::Awake],
            _ => &[Scope::Awake, Scope::Open],
        };
        let mut is_starved = true;
        for (&scope, agents) in scopes.iter().zip(&mut hdrf.agents) {
            let lineup = &self.index().lineup;
            let agents = agents.get_or_insert_with(|| lineup.in_pass_order(scope).collect());
            while agents
                .pop_if(|agent| !self.is_worth_a_visit(*agent))
                .is_some()
            {}
            for &agent in agents.iter().rev() {
                self.count_agent_visit();
                let Some(usable) = self.usable_if_enough(member, agent) else {
                    continue;
                };
                is_starved = false;
                let allowed = self
                    .index()
                    .allowance_on(member, agent)
                    .cut_to_most(&usable);
                if is_enough(&allowed, self.cluster().minimums(member)) {
                    return true;
                }
            }
        }
        if is_starved {
            self.searching().1.members.note_starved(member, round);
        }
        false
    }
}
