use crate::value::{Name, Quantities};

/// A role's guarantees and limits. Both cover its whole subtree.
///
/// A guarantee is an amount across the cluster, not a shape: what is kept free for it may lie in
/// pieces too small for the role's tasks. To gather room for a large task, use a
/// [hold](crate::Request::hold).
///
/// See [`Allocator::set_quota`](crate::Allocator::set_quota) for an example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Quota {
    pub(crate) guarantees: Quantities,
    pub(crate) limits: Quantities,
    pub(crate) lend: bool,
}

impl Quota {
    /// No guarantees and no limits. Setting it removes a role's quota.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the amounts that the role gets before others do. They are kept free while it does not
    /// use them.
    pub fn guarantees(self, guarantees: Quantities) -> Self {
        Self { guarantees, ..self }
    }

    /// The most that the role may consume.
    pub fn limits(self, limits: Quantities) -> Self {
        Self { limits, ..self }
    }

    /// Whether others may use the guarantee while the role does not. It still goes first, and
    /// gets the rest back through [`reclaim`](crate::Allocator::reclaim).
    pub fn lend(self, lend: bool) -> Self {
        Self { lend, ..self }
    }

    /// The names that it mentions; twice if both guaranteed and limited.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.guarantees
            .entries()
            .chain(self.limits.entries())
            .map(|(name, _)| name)
    }

    /// Its guarantee and its limit for `name`, in thousandths.
    pub(crate) fn terms(&self, name: &Name) -> (u64, Option<u64>) {
        (
            self.guarantees.thousandths(name).unwrap_or(0),
            self.limits.thousandths(name),
        )
    }

    /// The quota without its guarantees of zero, which promise nothing. Returns `None` if nothing
    /// is left.
    pub(crate) fn effective(self) -> Option<Self> {
        let promises = self.guarantees.entries().filter(|(_, amount)| *amount > 0);
        let guarantees =
            Quantities::from_sorted(promises.map(|(name, amount)| (name.clone(), amount)));
        Some(Self { guarantees, ..self }).filter(|quota| quota.names().next().is_some())
    }
}
