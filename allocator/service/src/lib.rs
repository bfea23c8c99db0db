//! Runs an [`offerwheel::Allocator`] in a long-lived process.
//!
//! - [`Driver`] owns the allocator and runs its cycles. Tasks call it through a [`Handle`], and
//!   each framework reads its offers from [`Events`].
//! - [`Monitor`] renders metrics without waiting for the allocator.
//! - `Service` offers the same over HTTP, as JSON Lines, with heap profiles on demand.
//!
//! ```
//! use offerwheel::{Accept, Agent, Allocator, Config, Event, Framework};
//! use offerwheel_service::Driver;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let driver = Driver::new(Allocator::new(Config::default()));
//! let handle = driver.handle();
//! let (stop, stopped) = tokio::sync::oneshot::channel();
//! let running = tokio::spawn(driver.run(async { stopped.await.unwrap_or(()) }));
//!
//! let agent = Agent::new("node-1", "cpus:8;mem:16384".parse()?);
//! let framework = Framework::new("web").role("eng/web".parse()?);
//! handle.call(|allocator, _| allocator.add_agent(agent)).await??;
//! let web = handle.call(|allocator, _| allocator.add_framework(framework)).await??;
//!
//! let mut events = handle.subscribe(web).await?;
//! if let Event::Offer(offer) = events.recv().await? {
//!     let accept = Accept::new().task("job-1", "cpus:2;mem:4096".parse()?);
//!     handle.call(move |allocator, now| allocator.accept(offer.id(), accept, now)).await??;
//! }
//! assert!(handle.monitor().prometheus().contains("offerwheel_tasks 1\n"));
//!
//! let _ = stop.send(());
//! let allocator = running.await??;
//! assert_eq!(allocator.stats().tasks, 1);
//! # Ok(())
//! # }
//! ```
//!
//! | feature | adds |
//! |---|---|
//! | `http` (default) | `Service`, with `Token`, `Tokens` and `Scope` |
//! | `tls` (default) | `Tls`, with which a `Service` speaks HTTPS |
//! | `axum-0-8` | `Service::into_router`, to mount the routes in a router of your own |
//! | `raft` | `DataDir`, with which a `Service` survives a crash, and in a group the loss of a machine |
//! | `upgrade` (default) | With `raft`, the opening of directories that offerwheel 0.1 wrote |
//!
//! Heap statistics and profiles come with the features of [`offerwheel_memory`].

mod clock;
mod driver;
#[cfg(feature = "http")]
mod duration;
mod engine;
mod error;
#[cfg(feature = "http")]
mod http;
pub mod limits;
mod lock;
mod metrics;
mod stream_end;

pub use driver::{Driver, Events, Handle};
#[cfg(feature = "http")]
pub use duration::parse_duration;
pub use error::{Error, Result};
#[cfg(feature = "raft")]
pub use http::DataDir;
#[cfg(feature = "tls")]
pub use http::Tls;
#[cfg(feature = "http")]
pub use http::{Scope, Service, Token, Tokens};
pub use metrics::Monitor;
pub use stream_end::StreamEnd;
