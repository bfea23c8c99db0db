//! Plain offers: each agent in turn is shown to the subscriptions in fair order.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::state::Cycle;
use crate::index::{Allowance, Bound, Change, Cursor, Lane, Pass, Scope, Walk, WalkStep};
use crate::spec::Fairness;
use crate::state::MemberIx;
use crate::value::{AgentIx, DeviceAmounts, Lot, Name, Resource, Resources, is_enough};

/// How many nodes a walk leaves without an offer before it narrows itself to the unfiltered
/// subscriptions.
const LEFT_BEFORE_FOCUS: usize = 2;

/// What one subscription gets from one agent.
enum Verdict {
    Offer(Resources),
    Skip,
    /// Quota leaves its role nothing worth offering, on any agent.
    RoleIsSpent,
}

/// One agent's visit. Its walk is kept from visit to visit only to save making a new one.
#[derive(Default)]
struct Visit {
    walk: Walk,
    /// Whether quota withheld anything, so that a looser one could yield an offer.
    cut: bool,
}

impl Cycle<'_> {
    pub(super) fn visit_agents(&mut self) {
        let stamp = self.stamp();
        let agents = &self.state().agents;
        let mut cursor = Cursor::default();
        let mut visit = Visit::default();
        while !self.index().tree.is_spent(Lane::Offers, self.stamp())
            && let Some(agent) = self.next_agent(&mut cursor)
        {
            if self.lineup_mut().first_visit(agent, stamp) {
                self.visit(agent, &mut visit);
            }
        }
        if self.pass() == Pass::First || !self.index().tree.anyone_waits(Lane::Offers) {
            return;
        }

        // If quota stops everyone, the agents not reached count as cut without a visit.
        if self.index().tree.is_spent(Lane::Offers, self.stamp()) {
            let scope = match self.index().lineup.newcomers().is_empty() {
                true => Scope::Awake,
                false => Scope::Open,
            };
            while let Some(agent) =
                self.index()
                    .lineup
                    .next(scope, &mut cursor, &self.state().agents)
            {
                let is_cut = self.is_worth_a_visit(agent);
                self.lineup_mut().set_quota_cut(agent, is_cut, agents);
            }
        }
        self.lineup_mut().clear_newcomers();
    }

    /// The next agent that could yield an offer. Parked ones are passed by unless something other
    /// than themselves has changed.
    #[inline]
    fn next_agent(&mut self, cursor: &mut Cursor) -> Option<AgentIx> {
        let loosened = self.index().lineup.len(Scope::QuotaCut) > 0 && self.quota_has_loosened();
        let lineup = &self.index().lineup;
        let agents = &self.state().agents;
        match (lineup.newcomers().is_empty(), loosened) {
            (true, false) => lineup.next(Scope::Awake, cursor, agents),
            (true, true) => lineup.next_awake_or_quota_cut(cursor, agents),
            (false, _) => loop {
                let lineup = &self.index().lineup;
                let agent = lineup.next(Scope::Open, cursor, agents)?;
                let is_due = lineup.is_in(agent, Scope::Awake)
                    || (loosened && lineup.is_in(agent, Scope::QuotaCut));
                if is_due || self.may_interest_newcomer(agent) {
                    return Some(agent);
                }
                self.count_agent_visit();
            },
        }
    }

    /// Whether a new subscription might want `agent`, ignoring quota. Checking those alone saves a
    /// walk past everyone else.
    fn may_interest_newcomer(&mut self, agent: AgentIx) -> bool {
        const CHECKED_SINGLY: usize = 16;
        let newcomers = self.index().lineup.newcomers();
        if !self.is_worth_a_visit(agent) || newcomers.len() > CHECKED_SINGLY {
            return self.is_worth_a_visit(agent);
        }
        let newcomers: SmallVec<[_; CHECKED_SINGLY]> = newcomers.iter().copied().collect();
        newcomers.into_iter().any(|member| {
            let usable = self.usable_if_enough(member, agent);
            usable.is_some_and(|usable| !self.cluster().refuses(member, agent, &usable))
        })
    }

    /// What `agent` could offer the member but for quota and filters.
    pub(super) fn usable_if_enough(
        &mut self,
        member: MemberIx,
        agent: AgentIx,
    ) -> Option<Resources> {
        let cluster = self.suits(member, agent).then(|| self.cluster())?;
        let usable = cluster.usable(member, &cluster.index.stocks[agent].free.resources);
        is_enough(&usable, cluster.minimums(member)).then(|| usable.into_owned())
    }

    #[inline(always)]
    fn suits(&mut self, member: MemberIx, agent: AgentIx) -> bool {
        if let selector @ Some(_) = self.index().members[member].selector {
            let agents = &self.state().agents;
            let (_, index) = self.searching();
            index.selectors.learn([selector, None, None], agent, agents);
        }
        self.cluster().eligible_for_offer(member, agent).is_ok()
    }

    fn visit(&mut self, agent: AgentIx, visit: &mut Visit) {
        self.count_agent_visit();
        visit.cut = false;
        while self.is_worth_a_visit(agent) && self.walk(agent, visit) {}
        if self.pass() == Pass::First
            || self.index().ledger.is_unused() && self.index().lineup.len(Scope::QuotaCut) == 0
        {
            return;
        }

        let is_cut = (visit.cut || visit.walk.passed_retired()) && self.is_worth_a_visit(agent);
        let agents = &self.state().agents;
        self.lineup_mut().set_quota_cut(agent, is_cut, agents);
        if is_cut
            && self.state().agents[agent]
                .total()
                .iter()
                .any(Resource::is_separate_disk)
        {
            self.tell(Change::DisksCut(agent));
        }
    }

    /// Goes through the subscriptions in the order as it stands. Returns true to start over.
    fn walk(&mut self, agent: AgentIx, visit: &mut Visit) -> bool {
        self.follow_exhaustion();
        self.tree_mut().start_walk(&mut visit.walk);
        let stamp = self.stamp();
        let mut left = 0;
        loop {
            let member = match self
                .searching()
                .1
                .step_past_filters(&mut visit.walk, stamp, agent)
            {
                WalkStep::Member(member) => member,
                WalkStep::Done => return false,
                WalkStep::Left => {
                    left += 1;
                    if left == LEFT_BEFORE_FOCUS {
                        self.focus(agent, &mut visit.walk);
                    }
                    continue;
                }
            };
            match self.consider(member, agent, &mut visit.cut) {
                Verdict::Skip => {}
                Verdict::RoleIsSpent => self.tree_mut().retire_group(&mut visit.walk, stamp),
                Verdict::Offer(resources) => {
                    if self.take_turns_ahead_of(member) {
                        return true;
                    }
                    self.offer(agent, member, self.plain_lot(agent, resources), None);
                    self.judge_blocked(member);
                    if !self.is_worth_a_visit(agent) {
                        return false;
                    }
                    if self.state().config.fairness == Fairness::Hdrf {
                        return true;
                    }
                }
            }
        }
    }

    #[inline]
    fn plain_lot(&self, agent: AgentIx, resources: Resources) -> Lot {
        let free = &self.index().stocks[agent].free.devices;
        let table = (!free.is_empty())
            .then(|| self.state().agents[agent].devices())
            .flatten();
        Lot {
            devices: table.map_or(DeviceAmounts::NONE, |table| table.cut(free, &resources)),
            resources,
        }
    }

    /// If all but a few subscriptions filter the whole agent, this sends the walk straight to
    /// those.
    fn focus(&mut self, agent: AgentIx, walk: &mut Walk) {
        const FEW: usize = 32;
        let index = self.searching().1;
        let open: SmallVec<[_; FEW + 1]> = (index.lineup.offer_subscribers())
            .unflagged_in(index.filtered_by(agent))
            .take(FEW + 1)
            .collect();
        if open.len() <= FEW {
            let nodes = open.into_iter().map(|member| index.members[member].node);
            index.tree.focus(walk, nodes);
        }
    }

    #[inline]
    fn consider(&mut self, member: MemberIx, agent: AgentIx, cut: &mut bool) -> Verdict {
        self.count_subscription_visits(1);
        if !self.suits(member, agent) {
            return Verdict::Skip;
        }
        let cluster = self.cluster();
        let stock = &self.index().stocks[agent];
        let mut candidate = cluster.usable(member, &stock.free.resources);
        if !self.index().ledger.is_unused() {
            let allowance = self.index().allowance_on(member, agent);
            if self.is_spent(&allowance, self.pass()) {
                return Verdict::RoleIsSpent;
            }
            if !allowance.leaves_whole(&candidate, self.pass()) {
                let Some(allowed) = allowance.cut(&candidate, self.pass()) else {
                    return Verdict::Skip;
                };
                *cut |= !allowed.is_same(&candidate);
                candidate = Cow::Owned(allowed);
            }
        }
        // The visit has found all that is free to be enough, if everyone has the same minimums.
        let is_whole = candidate.is_same(&stock.free.resources);
        let is_known_enough = is_whole && self.index().members.share_minimums();
        if !is_known_enough && !is_enough(&candidate, cluster.minimums(member)) {
            return Verdict::Skip;
        }
        if !cluster.refuses(member, agent, &candidate) {
            return Verdict::Offer(candidate.into_owned());
        }
        if is_whole && stock.loans == 0 {
            self.tell(Change::FilterCovers { member, agent });
        }
        Verdict::Skip
    }

    /// Whether no member of a role with this allowance can get an offer in `pass`, on any agent.
    #[inline]
    pub(super) fn is_spent(&self, allowance: &Allowance<'_>, pass: Pass) -> bool {
        let bounds = allowance.bounds();
        let catalog = &self.index().catalog;
        if pass == Pass::First {
            return bounds.iter().all(|bound| bound.claim.min(bound.room) == 0);
        }
        let most = |bound: &Bound<'_>| match self.index().stocks.any_tainted() {
            true => bound.room,
            false => bound.most(Pass::Second),
        };
        let is_out_of_reach = |name: &Name, amount: u64| {
            // No plain offer has anything of the pool.
            self.state().pool.thousandths(name).is_some()
                || (bounds.iter()).any(|bound| bound.name == name && most(bound) < amount)
                    && catalog.is_all_firm(name)
        };
        match &self.state().config.min_allocatable[..] {
            sizes @ [_, ..] if self.index().members.share_minimums() => sizes.iter().all(|size| {
                size.entries()
                    .any(|(name, amount)| is_out_of_reach(name, amount))
            }),
            _ => catalog.names().all(|name| is_out_of_reach(name, 1)),
        }
    }

    /// Rejects a full agent once, instead of once for each subscription.
    #[inline]
    pub(super) fn is_worth_a_visit(&self, agent: AgentIx) -> bool {
        let minimums = match self.index().members.share_minimums() {
            true => &self.state().config.min_allocatable[..],
            false => &[],
        };
        is_enough(&self.index().stocks[agent].free.resources, minimums)
    }
}
