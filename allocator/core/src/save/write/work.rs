//! Records of what members ask for, hold and refuse.

use std::num::NonZeroU64;

use super::table;
use super::values::Pools;
use crate::save::record;
use crate::spec::{Fill, Part, Request, Topology};
use crate::state::{Filter, Hold, Pin, RequestRecord, Site, State, TaskDetails};
use crate::value::{Slot, Span, Time};

pub(super) fn requests<'a>(
    state: &'a State,
    pools: &mut Pools<'a>,
) -> record::Table<record::Request<'a>> {
    let requests = state
        .requests
        .iter()
        .map(|(slot, record)| (state.requests.handle(slot), request(record, pools)));
    table(state.requests.vacancies(), requests)
}

pub(super) fn tasks<'a>(
    state: &'a State,
    pools: &mut Pools<'a>,
) -> record::Table<record::Task<'a>> {
    let tasks = state.tasks.iter().map(|(slot, task)| {
        let TaskDetails {
            key,
            started,
            duration,
            group,
            origin,
            priority,
            preemptible,
            ending,
        } = &task.details;
        let record = record::Task {
            agent: task.agent.key(),
            member: task.member.key(),
            resources: pools.resources.add(&task.resources),
            key: key.into(),
            started: started.as_millis(),
            duration: duration.map(Span::as_millis),
            group: group.as_deref().map(|group| pools.groups.add(group)),
            origin: origin.as_deref().map(|origin| pools.origins.add(origin)),
            priority: *priority,
            preemptible: *preemptible,
            ending: *ending,
        };
        (state.tasks.handle(slot), record)
    });
    table(state.tasks.vacancies(), tasks)
}

pub(super) fn offers<'a>(state: &'a State, pools: &mut Pools<'a>) -> record::Table<record::Offer> {
    let offers = state.offers.iter().map(|(slot, offer)| {
        let record = record::Offer {
            agent: offer.agent.key(),
            member: offer.member.key(),
            resources: pools.resources.add(&offer.resources),
            fills: Vec::from_iter(offer.details.fills().iter().map(|each| fill(each, pools))),
            made: offer.details.made.as_millis(),
            polled: offer.details.polled,
        };
        (state.offers.handle(slot), record)
    });
    table(state.offers.vacancies(), offers)
}

pub(super) fn filters<'a>(state: &'a State, pools: &mut Pools<'a>) -> Vec<record::Filter> {
    let filters = state.filters.in_order(&state.timers);
    Vec::from_iter(filters.map(|(filter, end)| {
        let Filter {
            agent,
            member,
            ref resources,
            set_after,
        } = *filter;
        record::Filter {
            member: member.key(),
            agent: agent.key(),
            resources: pools.resources.add(resources),
            refusal: record::Refusal { set_after, end },
        }
    }))
}

pub(super) fn holds(state: &State) -> Vec<record::Hold> {
    let pin = |&Pin { agent, part, count }: &Pin| record::Pin {
        agent: agent.0.into(),
        part,
        count,
    };
    Vec::from_iter(state.holds.iter().map(|hold| {
        let Hold {
            request,
            timeout: _,
            pins,
            victims,
            began,
            site,
        } = hold;
        let Site {
            agents,
            start,
            reviews,
        } = site;
        record::Hold {
            request: request.key(),
            began: began.as_millis(),

            pins: pins.as_ref().map(|pins| pins.iter().map(pin).collect()),
            victims: victims.iter().map(|task| task.0.into()).collect(),
            agents: agents.iter().map(|agent| agent.0.into()).collect(),
            booked_start: start.map(Time::as_millis),
            reviews: *reviews,
        }
    }))
}

fn request<'a>(record: &'a RequestRecord, pools: &mut Pools<'a>) -> record::Request<'a> {
    let Request {
        key,
        parts,
        constraints,
        gang,
        hold,
        priority,
        min_count,
        tolerates,
        topology: layout,
        duration,
    } = &record.spec;
    record::Request {
        member: record.member.key(),
        since: record.since.map(|since| since.as_millis()),
        key: key.into(),
        parts: parts.iter().map(|each| part(each, pools)).collect(),
        constraints: pools.constraints.add(constraints),
        gang: *gang,
        hold: *hold,
        priority: *priority,
        min_count: *min_count,
        tolerates: pools.names.add(tolerates),
        topology: layout.as_deref().map(topology),
        duration: duration.map(Span::as_millis),
    }
}

fn part<'a>(part: &'a Part, pools: &mut Pools<'a>) -> record::Part<'a> {
    let Part {
        name,
        shape,
        count,
        min_count,
        constraints,
    } = part;
    record::Part {
        name: name.as_ref().map(Into::into),
        shape: pools.resources.add(shape),
        count: *count,
        min_count: *min_count,
        constraints: pools.constraints.add(constraints),
    }
}

fn topology(
    Topology {
        within,
        near,
        spread,
    }: &Topology,
) -> record::Topology<'_> {
    record::Topology {
        within: within.as_deref(),
        near: near.iter().map(String::as_str).collect(),
        spread: spread
            .as_ref()
            .map(|spread| (&*spread.attribute, spread.at_most)),
    }
}

fn fill<'a>(fill: &'a Fill, pools: &mut Pools<'a>) -> record::Fill {
    let Fill {
        handle,
        part,
        ref origin,
        count,
        in_gang,
        gang_size,
    } = *fill;
    record::Fill {
        request: handle.into(),
        part,
        origin: pools.origins.add(origin),
        count,
        in_gang,
        gang_size: gang_size.map(NonZeroU64::get),
    }
}
