//! What can be wrong with a row.

use std::fmt;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    /// This row is of no use, but says nothing about the others.
    #[error("{0}")]
    Unusable(String),
    /// The file cannot be trusted to mean what we would take it to mean, or is past a limit.
    #[error("{0}")]
    Fatal(String),
}

impl Fault {
    pub(crate) fn in_column(self, column: impl fmt::Display) -> Self {
        match self {
            Self::Unusable(cause) => Self::Unusable(format!("{column}: {cause}")),
            Self::Fatal(cause) => Self::Fatal(format!("{column}: {cause}")),
        }
    }
}

impl From<offerwheel::Error> for Fault {
    fn from(error: offerwheel::Error) -> Self {
        Self::Unusable(error.to_string())
    }
}

/// The user's text in a message: quoted, and cut short if it is long.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(60) {
            Some((end, _)) => write!(f, "`{}...`", &self.0[..end]),
            None if self.0.is_empty() => f.write_str("an empty value"),
            None => write!(f, "`{}`", self.0),
        }
    }
}
