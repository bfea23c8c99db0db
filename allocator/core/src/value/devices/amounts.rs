use std::sync::Arc;

use smallvec::SmallVec;

use crate::value::Resources;

/// A whole device, in thousandths.
pub(crate) const WHOLE: u16 = 1000;

/// Thousandths of each of one agent's devices, in the order of its table. Cloning copies a pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct DeviceAmounts(
    /// Trailing zeros are dropped, so equal amounts compare equal.
    Option<Arc<SmallVec<[u16; 8]>>>,
);

impl DeviceAmounts {
    pub(crate) const NONE: Self = Self(None);

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(crate) fn get(&self, device: usize) -> u16 {
        self.as_slice().get(device).copied().unwrap_or(0)
    }

    /// The amount of each device. Those past the end of the slice have zero.
    #[inline]
    pub(crate) fn as_slice(&self) -> &[u16] {
        self.0.as_ref().map_or(&[], |amounts| amounts)
    }

    #[inline]
    pub(crate) fn contains(&self, other: &Self) -> bool {
        let own = self.as_slice();
        let other = other.as_slice();
        other.len() <= own.len() && own.iter().zip(other).all(|(own, other)| own >= other)
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            self.combine(other, u16::saturating_add);
        }
    }

    /// Takes away as much of `other` as there is.
    #[inline]
    pub(crate) fn subtract(&mut self, other: &Self) {
        if !self.is_empty() && !other.is_empty() {
            self.combine(other, u16::saturating_sub);
        }
    }

    pub(crate) fn intersect(&mut self, other: &Self) {
        if !other.contains(self) {
            self.combine(other, u16::min);
        }
    }

    fn combine(&mut self, other: &Self, combine: impl Fn(u16, u16) -> u16) {
        let own = Arc::make_mut(self.0.get_or_insert_default());
        own.resize(own.len().max(other.as_slice().len()), 0);
        for (device, own) in own.iter_mut().enumerate() {
            *own = combine(*own, other.get(device));
        }
        trim(own);
        self.0.take_if(|own| own.is_empty());
    }
}

impl FromIterator<u16> for DeviceAmounts {
    fn from_iter<I: IntoIterator<Item = u16>>(amounts: I) -> Self {
        let mut amounts = amounts.into_iter().collect();
        trim(&mut amounts);
        Self((!amounts.is_empty()).then(|| Arc::new(amounts)))
    }
}

fn trim(amounts: &mut SmallVec<[u16; 8]>) {
    let last = amounts.iter().rposition(|&amount| amount > 0);
    amounts.truncate(last.map_or(0, |last| last + 1));
}

/// Some resources of one agent, with the devices that they lie on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Lot {
    pub(crate) resources: Resources,
    pub(crate) devices: DeviceAmounts,
}

impl Lot {
    pub(crate) const EMPTY: Self = Self {
        resources: Resources::new(),
        devices: DeviceAmounts::NONE,
    };

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.resources.is_empty() && self.devices.is_empty()
    }

    /// Whether it has all of `other`, on the same devices. To test a task's shape, use a
    /// [`Fit`](super::Fit).
    #[inline]
    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.resources.contains(&other.resources) && self.devices.contains(&other.devices)
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        self.resources.add(&other.resources);
        self.devices.add(&other.devices);
    }

    /// Takes away as much of `other` as there is.
    #[inline]
    pub(crate) fn subtract(&mut self, other: &Self) {
        self.resources.subtract(&other.resources);
        self.devices.subtract(&other.devices);
    }

    #[must_use]
    pub(crate) fn saturating_sub(&self, other: &Self) -> Self {
        let mut devices = self.devices.clone();
        devices.subtract(&other.devices);
        Self {
            resources: self.resources.saturating_sub(&other.resources),
            devices,
        }
    }

    #[must_use]
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let mut devices = self.devices.clone();
        devices.intersect(&other.devices);
        Self {
            resources: self.resources.intersection(&other.resources),
            devices,
        }
    }

    /// The same devices, with other resources.
    pub(crate) fn with(&self, resources: Resources) -> Self {
        Self {
            resources,
            devices: self.devices.clone(),
        }
    }
}
