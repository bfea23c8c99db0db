#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod full_pages;
mod id;
mod levels;
mod list;
mod page;
mod paged_slab;
mod wheel;

pub use id::TimerId;
pub use paged_slab::PagedSlab;
pub use wheel::{Expired, TimerWheel};
