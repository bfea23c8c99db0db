use std::sync::Arc;

use super::error::{Result, ensure_at_most};
use super::limits::MAX_NAMES;
use super::text::check_name;

/// A set of plain names, such as taints. Cloning copies a pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Names(
    /// The names are sorted, and the list is never empty. `Vec` keeps the pointer thin.
    Option<Arc<Vec<String>>>,
);

impl Names {
    pub(crate) const NONE: Self = Self(None);

    pub(crate) fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut names = Vec::from_iter(names.into_iter().map(Into::into));
        names.sort_unstable();
        names.dedup();
        Self((!names.is_empty()).then(|| Arc::new(names)))
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .flat_map(|names| names.iter().map(String::as_str))
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        other.iter().all(|name| self.iter().any(|own| own == name))
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (_, true) => self.clone(),
            (true, _) => other.clone(),
            _ => Self::new(self.iter().chain(other.iter())),
        }
    }

    /// Checks the names. Errors call each a `what`, such as `taint`.
    #[inline]
    pub(crate) fn check(&self, what: &str) -> Result<()> {
        let Some(names) = &self.0 else { return Ok(()) };
        ensure_at_most(names.len(), MAX_NAMES, &format!("{what}s"))?;
        names.iter().try_for_each(|name| check_name(name, what))
    }
}
