//! Guarantees and limits that apply to nothing, most likely because a name is misspelt.
//!
//! They cannot be refused, since a policy comes before the agents and frameworks that it is about.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use offerwheel::{Amount, RoleMetrics, RoleResourceMetrics, Snapshot};
use serde::Serialize;
use tokio::task::spawn_blocking;

use crate::metrics::Monitor;

/// The wait between checks starts at this and doubles, since most mistakes are there from the
/// start.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How many warnings are shown at once. A policy can have thousands of roles.
pub(super) const MAX_SHOWN: usize = 20;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Warning {
    role: String,
    /// The resource that no agent has, or `None` if the warning is that nobody uses the role.
    resource: Option<String>,
    message: String,
}

/// Finds the quota that applies to nothing. Warnings about resources come first, since a role may
/// just be idle. A cluster without agents gets none.
pub(super) fn warnings(snapshot: &Snapshot) -> Vec<Warning> {
    if snapshot.stats.agents == 0 {
        return Vec::new();
    }
    let present = snapshot
        .resources
        .iter()
        .filter(|it| it.total > Amount::ZERO);
    let present = BTreeSet::from_iter(present.map(|it| it.name.as_str()));
    let on_missing = snapshot.roles.iter().flat_map(|role| {
        let missing = role
            .resources
            .iter()
            .filter(|it| !present.contains(it.name.as_str()));
        missing.filter_map(|resource| on_missing_resource(role, resource))
    });
    let on_unused = snapshot.roles.iter().filter_map(on_unused_role);
    on_missing.chain(on_unused).collect()
}

/// Logs each warning once for as long as it lasts.
pub(super) async fn log(monitor: Monitor) -> Infallible {
    let mut seen = BTreeSet::new();
    let mut logged = BTreeSet::new();
    let mut wait = FIRST_WAIT;
    loop {
        tokio::time::sleep(wait).await;
        wait = LONGEST_WAIT.min(2 * wait);
        let monitor = monitor.clone();
        let found = spawn_blocking(move || warnings(&monitor.snapshot().0));
        let found = found.await.unwrap_or_default();
        // A warning must be found twice in a row, since a client may still be starting.
        let lasting = Vec::from_iter(found.iter().filter(|&it| seen.contains(it)));
        let mut new = lasting.iter().filter(|&&it| !logged.contains(it));
        for warning in new.by_ref().take(MAX_SHOWN) {
            tracing::warn!("{}", warning.message);
        }
        if let more @ 1.. = new.count() {
            tracing::warn!("{more} more guarantees and limits apply to nothing");
        }
        logged = lasting.into_iter().cloned().collect();
        seen = found.into_iter().collect();
    }
}

fn on_missing_resource(role: &RoleMetrics, resource: &RoleResourceMetrics) -> Option<Warning> {
    let terms = terms(std::slice::from_ref(resource))?;
    let name = &resource.name;
    Some(Warning {
        role: role.role.to_string(),
        resource: Some(name.clone()),
        message: format!(
            "role {:?} has {terms} on {name:?}, which no agent has",
            role.role.as_str()
        ),
    })
}

/// Warns of a role that has quota and no framework. A role that has run tasks counts as used, since
/// its frameworks may come and go with its jobs.
fn on_unused_role(role: &RoleMetrics) -> Option<Warning> {
    let terms = terms(&role.resources)?;
    let is_used = role.has_members || !role.resource_seconds.is_empty();
    (!is_used).then(|| Warning {
        role: role.role.to_string(),
        resource: None,
        message: format!(
            "role {:?} has {terms}, but no framework uses it or a role below it",
            role.role.as_str()
        ),
    })
}

fn terms(resources: &[RoleResourceMetrics]) -> Option<&'static str> {
    let has_guarantee = resources.iter().any(|it| it.guarantee.is_some());
    let has_limit = resources.iter().any(|it| it.limit.is_some());
    match (has_guarantee, has_limit) {
        (true, true) => Some("a guarantee and a limit"),
        (true, false) => Some("a guarantee"),
        (false, true) => Some("a limit"),
        (false, false) => None,
    }
}
