//! Moves slow work to the blocking pool.

use std::panic;

use super::refusal::Refusal;

/// Runs slow work off the threads that answer requests. It must never wait for the allocator,
/// or a stuck allocator would use up the pool that scrapes need.
pub(super) async fn offload<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|failure| match failure.try_into_panic() {
            Ok(cause) => panic::resume_unwind(cause),
            Err(_) => Refusal::stopping(),
        })
}
