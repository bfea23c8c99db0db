//! Which list a deadline belongs to, and which list is first.
//!
//! Read a deadline as eleven digits in base 64. Its level is the highest digit in which it differs
//! from the cursor, and its slot is the value of that digit. So a lower level comes wholly before a
//! higher one, slots never wrap around, and equal deadlines always share a list.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use core::mem;

use crate::list::List;

const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

#[derive(Clone)]
pub(crate) struct Levels {
    /// No deadline in `slots` is before this. It moves only in [`Self::take_first`].
    cursor: u64,
    slots: Box<[[List; SLOTS]; LEVELS]>,
    /// For each level, a bit for each slot that is not empty.
    occupied_slots: [u64; LEVELS],
    /// A bit for each level that is not empty.
    occupied_levels: u16,
    /// One list for each deadline before the cursor. They are rare, and to move the cursor back for
    /// them would have other timers cascade over and over.
    overdue: BTreeMap<u64, List>,
}

impl Levels {
    pub(crate) fn new() -> Self {
        Self {
            cursor: 0,
            slots: Box::new([[List::EMPTY; SLOTS]; LEVELS]),
            occupied_slots: [0; LEVELS],
            occupied_levels: 0,
            overdue: BTreeMap::new(),
        }
    }

    /// The list that holds the earliest timer.
    #[inline]
    pub(crate) fn first(&self) -> Option<&List> {
        if !self.overdue.is_empty() {
            return self.overdue.values().next();
        }
        let (level, slot) = self.first_slot()?;
        Some(&self.slots[level][slot])
    }

    /// The list for a deadline, to which the caller must add a timer.
    #[inline]
    pub(crate) fn occupy(&mut self, deadline: u64) -> &mut List {
        if deadline < self.cursor {
            return self.overdue_list(deadline);
        }
        let (level, slot) = self.slot_of(deadline);
        let list = &mut self.slots[level][slot];
        if list.is_empty() {
            self.occupied_slots[level] |= 1 << slot;
            self.occupied_levels |= 1 << level;
        }
        list
    }

    /// Lets `remove` take timers from the list for a deadline.
    #[inline]
    pub(crate) fn remove_from(&mut self, deadline: u64, remove: impl FnOnce(&mut List)) {
        if deadline < self.cursor {
            return self.remove_overdue(deadline, remove);
        }
        let (level, slot) = self.slot_of(deadline);
        let list = &mut self.slots[level][slot];
        remove(list);
        if list.is_empty() {
            self.vacate(level, slot);
        }
    }

    /// Empties the first slot and moves the cursor into its span, so that each of its timers now
    /// belongs to a lower level. The timers of other slots stay where they belong.
    pub(crate) fn take_first(&mut self) -> List {
        let Some((level, slot)) = self.first_slot() else {
            return List::EMPTY;
        };
        self.vacate(level, slot);
        let list = mem::replace(&mut self.slots[level][slot], List::EMPTY);
        debug_assert!(
            self.cursor <= list.earliest(),
            "the cursor never moves back"
        );
        self.cursor = list.earliest();
        list
    }

    #[inline]
    fn slot_of(&self, deadline: u64) -> (usize, usize) {
        debug_assert!(self.cursor <= deadline, "an overdue timer has no slot");
        let level = ((deadline ^ self.cursor) | 1).ilog2() / DIGIT_BITS;
        let slot = (deadline >> (level * DIGIT_BITS)) as usize % SLOTS;
        (level as usize, slot)
    }

    #[inline]
    fn first_slot(&self) -> Option<(usize, usize)> {
        // With no level occupied, this is past the last one.
        let level = self.occupied_levels.trailing_zeros() as usize;
        let slots = self.occupied_slots.get(level)?;
        Some((level, slots.trailing_zeros() as usize))
    }

    #[inline]
    fn vacate(&mut self, level: usize, slot: usize) {
        self.occupied_slots[level] &= !(1 << slot);
        if self.occupied_slots[level] == 0 {
            self.occupied_levels &= !(1 << level);
        }
    }

    #[cold]
    fn overdue_list(&mut self, deadline: u64) -> &mut List {
        self.overdue.entry(deadline).or_insert(List::EMPTY)
    }

    #[cold]
    fn remove_overdue(&mut self, deadline: u64, remove: impl FnOnce(&mut List)) {
        let list = self.overdue_list(deadline);
        remove(list);
        if list.is_empty() {
            self.overdue.remove(&deadline);
        }
        if self.overdue.is_empty() {
            // An emptied map keeps its root node.
            self.overdue = BTreeMap::new();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Timers in the wrong slot can still expire in order, only with far more cascading.
    #[test]
    fn a_deadline_goes_under_its_highest_digit_that_differs_from_the_cursor() {
        let base_64 = |digits: [u64; 3]| digits[0] * 4_096 + digits[1] * 64 + digits[2];
        let mut levels = Levels::new();
        levels.cursor = base_64([2, 5, 9]);
        assert_eq!(levels.slot_of(base_64([2, 5, 9])), (0, 9));
        assert_eq!(levels.slot_of(base_64([2, 5, 63])), (0, 63));
        assert_eq!(levels.slot_of(base_64([2, 6, 0])), (1, 6));
        assert_eq!(levels.slot_of(base_64([40, 5, 9])), (2, 40));
        assert_eq!(levels.slot_of(u64::MAX), (10, 15));
    }
}
