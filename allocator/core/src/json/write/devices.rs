//! Devices, in the fields that calls give them in.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::values::{AsText, Thousandths, groups, without_blanks};
use crate::value::DeviceChoices;
use crate::{Amount, Device, DeviceIds};

pub(super) struct IdFields<'a>(pub(super) &'a DeviceIds);

impl Serialize for IdFields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter())
    }
}

/// Each name with a list of what `item` makes of its devices. Null if there are none.
fn by_name<'a, T>(all: impl Iterator<Item = (&'a str, T)>, item: impl Fn(T) -> Value) -> Value {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    all.for_each(|(name, each)| lists.entry(name).or_default().push(item(each)));
    json!(Some(lists).filter(|lists| !lists.is_empty()))
}

/// An agent's devices, each with what is free of it.
pub(super) fn of_agent(devices: &[(String, Device, Amount)]) -> Value {
    let named = devices
        .iter()
        .map(|(name, device, free)| (name.as_str(), (device, *free)));
    by_name(named, |(device, free)| {
        without_blanks(json!({
            "id": device.id,
            "size": Thousandths::from(device.size),
            "attributes": (!device.attributes.is_empty()).then_some(AsText(&device.attributes)),
            "down": device.down.then_some(true),
            "free": Thousandths::from(free),
        }))
    })
}

/// What a plain offer has of each device.
pub(super) fn of_offer(devices: &[(String, String, Amount)]) -> Value {
    let named = devices
        .iter()
        .map(|(name, id, free)| (name.as_str(), (id, *free)));
    by_name(
        named,
        |(id, free)| json!({"id": id, "free": Thousandths::from(free)}),
    )
}

pub(super) fn choices(choices: &DeviceChoices) -> Value {
    let each = choices.iter().map(|(name, choice)| {
        let fields = json!({"constraints": groups(&choice.constraints), "same": choice.same});
        (name.to_string(), without_blanks(fields))
    });
    if choices.is_empty() {
        Value::Null
    } else {
        Value::Object(each.collect())
    }
}
