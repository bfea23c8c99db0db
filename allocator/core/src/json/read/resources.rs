//! Resources and quantities, as text, as an object or in Mesos's JSON form.

use std::borrow::Cow;
use std::str::FromStr;

use super::flaw::{Flaw, Read};
use super::json::Json;
use super::mesos;
use crate::{Attributes, Error, ErrorKind, Quantities, Resources, Result};

/// Parses resources in the text form, as a JSON object, or as a list in Mesos's JSON form.
///
/// ```
/// use offerwheel::json::parse_resources;
///
/// let mesos = r#"[{"name":"cpus","type":"SCALAR","scalar":{"value":2},"role":"eng"}]"#;
/// assert_eq!(parse_resources(mesos)?, parse_resources("cpus(eng):2")?);
/// assert_eq!(parse_resources(r#"{"gpus":8}"#)?, parse_resources("gpus:8")?);
/// # Ok::<(), offerwheel::Error>(())
/// ```
///
/// # Errors
/// If the text is in none of these forms, or passes one of the [`limits`](crate::limits). The
/// message names the place.
pub fn parse_resources(text: &str) -> Result<Resources> {
    Ok(from_text(text, mesos::resources)?)
}

/// Parses quantities in any form, as [`parse_resources`] does resources.
///
/// # Errors
/// Also if an item is not a plain scalar.
pub fn parse_quantities(text: &str) -> Result<Quantities> {
    Ok(from_text(text, mesos::quantities)?)
}

pub(super) fn resources(json: Json<'_>) -> Read<Resources> {
    from_json(json, mesos::resources)
}

pub(super) fn quantities(json: Json<'_>) -> Read<Quantities> {
    from_json(json, mesos::quantities)
}

pub(super) fn minimum_sizes(json: Json<'_>) -> Read<Vec<Quantities>> {
    json.list(quantities)
}

pub(super) fn attributes(json: Json<'_>) -> Read<Attributes> {
    Ok(json.text()?.parse()?)
}

fn from_json<T>(json: Json<'_>, from_mesos: fn(Json<'_>) -> Read<T>) -> Read<T>
where
    T: FromStr<Err = Error>,
{
    if json.is_list() {
        from_mesos(json).map_err(blame_resources)
    } else if json.is_object() {
        from_object(json).map_err(blame_resources)
    } else {
        from_text(&json.text()?, from_mesos)
    }
}

fn from_text<T>(text: &str, from_mesos: fn(Json<'_>) -> Read<T>) -> Read<T>
where
    T: FromStr<Err = Error>,
{
    if text.trim_start().starts_with(['[', '{']) {
        from_json(Json::parse(text).map_err(blame_resources)?, from_mesos)
    } else {
        Ok(text.parse()?)
    }
}

/// Each entry is one item of the text form, so `{"gpus":8}` is `gpus:8`.
fn from_object<T: FromStr<Err = Error>>(json: Json<'_>) -> Read<T> {
    let mut items = Vec::new();
    json.object()?.for_each(|name, value| {
        let value = value.digits().map(Cow::from).or_else(|_| value.text());
        let value = value.map_err(|_| {
            Flaw::malformed(r#"expected a number, or text such as "[80-90]" or "{a,b}""#)
        })?;
        let item = format!("{name}:{value}");
        if item.contains(';') {
            return Err(Flaw::malformed("an entry is one item, and holds no \";\""));
        }
        // It is checked alone first, so that the error can say which entry it is.
        item.parse::<T>()?;
        items.push(item);
        Ok(())
    })?;
    Ok(items.join(";").parse()?)
}

fn blame_resources(flaw: Flaw) -> Flaw {
    flaw.malformed_as(ErrorKind::InvalidResources)
}

pub(super) fn amount(json: Json<'_>) -> Read<crate::Amount> {
    Ok(json.digits()?.parse()?)
}
