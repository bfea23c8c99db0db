//! The named tokens of a service, which can be replaced while it runs.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use super::caller::Caller;
use super::scope::Scope;
use super::token::Token;
use crate::error::{Error, Result};
use crate::limits::{MAX_TOKEN_NAME_BYTES, MAX_TOKENS};
use crate::lock::lock;

/// Tokens with a name and a [`Scope`] each. Clones share them, so keep one to
/// [`replace`](Self::replace) them later.
///
/// ```
/// use offerwheel::json::Team;
/// use offerwheel_service::{Scope, Service, Token, Tokens};
///
/// let vision = Scope::Team(Team::new(["research/vision".parse()?]));
/// let tokens = Tokens::new([
///     ("ops", Token::new("one-long-random-secret")?, Scope::Admin),
///     ("vision", Token::new("another-long-random-secret")?, vision),
/// ])?;
/// let service = Service::new().tokens(tokens.clone());
///
/// // The team's token no longer works, and its event streams end.
/// tokens.replace([("ops", Token::new("one-long-random-secret")?, Scope::Admin)])?;
/// # Ok::<(), offerwheel_service::Error>(())
/// ```
#[derive(Clone)]
pub struct Tokens(Arc<Mutex<HashMap<Token, Arc<Caller>>>>);

impl Tokens {
    /// Takes a name, a token and a scope for each.
    ///
    /// # Errors
    /// [`Error::InvalidTokens`] if there are more than [`MAX_TOKENS`], a name is empty or longer
    /// than [`MAX_TOKEN_NAME_BYTES`], or two share a name or a secret.
    pub fn new(entries: impl IntoIterator<Item = (impl AsRef<str>, Token, Scope)>) -> Result<Self> {
        let tokens = Self(Arc::default());
        tokens.replace(entries)?;
        Ok(tokens)
    }

    /// Replaces all the tokens. The event streams of a token that is gone or has changed end, and
    /// all others go on.
    ///
    /// # Errors
    /// Those of [`new`](Self::new). Then the old tokens stay.
    pub fn replace(
        &self,
        entries: impl IntoIterator<Item = (impl AsRef<str>, Token, Scope)>,
    ) -> Result<()> {
        let entries = Vec::from_iter(entries);
        check(&entries).map_err(Error::InvalidTokens)?;
        let mut current = lock(&self.0);
        let mut before: HashMap<_, _> = (current.drain())
            .map(|(token, caller)| (Arc::clone(&caller.name), (token, caller)))
            .collect();
        for (name, token, scope) in entries {
            let caller = match before.remove(name.as_ref()) {
                Some((old, caller)) if old == token && caller.scope == scope => caller,
                Some((_, caller)) => Arc::new(caller.succeed(scope)),
                None => Arc::new(Caller::new(name.as_ref(), scope)),
            };
            current.insert(token, caller);
        }
        before.values().for_each(|(_, gone)| gone.revoked.cancel());
        Ok(())
    }

    pub(super) fn find(&self, token: &Token) -> Option<Arc<Caller>> {
        lock(&self.0).get(token).cloned()
    }

    pub(super) fn len(&self) -> usize {
        lock(&self.0).len()
    }
}

fn check(entries: &[(impl AsRef<str>, Token, Scope)]) -> Result<(), String> {
    if entries.len() > MAX_TOKENS {
        return Err(format!("there are more than {MAX_TOKENS} tokens"));
    }
    let mut names = HashSet::new();
    let mut holders = HashMap::new();
    for (name, token, _) in entries {
        let name = name.as_ref();
        if !(1..=MAX_TOKEN_NAME_BYTES).contains(&name.len()) {
            return Err(format!(
                "a token's name has 1 to {MAX_TOKEN_NAME_BYTES} bytes"
            ));
        }
        if !names.insert(name) {
            return Err(format!("two tokens are named {name:?}"));
        }
        if let Some(other) = holders.insert(token, name) {
            return Err(format!("{other:?} and {name:?} have the same secret"));
        }
    }
    Ok(())
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let callers = lock(&self.0);
        let scopes = callers.values().map(|it| (&it.name, &it.scope));
        f.debug_map().entries(scopes).finish()
    }
}
