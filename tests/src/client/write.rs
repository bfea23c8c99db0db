//! Each call in the form that `docs/calls.md` gives it.
//!
//! Specs are taken apart field by field, so that a new field does not compile until it is written.

use std::collections::BTreeMap;
use std::time::Duration;

use offerwheel::json::{self, Session};
use offerwheel::{Answer, Operation, Role, Time};
use serde_json::{Value, json};

use crate::call::{
    AcceptSpec, AgentSpec, AlternativeSpec, Call, ChoiceSpec, ConstraintsSpec, DeviceSpec,
    FrameworkSpec, Member, OfferName, PartSpec, QuotaSpec, RequestSpec, RunningSpec, SpreadSpec,
    SubscriptionSpec, TaskSpec, TestSpec,
};
use crate::driver::config;
use crate::task_keys::task_number;

#[rustfmt::skip]
pub(super) fn call(call: &Call, session: &Session) -> Value {
    let (name, fields) = match call {
        Call::Configure(settings) => ("configure", value(json::Call::configure(&config(settings)))),
        Call::AddAgent(spec) => ("add_agent", agent(spec)),
        Call::UpdateAgent { agent, resources, attributes, taints, devices } => ("update_agent", json!({
            "agent": agent,
            "resources": text(resources),
            "attributes": text(attributes),
            "taints": taints,
            "devices": device_list(devices),
        })),
        Call::RemoveAgent(name) => ("remove_agent", json!({"agent": name})),
        Call::ActivateAgent(name) => ("activate_agent", json!({"agent": name})),
        Call::DeactivateAgent(name) => ("deactivate_agent", json!({"agent": name})),
        Call::Operate(name, list) => ("operate", json!({"agent": name, "operations": operations(list)})),
        Call::AddTask(name, spec) => ("add_task", joined(json!({"agent": name}), running(spec))),
        Call::AddFramework(spec) => ("add_framework", framework(spec)),
        Call::UpdateFramework(spec) => ("update_framework", framework(spec)),
        Call::RemoveFramework(name) => ("remove_framework", json!({"framework": name})),
        Call::ActivateFramework(name) => ("activate_framework", json!({"framework": name})),
        Call::DeactivateFramework(name) => ("deactivate_framework", json!({"framework": name})),
        Call::Suppress(name, roles) => ("suppress", json!({"framework": name, "roles": texts(roles)})),
        Call::Revive(name, roles) => ("revive", json!({"framework": name, "roles": texts(roles)})),
        Call::SetWeight(role, weight) => ("set_weight", json!({"role": role.as_str(), "weight": weight})),
        Call::SetQuota(role, spec) => ("set_quota", joined(json!({"role": role.as_str()}), quota(spec))),
        Call::SetPolicy { weights, quotas, tiers } => ("set_policy", policy(weights, quotas, tiers)),
        Call::SetPool(amounts) => ("set_pool", json!({"resources": amounts.to_string()})),
        Call::Request(owner, spec) => ("request", joined(member(owner), request(spec))),
        Call::Allocate => ("allocate", json!({})),
        Call::Decline(name, refuse) => ("decline", answer(name, *refuse, session)),
        Call::Accept(spec) => ("accept", accept(spec, session)),
        Call::AcceptAll(specs) => ("accept_all", json!({
            "accepts": Value::from_iter(specs.iter().map(|spec| accept(spec, session))),
        })),
        Call::Launch(names) => ("launch", json!({
            "offers": Value::from_iter(names.iter().map(|name| offer_number(name, session))),
        })),
        Call::Release(key) => ("release", json!({"task": task_name(*key, session)})),
        Call::Resize(key, resources) => ("resize", json!({
            "task": task_name(*key, session),
            "resources": resources.to_string(),
        })),
        Call::SetEnding(key, ending) => ("set_ending", json!({"task": task_name(*key, session), "ending": ending})),
        Call::SetDuration(key, duration) => ("set_duration", json!({
            "task": task_name(*key, session),
            "duration": seconds(*duration),
        })),
        // A session advances by itself, so this reads what advancing is for.
        Call::Advance => ("past_use", json!({})),
        Call::SetPastUse(role, amounts) => ("set_past_use", json!({
            "role": role.as_str(),
            "past_use": amounts.to_string(),
        })),
        Call::SetMaintenance(name, window) => ("set_maintenance", json!({
            "agent": name,
            "start": window.start().as_secs_f64(),
            "duration": seconds(window.duration()),
        })),
        Call::ClearMaintenance(name) => ("clear_maintenance", json!({"agent": name})),
        Call::AnswerInverseOffer { agent, framework, answer, refuse } => ("answer_inverse_offer", json!({
            "agent": agent,
            "framework": framework,
            "accept": *answer == Answer::Accept,
            "refuse_seconds": refuse.as_secs_f64(),
        })),
        Call::Recover { expected, fraction, timeout } => ("recover", json!({
            "expected_agents": expected,
            "fraction": fraction,
            "timeout": timeout.as_secs_f64(),
        })),
    };
    joined(fields, json!({"call": name}))
}

#[rustfmt::skip]
fn agent(spec: &AgentSpec) -> Value {
    let AgentSpec { name, resources, attributes, region, tasks, taints, overcommitted, devices } = spec;
    json!({
        "agent": name,
        "resources": resources.to_string(),
        "attributes": attributes.to_string(),
        "region": region,
        "tasks": Value::from_iter(tasks.iter().map(running)),
        "taints": taints,
        "overcommitted": overcommitted,
        "devices": device_list(devices),
    })
}

#[rustfmt::skip]
fn device_list(list: &Option<Vec<DeviceSpec>>) -> Option<Value> {
    let device = |DeviceSpec { id, size, attributes, down }: &DeviceSpec| json!({
        "id": id,
        "size": *size as f64 / 1000.0,
        "attributes": attributes.to_string(),
        "down": down,
    });
    Some(json!({"gpus": Value::from_iter(list.as_ref()?.iter().map(device))}))
}

fn choice(spec: &Option<ChoiceSpec>) -> Option<Value> {
    let ChoiceSpec { constraints, same } = spec.as_ref()?;
    Some(json!({"gpus": {"constraints": groups(constraints), "same": same}}))
}

#[rustfmt::skip]
fn alternative(AlternativeSpec { shape, constraints, devices, duration }: &AlternativeSpec) -> Value {
    json!({
        "resources": text(shape),
        "constraints": groups(constraints),
        "devices": choice(devices),
        "duration": seconds(*duration),
    })
}

#[rustfmt::skip]
fn framework(spec: &FrameworkSpec) -> Value {
    let FrameworkSpec { name, roles, capabilities, on_request, tolerates } = spec;
    let mut suppressed_roles = Vec::new();
    let mut minimums = BTreeMap::new();
    let mut tests = BTreeMap::new();
    for SubscriptionSpec { role, suppressed, min_allocatable, constraints } in roles {
        suppressed_roles.extend(suppressed.then_some(role.as_str()));
        minimums.extend(texts(min_allocatable).map(|list| (role.as_str(), list)));
        tests.extend(groups(constraints).map(|groups| (role.as_str(), groups)));
    }
    json!({
        "framework": name,
        "roles": Value::from_iter(roles.iter().map(|it| it.role.as_str())),
        "suppressed": suppressed_roles,
        "min_allocatable": minimums,
        "constraints": tests,
        "capabilities": Value::from_iter(capabilities.iter().map(|it| format!("{it:?}").to_lowercase())),
        "on_request": on_request,
        "tolerates": tolerates,
    })
}

fn policy(weights: &[(Role, f64)], quotas: &[(Role, QuotaSpec)], tiers: &[(Role, i32)]) -> Value {
    let mut roles = Value::from_iter(
        quotas
            .iter()
            .map(|(role, spec)| (role.as_str(), quota(spec))),
    );
    for (role, weight) in weights {
        roles[role.as_str()]["weight"] = json!(weight);
    }
    for (role, tier) in tiers {
        roles[role.as_str()]["tier"] = json!(tier);
    }
    json!({"roles": roles})
}

#[rustfmt::skip]
fn quota(QuotaSpec { guarantees, limits, lend }: &QuotaSpec) -> Value {
    json!({"guarantees": guarantees.to_string(), "limits": limits.to_string(), "lend": lend})
}

#[rustfmt::skip]
fn request(spec: &RequestSpec) -> Value {
    let RequestSpec {
        key, parts, constraints, gang, hold, protected, priority, within, near, spread, tolerates,
        duration, devices, alternatives, never_preempts, not_before,
    } = spec;
    let part = |PartSpec { name, shape, count, min_count, constraints, devices }: &PartSpec| {
        let size = json!({"resources": shape.to_string(), "count": count, "min_count": min_count});
        match text(name) {
            Some(name) => joined(size, json!({
                "part": name,
                "constraints": groups(constraints),
                "devices": choice(devices),
            })),
            None => size,
        }
    };
    let spread = spread.as_ref().map(|SpreadSpec { attribute, at_most }| {
        json!({"attribute": attribute, "at_most": at_most})
    });
    let size = match spec.has_named_parts() {
        true => json!({"parts": Value::from_iter(parts.iter().map(part))}),
        false => part(&parts[0]),
    };
    joined(size, json!({
        "request": key.to_string(),
        "constraints": groups(constraints),
        "gang": gang,
        "hold": hold,
        "preemptible": !protected,
        "may_preempt": !never_preempts,
        "not_before": not_before.map(Time::as_secs_f64),
        "priority": priority,
        "within": within,
        "near": near,
        "spread": spread,
        "devices": choice(devices),
        "alternatives": Value::from_iter(alternatives.iter().map(alternative)),
        "tolerates": tolerates,
        "duration": seconds(*duration),
    }))
}

#[rustfmt::skip]
fn groups(constraints: &Option<ConstraintsSpec>) -> Option<Value> {
    let test = |TestSpec { attribute, op, value }: &TestSpec| {
        json!({"attribute": attribute, "op": op, "value": (*op != "exists").then_some(value)})
    };
    let groups = constraints.as_ref()?.groups.iter();
    Some(groups.map(|group| Value::from_iter(group.iter().map(test))).collect())
}

#[rustfmt::skip]
fn accept(spec: &AcceptSpec, session: &Session) -> Value {
    let AcceptSpec { offer, operations: list, tasks, refuse } = spec;
    joined(answer(offer, *refuse, session), json!({
        "operations": operations(list),
        "tasks": Value::from_iter(tasks.iter().map(task)),
    }))
}

/// Where no offer has that name, the number is a low one, whose offer has most likely ended.
fn task_name(key: u64, session: &Session) -> String {
    let mut tasks = session.allocator().tasks();
    let task = tasks.find(|task| task_number(task) == key);
    task.map_or_else(|| key.to_string(), |task| task.key().to_string())
}

fn answer(name: &OfferName, refuse: Duration, session: &Session) -> Value {
    json!({"offer": offer_number(name, session), "refuse_seconds": refuse.as_secs_f64()})
}

fn offer_number(name: &OfferName, session: &Session) -> u64 {
    let framework = session.find_framework(&name.member.framework);
    let notices = framework.into_iter().flat_map(|id| session.outstanding(id));
    let alike = (notices.map(value))
        .filter(|it| it["agent"] == name.agent && it["role"] == name.member.role.as_str());
    let mut numbers = Vec::from_iter(alike.filter_map(|it| it["offer"].as_u64()));
    numbers.sort_unstable();
    numbers.get(name.older).copied().unwrap_or(1)
}

fn operations(list: &[Operation]) -> Value {
    let each = list.iter().map(|operation| match operation {
        Operation::Reserve(named) => ("reserve", named),
        Operation::Unreserve(named) => ("unreserve", named),
        Operation::CreateVolume(named) => ("create_volume", named),
        Operation::DestroyVolume(named) => ("destroy_volume", named),
        unknown => panic!("there is no JSON for {unknown:?} yet"),
    });
    each.map(|(op, named)| json!({"op": op, "resources": named.to_string()}))
        .collect()
}

#[rustfmt::skip]
fn running(RunningSpec { member: owner, task: spec, started }: &RunningSpec) -> Value {
    joined(joined(member(owner), task(spec)), json!({"started": started.map(Time::as_secs_f64)}))
}

#[rustfmt::skip]
fn task(spec: &TaskSpec) -> Value {
    let TaskSpec { key, resources, preemptible, group, request, part, priority, duration, devices } = spec;
    json!({
        "task": key.to_string(),
        "resources": resources.to_string(),
        "preemptible": preemptible,
        "group": text(group),
        "request": text(request),
        "part": text(part),
        "devices": (!devices.is_empty()).then(|| json!({"gpus": devices})),
        "priority": priority,
        "duration": seconds(*duration),
    })
}

fn member(Member { framework, role }: &Member) -> Value {
    json!({"framework": framework, "role": role.as_str()})
}

fn seconds(duration: Option<Duration>) -> Option<f64> {
    duration.map(|it| it.as_secs_f64())
}

fn text(value: &Option<impl ToString>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}

fn texts(list: &Option<Vec<impl ToString>>) -> Option<Vec<String>> {
    Some(list.as_ref()?.iter().map(ToString::to_string).collect())
}

fn value(line: impl ToString) -> Value {
    line.to_string().parse().expect("a line of JSON")
}

/// One object with the fields of both.
fn joined(first: Value, second: Value) -> Value {
    let (Value::Object(mut fields), Value::Object(more)) = (first, second) else {
        panic!("only objects have fields");
    };
    fields.extend(more);
    fields.into()
}
