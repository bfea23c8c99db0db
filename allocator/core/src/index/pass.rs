//! The two passes of a cycle.

/// A cycle goes over the agents twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// Serves only the roles with a claim on a guarantee.
    First = 1,
    /// Hands out the rest.
    Second = 2,
}

impl Pass {
    /// A number for this pass of `round` that no other pass has.
    pub(crate) fn stamp(self, round: u64) -> u64 {
        2 * round + self as u64
    }
}
