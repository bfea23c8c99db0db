//! Single devices, such as gpus, and the one test of whether a task fits an agent.
//!
//! Shares, quota and filters count plain [`Resources`](super::Resources). Beside those, whatever
//! lies on an agent has [`DeviceAmounts`], which say how much of each of its [`Devices`] that is.

mod amounts;
mod fit;
mod resize;
mod spec;
mod table;

pub use spec::{Device, DeviceChoice, DeviceIds};

pub(crate) use amounts::{DeviceAmounts, Lot, WHOLE};
pub(crate) use fit::Fit;
pub(crate) use spec::{DeviceChoices, DeviceLists};
pub(crate) use table::Devices;
