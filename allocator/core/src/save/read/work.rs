//! What members ask for, hold and refuse, from its records.

use std::num::NonZeroU64;
use std::sync::Arc;

use super::values::{Values, all, key, span, split};
use super::{agent_at, count, live, member_at, subscription_at, table};
use crate::save::{Required, record};
use crate::spec::{Alternative, Fill, Fills, Part, Request, RequestIx, Spread, Topology};
use crate::state::{
    AllocationRecord, Bar, BookedPlace, Booking, Filter, Guesser, Hold, MemberIx, OfferDetails,
    Offers, Pooled, RequestRecord, Requests, State, TaskDetails, Tasks,
};
use crate::value::{
    AgentId, AgentIx, DeviceAmounts, DeviceChoice, DeviceChoices, Lot, Result, TaskId, Time,
};

pub(super) fn requests(
    state: &mut State,
    records: record::Table<record::Request<'_>>,
    values: &Values,
) -> Result<()> {
    let requests = table(records, |record| {
        let member = subscription_at(state, record.member)?;
        let since = record.since.map(Time::from_millis);
        let filled = record.filled.map(Time::from_millis);
        let number = record.alternatives.as_ref().map(|&(number, _)| number);
        let mut specs = RequestRecord::specs_of(request(record, values)?).into_iter();
        let (spec, choice) = specs
            .find(|(_, choice)| choice.as_ref().map(|it| it.number) == number)
            .or_flaw("an alternative is missing")?;
        spec.check()?;
        let mut record = RequestRecord::new(member, spec, choice, &state.pool);
        record.since = since;
        record.filled = filled;
        Ok(record)
    })?;
    state.requests = Requests::restore(requests).or_flaw("requests clash")?;
    Ok(())
}

pub(super) fn tasks(
    state: &mut State,
    records: record::Table<record::Task<'_>>,
    values: &Values,
) -> Result<()> {
    let tasks = table(records, |record| {
        let split = split(
            &values.resources.get_some(record.resources)?,
            &record.pooled,
        )?;
        let details = TaskDetails {
            pooled: Pooled::of(&split),
            key: key(record.key)?,
            started: Time::from_millis(record.started),
            duration: record.duration.map(span).transpose()?,
            group: (record.group.map(|at| values.groups.get(at).map(Box::new))).transpose()?,
            origin: record.origin.map(|at| values.origins.get(at)).transpose()?,
            priority: record.priority,
            preemptible: record.preemptible,
            ending_since: record.ending_since.map(Time::from_millis),
            guess: record.guess.map(span).transpose()?,
            shield: record.shield.map(span).transpose()?,
        };
        let agent = agent_at(state, record.agent)?;
        let member = member_at(state, record.member)?;
        Ok(AllocationRecord::new(
            agent,
            member,
            Lot {
                resources: split.local,
                devices: on_devices(state, agent, record.devices)?,
            },
            details,
        ))
    })?;
    state.tasks = Tasks::restore(tasks).or_flaw("tasks clash")?;
    Ok(())
}

pub(super) fn offers(
    state: &mut State,
    records: record::Table<record::Offer>,
    values: &Values,
) -> Result<()> {
    let offers = table(records, |record| {
        let agent = agent_at(state, record.agent)?;
        let member = subscription_at(state, record.member)?;
        let fills = record
            .fills
            .into_iter()
            .map(|each| fill(state, (agent, member), each, values));
        let fills = Some(fills.collect::<Result<Fills>>()?).filter(|fills| !fills.is_empty());
        let details = OfferDetails::new(
            fills.map(Into::into),
            Time::from_millis(record.made),
            record.polled,
        );
        Ok(AllocationRecord::new(
            agent,
            member,
            Lot {
                resources: values.resources.get_some(record.resources)?,
                devices: on_devices(state, agent, record.devices)?,
            },
            details,
        ))
    })?;
    state.offers = Offers::restore(offers).or_flaw("offers clash")?;

    for offer in Vec::from_iter(state.offers.iter().map(|(offer, _)| offer)) {
        state
            .offers
            .set_timeout(&mut state.timers, offer, state.config.offer_timeout.get());
    }
    Ok(())
}

pub(super) fn filters(
    state: &mut State,
    records: Vec<record::Filter>,
    values: &Values,
) -> Result<()> {
    records.into_iter().try_for_each(|record| {
        let filter = Filter {
            agent: agent_at(state, record.agent)?,
            member: subscription_at(state, record.member)?,
            resources: values.resources.get_some(record.resources)?,
            set_after: count(record.refusal.set_after)?,
        };
        let ended = state
            .filters
            .set(&mut state.timers, filter, record.refusal.end);
        (ended == 0).or_flaw("a filter would have ended an older one")
    })
}

pub(super) fn holds(state: &mut State, records: Vec<record::Hold>) -> Result<()> {
    for record in records {
        let request = live(
            record.request,
            |slot| state.requests.get(slot),
            "a request is missing",
        )?;
        (state.holds.get(request).is_none()).or_flaw("a request has two holds")?;
        let place = |record: record::BookedPlace| {
            Ok(BookedPlace {
                agent: AgentId(record.agent.handle()?),
                part: part_of(state, request, record.part)?,
                count: record.count,
            })
        };
        let bar = |(member, until): (Option<_>, u64)| {
            let member = member.map(|slot| member_at(state, slot)).transpose()?;
            Ok(Bar {
                guesser: member.map_or(Guesser::Newcomers, Guesser::Member),
                until: Time::from_millis(until),
            })
        };
        let victims = |victims| all(victims, |task: record::Id| task.handle().map(TaskId));
        let mut hold = Hold {
            request,
            victims: record.victims.map(victims).transpose()?,
            began: Time::from_millis(record.began),
            booking: Booking {
                places: all(record.places, place)?,
                start: record.start.map(Time::from_millis),
                promise: Time::from_millis(record.promise),
                reviewed: Time::from_millis(record.reviewed),
                stays_until: Time::from_millis(record.stays_until),
                absent_since: record.absent_since.map(Time::from_millis),
                bars: all(record.bars, bar)?,
            },
            timeout: None,
        };
        hold.set_timeout(&mut state.timers, state.config.hold_timeout);
        state.holds.insert(hold);
    }
    Ok(())
}

fn request(record: record::Request<'_>, values: &Values) -> Result<Request> {
    let part = |record: record::Part<'_>| {
        Ok(Part {
            name: record.name.map(key).transpose()?,
            shape: values.resources.get(record.shape)?,
            count: record.count,
            min_count: record.min_count,
            constraints: values.constraints.get(record.constraints)?,
            devices: choices(record.devices, values)?,
        })
    };
    let alternative = |record: record::Alternative<'_>| {
        Ok(Alternative {
            shape: record
                .shape
                .map(|at| values.resources.get(at))
                .transpose()?,
            constraints: record
                .constraints
                .map(|at| values.constraints.get(at))
                .transpose()?,
            devices: record.devices.map(|it| choices(it, values)).transpose()?,
            duration: record.duration.map(span).transpose()?,
        })
    };
    let has_names = record.parts.iter().all(|part| part.name.is_some());
    (has_names || record.parts.len() == 1).or_flaw("one of several parts has no name")?;
    let request = Request {
        key: key(record.key)?,
        parts: record.parts.into_iter().map(part).collect::<Result<_>>()?,
        constraints: values.constraints.get(record.constraints)?,
        devices: choices(record.devices, values)?,
        alternatives: all(record.alternatives.unwrap_or_default().1, alternative)?,
        gang: record.gang,
        hold: record.hold,
        not_before: record.not_before.map(Time::from_millis),
        may_preempt: record.may_preempt,
        preemptible: record.preemptible,
        priority: record.priority,
        min_count: record.min_count,
        tolerates: values.names.get(record.tolerates)?,
        topology: record.topology.map(topology).map(Arc::new),
        duration: record.duration.map(span).transpose()?,
    };
    request.check_alternatives().map(|()| request)
}

fn topology(record: record::Topology<'_>) -> Topology {
    Topology {
        within: record.within.map(Into::into),
        near: record.near.into_iter().map(Into::into).collect(),
        spread: (record.spread)
            .map(|(attribute, at_most)| Spread::over(attribute).at_most(at_most)),
    }
}

fn fill(
    state: &State,
    (agent, member): (AgentIx, MemberIx),
    record: record::Fill,
    values: &Values,
) -> Result<Fill> {
    let handle = record.request.handle()?;
    // An offer outlives a request that is replaced by one of another shape.
    if let Some(request) = state.requests.slot(handle) {
        part_of(state, request, record.part)?;
        (state.requests[request].member == member).or_flaw("an offer fills another's request")?;
    }
    (1..=u32::MAX.into())
        .contains(&record.count)
        .or_flaw("a fill has too few or too many tasks")?;
    let devices = all(record.devices, |amounts| on_devices(state, agent, amounts))?;
    let table = state.agents[agent]
        .devices()
        .filter(|_| !devices.is_empty());
    Ok(Fill {
        devices: table.map(|table| Box::new((table.clone(), devices))),
        handle,
        part: record.part,
        origin: values.origins.get(record.origin)?,
        count: record.count,
        in_gang: record.in_gang,
        gang_size: record.gang_size.and_then(NonZeroU64::new),
        shield: record.shield.map(span).transpose()?,
    })
}

fn part_of(state: &State, request: RequestIx, part: u8) -> Result<u8> {
    let parts = &state.requests[request].spec.parts;
    parts
        .get(usize::from(part))
        .map(|_| part)
        .or_flaw("a part is missing")
}

fn choices(records: Vec<record::DeviceChoice<'_>>, values: &Values) -> Result<DeviceChoices> {
    records
        .into_iter()
        .try_fold(DeviceChoices::ANY, |all, (name, constraints, same)| {
            let choice = DeviceChoice {
                constraints: values.constraints.get(constraints)?,
                same: same.map(Into::into),
            };
            Ok(all.with(name, choice))
        })
}

fn on_devices(
    state: &State,
    agent: AgentIx,
    amounts: record::DeviceAmounts,
) -> Result<DeviceAmounts> {
    let devices = state.agents[agent].devices();
    (amounts.is_empty() || devices.is_some_and(|it| it.could_be(&amounts)))
        .or_flaw("a device is missing")?;
    Ok(amounts.into_iter().collect())
}
