//! Public ids, and the bare slots behind them.
//!
//! Tables refer to one another by slot, and clear those references when a record goes. Callers
//! cannot be asked to, so an id also carries a stamp that is never used twice.

use std::fmt;
use std::num::NonZeroU64;

/// The position of a record in its table.
pub(crate) trait Slot: Copy + Eq {
    fn from_key(key: u32) -> Self;
    fn key(self) -> u32;
}

/// Declares a [`Slot`] type. It stores the key plus one, so that an `Option` of it takes no more
/// room.
macro_rules! slot_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(std::num::NonZeroU32);

        impl $crate::value::Slot for $name {
            #[inline]
            fn from_key(key: u32) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(key))
            }

            #[inline]
            fn key(self) -> u32 {
                self.0.get() - 1
            }
        }
    };
}
pub(crate) use slot_type;

/// A slot with the stamp of the record that it held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Handle<S> {
    pub(crate) stamp: NonZeroU64,
    pub(crate) slot: S,
}

impl<S: Slot> Handle<S> {
    /// Returns `None` if no table could have given out this stamp and key.
    pub(crate) fn new(stamp: u64, key: u32) -> Option<Self> {
        let stamp = NonZeroU64::new(stamp)?;
        let slot = S::from_key(key);
        (key < u32::MAX).then_some(Self { stamp, slot })
    }
}

macro_rules! id_type {
    ($name:ident, $slot:ident, $noun:literal) => {
        slot_type!($slot);

        #[doc = concat!("Names one ", $noun, " of one allocator, and never another after it has gone.")]
        ///
        /// Ids sort by age, the oldest first. See
        /// [`Allocator::find_agent`](crate::Allocator::find_agent) for an example.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) Handle<$slot>);

        impl $name {
            /// The id as a number below 2⁹⁶, to store. It holds for this allocator, and for any
            /// that is cloned or restored from it. Numbers sort as their ids do.
            #[must_use]
            pub fn to_bits(self) -> u128 {
                u128::from(self.0.stamp.get()) << 32 | u128::from(self.0.slot.key())
            }

            /// The id that [`to_bits`](Self::to_bits) made this number of, or `None` if no id has
            /// it.
            #[must_use]
            pub fn from_bits(bits: u128) -> Option<Self> {
                Handle::new(u64::try_from(bits >> 32).ok()?, bits as u32).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!(concat!($noun, " #{}"), self.0.stamp))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

id_type!(AgentId, AgentIx, "agent");
id_type!(FrameworkId, FrameworkIx, "framework");
id_type!(OfferId, OfferIx, "offer");
id_type!(TaskId, TaskIx, "task");
