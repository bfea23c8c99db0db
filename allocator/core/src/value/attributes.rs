use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::error::{Error, ErrorKind, Result, bail, ensure_at_most};
use super::limits::MAX_ATTRIBUTES;
use super::text::{check_length, check_name, pieces, quoted};

/// Facts about an agent that [`Constraints`](crate::Constraints) can test, such as
/// `rack:r1;os:linux`.
///
/// Pairs are joined by `;` or a line break, and split at the first `:`. Values are compared as
/// text.
///
/// ```
/// # use offerwheel::*;
/// let attributes = "rack:r1".parse::<Attributes>()?.with("os", "linux")?;
/// assert_eq!(attributes.get("rack"), Some("r1"));
/// assert_eq!(attributes.to_string(), "os:linux;rack:r1");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Attributes(BTreeMap<Box<str>, Box<str>>);

impl Attributes {
    /// No attributes.
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Adds a pair. Spaces around the key and the value are dropped.
    ///
    /// # Errors
    /// If the key is empty, has a `:` or is there already, or if either has a `;`.
    pub fn with(mut self, key: &str, value: &str) -> Result<Self> {
        let key = key.trim();
        let value = value.trim();
        check_name(key, "attribute's key")?;
        check_length(value, "attribute's value")?;
        if key.contains([':', ';']) || value.contains(';') {
            bail!(
                InvalidAttributes,
                "the attribute {} has a ':' or ';' that would split it",
                quoted(key)
            );
        }
        if self.0.insert(key.into(), value.into()).is_some() {
            bail!(
                InvalidAttributes,
                "the attribute {} is given twice",
                quoted(key)
            );
        }
        ensure_at_most(self.0.len(), MAX_ATTRIBUTES, "attributes")?;
        Ok(self)
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| &**value)
    }

    /// The pairs, by key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromStr for Attributes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        pieces(text, &[';', '\n']).try_fold(Self::new(), |attributes, (offset, pair)| {
            (pair.split_once(':'))
                .ok_or_else(|| Error::new(ErrorKind::InvalidAttributes, "expected key:value"))
                .and_then(|(key, value)| attributes.with(key, value))
                .map_err(|error| error.at(text, offset))
        })
    }
}

impl fmt::Display for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self
            .iter()
            .map(|(key, value)| format!("{key}:{value}"))
            .collect();
        f.pad(&pairs.join(";"))
    }
}

impl fmt::Debug for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}
