//! An error that collects the path to its cause as it leaves the document.

use std::fmt::Display;

use crate::{Error, ErrorKind};

pub(super) type Read<T> = Result<T, Flaw>;

/// The least Jaro-Winkler similarity at which a known word is worth a hint.
const CLOSE: f64 = 0.8;

/// What is wrong with a value, and the path to it, such as `tasks[2].resources`.
#[derive(Debug)]
pub(super) struct Flaw {
    path: String,
    error: Error,
}

impl Flaw {
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error::new(kind, message).into()
    }

    /// The document does not have the form of a call.
    pub(super) fn malformed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidCall, message)
    }

    pub(super) fn unknown<'a>(
        what: &str,
        found: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let found = clipped(found);
        let lowercase = found.to_lowercase();
        let likeness = |name: &str| strsim::jaro_winkler(&lowercase, &name.to_lowercase());
        let nearest = known
            .into_iter()
            .map(|name| (likeness(name), name))
            .filter(|&(likeness, _)| likeness >= CLOSE)
            .min_by(|a, b| b.0.total_cmp(&a.0));
        Self::malformed(match nearest {
            Some((_, name)) => format!("unknown {what} {found:?}; the nearest is {name:?}"),
            None => format!("unknown {what} {found:?}"),
        })
    }

    pub(super) fn in_field(self, name: &str) -> Self {
        self.within(clipped(name))
    }

    pub(super) fn in_item(self, index: usize) -> Self {
        self.within(format_args!("[{index}]"))
    }

    /// Turns a generic `InvalidCall` into the `kind` of error for the value that was being read.
    pub(super) fn malformed_as(mut self, kind: ErrorKind) -> Self {
        if self.error.kind() == ErrorKind::InvalidCall {
            self.error = Error::new(kind, self.error.to_string());
        }
        self
    }

    fn within(mut self, step: impl Display) -> Self {
        let joins_directly = self.path.is_empty() || self.path.starts_with('[');
        let dot = if joins_directly { "" } else { "." };
        self.path = format!("{step}{dot}{}", self.path);
        self
    }
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        Self {
            path: String::new(),
            error,
        }
    }
}

impl From<Flaw> for Error {
    fn from(Flaw { path, error }: Flaw) -> Self {
        if path.is_empty() {
            return error;
        }
        Error::new(error.kind(), format!("{path}: {error}"))
    }
}

/// As much of the caller's text as a message needs.
pub(super) fn clipped(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
