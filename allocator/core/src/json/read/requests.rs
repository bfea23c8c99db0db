//! A request: what it asks for, and where its tasks may go.

use super::devices::choices;
use super::flaw::{Flaw, Read};
use super::frameworks::ConstraintReader;
use super::json::{Field, Json, Object};
use super::resources::resources;
use super::scalars::{duration, key, name, names, positive, role, signed, time, whole};
use crate::command::{Command, FrameworkCommand};
use crate::limits::{MAX_ALTERNATIVES, MAX_PARTS};
use crate::value::DeviceChoices;
use crate::{Alternative, Key, Part, Request, Spread};

pub(super) fn request(call: Object<'_>) -> Read<Command> {
    #[rustfmt::skip]
    let [framework, in_role, named, shape, count, constraints, gang, hold, rest @ ..] =
        call.fields([
            "framework", "role", "request", "resources", "count", "constraints", "gang", "hold",
            "parts", "min_count", "priority", "tolerates", "duration", "preemptible", "may_preempt",
            "not_before", "devices", "alternatives", "within", "near", "spread",
        ])?;
    let [
        parts,
        min_count,
        urgency,
        tolerates,
        lasting,
        preemptible,
        may_preempt,
        not_before,
        devices,
        either,
        domains @ ..,
    ] = rest;
    let named = named.required(key)?;
    let mut reader = ConstraintReader::default();

    let request = if parts.is_given() {
        of_parts(named, parts, [shape, count, min_count], &mut reader)?
    } else {
        Request::new(named, shape.required(resources)?, count.required(whole)?)
    };
    let request = constraints.apply(request, |json| reader.groups(json), Request::constraints)?;
    let request = gang.apply(request, Json::flag, Request::gang)?;
    let request = hold.apply(request, Json::flag, Request::hold)?;
    let request = min_count.apply(request, positive, Request::min_count)?;
    let request = urgency.apply(request, signed, Request::priority)?;
    let request = tolerates.apply(request, names, Request::tolerates)?;
    let request = lasting.apply(request, duration, Request::duration)?;
    let request = not_before.apply(request, time, Request::not_before)?;
    let request = preemptible.apply(request, Json::flag, Request::preemptible)?;
    let request = may_preempt.apply(request, Json::flag, Request::may_preempt)?;
    let devices = devices
        .optional(|json| choices(json, &mut reader))?
        .into_iter()
        .flatten();
    let request = devices.fold(request, |request, (name, choice)| {
        request.devices(&name, choice)
    });
    let alternatives =
        |json: Json<'_>| json.list_up_to(MAX_ALTERNATIVES, |json| alternative(json, &mut reader));
    let request = either.apply(request, alternatives, Request::alternatives)?;
    let request = in_domains(request, domains)?;

    let command = FrameworkCommand::Request(in_role.required(role)?, request);
    Ok(Command::Framework(framework.required(name)?, command))
}

fn of_parts(
    named: Key,
    parts: Field<'_>,
    replaced: [Field<'_>; 3],
    reader: &mut ConstraintReader,
) -> Read<Request> {
    if let Some(field) = replaced.into_iter().find(|field| field.is_given()) {
        let flaw = Flaw::malformed(r#"cannot stand beside "parts"; give it in each part"#);
        return Err(flaw.in_field(field.name()));
    }
    let parts = parts.required(|json| json.list_up_to(MAX_PARTS, |json| part(json, reader)))?;
    Ok(Request::of_parts(named, parts))
}

fn part(json: Json<'_>, reader: &mut ConstraintReader) -> Read<Part> {
    let [named, shape, count, min_count, constraints, devices] = json.fields([
        "part",
        "resources",
        "count",
        "min_count",
        "constraints",
        "devices",
    ])?;
    let named = named.required(key)?;
    let shape = shape.required(resources)?;
    let part = Part::new(named, shape, count.required(whole)?);
    let part = min_count.apply(part, whole, Part::min_count)?;
    let devices = devices
        .optional(|json| choices(json, reader))?
        .into_iter()
        .flatten();
    let part = devices.fold(part, |part, (name, choice)| part.devices(&name, choice));
    constraints.apply(part, |json| reader.groups(json), Part::constraints)
}

fn alternative(json: Json<'_>, reader: &mut ConstraintReader) -> Read<Alternative> {
    let [shape, constraints, devices, lasting] =
        json.fields(["resources", "constraints", "devices", "duration"])?;
    let mut it = shape.apply(Alternative::new(), resources, Alternative::resources)?;
    it = constraints.apply(it, |json| reader.groups(json), Alternative::constraints)?;
    // An empty object overrides the request's choice of devices with none.
    it.devices = (devices.optional(|json| choices(json, reader))?).map(|all| {
        all.into_iter()
            .fold(DeviceChoices::ANY, |all, (name, one)| all.with(&name, one))
    });
    lasting.apply(it, duration, Alternative::duration)
}

fn in_domains(request: Request, [within, near, over]: [Field<'_>; 3]) -> Read<Request> {
    let request = within.apply(request, name, |request, name| request.within(&name))?;
    let request = near.apply(request, names, Request::near)?;
    over.apply(request, spread, Request::spread)
}

fn spread(json: Json<'_>) -> Read<Spread> {
    let [attribute, at_most] = json.fields(["attribute", "at_most"])?;
    let spread = Spread::over(&attribute.required(name)?);
    at_most.apply(spread, positive, Spread::at_most)
}
