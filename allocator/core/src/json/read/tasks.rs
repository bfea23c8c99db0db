//! Tasks and operations, as agents and answers to offers carry them.

use super::flaw::Read;
use super::json::{Field, Json, Object};
use super::resources::resources;
use super::scalars::{duration, key, name, role, signed, time};
use crate::command::{ArrivingTask, NamedTask};
use crate::limits::MAX_OPERATIONS;
use crate::{Key, Operation, Resources, Task};

/// A task of `add_agent`, or the rest of an `add_task` call.
pub(super) fn arriving(object: Object<'_>) -> Read<ArrivingTask> {
    #[rustfmt::skip]
    let [framework, in_role, started, common @ ..] = object.fields([
        "framework", "role", "started",
        "task", "resources", "preemptible", "group", "request", "part", "priority", "duration",
        "devices",
    ])?;

    let mut task = named(common)?;
    // A running task has no request to inherit from, so 0 is its default, and a retry may spell
    // that out.
    task.priority.take_if(|priority| *priority == 0);
    Ok(ArrivingTask {
        task,
        framework: framework.required(name)?,
        role: in_role.required(role)?,
        started: started.optional(time)?,
    })
}

/// A task of `accept`, with its name.
pub(super) fn launched(json: Json<'_>) -> Read<(Key, Task)> {
    #[rustfmt::skip]
    let fields = json.fields([
        "task", "resources", "preemptible", "group", "request", "part", "priority", "duration",
        "devices",
    ])?;
    let named = named(fields)?;
    let task = named.to_task();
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

fn named(
    [
        task,
        uses,
        preemptible,
        group,
        request,
        part,
        urgency,
        lasting,
        devices,
    ]: [Field<'_>; 9],
) -> Read<NamedTask> {
    Ok(NamedTask {
        name: task.required(key)?,
        resources: uses.required(resources)?,
        preemptible: preemptible.optional(Json::flag)?,
        group: group.optional(key)?,
        request: request.optional(key)?,
        part: part.optional(key)?,
        priority: urgency.optional(signed)?,
        duration: lasting.optional(duration)?,
        devices: devices.optional(super::devices::ids)?.unwrap_or_default(),
    })
}
