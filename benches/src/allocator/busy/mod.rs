//! Workloads for the normal state of a real cluster: full, and with a deep queue of requests.

mod catalogue;
mod cycles;
mod gpu_site;
#[cfg(test)]
mod guards;
mod packing;
mod questions;
mod racks;
mod site;

pub(super) use catalogue::cases;
