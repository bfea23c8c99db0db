//! Records of the cluster as a whole: its settings, its agents, and their maintenance.

use super::task_events::task_events;
use super::values::{Interners, names, quantities};
use super::{end_of, members, table, work};
use crate::save::record;
use crate::spec::{Config, Counters, Event, Recovery};
use crate::state::{Mix, OtherTimer, State, TaskKind, Tenant, Timer};
use crate::value::{Device, FrameworkIx, Slot, Span, Time};

pub(in crate::save) fn cluster<'a>(
    state: &'a State,
    interners: &mut Interners<'a>,
) -> record::Cluster<'a> {
    record::Cluster {
        config: config(&state.config),
        course: course(state),
        recovery: (state.recovery).map(|(terms, timer)| recovery(terms, end_of(state, timer))),
        pool: quantities(&state.pool),
        quota_names: names(&state.quota_names),
        roles: members::roles(state),
        frameworks: members::frameworks(state, interners),
        members: members::members(state, interners),
        agents: agents(state, interners),
        requests: work::requests(state, interners),
        tasks: work::tasks(state, interners),
        offers: work::offers(state, interners),
        filters: work::filters(state, interners),
        holds: work::holds(state),
        changed_agents: state
            .holds
            .changed()
            .iter()
            .map(|agent| agent.key())
            .collect(),
        maintenance: maintenance(state),
        past_use: members::past_use(state),
        mix: mix(&state.mix, interners),
        rescinds: state.rescinds.iter().map(rescind).collect(),
        task_events: task_events(&state.task_events),
        silences: members::silences(state),
    }
}

fn mix<'a>(mix: &'a Mix, interners: &mut Interners<'a>) -> record::Mix<'a> {
    let Mix {
        requests,
        counts,
        prices,
    } = mix;
    let mut kind = |(TaskKind { needs, constraints }, figure): &'a (TaskKind, u64)| {
        (
            quantities(needs),
            interners.constraints.add(constraints),
            *figure,
        )
    };
    record::Mix {
        requests: *requests,
        counts: counts.iter().map(&mut kind).collect(),
        prices: prices.iter().map(&mut kind).collect(),
    }
}

fn config(config: &Config) -> record::Config<'_> {
    let Config {
        agent_order,
        seed,
        min_allocatable,
        fairness,
        fairness_exclude,
        filter_gpu_agents,
        region,
        offer_timeout,
        hold_timeout,
        hold_after,
        hold_grace,
        ending_timeout,
        device_names,
        topology,
        avoid_unused,
        max_holds,
        usage_half_life,
        backfill_order,
        reclaim_for,
        min_runtime,
    } = config;
    record::Config {
        agent_order: (*agent_order).into(),
        seed: *seed,
        min_allocatable: min_allocatable.iter().map(quantities).collect(),
        fairness: (*fairness).into(),
        fairness_exclude: names(fairness_exclude),
        filter_gpu_agents: *filter_gpu_agents,
        region: region.as_deref(),
        offer_timeout: offer_timeout.get(),
        hold_timeout: *hold_timeout,
        hold_after: *hold_after,
        hold_grace: *hold_grace,
        ending_timeout: *ending_timeout,
        device_names: names(device_names),
        topology: topology.iter().map(String::as_str).collect(),
        avoid_unused: names(avoid_unused),
        max_holds: (*max_holds != usize::MAX).then_some(*max_holds as u64),
        backfill_order: (*backfill_order).into(),
        usage_half_life: usage_half_life.map(Span::as_millis),
        reclaim_for: reclaim_for.iter().map(|&reason| reason.into()).collect(),
        min_runtime: *min_runtime,
    }
}

fn course(state: &State) -> record::Course {
    // The counts of visits depend on what the index had cached, so they are not saved.
    let Counters {
        cycles,
        offers,
        filters_ended,
        agents_visited: _,
        subscriptions_visited: _,
    } = state.counters();
    record::Course {
        now: state.now.as_millis(),
        last_cycle: state.last_cycle.as_millis(),
        next_review: state.next_review.map(Time::as_millis),
        next_refresh: state.past_use.next_refresh.map(Time::as_millis),
        unsettled: state.unsettled,

        cycles,
        offers,
        policy_edition: state.policy_edition,
        filters_ended,
    }
}

fn recovery(
    Recovery {
        expected_agents,
        fraction,
        timeout,
    }: Recovery,
    end: u64,
) -> record::Recovery {
    record::Recovery {
        expected_agents: expected_agents as u64,
        fraction,
        timeout,
        end,
    }
}

fn agents<'a>(state: &'a State, interners: &mut Interners<'a>) -> record::Table<record::Agent<'a>> {
    let agents = state.agents.iter().map(|(slot, agent)| {
        let devices = agent.device_lists().iter().flat_map(|(name, list)| {
            list.iter().map(
                |Device {
                     id,
                     size,
                     attributes,
                     down,
                 }| record::Device {
                    name: name.as_str(),
                    id,
                    size: size.as_thousandths(),
                    attributes: attributes.iter().collect(),
                    down: *down,
                },
            )
        });
        let record = record::Agent {
            devices: devices.collect(),
            name: agent.name(),
            total: interners.resources.add(agent.total()),
            active: agent.is_active(),
            attributes: agent.attributes().iter().collect(),
            region: agent.region(),
            taints: interners.names.add(agent.taints()),
        };
        (state.agents.id(slot).0, record)
    });
    table(state.agents.vacancies(), agents)
}

fn maintenance(state: &State) -> Vec<record::Maintenance> {
    let windows = state.maintenance.windows().into_iter();
    Vec::from_iter(windows.map(|(agent, window, progress)| {
        let tenants = state.maintenance.tenants(agent);
        record::Maintenance {
            agent: agent.key(),
            window: window.into(),
            pending: progress.is_pending,
            awaits_end: progress.awaits_end,
            tenants: tenants.map(|each| tenant(state, each)).collect(),
        }
    }))
}

fn tenant(
    state: &State,
    (framework, tenant, is_unpolled): (FrameworkIx, &Tenant, bool),
) -> record::Tenant {
    let Tenant {
        asked,
        filter,
        answer,
    } = *tenant;
    record::Tenant {
        framework: framework.key(),
        inverse_offer: match (asked, is_unpolled) {
            (false, _) => record::InverseOffer::None,
            (true, true) => record::InverseOffer::Unpolled,
            (true, false) => record::InverseOffer::Polled,
        },
        answer: answer.map(Into::into),
        refusal: filter.map(|timer| match state.timers.get(timer) {
            Some(Timer::Other(OtherTimer::InverseFilter(filter))) => record::Refusal {
                set_after: filter.set_after,
                end: end_of(state, timer),
            },
            _ => unreachable!("a tenant holds only a live filter"),
        }),
    }
}

fn rescind(event: &Event) -> record::Rescind {
    let (agent, of) = match event {
        Event::Rescind(it) => (it.agent, record::Rescinded::Offer(it.offer.0.into())),
        Event::InverseRescind(it) => (it.agent, record::Rescinded::InverseOffer(it.window.into())),
        _ => unreachable!("only rescinds are queued"),
    };
    record::Rescind {
        agent: agent.0.into(),
        framework: event.framework().0.into(),
        of,
    }
}
