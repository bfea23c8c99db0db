//! The timer wheel.

use core::fmt;
use core::num::NonZeroU64;

use crate::id::TimerId;
use crate::levels::Levels;
use crate::list::{Links, List, Timer};
use crate::paged_slab::PagedSlab;

/// A set of timers, each with a deadline and a value.
///
/// ```
/// # use offerwheel_timer::TimerWheel;
/// let mut wheel = TimerWheel::new();
/// let retry = wheel.insert(30, "retry");
/// wheel.insert(50, "give up");
/// assert_eq!(wheel.cancel(retry), Some("retry"));
///
/// assert!(wheel.pop_expired(49).is_none());
/// assert_eq!(wheel.pop_expired(50).map(|timer| timer.value), Some("give up"));
/// ```
///
/// # Order
/// It behaves exactly like a sorted queue: timers fire by deadline, and those with equal deadlines
/// in the order they were inserted or last rescheduled. That holds for deadlines in the past too.
///
/// # Cost
/// Timers wait in eleven levels of 64 slots, each level 64 times as coarse as the one below.
/// Inserting, cancelling and rescheduling are O(1). When a coarse slot comes due, its timers
/// *cascade* to finer ones, which happens to one timer at most ten times. A slot that was filled in
/// order of deadline, as by one fixed timeout, does not cascade at all.
///
/// A timer set for before a time already given to [`pop_expired`](Self::pop_expired) may wait in a
/// sorted map instead. Calls that reach it cost the logarithm of the number of such deadlines.
///
/// The slots take 17 kB. A timer takes 24 bytes beside its value, in a [`PagedSlab`].
#[derive(Clone)]
pub struct TimerWheel<T> {
    timers: PagedSlab<Timer<T>>,
    levels: Levels,
    next_stamp: NonZeroU64,
}

/// A timer that has fired, from [`TimerWheel::pop_expired`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expired<T> {
    /// The id that it had, which is now dead.
    pub id: TimerId,
    /// The time that it was set for.
    pub deadline: u64,
    /// The value that it carried.
    pub value: T,
}

impl<T> TimerWheel<T> {
    /// Creates a wheel with no timers. Time may start anywhere.
    pub fn new() -> Self {
        Self {
            timers: PagedSlab::new(),
            levels: Levels::new(),
            next_stamp: NonZeroU64::MIN,
        }
    }

    /// Sets a timer. One whose deadline has passed is due at once.
    ///
    /// # Panics
    /// If the wheel already holds 2³² − 256 timers.
    #[inline]
    pub fn insert(&mut self, deadline: u64, value: T) -> TimerId {
        let stamp = self.next_stamp;
        // At a billion timers a second, the counter lasts for five centuries.
        self.next_stamp = stamp.saturating_add(1);
        let list = self.levels.occupy(deadline);
        let key = self.timers.insert(Timer {
            stamp,
            deadline,
            value,
            links: list.links_at_end(),
        });
        list.push(&mut self.timers, key, deadline);
        TimerId { stamp, key }
    }

    /// Removes a timer and returns its value, or `None` if it has already ended.
    #[inline]
    pub fn cancel(&mut self, id: TimerId) -> Option<T> {
        self.timer(id)?;
        self.remove(id.key).map(|timer| timer.value)
    }

    /// Gives a timer a new deadline, behind those that already have it. The id stays valid.
    ///
    /// Returns `false`, and does nothing, if the timer has already ended.
    ///
    /// ```
    /// # let mut wheel = offerwheel_timer::TimerWheel::new();
    /// let lease = wheel.insert(10, "lease");
    /// assert!(wheel.reschedule(lease, 20));
    /// assert_eq!(wheel.pop_expired(19), None);
    /// assert_eq!(wheel.deadline(lease), Some(20));
    /// ```
    #[inline]
    pub fn reschedule(&mut self, id: TimerId, deadline: u64) -> bool {
        let Some(timer) = self.timer_mut(id) else {
            return false;
        };
        let old_deadline = timer.deadline;
        let links = timer.links;
        timer.deadline = deadline;
        self.unlink(links, old_deadline);
        link(&mut self.levels, &mut self.timers, id.key, deadline);
        true
    }

    /// Removes and returns the first timer, if its deadline is at or before `now`.
    ///
    /// `now` may jump by any amount, in either direction. The call is amortised O(1): one that
    /// cascades a slot takes a step, and a few bytes of scratch space, for each timer in that slot.
    ///
    /// ```
    /// # let mut wheel = offerwheel_timer::TimerWheel::new();
    /// wheel.insert(7, 'b');
    /// wheel.insert(3, 'a');
    /// wheel.insert(9, 'c');
    /// let due = std::iter::from_fn(|| wheel.pop_expired(8));
    /// assert_eq!(due.map(|timer| timer.value).collect::<String>(), "ab");
    /// ```
    #[inline]
    pub fn pop_expired(&mut self, now: u64) -> Option<Expired<T>> {
        loop {
            let first = self.levels.first().filter(|list| list.earliest() <= now)?;
            if first.is_sorted() {
                return self.remove(first.head()?);
            }
            self.cascade();
        }
    }

    /// Returns when to call [`pop_expired`](Self::pop_expired) next, or `None` if there are no
    /// timers. O(1).
    ///
    /// It is never after the first deadline. It can be before, if an earlier timer was cancelled or
    /// rescheduled; a call at that time then finds nothing due, and moves the wake-up later.
    #[inline]
    pub fn next_wake(&self) -> Option<u64> {
        self.levels.first().map(List::earliest)
    }

    /// Returns a timer's value, or `None` if it has ended.
    #[inline]
    pub fn get(&self, id: TimerId) -> Option<&T> {
        self.timer(id).map(|timer| &timer.value)
    }

    /// Returns a timer's value for changing, or `None` if it has ended.
    #[inline]
    pub fn get_mut(&mut self, id: TimerId) -> Option<&mut T> {
        self.timer_mut(id).map(|timer| &mut timer.value)
    }

    /// Returns a timer's deadline, or `None` if it has ended.
    #[inline]
    pub fn deadline(&self, id: TimerId) -> Option<u64> {
        self.timer(id).map(|timer| timer.deadline)
    }

    /// Returns the id of the timer in a [slot](TimerId::slot). **A slot is used again** once its
    /// timer has ended.
    ///
    /// ```
    /// # let mut wheel = offerwheel_timer::TimerWheel::new();
    /// let lease = wheel.insert(10, "lease");
    /// assert_eq!(wheel.id_in(lease.slot()), Some(lease));
    /// wheel.cancel(lease);
    /// assert_eq!(wheel.id_in(lease.slot()), None);
    /// ```
    #[inline]
    pub fn id_in(&self, slot: u32) -> Option<TimerId> {
        let stamp = self.timers.get(slot)?.stamp;
        Some(TimerId { stamp, key: slot })
    }

    /// Returns the number of timers, due or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.timers.len()
    }

    /// Returns whether there are no timers.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.timers.is_empty()
    }

    /// Visits the id, deadline and value of every timer. The order is not that of the deadlines,
    /// but the same calls always give the same order.
    pub fn iter(&self) -> impl Iterator<Item = (TimerId, u64, &T)> {
        self.timers.iter().map(|(key, timer)| {
            let stamp = timer.stamp;
            (TimerId { stamp, key }, timer.deadline, &timer.value)
        })
    }

    #[inline]
    fn timer(&self, TimerId { stamp, key }: TimerId) -> Option<&Timer<T>> {
        self.timers.get(key).filter(|timer| timer.stamp == stamp)
    }

    #[inline]
    fn timer_mut(&mut self, TimerId { stamp, key }: TimerId) -> Option<&mut Timer<T>> {
        let timer = self.timers.get_mut(key)?;
        (timer.stamp == stamp).then_some(timer)
    }

    #[inline]
    fn remove(&mut self, key: u32) -> Option<Expired<T>> {
        let timer = self.timers.remove(key)?;
        self.unlink(timer.links, timer.deadline);
        let stamp = timer.stamp;
        Some(Expired {
            id: TimerId { stamp, key },
            deadline: timer.deadline,
            value: timer.value,
        })
    }

    #[inline]
    fn unlink(&mut self, links: Links, deadline: u64) {
        let timers = &mut self.timers;
        self.levels
            .remove_from(deadline, move |list| list.unlink(timers, links));
    }

    /// Spreads the first slot over the levels below it. Those are empty, so timers with equal
    /// deadlines keep their order.
    #[inline(never)]
    fn cascade(&mut self) {
        let list = self.levels.take_first();
        list.drain(&mut self.timers, |timers, key, deadline| {
            link(&mut self.levels, timers, key, deadline);
        });
    }
}

#[inline]
fn link<T>(levels: &mut Levels, timers: &mut PagedSlab<Timer<T>>, key: u32, deadline: u64) {
    let list = levels.occupy(deadline);
    timers[key].links = list.links_at_end();
    list.push(timers, key, deadline);
}

impl<T> Default for TimerWheel<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for TimerWheel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
