//! Working the whole index out from the facts.

use super::amounts::Amounts;
use super::{Allocation, Change, Index, Placed};
use crate::state::{State, Timer};
use crate::value::{Quantities, Resources};

impl Index {
    /// Builds an index with nothing cached: every agent is woken, and no class is parked.
    pub(crate) fn build(state: &State) -> Self {
        let mut index = Self {
            now: state.now,
            ..Self::new(&state.config)
        };
        let mut apply = |change: Change<'_>| index.follow(state, change);

        apply(Change::PoolSet {
            old: &Quantities::new(),
        });
        // A parent sorts before its children.
        let mut roles = Vec::from_iter(state.roles.iter());
        roles.sort_unstable_by_key(|(_, record)| record.role.as_str());
        for &(role, _) in &roles {
            apply(Change::RoleAdded(role));
            apply(Change::WeightSet(role));
            apply(Change::TierSet(role));
            apply(Change::QuotaSet { role, old: None });
        }
        for (member, _) in state.frameworks.all_members() {
            apply(Change::MemberAdded(member));
            apply(Change::TermsSet(member));
        }
        for (agent, _) in state.agents.iter() {
            apply(Change::AgentAdded(agent));
            apply(Change::TotalSet {
                agent,
                old: &Resources::new(),
            });
        }
        for (request, _) in state.requests.iter() {
            apply(Change::RequestSet(request));
        }
        for (_, task) in state.tasks.iter() {
            let what = Allocation::from(task);
            apply(Change::Charged(what));
            apply(Change::PoolHeld { task, added: true });
            if !task.details.preemptible {
                apply(Change::Lasting { what, added: true });
            }
        }
        for (_, offer) in state.offers.iter() {
            apply(Change::Charged(Allocation::from(offer)));
            for fill in offer.details.fills() {
                apply(Change::PoolLent {
                    member: offer.member,
                    pooled: &fill.pooled(),
                    added: true,
                });
                if let Some(request) = state.requests.slot(fill.handle) {
                    apply(Change::Filled {
                        request,
                        counts: &[(fill.part, fill.count)],
                    });
                }
            }
        }
        for &user in state.past_use.histories.keys() {
            apply(Change::PastUseSet {
                user,
                old: &Quantities::new(),
            });
        }
        for (_, _, timer) in state.timers.iter() {
            if let Timer::Filter(filter) = timer {
                let member = filter.member;
                let agent = filter.agent;
                apply(Change::FilterSet {
                    member,
                    agent,
                    covers_agent: false,
                    replaced: 0,
                });
            }
        }

        for placed in state
            .offers
            .iter()
            .flat_map(|(_, offer)| Placed::of_offer(offer))
        {
            index.count_lasting_fill(placed, true);
        }
        index.ledger.order_names(&state.quota_names);
        for (member, record) in state.frameworks.all_members() {
            index.tree.charge(
                index.members[member].node,
                &Amounts::default(),
                record.grants,
            );
        }
        for (role, record) in roles {
            index
                .tree
                .add_own_grants(index.roles[role].node, record.departed_grants);
            index
                .tree
                .add_own_grants(index.roles[role].group, record.own_departed_grants);
        }
        index
    }

    /// Calls [`apply`](Self::apply) out of line, so that a rebuild does not inline it for each
    /// change.
    #[inline(never)]
    fn follow(&mut self, state: &State, change: Change<'_>) {
        self.apply(state, change);
    }
}
