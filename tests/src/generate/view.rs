//! What the generator reads of an allocator.

use std::collections::BTreeMap;

use offerwheel::{
    AgentId, AgentView, Allocator, FrameworkId, FrameworkView, Key, Offer, Quota, TaskView,
};

use crate::call::{Member, OfferName};
use crate::task_keys::task_number;

/// Its lists go by name or by age, so that a choice does not depend on which slots were reused.
#[derive(Clone, Copy)]
pub(super) struct View<'a>(pub(super) &'a Allocator);

impl<'a> View<'a> {
    pub(super) fn agent(self, name: &str) -> Option<AgentView<'a>> {
        self.0.agent(self.0.find_agent(name)?)
    }

    pub(super) fn agents(self) -> Vec<AgentView<'a>> {
        sorted(self.0.agents(), AgentView::name)
    }

    pub(super) fn framework(self, name: &str) -> Option<FrameworkView<'a>> {
        (self.0.framework(self.0.find_framework(name)?)).filter(is_registered)
    }

    pub(super) fn frameworks(self) -> Vec<FrameworkView<'a>> {
        sorted(
            self.0.frameworks().filter(is_registered),
            FrameworkView::name,
        )
    }

    pub(super) fn subscriptions(self) -> Vec<Member> {
        let members = self.0.frameworks().flat_map(|framework| {
            framework.roles().map(move |role| Member {
                framework: framework.name().to_owned(),
                role: role.clone(),
            })
        });
        sorted(members, Member::clone)
    }

    pub(super) fn is_on_request(self, member: &Member) -> bool {
        let spec = self.framework(&member.framework).map(|it| it.spec());
        spec.is_some_and(|spec| spec.clone().on_request(true) == spec)
    }

    pub(super) fn has_request(self, member: &Member, key: u64) -> bool {
        let framework = self.0.find_framework(&member.framework);
        self.0.requests().any(|it| {
            Some(it.framework()) == framework
                && *it.role() == member.role
                && number(it.key()) == key
        })
    }

    /// How many roles have a quota.
    pub(super) fn quotas(self) -> usize {
        self.0
            .roles()
            .filter(|role| role.quota() != Quota::new())
            .count()
    }

    pub(super) fn tasks(self) -> Vec<TaskView<'a>> {
        sorted(self.0.tasks(), task_number)
    }

    pub(super) fn offers(self) -> Vec<(OfferName, Offer)> {
        let mut counts = BTreeMap::new();
        let named = sorted(self.0.offers(), Offer::id).into_iter().map(|offer| {
            let agent = self.agent_name(offer.agent());
            let member = Member {
                framework: self.framework_name(offer.framework()),
                role: offer.role().clone(),
            };
            let count = counts.entry((agent.clone(), member.clone())).or_insert(0);
            let older = std::mem::replace(count, *count + 1);
            (
                OfferName {
                    agent,
                    member,
                    older,
                },
                offer,
            )
        });
        named.collect()
    }

    /// The agents and frameworks that may have an inverse offer between them.
    pub(super) fn in_maintenance(self) -> Vec<(String, String)> {
        let tasks = self.0.tasks().map(|it| (it.agent(), it.framework()));
        let offers = self.0.offers().map(|it| (it.agent(), it.framework()));
        let has_window = |agent| {
            self.0
                .agent(agent)
                .is_some_and(|it| it.maintenance().is_some())
        };
        let names = (tasks.chain(offers))
            .filter(|&(agent, _)| has_window(agent))
            .map(|(agent, framework)| (self.agent_name(agent), self.framework_name(framework)));
        sorted(names, Clone::clone)
    }

    fn agent_name(self, id: AgentId) -> String {
        self.0.agent(id).expect("a live agent").name().to_owned()
    }

    fn framework_name(self, id: FrameworkId) -> String {
        self.0
            .framework(id)
            .expect("a live framework")
            .name()
            .to_owned()
    }
}

/// The generator's keys are numbers, which a session has as text.
pub(super) fn number(key: &Key) -> u64 {
    (key.as_number().or_else(|| key.as_text()?.parse().ok())).expect("a key that was generated")
}

/// A session's placeholder has no roles.
fn is_registered(framework: &FrameworkView<'_>) -> bool {
    framework.roles().next().is_some()
}

fn sorted<T, K: Ord>(items: impl Iterator<Item = T>, key: impl FnMut(&T) -> K) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_by_cached_key(key);
    items
}
