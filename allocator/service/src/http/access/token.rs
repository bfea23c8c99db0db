use std::fmt;
use std::sync::Arc;

use subtle::ConstantTimeEq;

use crate::error::{Error, Result};
use crate::limits::MAX_TOKEN_BYTES;

/// The secret that clients send as `Authorization: Bearer ...`. `Debug` does not show it.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    /// Takes `secret` less any whitespace around it, such as a file's last newline.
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

    /// Whether the value of an `Authorization` header holds this token.
    pub(super) fn admits(&self, authorization: &str) -> bool {
        authorization
            .split_once(' ')
            .is_some_and(|(scheme, secret)| {
                scheme.eq_ignore_ascii_case("bearer")
                    && secret
                        .trim_start()
                        .as_bytes()
                        .ct_eq(self.0.as_bytes())
                        .into()
            })
    }

    /// The value of the `Authorization` header that presents this token.
    #[cfg(feature = "raft")]
    pub(super) fn to_header(&self) -> axum::http::HeaderValue {
        let value = format!("Bearer {}", self.0).try_into();
        value.expect("a token is printable")
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
