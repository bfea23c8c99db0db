//! The part of the role tree for which a caller speaks.

use std::fmt;
use std::sync::Arc;

use crate::Role;

/// Some subtrees of roles. A team owns the frameworks whose roles all lie in them.
///
/// [`Session::serve_team`](super::Session::serve_team) keeps its calls to those frameworks, and has
/// an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Team(Arc<[Role]>);

impl Team {
    /// The team that has these roles and all below them.
    pub fn new(subtrees: impl IntoIterator<Item = Role>) -> Self {
        Self(subtrees.into_iter().collect())
    }

    /// Whether all `roles` are the team's. An empty list is nobody's, or every team could take over
    /// a framework without roles.
    pub(super) fn has_all<'a>(&self, roles: impl IntoIterator<Item = &'a Role>) -> bool {
        let mut roles = roles.into_iter().peekable();
        roles.peek().is_some() && roles.all(|role| self.0.iter().any(|top| top.contains(role)))
    }
}

/// The top of each subtree, with commas between them.
impl fmt::Display for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Role::as_str)).join(", "))
    }
}
