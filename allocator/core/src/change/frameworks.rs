//! Frameworks coming, changing, pausing and going.

use super::Cluster;
use crate::index::Change;
use crate::spec::{FilterEnd, Framework, Subscription, TaskRef};
use crate::state::MemberIx;
use crate::value::{FrameworkId, FrameworkIx, Result, Role, bail, check_name, quoted};

impl Cluster {
    pub(crate) fn add_framework(&mut self, spec: Framework) -> Result<FrameworkId> {
        spec.tolerates.check("toleration")?;
        check_name(&spec.name, "framework's name")?;
        if self.state.frameworks.find(&spec.name).is_some() {
            bail!(
                DuplicateFramework,
                "there is already a framework named {}",
                quoted(&spec.name)
            );
        }
        let framework = self.state.frameworks.insert(&spec.name);
        self.update_framework(framework, spec)?;
        Ok(self.state.frameworks.id(framework))
    }

    pub(crate) fn update_framework(
        &mut self,
        framework: FrameworkIx,
        spec: Framework,
    ) -> Result<()> {
        spec.tolerates.check("toleration")?;
        let name = &*self.state.frameworks[framework].name;
        if name != spec.name {
            bail!(
                InvalidArgument,
                "framework {} cannot be renamed to {}",
                quoted(name),
                quoted(&spec.name)
            );
        }
        let mut dropped = self.state.frameworks.members_of(framework);
        dropped.retain(|&member| {
            !spec
                .subscriptions
                .contains_key(&self.state.frameworks[member].role)
        });

        self.state.frameworks.set_style(framework, &spec);
        // New roles come first, so that an ancestor of both an old and a new one keeps its grants.
        for subscription in spec.subscriptions.into_values() {
            self.subscribe(framework, subscription);
        }
        for member in dropped {
            self.unsubscribe(member);
            self.prune(member);
        }
        self.state
            .maintenance
            .unfilter_framework(&mut self.state.timers, framework);
        Ok(())
    }

    pub(crate) fn remove_framework(&mut self, framework: FrameworkIx) -> Vec<TaskRef> {
        self.end_inverse_offers_of(framework, false);
        let mut ended = Vec::new();
        for member in self.state.frameworks.members_of(framework) {
            self.unsubscribe(member);
            let tasks = Vec::from_iter(self.state.tasks.of_member(member));
            // If there are tasks, the member goes with the last of them.
            self.prune(member);
            ended.extend(tasks.into_iter().map(|task| self.release(task)));
        }
        let id = self.state.frameworks.id(framework);
        self.state.task_events.forget_framework(id);
        self.state.silences.end(framework);
        self.state.frameworks.remove(framework);
        ended
    }

    pub(crate) fn set_framework_active(&mut self, framework: FrameworkIx, active: bool) {
        self.state.frameworks.set_active(framework, active);
        if !active {
            self.state.silences.end(framework);
            self.end_inverse_offers_of(framework, true);
        }
        for member in self.state.frameworks.members_of(framework) {
            if !active {
                self.rescind_offers_of(member);
                self.end_filters_of(member, FilterEnd::FrameworkChanged);
            } else if !self.state.maintenance.is_unused() {
                self.state
                    .tasks
                    .of_member(member)
                    .for_each(|task| self.state.maintenance.recheck(self.state.tasks[task].agent));
            }
            self.tell(Change::ServiceSet(member));
        }
    }

    /// Suppresses the framework in `roles`, or in all its roles for `None`.
    pub(crate) fn suppress(
        &mut self,
        framework: FrameworkIx,
        roles: Option<&[Role]>,
    ) -> Result<()> {
        for member in self.subscriptions(framework, roles)? {
            self.state.frameworks.set_suppressed(member, true);
            self.tell(Change::ServiceSet(member));
        }
        Ok(())
    }

    /// Revives the framework in `roles`, or in all its roles for `None`.
    pub(crate) fn revive(&mut self, framework: FrameworkIx, roles: Option<&[Role]>) -> Result<()> {
        for member in self.subscriptions(framework, roles)? {
            self.end_filters_of(member, FilterEnd::Revived);
            self.state.frameworks.set_suppressed(member, false);
            self.tell(Change::ServiceSet(member));
        }
        self.state
            .maintenance
            .unfilter_framework(&mut self.state.timers, framework);
        Ok(())
    }

    pub(super) fn end_filters_of(&mut self, member: MemberIx, cause: FilterEnd) {
        let (count, agents) =
            (self.state.filters).end_of_member(&mut self.state.timers, member, cause);
        if count > 0 {
            self.tell(Change::FiltersEnded {
                member,
                agents: &agents,
                count,
                were_last: true,
            });
        }
    }

    fn subscriptions(
        &self,
        framework: FrameworkIx,
        roles: Option<&[Role]>,
    ) -> Result<Vec<MemberIx>> {
        match roles {
            Some(roles) => roles
                .iter()
                .map(|role| self.state.subscription(framework, role))
                .collect(),
            None => Ok(self.state.frameworks.members_of(framework)),
        }
    }

    fn subscribe(&mut self, framework: FrameworkIx, subscription: Subscription) {
        let member = self.join(framework, &subscription.role);
        let terms = self.state.frameworks[framework].terms(subscription);
        let old = self.state.frameworks[member].terms.as_ref();
        if old == Some(&terms) {
            return;
        }
        if old.is_some_and(|old| old.suppressed) && !terms.suppressed {
            self.end_filters_of(member, FilterEnd::Revived);
        }
        if !terms.on_request {
            self.drop_requests_of(member);
        }
        self.state.frameworks.set_terms(member, Some(terms));
        self.tell(Change::TermsSet(member));
    }

    fn unsubscribe(&mut self, member: MemberIx) {
        self.rescind_offers_of(member);
        self.end_filters_of(member, FilterEnd::FrameworkChanged);
        self.drop_requests_of(member);
        self.state.frameworks.set_terms(member, None);
        self.tell(Change::TermsSet(member));
    }
}
