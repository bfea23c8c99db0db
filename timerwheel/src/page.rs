//! One page of a slab: values, and the order in which vacant places are used again.

use alloc::vec::Vec;
use core::{iter, mem};

/// Values by offset. The offset that was vacated last is used first, and new ones come after those.
#[derive(Clone)]
pub(crate) struct Page<T> {
    entries: Vec<Entry<T>>,
    len: usize,
    /// The offset for the next value. The chain of vacant entries ends at `entries.len()`.
    next: usize,
}

#[derive(Clone)]
enum Entry<T> {
    Vacant { next: usize },
    Occupied(T),
}

impl<T> Page<T> {
    pub(crate) const fn new() -> Self {
        Self {
            entries: Vec::new(),
            len: 0,
            next: 0,
        }
    }

    /// A page whose vacant offsets are not in the chain until each is [put first](Self::put_first).
    pub(crate) fn unchained(slots: impl Iterator<Item = Option<T>>) -> Self {
        let entry =
            |slot: Option<T>| slot.map_or(Entry::Vacant { next: usize::MAX }, Entry::Occupied);
        let mut page = Self::new();
        page.entries.extend(slots.map(entry));
        page.entries.shrink_to_fit();
        (page.len, page.next) = (page.iter().count(), page.entries.len());
        page
    }

    /// Has `offset` used next. Returns `None` unless it is vacant, and not yet in the chain.
    pub(crate) fn put_first(&mut self, offset: usize) -> Option<()> {
        let Entry::Vacant {
            next: next @ usize::MAX,
        } = self.entries.get_mut(offset)?
        else {
            return None;
        };
        *next = mem::replace(&mut self.next, offset);
        Some(())
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.entries.capacity()
    }

    /// Makes room for `capacity` values in all.
    pub(crate) fn grow_to(&mut self, capacity: usize) {
        self.entries.reserve_exact(capacity - self.entries.len());
    }

    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        (self.len, self.next) = (0, 0);
    }

    #[inline]
    pub(crate) fn insert(&mut self, value: T) -> usize {
        let offset = self.next;
        self.len += 1;
        match self.entries.get_mut(offset) {
            Some(entry) => {
                let Entry::Vacant { next } = *entry else {
                    unreachable!("the chain holds only vacant entries")
                };
                self.next = next;
                *entry = Entry::Occupied(value);
            }
            None => {
                self.entries.push(Entry::Occupied(value));
                self.next = offset + 1;
            }
        }
        offset
    }

    #[inline]
    pub(crate) fn remove(&mut self, offset: usize) -> Option<T> {
        let entry = self.entries.get_mut(offset)?;
        match mem::replace(entry, Entry::Vacant { next: self.next }) {
            Entry::Occupied(value) => {
                self.len -= 1;
                self.next = offset;
                Some(value)
            }
            vacant => {
                *entry = vacant;
                None
            }
        }
    }

    #[inline]
    pub(crate) fn get(&self, offset: usize) -> Option<&T> {
        match self.entries.get(offset)? {
            Entry::Occupied(value) => Some(value),
            Entry::Vacant { .. } => None,
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, offset: usize) -> Option<&mut T> {
        match self.entries.get_mut(offset)? {
            Entry::Occupied(value) => Some(value),
            Entry::Vacant { .. } => None,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        (0..self.entries.len()).filter_map(|offset| Some((offset, self.get(offset)?)))
    }

    /// The offsets that further values would get. It never ends.
    pub(crate) fn next_offsets(&self) -> impl Iterator<Item = usize> {
        iter::successors(Some(self.next), |&offset| match self.entries.get(offset) {
            Some(&Entry::Vacant { next }) => Some(next),
            _ => Some(offset + 1),
        })
    }
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self::new()
    }
}
