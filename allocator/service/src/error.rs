use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::limits::MAX_TOKEN_BYTES;

/// The result of a call in this crate.
///
/// [`Error`] has an example.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the driver or the service could not do something.
///
/// ```
/// use offerwheel::Allocator;
/// use offerwheel_service::{Driver, Error};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let driver = Driver::new(Allocator::default());
/// let handle = driver.handle();
/// drop(driver);
///
/// let stats = handle.call(|allocator, _| allocator.stats()).await;
/// assert!(matches!(stats, Err(Error::Stopped)));
/// # }
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver has shut down, and the call was not made.
    #[error("the allocator has stopped")]
    Stopped,
    /// The allocator refused the call.
    #[error(transparent)]
    Allocator(#[from] offerwheel::Error),
    /// A service without a token was to listen beyond loopback.
    #[error("{0} is not a loopback address, so serving on it needs a token")]
    TokenRequired(SocketAddr),
    /// A service was to listen, or to reach a member, beyond loopback with neither TLS nor
    /// `Service::plaintext`.
    #[error("{0} is not a loopback address, so it needs TLS, or plaintext must be allowed")]
    TlsRequired(String),
    /// A file of certificates or of a key cannot be read, or holds something unsuitable.
    #[error("{}: {why}", path.display())]
    TlsFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// A member of a group lacks what it needs to speak with the others.
    #[error("a member of a group needs {0}")]
    MemberNeeds(&'static str),
    /// A token could not be sent in an HTTP header.
    #[error("a token is 1 to {MAX_TOKEN_BYTES} printable ASCII characters, without spaces")]
    InvalidToken,
    /// There are too many named tokens, or two have the same name or secret.
    #[error("{0}")]
    InvalidTokens(String),
    /// Recording stopped early. The service went on without it.
    #[error("the recording is incomplete")]
    Recording(#[source] io::Error),
    /// The data directory could not be opened, or failed while the service ran.
    #[error("cannot use the data directory")]
    DataDir(#[source] io::Error),
    /// The system refused a thread or a socket.
    #[error("cannot start the service")]
    Start(#[source] io::Error),
}
