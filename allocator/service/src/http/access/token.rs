use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use subtle::ConstantTimeEq;

use crate::error::{Error, Result};
use crate::limits::MAX_TOKEN_BYTES;

/// The secret that clients send as `Authorization: Bearer ...`. `Debug` does not show it.
///
/// ```
/// use offerwheel_service::Token;
///
/// let from_file = Token::new("a-long-random-secret\n")?;
/// assert_eq!(from_file, Token::new("a-long-random-secret")?);
/// assert!(Token::new("two words").is_err());
/// # Ok::<(), offerwheel_service::Error>(())
/// ```
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    /// Makes a token of `secret`, without any whitespace around it, such as a file's last newline.
    ///
    /// # Errors
    /// [`Error::InvalidToken`] if it is empty, too long, or not printable ASCII without spaces.
    pub fn new(secret: &str) -> Result<Self> {
        let secret = secret.trim();
        let printable = secret.bytes().all(|byte| byte.is_ascii_graphic());
        if !printable || !(1..=MAX_TOKEN_BYTES).contains(&secret.len()) {
            return Err(Error::InvalidToken);
        }
        Ok(Self(secret.into()))
    }

    /// The token in the value of an `Authorization` header.
    pub(super) fn from_header(authorization: &str) -> Option<Self> {
        let (scheme, secret) = authorization.split_once(' ')?;
        Self::new(secret)
            .ok()
            .filter(|_| scheme.eq_ignore_ascii_case("bearer"))
    }

    /// The value of the `Authorization` header that presents this token.
    #[cfg(feature = "raft")]
    pub(in crate::http) fn to_header(&self) -> axum::http::HeaderValue {
        let value = format!("Bearer {}", self.0).try_into();
        value.expect("a token is printable")
    }
}

/// The comparison takes constant time, so it does not reveal how much of a guess was right.
impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

impl Eq for Token {}

impl Hash for Token {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
