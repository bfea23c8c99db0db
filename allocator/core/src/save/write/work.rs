//! Records of what members ask for, hold and refuse.

use std::num::NonZeroU64;

use super::table;
use super::values::Interners;
use crate::save::record;
use crate::spec::{Alternative, Fill, Part, Request, Topology};
use crate::state::{
    Bar, BookedPlace, Booking, Filter, Guesser, Hold, RequestRecord, State, TaskDetails,
};
use crate::value::{DeviceChoices, Resource, Resources, Slot, Span, Time};

pub(super) fn requests<'a>(
    state: &'a State,
    interners: &mut Interners<'a>,
) -> record::Table<record::Request<'a>> {
    let requests = state
        .requests
        .iter()
        .map(|(slot, record)| (state.requests.handle(slot), request(record, interners)));
    table(state.requests.vacancies(), requests)
}

pub(super) fn tasks<'a>(
    state: &'a State,
    interners: &mut Interners<'a>,
) -> record::Table<record::Task<'a>> {
    let tasks = state.tasks.iter().map(|(slot, task)| {
        let TaskDetails {
            key,
            started,
            duration,
            group,
            origin,
            pooled: _,
            priority,
            preemptible,
            ending_since,
            guess,
            shield,
        } = &task.details;
        let record = record::Task {
            agent: task.agent.key(),
            member: task.member.key(),
            resources: interners.resources.add(task.whole()),
            pooled: task
                .pooled()
                .into_iter()
                .flat_map(Resources::iter)
                .map(Resource::name)
                .collect(),
            devices: task.devices.as_slice().into(),
            key: key.into(),
            started: started.as_millis(),
            duration: duration.map(Span::as_millis),
            group: group.as_deref().map(|group| interners.groups.add(group)),
            origin: origin
                .as_deref()
                .map(|origin| interners.origins.add(origin)),
            priority: *priority,
            preemptible: *preemptible,
            ending_since: ending_since.map(Time::as_millis),
            guess: guess.map(Span::as_millis),
            shield: shield.map(Span::as_millis),
        };
        (state.tasks.handle(slot), record)
    });
    table(state.tasks.vacancies(), tasks)
}

pub(super) fn offers<'a>(
    state: &'a State,
    interners: &mut Interners<'a>,
) -> record::Table<record::Offer> {
    let offers = state.offers.iter().map(|(slot, offer)| {
        let record = record::Offer {
            agent: offer.agent.key(),
            member: offer.member.key(),
            resources: interners.resources.add(&offer.resources),
            fills: Vec::from_iter(
                offer
                    .details
                    .fills()
                    .iter()
                    .map(|each| fill(each, interners)),
            ),
            devices: offer.devices.as_slice().into(),
            made: offer.details.made.as_millis(),
            polled: offer.details.polled,
        };
        (state.offers.handle(slot), record)
    });
    table(state.offers.vacancies(), offers)
}

pub(super) fn filters<'a>(state: &'a State, interners: &mut Interners<'a>) -> Vec<record::Filter> {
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
            resources: interners.resources.add(resources),
            refusal: record::Refusal { set_after, end },
        }
    }))
}

pub(super) fn holds(state: &State) -> Vec<record::Hold> {
    let place = |&BookedPlace { agent, part, count }: &BookedPlace| record::BookedPlace {
        agent: agent.0.into(),
        part,
        count,
    };
    let bar = |&Bar { guesser, until }: &Bar| match guesser {
        Guesser::Member(member) => (Some(member.key()), until.as_millis()),
        Guesser::Newcomers => (None, until.as_millis()),
    };
    Vec::from_iter(state.holds.iter().map(|hold| {
        let Hold {
            request,
            timeout: _,
            victims,
            began,
            booking,
        } = hold;
        let Booking {
            places,
            start,
            promise,
            reviewed,
            stays_until,
            absent_since,
            bars,
        } = booking;
        record::Hold {
            request: request.key(),
            began: began.as_millis(),
            victims: (victims.as_ref()).map(|all| all.iter().map(|task| task.0.into()).collect()),
            places: places.iter().map(place).collect(),
            start: start.map(Time::as_millis),
            promise: promise.as_millis(),
            reviewed: reviewed.as_millis(),
            stays_until: stays_until.as_millis(),
            absent_since: absent_since.map(Time::as_millis),
            bars: bars.iter().map(bar).collect(),
        }
    }))
}

fn request<'a>(record: &'a RequestRecord, interners: &mut Interners<'a>) -> record::Request<'a> {
    let Request {
        key,
        parts,
        constraints,
        devices,
        alternatives,
        gang,
        hold: _,
        preemptible,
        may_preempt,
        priority,
        min_count,
        tolerates,
        topology: layout,
        duration,
        not_before,
    } = record
        .choice
        .as_ref()
        .map_or(&record.spec, |choice| &choice.asked);
    let all = Vec::from_iter(alternatives.iter().map(|each| alternative(each, interners)));
    let counted = parts.iter().zip(&record.spec.parts);
    record::Request {
        alternatives: record.alternative().map(|number| (number, all)),
        member: record.member.key(),
        since: record.since.map(|since| since.as_millis()),
        key: key.into(),
        parts: counted
            .map(|(each, own)| record::Part {
                count: own.count,
                ..part(each, interners)
            })
            .collect(),
        constraints: interners.constraints.add(constraints),
        devices: choices(devices, interners),
        gang: *gang,
        hold: record.spec.hold,
        not_before: not_before.map(Time::as_millis),
        may_preempt: *may_preempt,
        preemptible: *preemptible,
        filled: record.filled.map(Time::as_millis),
        priority: *priority,
        min_count: *min_count,
        tolerates: interners.names.add(tolerates),
        topology: layout.as_deref().map(topology),
        duration: duration.map(Span::as_millis),
    }
}

fn part<'a>(part: &'a Part, interners: &mut Interners<'a>) -> record::Part<'a> {
    let Part {
        name,
        shape,
        count,
        min_count,
        constraints,
        devices,
    } = part;
    record::Part {
        name: name.as_ref().map(Into::into),
        shape: interners.resources.add(shape),
        count: *count,
        min_count: *min_count,
        constraints: interners.constraints.add(constraints),
        devices: choices(devices, interners),
    }
}

fn alternative<'a>(
    alternative: &'a Alternative,
    interners: &mut Interners<'a>,
) -> record::Alternative<'a> {
    let Alternative {
        shape,
        constraints,
        devices,
        duration,
    } = alternative;
    record::Alternative {
        shape: shape.as_ref().map(|shape| interners.resources.add(shape)),
        constraints: constraints.as_ref().map(|it| interners.constraints.add(it)),
        devices: devices.as_ref().map(|it| choices(it, interners)),
        duration: duration.map(Span::as_millis),
    }
}

fn choices<'a>(
    choices: &'a DeviceChoices,
    interners: &mut Interners<'a>,
) -> Vec<record::DeviceChoice<'a>> {
    let each = choices.iter().map(|(name, it)| {
        (
            name.as_str(),
            interners.constraints.add(&it.constraints),
            it.same.as_deref(),
        )
    });
    each.collect()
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

fn fill<'a>(fill: &'a Fill, interners: &mut Interners<'a>) -> record::Fill {
    let Fill {
        handle,
        part,
        ref origin,
        count,
        in_gang,
        gang_size,
        shield,
        devices: _,
    } = *fill;
    record::Fill {
        request: handle.into(),
        part,
        origin: interners.origins.add(origin),
        count,
        in_gang,
        devices: fill
            .device_amounts()
            .iter()
            .map(|it| it.as_slice().into())
            .collect(),
        gang_size: gang_size.map(NonZeroU64::get),
        shield: shield.map(Span::as_millis),
    }
}
