//! The scope that each call and each route needs. What has no row here is refused to everyone.

use axum::http::Method;

use super::scope::Scope;
use Need::{Admin, AnyToken, Nothing, Policy, Read, Team};

/// Which tokens may make a call or use a route. An admin's token always may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::http) enum Need {
    /// No token is needed, since the route shows nothing of the cluster.
    Nothing,
    /// Any token will do, but a team sees only the frameworks that it owns.
    AnyToken,
    Read,
    /// A team's token is needed, and it acts only on the frameworks that the team owns.
    Team,
    Admin,
    /// An admin's token is needed, and its name is logged with the call.
    Policy,
}

const CALLS: &[(&str, Need)] = &[
    ("config", AnyToken),
    ("explain", AnyToken),
    ("list", AnyToken),
    ("maintenance", AnyToken),
    ("past_use", AnyToken),
    ("pool", AnyToken),
    ("stats", AnyToken),
    // Its advice names every team's tasks. With `commit` it changes the state, and so needs an
    // admin.
    ("reclaim", Read),
    ("accept", Team),
    ("accept_all", Team),
    ("activate_framework", Team),
    ("add_framework", Team),
    ("answer_inverse_offer", Team),
    ("deactivate_framework", Team),
    ("decline", Team),
    ("launch", Team),
    ("release", Team),
    ("remove_framework", Team),
    ("request", Team),
    ("resize", Team),
    ("revive", Team),
    ("set_duration", Team),
    ("set_ending", Team),
    ("suppress", Team),
    ("update_framework", Team),
    ("activate_agent", Admin),
    ("add_agent", Admin),
    // It takes resources without an offer, and so past the fair order and quota.
    ("add_task", Admin),
    ("allocate", Admin),
    ("begin", Admin),
    ("clear_maintenance", Admin),
    ("commit", Admin),
    ("deactivate_agent", Admin),
    ("operate", Admin),
    ("recover", Admin),
    ("remove_agent", Admin),
    ("set_maintenance", Admin),
    ("update_agent", Admin),
    ("configure", Policy),
    ("set_past_use", Policy),
    ("set_policy", Policy),
    ("set_pool", Policy),
    ("set_quota", Policy),
    ("set_weight", Policy),
];

/// Each row has the methods, as an `Allow` header lists them, then the path and what it needs.
const ROUTES: &[(&str, &str, Need)] = &[
    ("GET,HEAD", "/", Nothing),
    ("GET,HEAD", "/status/page/{file}", Nothing),
    ("GET,HEAD", "/health", Nothing),
    // Each call in the body is looked up by itself.
    ("POST", "/v1/calls", AnyToken),
    ("GET,HEAD", "/v1/state/{what}", AnyToken),
    ("GET,HEAD", "/v1/openapi.json", AnyToken),
    ("GET,HEAD", "/metrics", AnyToken),
    ("GET,HEAD", "/metrics/snapshot", AnyToken),
    // Opening a stream activates the framework, which neither a reader nor `HEAD` may do.
    ("GET", "/v1/events", Team),
    ("GET,HEAD", "/status/gauges", Read),
    ("GET,HEAD", "/status/roles", Read),
    ("GET,HEAD", "/status/view", Read),
    ("GET,HEAD", "/status/refresh", Read),
    ("GET,HEAD", "/status/reason", Read),
    ("GET,HEAD", "/v1/clock", Read),
    ("GET,HEAD", "/v1/members", Read),
    ("GET,HEAD", "/memory-profiler/state", Read),
    ("GET,HEAD", "/memory-profiler/statistics", Read),
    ("GET,HEAD", "/memory-profiler/download/pprof", Admin),
    ("GET,HEAD", "/memory-profiler/download/raw", Admin),
    ("POST", "/memory-profiler/start", Admin),
    ("POST", "/memory-profiler/stop", Admin),
    ("GET,HEAD", "/v1/backup", Admin),
    ("PUT", "/v1/clock", Admin),
    ("DELETE", "/v1/members/{node}", Admin),
    ("POST", "/v1/raft", Admin),
];

impl Need {
    pub(super) fn is_met_by(self, scope: &Scope) -> bool {
        matches!(
            (self, scope),
            (Nothing | AnyToken, _)
                | (_, Scope::Admin)
                | (Read, Scope::Read)
                | (Team, Scope::Team(_))
        )
    }

    /// The scopes that meet this need, in words for a refusal's message.
    pub(super) fn scopes(self) -> &'static str {
        match self {
            Nothing | AnyToken => "any",
            Read => "`read` or `admin`",
            Team => "`team` or `admin`",
            Admin | Policy => "`admin`",
        }
    }
}

pub(in crate::http) fn of_call(call: &offerwheel::json::Call) -> Option<Need> {
    let (_, need) = CALLS.iter().find(|(name, _)| *name == call.name())?;
    let reader_would_write = *need == Read && !call.is_question();
    Some(if reader_would_write { Admin } else { *need })
}

pub(in crate::http) fn of_route(method: &Method, path: &str) -> Option<Need> {
    let has_method = |methods: &str| methods.split(',').any(|it| it == method);
    let mut rows = rows_for(path);
    rows.find_map(|(methods, need)| has_method(methods).then_some(need))
}

/// The value of the `Allow` header for a path.
pub(in crate::http) fn methods_of(path: &str) -> String {
    Vec::from_iter(rows_for(path).map(|(methods, _)| methods)).join(",")
}

fn rows_for(path: &str) -> impl Iterator<Item = (&'static str, Need)> {
    let is_for_path = move |pattern: &str| match pattern.split_once('{') {
        Some((stem, _)) => path.strip_prefix(stem).is_some_and(|it| !it.contains('/')),
        None => pattern == path,
    };
    let rows = ROUTES.iter().filter(move |row| is_for_path(row.1));
    rows.map(|&(methods, _, need)| (methods, need))
}

#[cfg(test)]
mod tests {
    use offerwheel::json::Call;

    use super::*;

    #[test]
    fn every_call_has_one_row() {
        let mut calls = Vec::from_iter(Call::names());
        let mut rows = Vec::from_iter(CALLS.iter().map(|(name, _)| *name));
        calls.sort_unstable();
        rows.sort_unstable();
        assert_eq!(rows, calls);
    }

    /// Another test checks that the document has the same routes as the router.
    #[test]
    fn every_documented_route_has_a_row() {
        let document = crate::http::openapi::document();
        for (path, operations) in document["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let need = of_route(&method.to_uppercase().parse().unwrap(), path);
                let is_public = operation.get("security").is_some();
                assert_eq!(
                    need.map(|it| it == Nothing),
                    Some(is_public),
                    "{method} {path}"
                );
            }
        }
    }
}
