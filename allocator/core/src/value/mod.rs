//! Plain values. Nothing here knows of the allocator's tables.

mod amount;
mod attributes;
mod constraints;
mod devices;
mod error;
mod fade;
mod id;
mod key;
pub mod limits;
mod name;
mod names;
mod pattern;
mod quantities;
mod resource_seconds;
mod resources;
mod role;
mod split;
mod text;
mod time;

pub use amount::Amount;
pub use attributes::Attributes;
pub use constraints::{Constraint, Constraints};
pub use error::{Error, ErrorKind, Result};
pub use id::{AgentId, FrameworkId, OfferId, TaskId};
pub use key::Key;
pub use quantities::Quantities;
pub use resource_seconds::ResourceSeconds;
pub use resources::{Operation, Reservation, Resource, Resources};
pub use role::Role;
pub use time::Time;

#[cfg(any(feature = "json", feature = "save"))]
pub(crate) use constraints::Test;
pub(crate) use fade::{Average, Fade};
pub(crate) use time::{Span, When};

pub(crate) use error::{bail, ensure_at_most};
pub(crate) use id::{AgentIx, FrameworkIx, Handle, OfferIx, Slot, TaskIx, slot_type};
pub(crate) use name::Name;
pub(crate) use names::Names;
pub(crate) use quantities::is_enough;
pub(crate) use resources::ValueType;
pub(crate) use text::{check_length, check_name, quoted};

pub use devices::{Device, DeviceChoice, DeviceIds};
pub(crate) use devices::{DeviceAmounts, DeviceChoices, DeviceLists, Devices, Fit, Lot, WHOLE};

pub(crate) use split::Split;
