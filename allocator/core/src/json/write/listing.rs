//! The items of a list, with the fields of the calls that made them.
//!
//! They have dozens of fields that may be absent, so each is built as a value, and loses those that
//! say nothing.

use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::devices::{self, IdFields};
use super::notice::OfferFields;
use super::values::{AsText, Thousandths, WindowFields, groups, some, without_blanks};
use crate::command::{ArrivingTask, Item, ListedAgent, ListedRequest, ListedRole};
use crate::json::read::CAPABILITIES;
use crate::view::listing::PageCursor;
use crate::{Framework, Part, Request, Spread, Subscription};

pub(super) fn page<'a>(list: &'a [Item], next: Option<&'a PageCursor>) -> impl Serialize {
    #[derive(Serialize)]
    struct PageFields<'a> {
        list: &'a [Item],
        #[serde(skip_serializing_if = "Option::is_none")]
        next: Option<AsText<&'a PageCursor>>,
    }
    let next = next.map(AsText);
    PageFields { list, next }
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = match self {
            Self::Offer(offer) => return OfferFields::from(offer).serialize(serializer),
            Self::Agent(listed) => agent(listed),
            Self::Framework { spec, active } => framework(spec, *active),
            Self::Role(listed) => role(listed),
            Self::Request(listed) => request(listed),
            Self::Task {
                agent,
                running,
                ending,
            } => task(agent, running, *ending),
            Self::Filter {
                agent,
                framework,
                role,
                resources,
                until,
            } => json!({
                "agent": agent,
                "framework": framework,
                "role": AsText(role),
                "resources": AsText(resources),
                "until": Thousandths::from(*until),
            }),
        };
        without_blanks(fields).serialize(serializer)
    }
}

fn agent(agent: &ListedAgent) -> Value {
    json!({
        "agent": agent.name,
        "resources": AsText(&agent.total),
        "attributes": AsText(&agent.attributes),
        "region": agent.region,
        "taints": some(&agent.taints),
        "active": agent.active,
        "free": AsText(&agent.free),
        "devices": devices::of_agent(&agent.devices),
        "maintenance": agent.maintenance.map(WindowFields::from),
    })
}

fn framework(spec: &Framework, active: bool) -> Value {
    let subscriptions = || spec.subscriptions.values();
    let by_role = |field: &dyn Fn(&Subscription) -> Value| {
        let fields = subscriptions().map(|it| (it.role.to_string(), field(it)));
        let fields = Map::from_iter(fields.filter(|(_, field)| !field.is_null()));
        (!fields.is_empty()).then_some(fields)
    };
    let sizes = |it: &Subscription| {
        json!((it.min_allocatable.as_ref()).map(|sizes| Vec::from_iter(sizes.iter().map(AsText))))
    };
    let capabilities = CAPABILITIES
        .iter()
        .filter(|(_, it)| spec.capabilities.has(*it));
    json!({
        "framework": spec.name,
        "roles": Vec::from_iter(subscriptions().map(|it| it.role.as_str())),
        "suppressed": some(subscriptions().filter(|it| it.suppressed).map(|it| it.role.as_str())),
        "capabilities": some(capabilities.map(|(name, _)| name)),
        "min_allocatable": by_role(&sizes),
        "constraints": by_role(&|it| groups(&it.constraints)),
        "on_request": spec.on_request,
        "tolerates": some(spec.tolerates.iter()),
        "active": active,
    })
}

fn role(role: &ListedRole) -> Value {
    let counts = role.resource_seconds.iter();
    let counts = Map::from_iter(counts.map(|(name, count)| (name.clone(), json!(count))));
    json!({
        "role": AsText(&role.role),
        "weight": role.weight,
        "tier": (role.tier != 0).then_some(role.tier),
        "guarantees": AsText(&role.quota.guarantees),
        "limits": AsText(&role.quota.limits),
        "lend": role.quota.lend,
        "share": role.share,
        "held": AsText(&role.held),
        "consumed": AsText(&role.consumed),
        "past_use": AsText(&role.past_use),
        "resource_seconds": (!counts.is_empty()).then_some(counts),
    })
}

fn request(listed: &ListedRequest) -> Value {
    // The pattern has no `..`, so that a new field cannot be forgotten here.
    let Request {
        key,
        parts,
        constraints,
        devices,
        alternatives,
        gang,
        hold,
        preemptible,
        may_preempt,
        priority,
        min_count,
        tolerates,
        topology,
        duration,
        not_before,
    } = &listed.spec;
    let only = parts.first().filter(|part| part.name.is_none());
    let topology = topology.as_deref();
    let held = listed.hold.as_ref();
    json!({
        "framework": listed.framework,
        "role": AsText(&listed.role),
        "request": AsText(key),
        "resources": only.map(|part| AsText(&part.shape)),
        "count": only.map(|part| part.count),
        "parts": some(parts.iter().filter(|_| only.is_none()).map(part)),
        "min_count": min_count,
        "alternatives": some(alternatives.iter().map(alternative)),
        "gang": gang,
        "hold": hold,
        "preemptible": (!preemptible).then_some(false),
        "may_preempt": (!may_preempt).then_some(false),
        "constraints": groups(constraints),
        "devices": devices::choices(devices),
        "priority": priority,
        "within": topology.map(|it| &it.within),
        "near": topology.map(|it| some(&it.near)),
        "spread": topology.map(|it| it.spread.as_ref().map(spread)),
        "tolerates": some(tolerates.iter()),
        "duration": duration.map(|span| Thousandths::from(Duration::from(span))),
        "not_before": not_before.map(Thousandths::from),
        "on_offer": listed.on_offer,
        "waiting_since": listed.since.map(Thousandths::from),
        "holding_since": held.map(|it| Thousandths::from(it.began)),
        "pinned": held.map(|it| it.pinned),
        "agents": held.map(|it| &it.agents),
        "expected_start": held.map(|it| it.expected_start.map(Thousandths::from)),
    })
}

fn part(part: &Part) -> Value {
    without_blanks(json!({
        "part": part.name.as_ref().map(AsText),
        "resources": AsText(&part.shape),
        "count": part.count,
        "min_count": part.min_count,
        "constraints": groups(&part.constraints),
        "devices": devices::choices(&part.devices),
    }))
}

fn alternative(alternative: &crate::Alternative) -> Value {
    // An empty value is written out, since it still overrides the request's own.
    let or = |fields: Value, empty: Value| if fields.is_null() { empty } else { fields };
    without_blanks(json!({
        "resources": alternative.shape.as_ref().map(AsText),
        "constraints": alternative.constraints.as_ref().map(|it| or(groups(it), json!([]))),
        "devices": alternative.devices.as_ref().map(|it| or(devices::choices(it), json!({}))),
        "duration": alternative.duration.map(|span| Thousandths::from(Duration::from(span))),
    }))
}

fn spread(spread: &Spread) -> Value {
    let at_most = Some(spread.at_most).filter(|&most| most < u64::MAX);
    without_blanks(json!({"attribute": spread.attribute, "at_most": at_most}))
}

fn task(agent: &str, running: &ArrivingTask, ending: bool) -> Value {
    let task = &running.task;
    json!({
        "task": AsText(&task.name),
        "agent": agent,
        "framework": running.framework,
        "role": AsText(&running.role),
        "resources": AsText(&task.resources),
        "started": running.started.map(Thousandths::from),
        "preemptible": task.preemptible,
        "group": task.group.as_ref().map(AsText),
        "request": task.request.as_ref().map(AsText),
        "part": task.part.as_ref().map(AsText),
        "priority": task.priority,
        "duration": task.duration.map(Thousandths::from),
        "devices": (!task.devices.is_empty()).then_some(IdFields(&task.devices)),
        "ending": ending,
    })
}
