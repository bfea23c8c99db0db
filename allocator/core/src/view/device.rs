use std::borrow::Cow;

use crate::value::{Amount, Attributes, Device};

/// One of an agent's [devices](crate::AgentView::devices).
#[derive(Clone, Debug)]
pub struct DeviceView<'a> {
    pub(super) name: &'a str,
    pub(crate) device: Cow<'a, Device>,
    pub(super) free: Amount,
}

impl<'a> DeviceView<'a> {
    /// The resource that it is part of, such as `gpus`.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The id by which tasks name it.
    pub fn id(&self) -> &str {
        &self.device.id
    }

    /// Its size, which is 1 unless it is a slice.
    pub fn size(&self) -> Amount {
        self.device.size
    }

    /// How much of it is neither on offer nor in tasks. One that is down has nothing free.
    pub fn free(&self) -> Amount {
        self.free
    }

    /// Its attributes.
    pub fn attributes(&self) -> &Attributes {
        &self.device.attributes
    }

    /// Whether it is out of order.
    pub fn is_down(&self) -> bool {
        self.device.down
    }
}
