//! Records of who shares the cluster: roles, frameworks, their members, and past use.

use super::values::{Interners, quantities};
use super::{slots, table};
use crate::save::record;
use crate::spec::{Capabilities, Quota};
use crate::state::{Member, State, Usage, User};
use crate::value::{Constraints, Names, Quantities, ResourceSeconds, Slot};

pub(super) fn roles(state: &State) -> record::Slots<record::Role<'_>> {
    let roles = state.roles.iter().map(|(_, role)| record::Role {
        path: role.role.as_str(),
        weight: role.weight,
        tier: role.tier,
        quota: role.quota.as_deref().map(
            |Quota {
                 guarantees,
                 limits,
                 lend,
             }| record::Quota {
                guarantees: quantities(guarantees),
                limits: quantities(limits),
                lend: *lend,
            },
        ),
        departed_grants: role.departed_grants,
        own_departed_grants: role.own_departed_grants,
        resource_seconds: role.meter.counts.iter().map(resource_seconds).collect(),
    });
    slots(state.roles.vacancies(), roles)
}

fn resource_seconds(count: &ResourceSeconds) -> record::ResourceSeconds<'_> {
    record::ResourceSeconds {
        name: count.name(),
        since: count.since.as_millis(),
        as_of: count.as_of.as_millis(),
        millionths: count.millionths,
    }
}

pub(super) fn frameworks<'a>(
    state: &'a State,
    interners: &mut Interners<'a>,
) -> record::Table<record::Framework<'a>> {
    let frameworks = state.frameworks.iter().map(|slot| {
        let framework = &state.frameworks[slot];
        let record = record::Framework {
            name: &framework.name,
            active: framework.active,
            style: interners.style(
                framework.capabilities,
                framework.on_request,
                &framework.tolerates,
            ),
        };
        (state.frameworks.id(slot).0, record)
    });
    table(state.frameworks.vacancies(), frameworks)
}

pub(super) fn members<'a>(
    state: &'a State,
    interners: &mut Interners<'a>,
) -> record::Slots<record::Member<'a>> {
    let members = state.frameworks.all_members().map(|(_, member)| {
        let Member {
            framework,
            role: _,
            role_slot,
            grants,
            runs,
            terms,
        } = member;
        record::Member {
            framework: framework.0.slot.key(),
            role: role_slot.key(),
            grants: *grants,
            runs: runs.0.iter().map(|run| run.as_millis()).collect(),
            terms: (terms.as_ref()).map(|terms| {
                interners.terms(
                    terms.suppressed,
                    terms.minimums.as_deref(),
                    &terms.constraints,
                )
            }),
        }
    });
    slots(state.frameworks.member_vacancies(), members)
}

pub(super) fn silences(state: &State) -> Vec<record::Silence> {
    let silences = state.silences.0.iter();
    Vec::from_iter(silences.map(|(framework, silence)| record::Silence {
        framework: framework.key(),
        first_timeout: silence.first_timeout.as_millis(),
        is_repeated: silence.is_repeated,
    }))
}

pub(super) fn past_use(state: &State) -> Vec<record::History<'_>> {
    let histories = state.past_use.histories.iter();
    Vec::from_iter(histories.map(|(user, history)| {
        let lines = history.by_name.iter().map(|(name, line)| {
            let Usage {
                held,
                average,
                last_used,
            } = *line;
            record::Line {
                name: name.as_str(),
                held,
                average: average.to_bits(),
                last_used: last_used.as_millis(),
            }
        });
        record::History {
            user: match user {
                User::Role(role) => record::User::Role(role.key()),
                User::Member(member) => record::User::Member(member.key()),
            },
            as_of: history.as_of.as_millis(),
            lines: lines.collect(),
        }
    }))
}

impl<'a> Interners<'a> {
    /// All that a framework was registered with, but its name.
    #[cfg(feature = "json")]
    pub(crate) fn registered(&mut self, framework: &'a crate::Framework) -> record::Registered<'a> {
        let crate::Framework {
            name: _,
            subscriptions,
            capabilities,
            on_request,
            tolerates,
        } = framework;
        let style = self.style(*capabilities, *on_request, tolerates);
        let subscriptions = subscriptions.values().map(|subscription| {
            let crate::Subscription {
                role,
                suppressed,
                min_allocatable,
                constraints,
            } = subscription;
            (
                role.as_str(),
                self.terms(*suppressed, min_allocatable.as_deref(), constraints),
            )
        });
        record::Registered {
            style,
            subscriptions: subscriptions.collect(),
        }
    }

    fn style(
        &mut self,
        capabilities: Capabilities,
        on_request: bool,
        tolerates: &'a Names,
    ) -> record::Style {
        let all = record::Capability::ALL.into_iter();
        record::Style {
            capabilities: all.filter(|&each| capabilities.has(each.into())).collect(),
            on_request,
            tolerates: self.names.add(tolerates),
        }
    }

    fn terms(
        &mut self,
        suppressed: bool,
        minimums: Option<&'a [Quantities]>,
        constraints: &'a Constraints,
    ) -> record::Terms<'a> {
        record::Terms {
            suppressed,
            min_allocatable: minimums.map(|sizes| sizes.iter().map(quantities).collect()),
            constraints: self.constraints.add(constraints),
        }
    }
}
