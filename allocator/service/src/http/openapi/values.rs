//! The values and objects that several calls and replies share.

use offerwheel::limits::{
    MAX_CONSTRAINT_GROUPS, MAX_DEVICES, MAX_NAME_BYTES, MAX_NAMES, MAX_TESTS_PER_GROUP,
};
use serde_json::json;

use super::schema::{Schema, by_side, list, map, object, of_type, word};

pub(super) fn text() -> Schema {
    of_type("string")
}

pub(super) fn flag() -> Schema {
    of_type("boolean")
}

pub(super) fn number() -> Schema {
    of_type("number")
}

/// Seconds, or an amount of a resource.
pub(super) fn unsigned() -> Schema {
    number().with("minimum", 0)
}

pub(super) fn whole() -> Schema {
    of_type("integer").with("minimum", 0)
}

pub(super) fn positive() -> Schema {
    whole().with("minimum", 1)
}

pub(super) fn signed() -> Schema {
    whole().with("minimum", i32::MIN).with("maximum", i32::MAX)
}

pub(super) fn up_to(limit: usize, item: Schema) -> Schema {
    list(item).with("maxItems", limit)
}

pub(super) fn name() -> Schema {
    (text().with("minLength", 1))
        .with("maxLength", MAX_NAME_BYTES)
        .about(&format!("A name of at most {MAX_NAME_BYTES} bytes."))
        .named("Name")
}

pub(super) fn names() -> Schema {
    up_to(MAX_NAMES, name())
}

pub(super) fn role() -> Schema {
    (text().with("minLength", 1))
        .with("examples", ["eng", "eng/ml/train"])
        .about("`*`, or parts joined by `/`.")
        .named("Role")
}

pub(super) fn attributes() -> Schema {
    (text().with("examples", ["rack:r1;os:linux"]))
        .about("`key:value` pairs joined by `;`.")
        .named("Attributes")
}

pub(super) fn constraints() -> Schema {
    let test = object! {
        "attribute": name(),
        "op": word("exists equals matches not_exists not_equals not_matches") => "An agent without the attribute passes those with `not_`.",
        "value?": text() => "Needed, except for existence. For `matches`, a regular expression for the whole value.",
    };
    let example = json!({"attribute": "rack", "op": "equals", "value": "r1"});
    let test = test.with("examples", [example]);
    let group = up_to(MAX_TESTS_PER_GROUP, test.named_and_listed("Constraint"));
    up_to(MAX_CONSTRAINT_GROUPS, group)
        .about("Groups of tests. They admit whatever passes all the tests of any one group.")
        .named_and_listed("Constraints")
}

pub(super) fn device_id() -> Schema {
    by_side(name().or(number()), name())
}

pub(super) fn device_ids() -> Schema {
    map(up_to(MAX_DEVICES, device_id()))
        .about("The ids of one task's devices, by resource name.")
        .named_and_listed("DeviceIds")
}

pub(super) fn device() -> Schema {
    object! {
        "id": device_id(),
        "size?": unsigned() => "Above 0 and at most 1, which is the default.",
        "attributes?": attributes(),
        "down?": flag() => "A device that is down is not free, and its task stays.",
    }
}

pub(super) fn window() -> Schema {
    object! {
        "start": unsigned() => "When the maintenance begins.",
        "duration?": unsigned() => "Without it, the window has no end.",
    }
}

pub(super) fn reclaim_reason() -> Schema {
    word("guarantee fairness priority")
}

/// What `list` can be asked for.
pub(super) fn kind_of_item() -> Schema {
    word("agents frameworks roles requests holds offers tasks filters")
}
