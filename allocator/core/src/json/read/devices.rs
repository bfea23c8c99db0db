//! The field `devices` of agents, requests and tasks.

use super::flaw::Read;
use super::frameworks::ConstraintReader;
use super::json::Json;
use super::resources::{amount, attributes};
use super::scalars::name;
use crate::limits::MAX_DEVICES;
use crate::{Device, DeviceChoice, DeviceIds};

/// Each name with its devices.
pub(super) fn lists(json: Json<'_>) -> Read<Vec<(String, Vec<Device>)>> {
    by_name(json, |json| json.list_up_to(MAX_DEVICES, device))
}

pub(super) fn choices(
    json: Json<'_>,
    reader: &mut ConstraintReader,
) -> Read<Vec<(String, DeviceChoice)>> {
    by_name(json, |json| {
        let [constraints, same] = json.fields(["constraints", "same"])?;
        let choice = same.apply(DeviceChoice::new(), name, DeviceChoice::same)?;
        constraints.apply(
            choice,
            |json| reader.groups(json),
            DeviceChoice::constraints,
        )
    })
}

pub(super) fn ids(json: Json<'_>) -> Read<DeviceIds> {
    let ids = by_name(json, |json| json.list_up_to(MAX_DEVICES, id))?;
    Ok(ids
        .into_iter()
        .fold(DeviceIds::new(), |all, (name, ids)| all.with(&name, ids)))
}

fn device(json: Json<'_>) -> Read<Device> {
    let [named, size, described, down] = json.fields(["id", "size", "attributes", "down"])?;
    let device = size.apply(Device::new(named.required(id)?), amount, Device::size)?;
    let device = described.apply(device, attributes, Device::attributes)?;
    down.apply(device, Json::flag, Device::down)
}

/// People write the id of a gpu as a number too.
fn id(json: Json<'_>) -> Read<String> {
    json.digits().map(Into::into).or_else(|_| name(json))
}

fn by_name<T>(json: Json<'_>, mut read: impl FnMut(Json<'_>) -> Read<T>) -> Read<Vec<(String, T)>> {
    let mut all = Vec::new();
    json.object()?.for_each(|name, json| {
        all.push((name.to_owned(), read(json)?));
        Ok(())
    })?;
    Ok(all)
}
