//! The cluster as a whole from its records: its settings, its agents, and their maintenance.

use super::task_events::task_events;
use super::values::{Values, all, quantities, span};
use super::{agent_at, count, framework_at, members, table, work};
use crate::save::{Required, record};
use crate::spec::{Config, Event, InverseOffer, OfferTimeout, Recovery, Rescind};
use crate::state::{
    AgentRecord, Agents, InverseFilter, MAX_KINDS, Mix, OtherTimer, Progress, State, TaskKind,
    Tenant,
};
use crate::value::{
    AgentId, AgentIx, Amount, Attributes, Device, DeviceLists, Devices, FrameworkId, Name, OfferId,
    Resource, Result, Time, check_length, check_name,
};

pub(in crate::save) fn cluster(record: record::Cluster<'_>, values: &Values) -> Result<State> {
    let mut state = State {
        config: config(record.config)?,
        pool: quantities(record.pool)?,
        quota_names: names(record.quota_names),
        mix: mix(record.mix, values)?,
        rescinds: all(record.rescinds, rescind)?.into(),
        ..State::default()
    };
    course(&mut state, record.course)?;
    if let Some(record) = record.recovery {
        recovery(&mut state, record);
    }
    members::roles(&mut state, record.roles)?;
    members::frameworks(&mut state, record.frameworks, values)?;
    members::members(&mut state, record.members, values)?;
    members::silences(&mut state, record.silences)?;
    members::past_use(&mut state, record.past_use)?;
    agents(&mut state, record.agents, values)?;
    work::requests(&mut state, record.requests, values)?;
    work::tasks(&mut state, record.tasks, values)?;
    state.resume_meters();
    work::offers(&mut state, record.offers, values)?;
    work::filters(&mut state, record.filters, values)?;
    work::holds(&mut state, record.holds)?;
    for agent in record.changed_agents {
        let agent = agent_at(&state, agent)?;
        state.holds.note_change(agent);
    }
    for record in record.maintenance {
        maintenance(&mut state, record)?;
    }
    for record in record.task_events {
        task_events(&mut state, record)?;
    }
    Ok(state)
}

fn mix(record: record::Mix<'_>, values: &Values) -> Result<Mix> {
    (record.counts.len().max(record.prices.len()) <= MAX_KINDS)
        .or_flaw("there are too many kinds of task")?;
    let kind = |needs, constraints| -> Result<TaskKind> {
        Ok(TaskKind {
            needs: quantities(needs)?,
            constraints: values.constraints.get(constraints)?,
        })
    };
    Ok(Mix {
        requests: count(record.requests)?,
        counts: all(record.counts, |(needs, at, tasks)| {
            Ok((kind(needs, at)?, count(tasks)?))
        })?,
        prices: all(record.prices, |(needs, at, price)| {
            Ok((kind(needs, at)?, price))
        })?
        .into(),
    })
}

fn names(names: Vec<&str>) -> Vec<Name> {
    names.into_iter().map(Name::new).collect()
}

/// A limit that this machine cannot count up to is as good as none.
fn size(count: u64) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}

fn config(record: record::Config<'_>) -> Result<Config> {
    Ok(Config {
        agent_order: record.agent_order.into(),
        seed: record.seed,
        min_allocatable: all(record.min_allocatable, quantities)?,
        fairness: record.fairness.into(),
        fairness_exclude: names(record.fairness_exclude),
        filter_gpu_agents: record.filter_gpu_agents,
        region: record.region.map(Into::into),
        offer_timeout: OfferTimeout::Set(record.offer_timeout),
        hold_timeout: record.hold_timeout,
        hold_after: record.hold_after,
        hold_grace: record.hold_grace,
        ending_timeout: record.ending_timeout,
        device_names: names(record.device_names),
        topology: record.topology.into_iter().map(Into::into).collect(),
        avoid_unused: names(record.avoid_unused),
        max_holds: record.max_holds.map_or(usize::MAX, size),
        usage_half_life: record.usage_half_life.map(span).transpose()?,
        backfill_order: record.backfill_order.into(),
        reclaim_for: record.reclaim_for.into_iter().map(Into::into).collect(),
        min_runtime: record.min_runtime,
    })
}

fn course(state: &mut State, record: record::Course) -> Result<()> {
    state.now = Time::from_millis(record.now);
    state.last_cycle = Time::from_millis(record.last_cycle);
    state.next_review = record.next_review.map(Time::from_millis);
    state.past_use.next_refresh = record.next_refresh.map(Time::from_millis);
    state.unsettled = record.unsettled;
    state.counters.cycles = count(record.cycles)?;
    state.counters.offers = count(record.offers)?;
    state.policy_edition = count(record.policy_edition)?;
    for ended in record.filters_ended {
        count(ended)?;
    }
    state.filters.restore_ended(record.filters_ended);
    Ok(())
}

fn recovery(state: &mut State, record: record::Recovery) {
    let recovery = Recovery {
        expected_agents: size(record.expected_agents),
        fraction: record.fraction,
        timeout: record.timeout,
    };
    state.recovery = Some((
        recovery,
        state.timers.insert(record.end, OtherTimer::Recovery.into()),
    ));
}

fn agents(
    state: &mut State,
    records: record::Table<record::Agent<'_>>,
    values: &Values,
) -> Result<()> {
    let mut all_lists = Vec::new();
    let agents = table(records, |record| {
        check_name(record.name, "agent's name")?;
        check_length(record.region.unwrap_or_default(), "region")?;

        let total = values.resources.get(record.total)?;
        let mut lists = DeviceLists::new();
        for it in record.devices {
            let device = Device::new(it.id)
                .size(Amount::from_thousandths(it.size))
                .down(it.down);
            lists
                .entry(Name::new(it.name))
                .or_default()
                .push(device.attributes(attributes(it.attributes)?));
        }
        Devices::check(&lists, &total)?;
        all_lists.push(lists);
        for owner in total.iter().filter_map(Resource::owner) {
            let role = state.roles.find(owner);
            state
                .roles
                .retain(role.or_flaw("a reservation's role is missing")?);
        }
        let agent = AgentRecord::new(
            record.name.into(),
            attributes(record.attributes)?,
            record.region.map(Into::into),
        );
        Ok(agent.with(total, values.names.get(record.taints)?, record.active))
    })?;
    state.agents = Agents::restore(agents).or_flaw("agents clash")?;
    let names = &state.config.device_names;
    names
        .is_sorted_by(|a, b| a < b)
        .or_flaw("the device names are out of order")?;
    let slots = Vec::from_iter(state.agents.iter().map(|(agent, _)| agent));
    for (agent, lists) in slots.into_iter().zip(all_lists) {
        let devices = Devices::new(names, state.agents[agent].total(), &lists);
        state
            .agents
            .set_devices(agent, lists, devices.map(Into::into));
    }
    Ok(())
}

fn attributes(pairs: Vec<(&str, &str)>) -> Result<Attributes> {
    (pairs.into_iter()).try_fold(Attributes::new(), |all, (key, value)| all.with(key, value))
}

fn maintenance(state: &mut State, record: record::Maintenance) -> Result<()> {
    let agent = agent_at(state, record.agent)?;
    let progress = Progress {
        is_pending: record.pending,
        awaits_end: record.awaits_end,
    };
    (state
        .maintenance
        .restore_window(agent, record.window.into(), progress))
    .or_flaw("an agent has two windows")?;
    (record.tenants.into_iter()).try_for_each(|record| tenant(state, agent, record))
}

fn tenant(state: &mut State, agent: AgentIx, record: record::Tenant) -> Result<()> {
    let framework = framework_at(state, record.framework)?;
    let mut tenant = Tenant {
        asked: record.inverse_offer != record::InverseOffer::None,
        filter: None,
        answer: record.answer.map(Into::into),
    };
    if let Some(refusal) = record.refusal {
        (!tenant.asked).or_flaw("an inverse offer is filtered")?;
        let set_after = count(refusal.set_after)?;
        let filter = InverseFilter {
            agent,
            framework,
            set_after,
        };
        tenant.filter = Some(state.timers.insert(refusal.end, filter.into()));
    }
    let is_unpolled = record.inverse_offer == record::InverseOffer::Unpolled;
    (state
        .maintenance
        .restore_tenant(agent, framework, tenant, is_unpolled))
    .or_flaw("an agent has a tenant twice")
}

fn rescind(record: record::Rescind) -> Result<Event> {
    let agent = AgentId(record.agent.handle()?);
    let framework = FrameworkId(record.framework.handle()?);
    Ok(match record.of {
        record::Rescinded::Offer(offer) => Event::Rescind(Rescind {
            offer: OfferId(offer.handle()?),
            agent,
            framework,
        }),
        record::Rescinded::InverseOffer(window) => Event::InverseRescind(InverseOffer {
            agent,
            framework,
            window: window.into(),
        }),
    })
}
