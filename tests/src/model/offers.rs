//! What one subscription may be offered from one agent: the numbered steps of a visit.

use offerwheel::{Capability, Quantities, Resource, Resources};

use super::quota::Ledger;
use super::state::{Model, Offer};
use crate::call::Member;
use crate::fact::Amounts;
use crate::items::{amount, cut, firm_amounts, is_firm, is_usable_by, less, only, plus};

/// The two passes of a cycle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pass {
    First = 1,
    Second = 2,
}

impl Model {
    /// What the member would be offered, given what is `offerable` on the agent.
    pub(super) fn candidate(
        &self,
        member: &Member,
        agent: &str,
        offerable: &Resources,
        pass: Pass,
        ledger: &Ledger<'_>,
    ) -> Option<Resources> {
        if !self.passes_checks(member, agent) {
            return None;
        }
        let usable = Some(self.usable(member, offerable)).filter(|usable| !usable.is_empty())?;
        let candidate = within_quota(&usable, member, pass, ledger, self.is_tainted(agent))?;
        let wanted = self.is_big_enough(member, &candidate);
        (wanted && !self.is_filtered(member, agent, &candidate)).then_some(candidate)
    }

    /// Whether a plain offer of the agent could ever go to the member.
    pub(super) fn passes_checks(&self, member: &Member, agent: &str) -> bool {
        self.passes_constraints(member, agent)
            && self.tolerates(member, &[], agent)
            && self.is_capable_of_agent(member, agent)
    }

    pub(super) fn passes_constraints(&self, member: &Member, agent: &str) -> bool {
        let constraints = self
            .subscription(member)
            .and_then(|s| s.constraints.as_ref());
        constraints.is_none_or(|constraints| constraints.admits(&self.agents[agent].attributes))
    }

    pub(super) fn is_capable_of_agent(&self, member: &Member, agent: &str) -> bool {
        let agent = &self.agents[agent];
        let gpus =
            self.settings.filter_gpu_agents && agent.total.iter().any(|i| i.name() == "gpus");
        let regions = agent.region.as_ref().zip(self.settings.region.as_ref());
        let remote = regions.is_some_and(|(there, here)| there != here);
        (!gpus || self.can(member, Capability::Gpu))
            && (!remote || self.can(member, Capability::Remote))
    }

    pub(super) fn is_capable_of_item(&self, member: &Member, item: &Resource) -> bool {
        (!item.is_revocable() || self.can(member, Capability::Revocable))
            && (!item.is_shared() || self.can(member, Capability::Shared))
    }

    /// What the member could be given of what is `offerable`, if there were no quota.
    pub(super) fn usable(&self, member: &Member, offerable: &Resources) -> Resources {
        only(offerable, |item| {
            is_usable_by(item, &member.role) && self.is_capable_of_item(member, item)
        })
    }

    /// `resources` with their firm part cut to `room`, and then, unless `agent` is tainted, to
    /// `claim + surplus`.
    pub(super) fn cut_to_reach(
        &self,
        member: &Member,
        agent: &str,
        resources: &Resources,
        ledger: &Ledger<'_>,
    ) -> Resources {
        let mut firm = cut(&only(resources, is_firm), |name| {
            ledger.room(&member.role, name)
        });
        if !self.is_tainted(agent) {
            firm = cut(&firm, |name| ledger.reach(&member.role, name));
        }
        plus(&firm, &only(resources, |item| !is_firm(item)))
    }

    pub(super) fn minimum_sizes(&self, member: &Member) -> &[Quantities] {
        let own = self
            .subscription(member)
            .and_then(|s| s.min_allocatable.as_ref());
        own.unwrap_or(&self.settings.min_allocatable)
    }

    pub(super) fn is_big_enough(&self, member: &Member, candidate: &Resources) -> bool {
        let sizes = self.minimum_sizes(member);
        let meets_one = (sizes.iter()).any(|size| {
            size.iter()
                .all(|(name, least)| candidate.amount(name) >= least)
        });
        !candidate.is_empty() && (sizes.is_empty() || meets_one)
    }

    /// Adds to this cycle's one offer of `agent` to `member`, and counts a grant.
    pub(super) fn give(
        &mut self,
        member: &Member,
        agent: &str,
        more: &Resources,
        devices: &Amounts,
    ) -> &mut Offer {
        self.grant(member);
        let found = (self.offers.iter())
            .position(|o| o.cycle == self.cycles && o.agent == agent && o.member == *member);
        let index = found.unwrap_or_else(|| {
            self.offers.push(Offer {
                agent: agent.to_owned(),
                member: member.clone(),
                resources: Resources::default(),
                pooled: Resources::default(),
                fills: Default::default(),
                devices: Amounts::new(),
                promised: Vec::new(),
                cycle: self.cycles,
                made: self.now,
                delivered: false,
            });
            self.offers.len() - 1
        });
        self.hand_out(agent, |model| {
            let offer = &mut model.offers[index];
            offer.resources = plus(&offer.resources, more);
            for (id, share) in devices {
                *offer.devices.entry(id.clone()).or_default() += share;
            }
        });
        &mut self.offers[index]
    }

    fn can(&self, member: &Member, capability: Capability) -> bool {
        self.frameworks[&member.framework]
            .spec
            .capabilities
            .contains(&capability)
    }
}

/// Cuts `usable` to quota. A first pass gives nothing unless some of it is guaranteed.
pub(super) fn within_quota(
    usable: &Resources,
    member: &Member,
    pass: Pass,
    ledger: &Ledger<'_>,
    is_tainted: bool,
) -> Option<Resources> {
    let role = &member.role;
    let firm = only(usable, is_firm);
    let mut guaranteed = Resources::default();
    if pass == Pass::First {
        let in_room = cut(&firm, |name| ledger.room(role, name));
        guaranteed = cut(&in_room, |name| ledger.claim(role, name));
        if guaranteed.is_empty() {
            return None;
        }
    }
    let taken = firm_amounts(&guaranteed);
    let mut rest = cut(&less(&firm, &guaranteed), |name| {
        ledger.room(role, name) - amount(&taken, name)
    });
    if !is_tainted {
        rest = cut(&rest, |name| {
            // Nothing was kept free for a lent guarantee, so that much came out of the surplus.
            let lent = amount(&taken, name).saturating_sub(ledger.unlent_claim(role, name));
            ledger.surplus(name).saturating_sub(lent)
        });
    }
    Some(plus(
        &plus(&guaranteed, &rest),
        &only(usable, |item| !is_firm(item)),
    ))
}
