//! The values in a policy file, and where a bad one is.

use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use offerwheel::limits::MAX_NAMES;
use offerwheel::{Quantities, Role};
use toml::Spanned;

use super::model::Timeout;
use crate::text::number::Numbers;
use crate::text::resources::parse_quantities;
use crate::text::role::role_of;
use crate::text::time::read_duration;

/// Reads a role, either as the results show it or with the unescaped names that a trace has.
pub(crate) fn role_named(name: &str) -> offerwheel::Result<Role> {
    name.parse().or_else(|_| role_of(name.split('/')))
}

pub(super) fn word<T: FromStr<Err = offerwheel::Error>>(
    text: &Spanned<String>,
) -> Result<T, Mistake> {
    text.get_ref()
        .parse()
        .map_err(|error| Mistake::new(text.span(), error))
}

pub(super) fn weight(value: &Spanned<toml::Value>) -> Result<f64, Mistake> {
    let weight = match value.get_ref() {
        toml::Value::Integer(whole) => Some(*whole as f64),
        toml::Value::String(text) => text.trim().parse().ok(),
        other => other.as_float(),
    };
    weight.ok_or_else(|| Mistake::new(value.span(), "a weight is a number, such as 2.5"))
}

pub(super) fn tier(value: &Spanned<toml::Value>) -> Result<i32, Mistake> {
    let tier = match value.get_ref() {
        toml::Value::String(text) => text.trim().parse().ok(),
        other => other.as_integer().and_then(|tier| tier.try_into().ok()),
    };
    let cause = "a tier is a whole number of 32 bits, such as 1 or -1";
    tier.ok_or_else(|| Mistake::new(value.span(), cause))
}

pub(super) fn words<T>(texts: &[Spanned<String>]) -> Result<Vec<T>, Mistake>
where
    T: FromStr<Err = offerwheel::Error>,
{
    texts.iter().map(word).collect()
}

pub(super) fn names(names: &Spanned<Vec<String>>) -> Result<Vec<String>, Mistake> {
    if names.get_ref().len() > MAX_NAMES {
        let cause = format!("the list is past the limit of {MAX_NAMES} names");
        return Err(Mistake::new(names.span(), cause));
    }
    Ok(names.get_ref().clone())
}

pub(super) fn sizes(values: &[Spanned<toml::Value>]) -> Result<Vec<Quantities>, Mistake> {
    values.iter().map(quantities).collect()
}

pub(super) fn max_holds(value: &Spanned<toml::Value>) -> Result<usize, Mistake> {
    let most = match value.get_ref() {
        toml::Value::Boolean(false) => Some(usize::MAX),
        other => other.as_integer().and_then(|most| most.try_into().ok()),
    };
    let cause = "max_holds is a whole number, or false for no limit";
    most.ok_or_else(|| Mistake::new(value.span(), cause))
}

pub(super) fn timeout(value: &Spanned<toml::Value>) -> Result<Timeout, Mistake> {
    match value.get_ref() {
        toml::Value::Boolean(false) => Ok(Timeout::Off),
        _ => duration(value).map(Timeout::After),
    }
}

pub(super) fn quantities(value: &Spanned<toml::Value>) -> Result<Quantities, Mistake> {
    let text = match value.get_ref() {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Table(table) => table_as_text(table),
        _ => None,
    };
    let expected = r#"expected text, as in "cpus:8;mem:32Gi", or a table, as in { gpus = 8 }"#;
    let text = text.ok_or_else(|| Mistake::new(value.span(), expected))?;
    parse_quantities(&text).map_err(|fault| Mistake::new(value.span(), fault))
}

/// Turns `{ gpus = 8 }` into `gpus:8`. It gives `None` unless each entry is one name with one
/// amount.
fn table_as_text(table: &toml::Table) -> Option<String> {
    let items = table.iter().map(|(name, amount)| {
        let item = match amount {
            toml::Value::String(amount) => format!("{name}:{amount}"),
            toml::Value::Integer(amount) => format!("{name}:{amount}"),
            toml::Value::Float(amount) => format!("{name}:{amount}"),
            _ => return None,
        };
        (!item.contains(';')).then_some(item)
    });
    Some(items.collect::<Option<Vec<_>>>()?.join(";"))
}

pub(super) fn duration(value: &Spanned<toml::Value>) -> Result<Duration, Mistake> {
    let text = match value.get_ref() {
        toml::Value::String(text) if !text.contains(',') => text.trim().to_owned(),
        toml::Value::Integer(seconds) => seconds.to_string(),
        toml::Value::Float(seconds) => seconds.to_string(),
        _ => {
            return Err(Mistake::new(
                value.span(),
                r#"expected seconds, or text such as "1.5h""#,
            ));
        }
    };
    read_duration(&text, &mut Numbers::default()).map_err(|fault| Mistake::new(value.span(), fault))
}

/// Reads a half-life. Zero is refused, since to the allocator it means no past use, but to Slurm it
/// means that none ever fades.
pub(super) fn half_life(value: &Spanned<toml::Value>) -> Result<Duration, Mistake> {
    if value.get_ref().as_bool() == Some(false) {
        return Ok(Duration::ZERO);
    }
    let cause = "usage_half_life must be above zero; leave it out to ignore past use";
    Some(duration(value)?)
        .filter(|half_life| !half_life.is_zero())
        .ok_or_else(|| Mistake::new(value.span(), cause))
}

/// What is wrong in a policy file, and at which byte.
pub(super) struct Mistake {
    pub(super) offset: usize,
    pub(super) cause: String,
}

impl Mistake {
    pub(super) fn new(span: Range<usize>, cause: impl Display) -> Self {
        Self {
            offset: span.start,
            cause: cause.to_string(),
        }
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self::new(error.span().unwrap_or_default(), error.message())
    }
}
