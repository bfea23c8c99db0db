//! Resources in each of their forms: text, an object, and Mesos's JSON.

use offerwheel::limits::{MAX_RANGES_OR_SET_ITEMS, MAX_RESOURCE_ITEMS, MAX_ROLE_DEPTH};
use serde_json::json;

use super::schema::{Schema, any_of, anything, by_side, list, map, object, of_type, word};
use super::values::{name, role, text, unsigned, up_to, whole};

pub(super) fn resources() -> Schema {
    let text = (text().with("examples", ["gpus:8;mem(eng):1024;ports:[80-90]"]))
        .about("Items of the form `name(reservations)[tags]:value`, joined by `;`.");
    in_any_form(text, "Resources")
}

pub(super) fn quantities() -> Schema {
    let text = (text().with("examples", ["cpus:16;gpus:0"]))
        .about("Scalars with no reservations or tags, joined by `;`. A zero counts.");
    in_any_form(text, "Quantities")
}

/// Lets a client write resources as text, as an object or as Mesos does. Replies always use the
/// text form.
fn in_any_form(text: Schema, name: &str) -> Schema {
    let text = text.named(&format!("{name}Text"));
    let value = any_of([unsigned(), of_type("string").with("examples", ["8"])]);
    let object = (map(value).with("examples", [json!({"gpus": 8})]))
        .about("Each entry is one item of the text form.");
    let forms = any_of([text.clone(), object, mesos_form()]);
    by_side(forms.named(name), text)
}

fn mesos_form() -> Schema {
    let range = object! { "begin": or_quoted(whole()), "end": or_quoted(whole()) };
    let reservation = object! {
        "role": role(), "labels?": labels(), "type?": word("STATIC DYNAMIC"), "principal?": ignored(),
    };
    let resource = object! {
        "name": text(),
        "type": word("SCALAR RANGES SET") => "Which one of `scalar`, `ranges` and `set` it has.",
        "scalar?": object! { "value": or_quoted(unsigned()) },
        "ranges?": object! { "range?": up_to(MAX_RANGES_OR_SET_ITEMS, range) },
        "set?": object! { "item?": up_to(MAX_RANGES_OR_SET_ITEMS, text()) },
        "reservations?": up_to(MAX_ROLE_DEPTH, reservation),
        "role?": role() => "The older form of the last of `reservations`.",
        "reservation?": object! { "labels?": labels(), "principal?": ignored() },
        "disk?": disk(),
        "revocable?": object! {},
        "shared?": object! {},
        "allocation_info?": ignored(),
        "provider_id?": unsupported(),
    };
    let examples = json!([
        {"name": "disk", "type": "SCALAR", "scalar": {"value": 500}},
        {"name": "disk", "type": "SCALAR", "scalar": {"value": 500}, "role": "eng", "disk": {"persistence": {"id": "v1"}}},
        {"name": "ports", "type": "RANGES", "ranges": {"range": [{"begin": 80, "end": 90}]}},
        {"name": "nics", "type": "SET", "set": {"item": ["eth0"]}},
    ]);
    let resource = (resource.with("examples", examples)).about("Mesos's `Resource` message.");
    up_to(MAX_RESOURCE_ITEMS, resource.named("MesosResource"))
}

fn disk() -> Schema {
    let source = object! {
        "type": word("MOUNT PATH"),
        "mount?": object! { "root?": text() },
        "path?": object! { "root?": text() },
        "id?": unsupported(), "vendor?": unsupported(), "metadata?": unsupported(), "profile?": unsupported(),
    };
    let example = json!({"type": "PATH", "path": {"root": "/data"}});
    object! {
        "source?": source.with("examples", [example]),
        "persistence?": object! { "id": text(), "principal?": ignored() },
        "volume?": ignored(),
    }
}

fn labels() -> Schema {
    object! { "labels?": list(object! { "key": name(), "value?": text() }) }
}

/// Also allows the number in a string, which is how Protocol Buffers writes large ones.
fn or_quoted(number: Schema) -> Schema {
    number.or(text().with("examples", ["1"]))
}

fn ignored() -> Schema {
    anything().about("Ignored.")
}

fn unsupported() -> Schema {
    of_type("null").about("There are no resource providers.")
}
