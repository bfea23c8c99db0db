//! Amounts of resources, with the units that people give them.

use std::borrow::Cow;

use offerwheel::{Amount, Quantities, Resource, Resources, json};

use super::fault::{Fault, Quoted};
use super::number::{Numbers, split_unit};

/// Reads an amount of the resource `name`. Memory and disk come out in MiB.
pub(crate) fn read_amount(name: &str, text: &str, numbers: &mut Numbers) -> Result<f64, Fault> {
    let (number, unit) = split_unit(text);
    let not_an_amount = || Fault::Unusable(format!("{} is not an amount of {name}", Quoted(text)));
    let value = numbers.read(number).map_err(|fault| {
        if unit.is_empty() {
            fault
        } else {
            not_an_amount()
        }
    })?;
    let is_bytes = matches!(name, "mem" | "disk");
    let scale = match unit.to_ascii_lowercase().as_str() {
        "" => 1.0,
        "m" if unit == "m" && matches!(name, "cpus" | "gpus") => 0.001,
        "ki" | "kib" if is_bytes => 1.0 / 1024.0,
        "mi" | "mib" if is_bytes => 1.0,
        "gi" | "gib" if is_bytes => 1024.0,
        "ti" | "tib" if is_bytes => 1024.0 * 1024.0,
        "k" | "kb" | "m" | "mb" | "g" | "gb" | "t" | "tb" if is_bytes => {
            return Err(Fault::Fatal(format!(
                "{} could be in powers of 1000 or of 1024; write {number}{}i, or a number of MiB",
                Quoted(text),
                unit[..1].to_ascii_uppercase()
            )));
        }
        _ => return Err(not_an_amount()),
    };
    Ok(value * scale)
}

/// Reads the text form, with units as in `mem:16Gi`, or either JSON form. All must be free for any job.
pub(crate) fn parse_resources(text: &str) -> Result<Resources, Fault> {
    let resources = json::parse_resources(&without_units(text)?)?;
    let is_special = |item: &&Resource| {
        !item.reservations().is_empty()
            || item.is_revocable()
            || item.mount_root().or(item.path_root()).is_some()
    };
    if let Some(item) = resources.iter().find(is_special) {
        return Err(Fault::Unusable(format!(
            "{item}: reservations and tags are not simulated"
        )));
    }
    Ok(resources)
}

/// Reads the same forms as [`parse_resources`].
pub(crate) fn parse_quantities(text: &str) -> Result<Quantities, Fault> {
    Ok(json::parse_quantities(&without_units(text)?)?)
}

fn without_units(text: &str) -> Result<String, Fault> {
    if text.trim_start().starts_with(['[', '{']) {
        return Ok(text.to_owned());
    }
    let items = text.split(';').map(|item| match item.split_once(':') {
        Some((name, value)) if !split_unit(value.trim()).1.is_empty() => {
            let amount = read_amount(name.trim(), value.trim(), &mut Numbers::default());
            if value.contains(',') {
                return Err(Fault::Unusable(format!(
                    "{} has a comma in its amount",
                    Quoted(item)
                )));
            }
            Ok(Cow::Owned(format!("{name}:{}", Amount::try_from(amount?)?)))
        }
        _ => Ok(Cow::Borrowed(item)),
    });
    Ok(items.collect::<Result<Vec<_>, _>>()?.join(";"))
}
