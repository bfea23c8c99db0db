//! The document, and a reading of its schemas that is stricter than the standard's: an object that
//! lists its keys has no others, though clients are told to expect more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::Value;

use super::server::Server;

pub(crate) static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let server = Server::start();
    let mut response = server.send("GET", "/v1/openapi.json", "");
    let text = response.body_mut().read_to_string().unwrap();
    text.parse().unwrap()
});

/// What each `$ref` stands for.
static COMPONENTS: LazyLock<BTreeMap<String, &Value>> = LazyLock::new(|| {
    let kinds = entries(&DOCUMENT["components"]);
    BTreeMap::from_iter(kinds.flat_map(|(kind, all)| {
        entries(all).map(move |(name, it)| (format!("#/components/{kind}/{name}"), it))
    }))
});

/// The schemas of the keys that a value has. They are told apart by their addresses.
pub(crate) type Keys = Vec<*const Value>;

pub(crate) fn component(name: &str) -> &'static Value {
    DOCUMENT["components"]["schemas"].get(name).expect(name)
}

/// What `value` refers to, or itself.
pub(crate) fn resolved(value: &'static Value) -> &'static Value {
    match value["$ref"].as_str() {
        Some(path) => resolved(COMPONENTS[path]),
        None => value,
    }
}

/// The schema of the call or event that has this name.
pub(crate) fn choice(union: &str, name: &str) -> Option<&'static Value> {
    let path = component(union)["discriminator"]["mapping"][name].as_str()?;
    Some(COMPONENTS[path])
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = object.as_object().into_iter().flatten();
    entries.map(|(key, value)| (key.as_str(), value))
}

pub(crate) fn words(list: &Value) -> BTreeSet<String> {
    BTreeSet::from_iter(items(list).map(|it| it.as_str().unwrap().to_owned()))
}

#[track_caller]
pub(crate) fn assert_fits(schema: &'static Value, value: &Value) -> Keys {
    check(schema, value).unwrap_or_else(|why| panic!("{value} is not as documented: {why}"))
}

pub(crate) fn check(schema: &'static Value, value: &Value) -> Result<Keys, String> {
    let schema = resolved(schema);
    let length = value.as_str().map(|it| it.chars().count() as f64);
    let count = value.as_array().map(|it| it.len() as f64);
    let mut keys = Keys::new();
    for (keyword, argument) in entries(schema) {
        let holds = match keyword {
            "type" => has_type(value, argument.as_str().unwrap()),
            "const" => argument == value,
            "enum" => items(argument).any(|it| it == value),
            "minimum" => value.as_f64() >= argument.as_f64(),
            "maximum" => value.as_f64() <= argument.as_f64(),
            "minLength" => length >= argument.as_f64(),
            "maxLength" => length <= argument.as_f64(),
            "maxItems" => count <= argument.as_f64(),
            "required" => items(argument).all(|key| value.get(key.as_str().unwrap()).is_some()),
            "anyOf" | "oneOf" | "items" | "properties" | "additionalProperties" => true,
            "description" | "examples" | "discriminator" | "x-reply" => true,
            _ => panic!("this test does not know the keyword {keyword}"),
        };
        if !holds {
            return Err(format!("{keyword} does not hold"));
        }
    }
    if let Some(choices) = schema.get("anyOf").or(schema.get("oneOf")) {
        keys.extend(check_choices(choices, value)?);
    }
    if let Some(schema) = schema.get("items") {
        for item in items(value) {
            keys.extend(check(schema, item)?);
        }
    }
    if schema["type"] == "object" {
        let others = (schema.get("additionalProperties")).filter(|it| it.is_object());
        for (key, value) in entries(value) {
            let field = schema["properties"].get(key).or(others);
            let field = field.ok_or_else(|| format!("the key {key} is unknown"))?;
            keys.extend(check(field, value).map_err(|why| format!("{key}: {why}"))?);
            keys.push(field);
        }
    }
    Ok(keys)
}

fn check_choices(choices: &'static Value, value: &Value) -> Result<Keys, String> {
    let mut faults = Vec::new();
    for choice in items(choices) {
        match check(choice, value) {
            Ok(keys) => return Ok(keys),
            Err(why) => faults.push(why),
        }
    }
    Err(faults.join(", or "))
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(it) => {
            name == "number" || name == "integer" && it.as_f64().unwrap().fract() == 0.0
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
