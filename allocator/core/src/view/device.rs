use std::borrow::Cow;

use crate::value::{Amount, Attributes, Device};

/// One of an agent's [devices](crate::AgentView::devices).
///
/// ```
/// # use offerwheel::*;
/// let mut allocator = Allocator::default();
/// let gpus = [Device::new("gpu-a"), Device::new("gpu-b").down(true)];
/// let agent = allocator.add_agent(Agent::new("a1", "gpus:2".parse()?).devices("gpus", gpus))?;
///
/// let devices = allocator.agent(agent).unwrap().devices();
/// let free: Vec<_> = devices.map(|device| device.free().as_f64()).collect();
/// assert_eq!(free, [1.0, 0.0]);
/// # Ok::<(), Error>(())
/// ```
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
