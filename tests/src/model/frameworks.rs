//! The calls about frameworks.

use offerwheel::{ErrorKind, FilterEnd, Role};

use super::state::{Framework, Model};
use super::{Outcome, require};
use crate::call::{FrameworkSpec, Member};
use crate::fact::Fact;

impl Model {
    pub(super) fn add_framework(&mut self, spec: &FrameworkSpec) -> Outcome {
        require(
            !self.frameworks.contains_key(&spec.name),
            ErrorKind::DuplicateFramework,
        )?;
        self.frameworks.insert(
            spec.name.clone(),
            Framework {
                spec: spec.clone(),
                active: true,
            },
        );
        Ok(())
    }

    pub(super) fn update_framework(&mut self, spec: &FrameworkSpec) -> Outcome {
        let old = std::mem::replace(&mut self.known_framework(&spec.name)?.spec, spec.clone());
        for before in old.roles {
            let member = Member {
                framework: spec.name.clone(),
                role: before.role,
            };
            match self.subscription(&member).map(|after| after.suppressed) {
                None => {
                    self.rescind(|offer| offer.member == member);
                    self.end_filters(FilterEnd::FrameworkChanged, |f| f.member == member);
                }
                Some(false) if before.suppressed => {
                    self.end_filters(FilterEnd::Revived, |f| f.member == member);
                }
                Some(_) => {}
            }
        }
        self.inverse_filters
            .retain(|filter| filter.framework != spec.name);
        Ok(())
    }

    pub(super) fn remove_framework(&mut self, name: &str) -> Outcome {
        self.set_framework_active(name, false)?;
        self.frameworks.remove(name);
        self.tasks.retain(|task| task.member.framework != name);
        self.task_events.retain(|event| {
            !matches!(event, Fact::TaskEnding(it) | Fact::TaskEnded(it) if it.framework == name)
        });
        for agent in self.agents.values_mut() {
            agent.answers.remove(name);
        }
        Ok(())
    }

    pub(super) fn set_framework_active(&mut self, name: &str, active: bool) -> Outcome {
        self.known_framework(name)?.active = active;
        if !active {
            self.rescind(|offer| offer.member.framework == name);
            self.end_filters(FilterEnd::FrameworkChanged, |f| f.member.framework == name);
            self.end_inverse_offers(|_, framework| framework == name);
        }
        Ok(())
    }

    pub(super) fn set_suppressed(
        &mut self,
        name: &str,
        roles: Option<&[Role]>,
        suppressed: bool,
    ) -> Outcome {
        let subscriptions = &mut self.known_framework(name)?.spec.roles;
        for role in roles.unwrap_or_default() {
            require(
                subscriptions.iter().any(|s| s.role == *role),
                ErrorKind::NotSubscribed,
            )?;
        }
        for subscription in subscriptions
            .iter_mut()
            .filter(|s| is_named(roles, &s.role))
        {
            subscription.suppressed = suppressed;
        }
        Ok(())
    }

    pub(super) fn revive(&mut self, name: &str, roles: Option<&[Role]>) -> Outcome {
        self.set_suppressed(name, roles, false)?;
        self.end_filters(FilterEnd::Revived, |filter| {
            filter.member.framework == name && is_named(roles, &filter.member.role)
        });
        self.inverse_filters
            .retain(|filter| filter.framework != name);
        Ok(())
    }

    pub(super) fn known_framework(&mut self, name: &str) -> Outcome<&mut Framework> {
        self.frameworks
            .get_mut(name)
            .ok_or(ErrorKind::UnknownFramework)
    }
}

/// Leaving the list out names every role.
fn is_named(roles: Option<&[Role]>, role: &Role) -> bool {
    roles.is_none_or(|roles| roles.contains(role))
}
