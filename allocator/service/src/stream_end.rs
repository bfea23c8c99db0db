/// Why a framework's stream of events ended.
///
/// ```
/// use offerwheel::{Allocator, Framework};
/// use offerwheel_service::{Driver, StreamEnd};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let mut allocator = Allocator::default();
/// let web = allocator.add_framework(Framework::new("web").role("eng".parse()?))?;
/// let driver = Driver::new(allocator);
/// let handle = driver.handle();
/// tokio::spawn(driver.run(std::future::pending()));
///
/// let mut first = handle.subscribe(web).await?;
/// let _second = handle.subscribe(web).await?;
/// assert_eq!(first.recv().await.err(), Some(StreamEnd::Replaced));
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum StreamEnd {
    /// The reader let go of the stream.
    #[error("the reader closed the stream")]
    Closed,
    /// The reader left too many events unread, or read none for too long.
    #[error("the stream was not read in time")]
    Lagged,
    /// Another stream was opened for the framework.
    #[error("another stream was opened for the framework")]
    Replaced,
    /// The framework was removed.
    #[error("the framework was removed")]
    Removed,
    /// The driver is shutting down, or the service is no longer the leader of its group.
    #[error("the allocator is shutting down")]
    Shutdown,
    /// The framework let its offers time out twice over, and answered none in between.
    #[error("the framework's offers were not answered")]
    Unanswered,
    /// Over HTTP, the reader's token no longer allows it to read the framework's events.
    #[error("the token no longer allows this stream")]
    Forbidden,
}

impl StreamEnd {
    /// The ends that metrics count. `Forbidden` is not among them: the allocator's thread sees it
    /// as `Closed`.
    pub(crate) const ALL: [Self; 6] = [
        Self::Closed,
        Self::Lagged,
        Self::Replaced,
        Self::Removed,
        Self::Shutdown,
        Self::Unanswered,
    ];

    /// Its name in JSON and in metrics, such as `lagged`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Lagged => "lagged",
            Self::Replaced => "replaced",
            Self::Removed => "removed",
            Self::Shutdown => "shutdown",
            Self::Unanswered => "unanswered",
            Self::Forbidden => "forbidden",
        }
    }
}
