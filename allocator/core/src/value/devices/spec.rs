//! Devices as callers describe, choose and name them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::value::limits::MAX_DEVICES;
use crate::value::{Amount, Attributes, Constraints, Name, Resources, Result, bail, check_name};

/// One gpu, or one slice of a gpu. See [`Agent::devices`](crate::Agent::devices).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Device {
    pub(crate) id: String,
    pub(crate) size: Amount,
    pub(crate) attributes: Attributes,
    pub(crate) down: bool,
}

impl Device {
    /// A working device of size 1, under an id that no other of its name has on the agent.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            size: Amount::from_thousandths(1000),
            attributes: Attributes::new(),
            down: false,
        }
    }

    /// Sets its size, above 0 and at most 1. A smaller device is a slice: it takes fractions, but
    /// slices never add up to a whole unit.
    pub fn size(self, size: Amount) -> Self {
        Self { size, ..self }
    }

    /// What a [`DeviceChoice`] can test, such as `island:a`.
    pub fn attributes(self, attributes: Attributes) -> Self {
        Self { attributes, ..self }
    }

    /// A device that is down is given to nobody. A task that is on it stays.
    pub fn down(self, down: bool) -> Self {
        Self { down, ..self }
    }
}

/// The devices that an agent has listed, by name.
pub(crate) type DeviceLists = BTreeMap<Name, Vec<Device>>;

/// Which devices of one name a task will take. See [`Request::devices`](crate::Request::devices).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct DeviceChoice {
    pub(crate) constraints: Constraints,
    pub(crate) same: Option<String>,
}

impl DeviceChoice {
    /// A choice that takes any devices.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only the devices whose attributes pass `constraints`.
    pub fn constraints(self, constraints: Constraints) -> Self {
        Self {
            constraints,
            ..self
        }
    }

    /// One task's devices all have one value of `attribute`, such as one island of linked gpus.
    pub fn same(self, attribute: impl Into<String>) -> Self {
        Self {
            same: Some(attribute.into()),
            ..self
        }
    }
}

/// A request's choice of devices for each resource name. Cloning copies a pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct DeviceChoices(Option<Arc<BTreeMap<Name, DeviceChoice>>>);

impl DeviceChoices {
    pub(crate) const ANY: Self = Self(None);

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(crate) fn get(&self, name: &Name) -> Option<&DeviceChoice> {
        self.0.as_ref()?.get(name)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Name, &DeviceChoice)> {
        self.0.iter().flat_map(|choices| choices.iter())
    }

    pub(crate) fn with(mut self, name: &str, choice: DeviceChoice) -> Self {
        if choice != DeviceChoice::new() {
            Arc::make_mut(self.0.get_or_insert_default()).insert(Name::new(name), choice);
        }
        self
    }

    /// Checks the choices. Each must be for a resource that one of `shapes` needs.
    pub(crate) fn check<'a>(
        &self,
        shapes: impl Iterator<Item = &'a Resources> + Clone,
    ) -> Result<()> {
        for (name, choice) in self.iter() {
            choice
                .same
                .iter()
                .try_for_each(|same| check_name(same, "attribute"))?;
            if shapes.clone().all(|shape| shape.size_of(name) == 0) {
                bail!(
                    InvalidArgument,
                    "devices: {:?} is not among its resources",
                    name.as_str()
                );
            }
        }
        Ok(())
    }
}

/// The devices of one task, by name. If it has whole units and a fraction, the fraction is on the
/// last.
///
/// ```
/// # use offerwheel::DeviceIds;
/// let ids = DeviceIds::new().with("gpus", ["2", "3"]);
/// assert_eq!(ids.get("gpus").join(","), "2,3");
/// assert!(ids.get("fpgas").is_empty());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceIds(pub(super) BTreeMap<String, Vec<String>>);

impl DeviceIds {
    /// No devices.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the ids for the resource `name`.
    #[must_use]
    pub fn with(mut self, name: &str, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.insert(
            name.into(),
            ids.into_iter()
                .take(MAX_DEVICES + 1)
                .map(Into::into)
                .collect(),
        );
        self
    }

    /// The ids for the resource `name`.
    pub fn get(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// Each name with its ids.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0
            .iter()
            .map(|(name, ids)| (name.as_str(), ids.as_slice()))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Prints as `gpus:{2,3}`.
impl fmt::Display for DeviceIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self
            .iter()
            .map(|(name, ids)| format!("{name}:{{{}}}", ids.join(",")));
        f.pad(&Vec::from_iter(each).join(";"))
    }
}
