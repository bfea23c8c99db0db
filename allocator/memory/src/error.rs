use std::io;
use std::path::Path;

/// The result of a call in this crate.
///
/// [`Error`] has an example.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its `Display` is a whole message, with the file where there is one.
///
/// ```
/// use offerwheel_memory::{Cgroup, ErrorKind};
///
/// let error = Cgroup::open("no/such/cgroup").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::NotFound);
/// assert!(error.to_string().contains("no/such/cgroup"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The class of an [`Error`].
///
/// [`Error`] has an example.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such process or memory cgroup.
    NotFound,
    /// A file does not hold what the kernel would write there.
    Malformed,
    /// A file could not be read or written, or jemalloc refused a request.
    Io,
    /// This build, target or process cannot do it.
    Unavailable,
    /// An argument is out of range.
    InvalidArgument,
    /// A profile is being taken already.
    AlreadyRunning,
    /// No profile is being taken.
    NotRunning,
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub(crate) fn reading(path: &Path, cause: &io::Error) -> Self {
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::InvalidData => ErrorKind::Malformed,
            _ => ErrorKind::Io,
        };
        Self::new(kind, format!("cannot read {}: {cause}", path.display()))
    }
}
