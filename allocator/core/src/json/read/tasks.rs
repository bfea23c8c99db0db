//! Tasks and operations, as agents and answers to offers carry them.

use super::flaw::Read;
use super::json::{Field, Json, Object};
use super::resources::resources;
use super::scalars::{key, name, role, time};
use crate::command::{ArrivingTask, NamedTask};
use crate::limits::MAX_OPERATIONS;
use crate::{Key, Operation, Resources, Task};

/// A task of `add_agent`, or the rest of an `add_task` call.
pub(super) fn arriving(mut object: Object<'_>) -> Read<ArrivingTask> {
    let common = take_common(&mut object);
    let [framework, in_role, started] = object.fields(["framework", "role", "started"])?;
    Ok(ArrivingTask {
        task: named(common)?,
        framework: framework.required(name)?,
        role: in_role.required(role)?,
        started: started.optional(time)?,
    })
}

/// A task of `accept`, with its name.
pub(super) fn launched(json: Json<'_>) -> Read<(Key, Task)> {
    let mut object = json.object()?;
    let common = take_common(&mut object);
    let [request] = object.fields(["request"])?;
    let named = named(common)?;
    let task = request.apply(named.to_task(), key, Task::request)?;
    Ok((named.name, task))
}

pub(super) fn operations(json: Json<'_>) -> Read<Vec<Operation>> {
    json.list_up_to(MAX_OPERATIONS, operation)
}

fn operation(json: Json<'_>) -> Read<Operation> {
    type Make = fn(Resources) -> Operation;
    const OPERATIONS: [(&str, Make); 4] = [
        ("reserve", Operation::Reserve),
        ("unreserve", Operation::Unreserve),
        ("create_volume", Operation::CreateVolume),
        ("destroy_volume", Operation::DestroyVolume),
    ];
    let [op, operand] = json.fields(["op", "resources"])?;
    let make = op.required(|json| json.one_of("operation", &OPERATIONS))?;
    operand.required(resources).map(make)
}

fn take_common<'a>(object: &mut Object<'a>) -> [Field<'a>; 4] {
    ["task", "resources", "preemptible", "group"].map(|name| object.take(name))
}

fn named([task, uses, preemptible, group]: [Field<'_>; 4]) -> Read<NamedTask> {
    Ok(NamedTask {
        name: task.required(key)?,
        resources: uses.required(resources)?,
        preemptible: preemptible.optional(Json::flag)?.unwrap_or(true),
        group: group.optional(key)?,
    })
}
