//! The handle to a timer.

use core::num::NonZeroU64;

/// Names one timer of the [`TimerWheel`](crate::TimerWheel) that issued it, and of that wheel's
/// later clones.
///
/// Once the timer has fired or been cancelled, the id matches nothing ever again. On an unrelated
/// wheel it may match some other timer.
///
/// It takes 12 bytes, and so does an `Option` of it.
///
/// See [`TimerWheel`](crate::TimerWheel) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
pub struct TimerId {
    /// Stamps come from one counter for the whole wheel. A generation kept in the slot would be
    /// lost with its page, and 32 bits would wrap within hours.
    pub(crate) stamp: NonZeroU64,
    pub(crate) key: u32,
}

impl TimerId {
    /// Where the timer lies in its wheel. An owner of millions of timers, who learns of the end of
    /// each, can keep this in place of the id: see [`id_in`](crate::TimerWheel::id_in).
    #[inline]
    pub fn slot(self) -> u32 {
        self.key
    }
}

const _: () = assert!(size_of::<Option<TimerId>>() == 12 && align_of::<TimerId>() == 4);
