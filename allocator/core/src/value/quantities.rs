use std::fmt;
use std::str::FromStr;

use super::amount::Amount;
use super::error::{Error, ErrorKind, Result, ensure_at_most};
use super::limits::MAX_RESOURCE_ITEMS;
use super::name::Name;
use super::resources::Resources;
use super::text::{check_word, pieces};

/// Plain amounts by name, such as `cpus:4;gpus:0`, for quota and minimum sizes.
///
/// Unlike in [`Resources`], a zero is kept: as a limit, it means none at all.
///
/// ```
/// # use offerwheel::*;
/// let limits: Quantities = "cpus:4;gpus:0".parse()?;
/// assert_eq!(limits.get("gpus"), Some(Amount::ZERO));
/// assert_eq!(limits.get("mem"), None);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Quantities(Vec<(Name, Amount)>);

impl Quantities {
    /// No amounts.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Adds `amount` to that of `name`.
    ///
    /// # Errors
    /// If the name is malformed, or the sum is past the [`limits`](crate::limits).
    pub fn with(mut self, name: &str, amount: Amount) -> Result<Self> {
        check_word(name, "resource name")?;
        let name = Name::new(name);
        let at = self
            .0
            .binary_search_by(|(known, _)| known.cmp(&name))
            .unwrap_or_else(|at| {
                self.0.insert(at, (name, Amount::ZERO));
                at
            });
        let sum = self.0[at]
            .1
            .as_thousandths()
            .saturating_add(amount.as_thousandths());
        self.0[at].1 = Amount::from_thousandths(sum).checked()?;
        ensure_at_most(self.0.len(), MAX_RESOURCE_ITEMS, "quantities")?;
        Ok(self)
    }

    /// The amount of `name`, if it is listed.
    pub fn get(&self, name: &str) -> Option<Amount> {
        self.thousandths(&Name::new(name))
            .map(Amount::from_thousandths)
    }

    /// The amounts, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Amount)> {
        self.0.iter().map(|(name, amount)| (name.as_str(), *amount))
    }

    /// Whether no name is listed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn thousandths(&self, name: &Name) -> Option<u64> {
        let at = self.0.binary_search_by(|(known, _)| known.cmp(name)).ok()?;
        Some(self.0[at].1.as_thousandths())
    }

    /// Whether `resources` have at least these amounts.
    #[inline]
    pub(crate) fn are_met_by(&self, resources: &Resources) -> bool {
        self.0
            .iter()
            .all(|(name, amount)| resources.has_at_least(name, amount.as_thousandths()))
    }

    /// `entries` must be sorted by name, each name once.
    pub(crate) fn from_sorted(entries: impl Iterator<Item = (Name, u64)>) -> Self {
        let entries: Vec<_> = entries
            .map(|(name, amount)| (name, Amount::from_thousandths(amount)))
            .collect();
        debug_assert!(
            entries.is_sorted_by(|a, b| a.0 < b.0),
            "lookups search by name"
        );
        Self(entries)
    }

    #[inline]
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Name, u64)> {
        self.0
            .iter()
            .map(|(name, amount)| (name, amount.as_thousandths()))
    }
}

/// Whether `resources` are worth a plain offer: something, and at least one of `minimums` if there
/// are any.
#[inline]
pub(crate) fn is_enough(resources: &Resources, minimums: &[Quantities]) -> bool {
    !resources.is_empty()
        && (minimums.is_empty() || minimums.iter().any(|size| size.are_met_by(resources)))
}

impl FromStr for Quantities {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        pieces(text, &[';']).try_fold(Self::new(), |quantities, (offset, item)| {
            (item
                .split_once(':')
                .filter(|(name, _)| !name.contains(['(', '['])))
            .ok_or_else(|| Error::new(ErrorKind::InvalidResources, "expected a plain name:amount"))
            .and_then(|(name, amount)| quantities.with(name.trim(), amount.trim().parse()?))
            .map_err(|error| error.at(text, offset))
        })
    }
}

impl fmt::Display for Quantities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut items: Vec<_> = self
            .iter()
            .map(|(name, amount)| format!("{name}:{amount}"))
            .collect();
        items.sort_unstable();
        f.pad(&items.join(";"))
    }
}

impl fmt::Debug for Quantities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}
