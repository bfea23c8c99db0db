//! Timers, and the doubly linked lists that run through their storage.

use alloc::vec::Vec;
use core::num::NonZeroU64;

use crate::paged_slab::PagedSlab;

/// Ends a list. The slab never issues this key.
const NIL: u32 = u32::MAX;

#[derive(Clone)]
pub(crate) struct Timer<T> {
    pub(crate) stamp: NonZeroU64,
    pub(crate) deadline: u64,
    pub(crate) value: T,
    pub(crate) links: Links,
}

// The slab marks a vacancy with the stamp's spare value, so this is all that a timer costs.
const _: () = assert!(size_of::<Option<Timer<()>>>() == 24);

/// The keys of a timer's neighbours in its list.
#[derive(Clone, Copy)]
pub(crate) struct Links {
    previous: u32,
    next: u32,
}

/// Timers in the order they were added.
#[derive(Clone, Copy)]
pub(crate) struct List {
    head: u32,
    tail: u32,
    earliest: u64,
    sorted: bool,
}

impl List {
    pub(crate) const EMPTY: Self = Self {
        head: NIL,
        tail: NIL,
        earliest: u64::MAX,
        sorted: true,
    };

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.head == NIL
    }

    #[inline]
    pub(crate) fn head(&self) -> Option<u32> {
        (!self.is_empty()).then_some(self.head)
    }

    /// No deadline in the list is before this. Exact while the list [is sorted](Self::is_sorted).
    #[inline]
    pub(crate) fn earliest(&self) -> u64 {
        self.earliest
    }

    /// Whether the timers were added in order of deadline, as those of one fixed timeout are.
    #[inline]
    pub(crate) fn is_sorted(&self) -> bool {
        self.sorted
    }

    /// The links of the next timer to be pushed.
    #[inline]
    pub(crate) fn links_at_end(&self) -> Links {
        Links {
            previous: self.tail,
            next: NIL,
        }
    }

    /// Adds a timer that already has [its links](Self::links_at_end).
    #[inline]
    pub(crate) fn push<T>(&mut self, timers: &mut PagedSlab<Timer<T>>, key: u32, deadline: u64) {
        if self.is_empty() {
            self.head = key;
        } else {
            let last = &mut timers[self.tail];
            last.links.next = key;
            self.sorted &= last.deadline <= deadline;
        }
        self.tail = key;
        self.earliest = self.earliest.min(deadline);
    }

    /// Hands each timer's key and deadline to `visit`, in order. It may relink that timer.
    ///
    /// Each step along a long list waits for a cache miss. Walking in from both ends overlaps
    /// the waits.
    pub(crate) fn drain<T>(
        self,
        timers: &mut PagedSlab<Timer<T>>,
        mut visit: impl FnMut(&mut PagedSlab<Timer<T>>, u32, u64),
    ) {
        let mut front = self.head;
        let mut back = self.tail;
        let mut second_half = Vec::new();
        while front != NIL {
            let first = &timers[front];
            let last = &timers[back];
            let next = first.links.next;
            let previous = last.links.previous;
            if front != back {
                second_half.push((back, last.deadline));
            }
            visit(timers, front, first.deadline);
            if front == back || next == back {
                break;
            }
            (front, back) = (next, previous);
        }
        for (key, deadline) in second_half.into_iter().rev() {
            visit(timers, key, deadline);
        }
    }

    /// Closes the gap left by the timer that had these links.
    #[inline]
    pub(crate) fn unlink<T>(&mut self, timers: &mut PagedSlab<Timer<T>>, links: Links) {
        match (links.previous, links.next) {
            (NIL, NIL) => *self = Self::EMPTY,
            (NIL, next) => {
                self.head = next;
                let first = &mut timers[next];
                first.links.previous = NIL;
                if self.sorted {
                    self.earliest = first.deadline;
                }
            }
            (previous, NIL) => {
                self.tail = previous;
                timers[previous].links.next = NIL;
            }
            (previous, next) => {
                timers[previous].links.next = next;
                timers[next].links.previous = previous;
            }
        }
    }
}
