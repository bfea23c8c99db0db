//! The replicated log behind offerwheel's durable service. Use it through the `raft` feature of
//! `offerwheel-service`: this crate has no stable API.
//!
//! Each [`Member`] of a group keeps the log in a [`Store`], and applies its records to a
//! [`Machine`]. One member at a time has the [`Leadership`], and appends. A lone member is a group of one.
//!
//! ```
//! use std::io;
//! use offerwheel_raft::{Machine, Member, Peers, Record, Sending, Store, Transport};
//!
//! struct Notes(Vec<u8>);
//!
//! impl Machine for Notes {
//!     fn format(&self) -> u8 {
//!         2
//!     }
//!     fn apply(&mut self, record: &Record) -> io::Result<()> {
//!         self.0.extend(&record.bytes);
//!         Ok(())
//!     }
//!     fn save(&self) -> Option<Record> {
//!         Some(Record { format: 2, bytes: self.0.clone().into() })
//!     }
//!     fn restore(&mut self, saved: &Record) -> io::Result<()> {
//!         self.0 = saved.bytes.to_vec();
//!         Ok(())
//!     }
//! }
//!
//! struct Alone;
//!
//! impl Transport for Alone {
//!     fn send(&self, _address: &str, _message: Vec<u8>) -> Sending {
//!         Box::pin(async { Err(io::ErrorKind::NotConnected.into()) })
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> io::Result<()> {
//! # let directory = tempfile::tempdir()?;
//! let store = Store::open(directory.path(), 1, Peers::new())?;
//! let member = Member::start(store, Notes(Vec::new()), Alone, |_sync_time| {}).await?;
//! let mut leadership = member.lead().await?;
//! let record = Record { format: 2, bytes: "on disk when this returns".into() };
//! leadership.append(record).await.expect("nobody can depose it");
//! member.stop().await
//! # }
//! ```
#![doc(hidden)]

mod applier;
mod contacts;
mod format;
mod join_state;
mod joining;
mod leadership;
mod lock;
mod machine;
mod member;
mod membership;
mod message;
mod network;
mod receiving;
mod salvage;
mod status;
mod store;
mod survey;
mod timing;
mod types;

pub use contacts::Condition;
pub use leadership::{Deposed, Leadership};
pub use machine::Machine;
pub use member::Member;
pub use network::{Sending, Transport};
pub use status::{Peer, Role, Status};
pub use store::Store;
pub use timing::{DEFAULT_ELECTION_TIMEOUT, ELECTION_TIMEOUTS};
pub use types::{MAX_MEMBERS, Peers, Record};
