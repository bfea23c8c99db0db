//! Finds out who is calling.

use std::sync::Arc;

use super::caller::Caller;
use super::scope::Scope;
use super::token::Token;
use super::tokens::Tokens;

/// Everyone who may call a service.
pub(in crate::http) struct Callers {
    own_token: Option<Token>,
    /// The admin who holds the service's own token. If there are no tokens at all, every local
    /// request counts as theirs.
    operator: Arc<Caller>,
    named: Option<Tokens>,
}

impl Callers {
    pub(in crate::http) fn new(own_token: Option<Token>, named: Option<Tokens>) -> Self {
        Self {
            own_token,
            operator: Arc::new(Caller::new("", Scope::Admin)),
            named,
        }
    }

    /// The caller to whom every request belongs, if the service asks for no token.
    pub(in crate::http) fn without_token(&self) -> Option<Arc<Caller>> {
        (self.own_token.is_none() && self.named.is_none()).then(|| Arc::clone(&self.operator))
    }

    /// Finds the caller whose token is in the value of an `Authorization` header.
    pub(in crate::http) fn find(&self, authorization: &str) -> Option<Arc<Caller>> {
        let token = Token::from_header(authorization)?;
        // Named tokens are tried first. One that has the same secret as the service's own then
        // keeps its narrower scope.
        let named = self.named.as_ref().and_then(|tokens| tokens.find(&token));
        named.or_else(|| (self.own_token == Some(token)).then(|| Arc::clone(&self.operator)))
    }

    pub(in crate::http) fn count(&self) -> usize {
        1 + self.named.as_ref().map_or(0, Tokens::len)
    }
}
