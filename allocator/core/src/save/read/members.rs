//! Roles, frameworks, their members and past use, from their records.

use super::values::{Values, all, quantities};
use super::{framework_at, live, member_at, slots, table};
use crate::save::{Required, record};
use crate::spec::{Framework, Quota, Subscription};
use crate::state::{
    FrameworkRecord, Frameworks, History, Member, PastRuns, REMEMBERED_RUNS, RoleIx, RoleRecord,
    Roles, Silence, State, Usage, User,
};
use crate::value::{Average, Name, ResourceSeconds, Result, Role, Time, check_name};

pub(super) fn roles(state: &mut State, records: record::Slots<record::Role<'_>>) -> Result<()> {
    let roles = slots(records, |record| {
        let mut role = RoleRecord::new(record.path.parse()?, None);
        role.weight = record.weight;
        role.tier = record.tier;
        role.quota = record.quota.map(quota).transpose()?.map(Box::new);
        role.departed_grants = record.departed_grants;
        role.own_departed_grants = record.own_departed_grants;
        role.meter.counts = all(record.resource_seconds, resource_seconds)?;
        (role.meter.counts.is_sorted_by(|a, b| a.name < b.name))
            .or_flaw("resource-seconds are out of order")?;
        Ok(role)
    })?;
    state.roles = Roles::restore(roles).or_flaw("the roles do not make a tree")?;
    Ok(())
}

pub(super) fn frameworks(
    state: &mut State,
    records: record::Table<record::Framework<'_>>,
    values: &Values,
) -> Result<()> {
    let frameworks = table(records, |record| {
        check_name(record.name, "framework's name")?;
        let mut framework = FrameworkRecord::new(record.name);
        let spec = values.framework(record.name, record.style)?;
        framework.active = record.active;
        (framework.capabilities, framework.on_request) = (spec.capabilities, spec.on_request);
        framework.tolerates = spec.tolerates;
        Ok(framework)
    })?;
    state.frameworks = Frameworks::restore(frameworks).or_flaw("frameworks clash")?;
    Ok(())
}

pub(super) fn members(
    state: &mut State,
    records: record::Slots<record::Member<'_>>,
    values: &Values,
) -> Result<()> {
    let members = slots(records, |record| {
        let framework = framework_at(state, record.framework)?;
        let role_slot = role_at(state, record.role)?;
        state.roles.retain(role_slot);
        let role = state.roles[role_slot].role.clone();
        let subscription = (record.terms).map(|terms| values.subscription(role.clone(), terms));
        (record.runs.len() <= REMEMBERED_RUNS).or_flaw("a member has too many past runs")?;
        Ok(Member {
            runs: PastRuns(
                record
                    .runs
                    .into_iter()
                    .map(super::values::span)
                    .collect::<Result<_>>()?,
            ),
            framework: state.frameworks.id(framework),
            role,
            role_slot,
            grants: record.grants,
            terms: (subscription.transpose()?)
                .map(|terms| state.frameworks[framework].terms(terms)),
        })
    })?;
    state
        .frameworks
        .restore_members(members)
        .or_flaw("members clash")
}

pub(super) fn silences(state: &mut State, records: Vec<record::Silence>) -> Result<()> {
    records.into_iter().try_for_each(|record| {
        let framework = framework_at(state, record.framework)?;
        let silence = Silence {
            first_timeout: Time::from_millis(record.first_timeout),
            is_repeated: record.is_repeated,
        };
        let is_new = state.silences.0.insert(framework, silence).is_none();
        is_new.or_flaw("a silence is given twice")
    })
}

pub(super) fn past_use(state: &mut State, records: Vec<record::History<'_>>) -> Result<()> {
    let is_unused = records.is_empty() && state.past_use.next_refresh.is_none();
    (is_unused || state.config.usage_half_life.is_some()).or_flaw("past use has no half-life")?;
    for record in records {
        let user = match record.user {
            record::User::Role(role) => {
                let role = role_at(state, role)?;
                state.roles.retain(role);
                User::Role(role)
            }
            record::User::Member(member) => User::Member(member_at(state, member)?),
        };
        let history = History {
            as_of: Time::from_millis(record.as_of),
            by_name: record.lines.into_iter().map(line).collect::<Result<_>>()?,
        };
        let is_new =
            !history.is_empty() && state.past_use.histories.insert(user, history).is_none();
        is_new.or_flaw("past use is empty, or given twice")?;
    }
    Ok(())
}

impl Values {
    /// The framework of this name, as it was registered.
    #[cfg(feature = "json")]
    pub(crate) fn registered(
        &self,
        name: &str,
        record: record::Registered<'_>,
    ) -> Result<Framework> {
        let bare = self.framework(name, record.style)?;
        (record.subscriptions.into_iter()).try_fold(bare, |framework, (role, terms)| {
            Ok(framework.subscribe(self.subscription(role.parse()?, terms)?))
        })
    }

    fn framework(&self, name: &str, style: record::Style) -> Result<Framework> {
        let framework = Framework {
            on_request: style.on_request,
            tolerates: self.names.get(style.tolerates)?,
            ..Framework::new(name)
        };
        let capabilities = style.capabilities.into_iter().map(Into::into);
        Ok(capabilities.fold(framework, Framework::capability))
    }

    fn subscription(&self, role: Role, terms: record::Terms<'_>) -> Result<Subscription> {
        Ok(Subscription {
            role,
            suppressed: terms.suppressed,
            min_allocatable: (terms.min_allocatable.map(|sizes| all(sizes, quantities)))
                .transpose()?,
            constraints: self.constraints.get(terms.constraints)?,
        })
    }
}

fn role_at(state: &State, slot: record::Slot) -> Result<RoleIx> {
    live(slot, |slot| state.roles.get(slot), "a role is missing")
}

fn quota(record: record::Quota<'_>) -> Result<Quota> {
    let quota = Quota {
        guarantees: quantities(record.guarantees)?,
        limits: quantities(record.limits)?,
        lend: record.lend,
    };
    quota.effective().or_flaw("a quota is empty")
}

fn resource_seconds(record: record::ResourceSeconds<'_>) -> Result<ResourceSeconds> {
    check_name(record.name, "resource name")?;
    Ok(ResourceSeconds {
        as_of: Time::from_millis(record.as_of),
        millionths: record.millionths,
        ..ResourceSeconds::new(Name::new(record.name), Time::from_millis(record.since))
    })
}

fn line(record: record::Line<'_>) -> Result<(Name, Usage)> {
    check_name(record.name, "resource name")?;
    let line = Usage {
        held: record.held,
        average: Average::from_bits(record.average).or_flaw("past use is too large")?,
        last_used: Time::from_millis(record.last_used),
    };
    Ok((Name::new(record.name), line))
}
