//! The holder of one token, and what its requests may take.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::StatusCode;
use offerwheel::json::{Call, Reply, Session, Team};
use offerwheel::{Error, ErrorKind, Time};
use tokio_util::sync::CancellationToken;

use super::scope::Scope;
use super::table::{self, Need};
use crate::http::budget::Budget;
use crate::http::refusal::Refusal;

/// The log shows at most this many characters of a call that changed policy.
const LOGGED_CHARACTERS: usize = 1000;

/// Whoever holds one token, with the limits that all their requests share.
pub(in crate::http) struct Caller {
    /// The token's name. It is empty only for the operator.
    pub(in crate::http) name: Arc<str>,
    pub(super) scope: Scope,
    pub(in crate::http) budget: Budget,
    /// Cancelled when its token is taken away or changed.
    pub(in crate::http) revoked: CancellationToken,
    seats_taken: Arc<AtomicUsize>,
}

/// A call that its caller's scope allows. Only [`Caller::permit`] makes one.
pub(in crate::http) struct Permitted {
    call: Call,
    need: Need,
}

/// One request that counts against its caller's limit until this is dropped.
pub(in crate::http) struct Seat(Arc<AtomicUsize>);

impl Caller {
    pub(super) fn new(name: &str, scope: Scope) -> Self {
        Self {
            name: name.into(),
            scope,
            budget: Budget::default(),
            revoked: CancellationToken::new(),
            seats_taken: Arc::default(),
        }
    }

    /// Revokes this caller, and returns the one who replaces it under the same name. The two share
    /// their limits, since requests of the old one may still be in progress.
    pub(super) fn succeed(&self, scope: Scope) -> Self {
        self.revoked.cancel();
        Self {
            budget: self.budget.clone(),
            seats_taken: Arc::clone(&self.seats_taken),
            ..Self::new(&self.name, scope)
        }
    }

    pub(in crate::http) fn team(&self) -> Option<&Team> {
        match &self.scope {
            Scope::Team(team) => Some(team),
            Scope::Admin | Scope::Read => None,
        }
    }

    pub(in crate::http) fn check_route(&self, need: Need) -> Result<(), Refusal> {
        if need.is_met_by(&self.scope) {
            return Ok(());
        }
        let message = format!("this route needs a token whose scope is {}", need.scopes());
        Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", message))
    }

    /// Checks that the caller's scope allows this kind of call. [`Self::serve`] checks that a team
    /// owns what the call names.
    pub(in crate::http) fn permit(&self, call: Call) -> offerwheel::Result<Permitted> {
        let name = call.name();
        let message = match table::of_call(&call) {
            Some(need) if need.is_met_by(&self.scope) => return Ok(Permitted { call, need }),
            Some(need) => format!("this {name} needs a token whose scope is {}", need.scopes()),
            None => format!("no scope has {name}"),
        };
        Err(Error::new(ErrorKind::Forbidden, message))
    }

    /// Makes a call on behalf of this caller, and logs it if it changes policy.
    pub(in crate::http) fn serve(
        &self,
        session: &mut Session,
        Permitted { call, need }: &Permitted,
        now: Time,
    ) -> offerwheel::Result<Reply> {
        let reply = match self.team() {
            Some(team) => session.serve_team(team, call, now)?,
            None => session.serve(call, now)?,
        };
        if *need == Need::Policy {
            let text = String::from_iter(call.to_string().chars().take(LOGGED_CHARACTERS));
            match &*self.name {
                "" => tracing::info!(call = ?text, "the service's own admin changed policy"),
                name => tracing::info!(token = ?name, call = ?text, "a token changed policy"),
            }
        }
        Ok(reply)
    }

    pub(in crate::http) fn take_seat(&self, most: usize) -> Option<Seat> {
        let one_more = |taken| (taken < most).then_some(taken + 1);
        (self.seats_taken.fetch_update(Relaxed, Relaxed, one_more)).ok()?;
        Some(Seat(Arc::clone(&self.seats_taken)))
    }
}

impl Permitted {
    pub(in crate::http) fn call(&self) -> &Call {
        &self.call
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
