//! The scope of a token.

use offerwheel::json::Team;

/// What a token allows.
///
/// [`Tokens`](crate::Tokens) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Every call and route.
    Admin,
    /// Every question, the metrics and the status page.
    Read,
    /// The calls of a scheduler, on the frameworks that the team owns. It reads those, the agents
    /// and the totals.
    Team(Team),
}
