//! Mesos's JSON form of resources: a list of the `Resource` message of `mesos.proto`.

use std::fmt::Write;
use std::ops::RangeInclusive;

use super::flaw::{Flaw, Read};
use super::json::{Field, Json};
use super::scalars::{name, role, whole};
use crate::limits::{MAX_RANGES_OR_SET_ITEMS, MAX_RESOURCE_ITEMS, MAX_ROLE_DEPTH};
use crate::{Quantities, Reservation, Resource, Resources};

/// The root that is given to a disk without one. Mesos allows that, but here the root tells disks
/// apart.
const NO_ROOT: &str = "unnamed";

pub(super) fn resources(json: Json<'_>) -> Read<Resources> {
    let items = json.list_up_to(MAX_RESOURCE_ITEMS, |json| {
        let item = resource(json)?;
        // Each item is checked alone first, so that the error can say which one it is.
        Resources::from_items([item.clone()])?;
        Ok(item)
    })?;
    Ok(Resources::from_items(items)?)
}

/// Reads quantities directly, since going through `Resources` would drop the zeros.
pub(super) fn quantities(json: Json<'_>) -> Read<Quantities> {
    let mut quantities = Quantities::default();
    json.list_up_to(MAX_RESOURCE_ITEMS, |json| {
        let item = resource(json)?;
        let name = item.name();
        let amount = item.amount();
        if item != Resource::scalar(name, amount) {
            return Err(Flaw::malformed("a quantity must be a plain scalar"));
        }
        quantities = std::mem::take(&mut quantities).with(name, amount)?;
        Ok(())
    })?;
    Ok(quantities)
}

fn resource(json: Json<'_>) -> Read<Resource> {
    let mut object = json.object()?;
    let value = ["name", "type", "scalar", "ranges", "set"].map(|name| object.take(name));
    let reserved = ["role", "reservation", "reservations"].map(|name| object.take(name));
    let [disk, revocable, shared, provider, _allocation] = object.fields([
        "disk",
        "revocable",
        "shared",
        "provider_id",
        "allocation_info",
    ])?;
    provider.optional(needs_provider)?;

    let stack = reservations(reserved)?.into_iter();
    let mut item = stack.fold(named_value(value)?, Resource::reserved);
    if let Some(on_disk) = disk.optional(|json| with_disk(item.clone(), json))? {
        item = on_disk;
    }
    let marker = |json: Json<'_>| json.fields([]).map(drop);
    let item = revocable.apply(item, marker, |item, ()| item.revocable())?;
    shared.apply(item, marker, |item, ()| item.shared())
}

fn named_value([name, kind, scalar, ranges, set]: [Field<'_>; 5]) -> Read<Resource> {
    type Reader = fn(&str, Json<'_>) -> Read<Resource>;
    let kinds: [(_, (_, Reader)); 3] = [
        ("SCALAR", (scalar, read_scalar)),
        ("RANGES", (ranges, read_ranges)),
        ("SET", (set, read_set)),
    ];
    let name = name.required(Json::text)?;
    let (value, read) = kind.required(|json| json.one_of("type", &kinds))?;
    let item = value.required(|json| read(&name, json))?;
    let values = [scalar, ranges, set].into_iter().filter(|f| f.is_given());
    if values.count() > 1 {
        return Err(Flaw::malformed(
            "has more than one of scalar, ranges and set",
        ));
    }
    Ok(item)
}

fn read_scalar(name: &str, json: Json<'_>) -> Read<Resource> {
    let [value] = json.fields(["value"])?;
    let amount = value.required(|json| Ok(json.unquoted().digits()?.parse()?))?;
    Ok(Resource::scalar(name, amount))
}

fn read_ranges(name: &str, json: Json<'_>) -> Read<Resource> {
    let [list] = json.fields(["range"])?;
    let ranges = list.optional(|json| json.list_up_to(MAX_RANGES_OR_SET_ITEMS, range))?;
    Ok(Resource::ranges(name, ranges.unwrap_or_default()))
}

fn range(json: Json<'_>) -> Read<RangeInclusive<u64>> {
    let [begin, end] = json.fields(["begin", "end"])?;
    let bound = |json: Json<'_>| whole(json.unquoted());
    Ok(begin.required(bound)?..=end.required(bound)?)
}

fn read_set(name: &str, json: Json<'_>) -> Read<Resource> {
    let [list] = json.fields(["item"])?;
    let items = list.optional(|json| json.list_up_to(MAX_RANGES_OR_SET_ITEMS, Json::text))?;
    Ok(Resource::set(name, items.unwrap_or_default()))
}

/// The stack in `reservations`, or the older `role` with its `reservation`. Mesos's endpoints print
/// both, so both may be there if they agree.
fn reservations([owner, details, stack]: [Field<'_>; 3]) -> Read<Vec<Reservation>> {
    let owner = owner.optional(role)?.filter(|role| role.as_str() != "*");
    let label = details.optional(|json| {
        let [_principal, labels] = json.fields(["principal", "labels"])?;
        labels.optional(label)
    })?;
    let stack = stack.optional(|json| json.list_up_to(MAX_ROLE_DEPTH, stacked))?;
    let stack = stack.unwrap_or_default();
    match (owner, stack.last()) {
        (Some(owner), None) => Ok(vec![labelled(Reservation::new(owner), label.flatten())]),
        (Some(owner), Some(last)) if owner != *last.role() => {
            Err(Flaw::malformed("role is not that of the last reservation"))
        }
        (None, None) if label.is_some() => Err(Flaw::malformed("reservation needs a role")),
        _ => Ok(stack),
    }
}

fn stacked(json: Json<'_>) -> Read<Reservation> {
    let [owner, labels, kind, _principal] = json.fields(["role", "labels", "type", "principal"])?;
    kind.optional(|json| json.one_of("type", &[("STATIC", ()), ("DYNAMIC", ())]))?;
    let reservation = Reservation::new(owner.required(role)?);
    Ok(labelled(reservation, labels.optional(label)?))
}

fn labelled(reservation: Reservation, label: Option<String>) -> Reservation {
    match label.filter(|label| !label.is_empty()) {
        Some(label) => reservation.with_label(&label),
        None => reservation,
    }
}

/// Makes one label of Mesos's many, as `key~value+key`. Different sets give different labels.
fn label(json: Json<'_>) -> Read<String> {
    let pair = |json: Json<'_>| {
        let [key, value] = json.fields(["key", "value"])?;
        let key = percent_encoded(&key.required(name)?);
        Ok(match value.optional(Json::text)? {
            Some(value) => format!("{key}~{}", percent_encoded(&value)),
            None => key,
        })
    };
    let [list] = json.fields(["labels"])?;
    let mut pairs = list.optional(|json| json.list(pair))?.unwrap_or_default();
    pairs.sort_unstable();
    Ok(pairs.join("+"))
}

fn percent_encoded(text: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_./".contains(&byte) {
            encoded.push(byte.into());
        } else {
            // Writing to a string cannot fail.
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

fn with_disk(item: Resource, json: Json<'_>) -> Read<Resource> {
    let [source, persistence, _container] = json.fields(["source", "persistence", "volume"])?;
    let item = source.apply(item, disk_source, |item, (tag, root)| tag(item, &root))?;
    persistence.apply(item, volume_id, |item, id| item.volume(&id))
}

type Tag = fn(Resource, &str) -> Resource;

fn disk_source(json: Json<'_>) -> Read<(Tag, String)> {
    let mut object = json.object()?;
    for name in ["id", "vendor", "metadata", "profile"] {
        object.take(name).optional(needs_provider)?;
    }
    let [kind, mount, path] = object.fields(["type", "mount", "path"])?;
    let kinds: [(_, Option<(_, _, Tag)>); 4] = [
        ("MOUNT", Some((mount, path, Resource::mount))),
        ("PATH", Some((path, mount, Resource::path))),
        ("BLOCK", None),
        ("RAW", None),
    ];
    let (place, other, tag) =
        kind.required(|json| json.one_of("type", &kinds)?.ok_or_else(no_providers))?;
    let root = place.optional(|json| json.fields(["root"])?[0].optional(Json::text))?;
    if other.is_given() {
        let message = format!("a disk of this type has no {}", other.name());
        return Err(Flaw::malformed(message));
    }
    Ok((tag, root.flatten().as_deref().unwrap_or(NO_ROOT).to_owned()))
}

fn volume_id(json: Json<'_>) -> Read<String> {
    let [id, _principal] = json.fields(["id", "principal"])?;
    Ok(id.required(Json::text)?.into_owned())
}

/// Refuses a field that cannot be dropped without merging disks that Mesos keeps apart.
fn needs_provider(_: Json<'_>) -> Read<()> {
    Err(no_providers())
}

fn no_providers() -> Flaw {
    Flaw::malformed("resource providers are not supported")
}
