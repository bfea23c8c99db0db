//! Checks the ledger against one that is rebuilt from the facts.

use super::ledger::Ledger;
use super::line::Line;
use crate::audit::{Audit, audit_eq};
use crate::state::RoleIx;

impl Ledger {
    /// Compares the lines of the whole cluster and of each of `roles`.
    pub(crate) fn audit(&self, rebuilt: &Self, roles: impl Iterator<Item = RoleIx>) -> Audit {
        audit_eq!(
            comparable(&self.root),
            comparable(&rebuilt.root),
            "the cluster's quota lines"
        );
        for role in roles {
            audit_eq!(
                comparable(self.lines(role)),
                comparable(rebuilt.lines(role)),
                "the quota lines of {role:?}"
            );
        }
        Ok(())
    }
}

/// Copies `lines` without the parts that depend on history: their order, columns and baselines.
fn comparable(lines: &[Line]) -> Vec<Line> {
    let timeless = |line: &Line| Line {
        column: 0,
        baseline: [0; 3],
        ..line.clone()
    };
    let mut lines = Vec::from_iter(lines.iter().map(timeless));
    lines.sort_by(|a, b| a.name.cmp(&b.name));
    lines
}
