//! Resources and quantities, in the text form or in Mesos's JSON form.

use std::str::FromStr;

use super::flaw::{Flaw, Read};
use super::json::Json;
use super::mesos;
use crate::{Attributes, Error, ErrorKind, Quantities, Resources, Result};

/// Parses resources in the text form or, if the text starts with `[`, in Mesos's JSON form.
///
/// ```
/// use offerwheel::json::parse_resources;
///
/// let mesos = r#"[{"name":"cpus","type":"SCALAR","scalar":{"value":2},"role":"eng"}]"#;
/// assert_eq!(parse_resources(mesos)?, parse_resources("cpus(eng):2")?);
/// # Ok::<(), offerwheel::Error>(())
/// ```
///
/// # Errors
/// If the text is in neither form, or passes one of the [`limits`](crate::limits). The message
/// names the place.
pub fn parse_resources(text: &str) -> Result<Resources> {
    Ok(either_form(text, mesos::resources)?)
}

/// Parses quantities in either form, as [`parse_resources`] does resources.
///
/// # Errors
/// Also if an item is not a plain scalar.
pub fn parse_quantities(text: &str) -> Result<Quantities> {
    Ok(either_form(text, mesos::quantities)?)
}

pub(super) fn resources(json: Json<'_>) -> Read<Resources> {
    list_or_text(json, mesos::resources)
}

pub(super) fn quantities(json: Json<'_>) -> Read<Quantities> {
    list_or_text(json, mesos::quantities)
}

pub(super) fn minimum_sizes(json: Json<'_>) -> Read<Vec<Quantities>> {
    json.list(quantities)
}

pub(super) fn attributes(json: Json<'_>) -> Read<Attributes> {
    Ok(json.text()?.parse()?)
}

fn list_or_text<T>(json: Json<'_>, from_mesos: fn(Json<'_>) -> Read<T>) -> Read<T>
where
    T: FromStr<Err = Error>,
{
    if json.is_list() {
        from_mesos(json).map_err(blame_resources)
    } else {
        either_form(&json.text()?, from_mesos)
    }
}

fn either_form<T>(text: &str, from_mesos: fn(Json<'_>) -> Read<T>) -> Read<T>
where
    T: FromStr<Err = Error>,
{
    if text.trim_start().starts_with('[') {
        let read = Json::parse(text).and_then(from_mesos);
        read.map_err(blame_resources)
    } else {
        Ok(text.parse()?)
    }
}

fn blame_resources(flaw: Flaw) -> Flaw {
    flaw.malformed_as(ErrorKind::InvalidResources)
}

pub(super) fn amount(json: Json<'_>) -> Read<crate::Amount> {
    Ok(json.digits()?.parse()?)
}
