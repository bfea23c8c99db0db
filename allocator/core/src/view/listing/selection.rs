//! Narrowing a list to a framework, a role or an agent.

use crate::state::{MemberIx, RoleIx, State};
use crate::value::{AgentIx, FrameworkIx, Role};

/// What a list is narrowed to. A framework is related to its roles, and both are related to the
/// agents that run their tasks.
pub(crate) struct Selection<'a> {
    state: &'a State,
    framework: Option<FrameworkIx>,
    /// The inner `None` is for a role that nothing uses.
    role: Option<Option<RoleIx>>,
    agent: Option<AgentIx>,
    /// The frameworks that may be shown, in order, or `None` for all.
    visible: Option<Vec<FrameworkIx>>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(
        state: &'a State,
        framework: Option<FrameworkIx>,
        role: Option<&Role>,
        agent: Option<AgentIx>,
    ) -> Self {
        Self {
            state,
            framework,
            role: role.map(|role| state.roles.find(role)),
            agent,
            visible: None,
        }
    }

    /// Leaves out every framework but these, and whatever belongs to the others.
    pub(crate) fn among(self, mut frameworks: Vec<FrameworkIx>) -> Self {
        frameworks.sort_unstable();
        Self {
            visible: Some(frameworks),
            ..self
        }
    }

    pub(super) fn agent(&self) -> Option<AgentIx> {
        self.agent
    }

    pub(super) fn has_member(&self, member: MemberIx) -> bool {
        let member = &self.state.frameworks[member];
        (self.framework).is_none_or(|framework| framework == member.framework.0.slot)
            && self.role.is_none_or(|role| role == Some(member.role_slot))
            && (self.visible.as_ref())
                .is_none_or(|visible| visible.binary_search(&member.framework.0.slot).is_ok())
    }

    pub(super) fn has_to_do_with_agent(&self, agent: AgentIx) -> bool {
        !self.narrows_members() || self.tenants_of(agent).next().is_some()
    }

    /// The selected members in the order of their slots, or `None` if all are selected.
    pub(super) fn members(&self) -> Option<Vec<MemberIx>> {
        let frameworks = &self.state.frameworks;
        let mut members = match self.framework {
            _ if !self.narrows_members() => return None,
            Some(framework) => frameworks.members_of(framework),
            None => frameworks.all_members().map(|(member, _)| member).collect(),
        };
        members.retain(|&member| self.has_member(member));
        members.sort_unstable();
        Some(members)
    }

    /// The selected frameworks, unsorted and with repeats, or `None` if all are selected.
    pub(super) fn frameworks(&self) -> Option<Vec<FrameworkIx>> {
        if self.role.is_none() && self.agent.is_none() {
            let named = self.framework.map(|framework| vec![framework]);
            return named.or_else(|| self.visible.clone());
        }
        let owner = |member: MemberIx| self.state.frameworks[member].framework.0.slot;
        Some(self.involved().into_iter().map(owner).collect())
    }

    /// The selected roles, each once.
    pub(super) fn roles(&self) -> Vec<RoleIx> {
        if self.framework.is_none() && self.agent.is_none() {
            return match self.role {
                Some(role) => role.into_iter().collect(),
                None => self.state.roles.iter().map(|(role, _)| role).collect(),
            };
        }
        let role = |member: MemberIx| self.state.frameworks[member].role_slot;
        let mut roles = Vec::from_iter(self.involved().into_iter().map(role));
        roles.sort_unstable();
        roles.dedup();
        roles
    }

    fn narrows_members(&self) -> bool {
        self.framework.is_some() || self.role.is_some() || self.visible.is_some()
    }

    fn involved(&self) -> Vec<MemberIx> {
        match self.agent {
            Some(agent) => self.tenants_of(agent).collect(),
            None => self.members().unwrap_or_default(),
        }
    }

    fn tenants_of(&self, agent: AgentIx) -> impl Iterator<Item = MemberIx> {
        let tasks = &self.state.tasks;
        let members = tasks.on_agent(agent).map(|task| tasks[task].member);
        members.filter(|&member| self.has_member(member))
    }
}
