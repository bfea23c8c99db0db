//! Keyed storage that shrinks by itself.

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};
use core::{fmt, iter, mem};

use slab::Slab;

use crate::full_pages::FullPages;
use crate::page;

/// Values in a page. Larger pages would let one long-lived value pin more memory.
const PAGE_LEN: usize = 256;
/// The last page is left out, so that `u32::MAX` is never a key.
const MAX_PAGES: usize = u32::MAX as usize / PAGE_LEN;
/// The capacity that a page or the directory starts with. Less than this is not worth freeing.
const MIN_CAPACITY: usize = 4;

/// Stores values under small integer keys, and gives memory back as they leave.
///
/// One slab cannot shrink past its last value, so this is many, in pages of 256. A new value goes
/// to the lowest page with room, which lets the high ones drain. A page that empties is freed,
/// except for one spare while other values remain.
///
/// Keys depend only on the order of the calls, and are never `u32::MAX`. **A key is reused** once
/// its value is removed: to tell a stale key, keep a stamp in the value.
///
/// ```
/// use offerwheel_timer::PagedSlab;
///
/// let mut names = PagedSlab::new();
/// let key = names.insert("node-1");
/// assert_eq!(names[key], "node-1");
/// assert_eq!(names.remove(key), Some("node-1"));
/// assert_eq!(names.get(key), None);
/// ```
#[derive(Clone)]
pub struct PagedSlab<T> {
    /// An empty page owns no memory, and the last page is not empty.
    pages: Vec<Slab<T>>,
    full: FullPages,
    /// Keeps a length that hovers at the edge of a page from allocating at every step.
    spare: Slab<T>,
    len: usize,
}

impl<T> PagedSlab<T> {
    /// Creates an empty slab, without allocating.
    pub const fn new() -> Self {
        Self {
            pages: Vec::new(),
            full: FullPages::new(),
            spare: Slab::new(),
            len: 0,
        }
    }

    /// Stores a value and returns its key.
    ///
    /// # Panics
    /// If the slab already holds 2³² − 256 values.
    #[inline]
    pub fn insert(&mut self, value: T) -> u32 {
        let number = self.full.first_open();
        let page = match self.pages.get_mut(number) {
            Some(page) if page.len() < page.capacity() => page,
            _ => self.make_room(number),
        };
        let offset = page.insert(value);
        if page.len() == PAGE_LEN {
            self.full.close_first();
        }
        self.len += 1;
        join(number, offset)
    }

    /// Takes a value out, or returns `None` if the key is vacant.
    #[inline]
    pub fn remove(&mut self, key: u32) -> Option<T> {
        let (number, offset) = split(key);
        let page = self.pages.get_mut(number)?;
        let value = page.try_remove(offset)?;
        self.len -= 1;
        if page.len() == PAGE_LEN - 1 {
            self.full.reopen(number);
        } else if page.is_empty() {
            self.release(number);
        }
        Some(value)
    }

    /// Returns the value under a key, or `None` if the key is vacant.
    #[inline]
    pub fn get(&self, key: u32) -> Option<&T> {
        let (number, offset) = split(key);
        self.pages.get(number)?.get(offset)
    }

    /// Returns the value under a key for changing, or `None` if the key is vacant.
    #[inline]
    pub fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        let (number, offset) = split(key);
        self.pages.get_mut(number)?.get_mut(offset)
    }

    /// Returns the number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns whether there are no values.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Visits every key and its value, in key order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.iter_from(0)
    }

    /// As [`iter`](Self::iter), for the keys from `first` up.
    pub fn iter_from(&self, first: u32) -> impl Iterator<Item = (u32, &T)> {
        let pages = self.pages.iter().enumerate().skip(split(first).0);
        let values = pages.flat_map(|(number, page)| {
            page.iter()
                .map(move |(offset, value)| (join(number, offset), value))
        });
        values.filter(move |(key, _)| *key >= first)
    }

    /// The vacant keys, in the order that new values would get them. Once those run out, keys count
    /// upwards from the lowest that is left.
    ///
    /// Slabs that would give the same keys return the same list. It clones a value for each key of
    /// a page that is partly full.
    #[doc(hidden)]
    pub fn vacant_keys(&self) -> Vec<u32>
    where
        T: Clone,
    {
        let pages = self.pages.iter().enumerate();
        let mut keys = Vec::from_iter(pages.flat_map(|(number, page)| {
            let offsets = page::vacant_offsets(page, PAGE_LEN).into_iter();
            offsets.map(move |offset| join(number, offset))
        }));
        while keys
            .last()
            .is_some_and(|&last| last as usize + 1 == self.len + keys.len())
        {
            keys.pop();
        }
        keys
    }

    /// Makes a slab again from what lay under each key from 0 up, and its
    /// [`vacant_keys`](Self::vacant_keys). It gives the keys that the original would.
    ///
    /// Returns `None` unless `vacant_keys` names each empty slot once, page by page.
    ///
    /// ```
    /// use offerwheel_timer::PagedSlab;
    ///
    /// let mut slab = PagedSlab::from_slots([None, None, Some('c')], &[1, 0]).unwrap();
    /// assert_eq!(slab.vacant_keys(), [1, 0]);
    /// assert_eq!(['x', 'y', 'z'].map(|value| slab.insert(value)), [1, 0, 3]);
    /// ```
    #[doc(hidden)]
    pub fn from_slots(
        slots: impl IntoIterator<Item = Option<T>>,
        vacant_keys: &[u32],
    ) -> Option<Self>
    where
        T: Clone,
    {
        let mut slab = Self::new();
        let mut slots = slots.into_iter().peekable();
        let mut vacant = vacant_keys.iter().map(|&key| split(key)).peekable();
        while slots.peek().is_some() {
            let number = slab.pages.len();
            let in_page = iter::from_fn(|| vacant.next_if(|&(page, _)| page == number));
            let offsets = Vec::from_iter(in_page.map(|(_, offset)| offset));
            let page = page::from_slots(slots.by_ref().take(PAGE_LEN).collect(), &offsets)?;
            slab.len += page.len();
            slab.pages.push(page);
            slab.full.close_first();
        }
        for (number, page) in slab.pages.iter().enumerate() {
            if page.len() < PAGE_LEN {
                slab.full.reopen(number);
            }
        }
        while slab.pages.pop_if(|page| page.is_empty()).is_some() {}
        (vacant.next().is_none() && slab.pages.len() <= MAX_PAGES).then_some(slab)
    }

    #[cold]
    fn make_room(&mut self, number: usize) -> &mut Slab<T> {
        if number == self.pages.len() {
            assert!(number < MAX_PAGES, "a PagedSlab has run out of keys");
            self.pages.push(Slab::new());
        }
        let page = &mut self.pages[number];
        if page.is_empty() {
            mem::swap(page, &mut self.spare);
        }
        // Only the first page grows in steps: the others are needed once it is full.
        let capacity = match number {
            0 => (2 * page.len()).clamp(MIN_CAPACITY, PAGE_LEN),
            _ => PAGE_LEN,
        };
        page.reserve_exact(capacity - page.len());
        page
    }

    #[cold]
    fn release(&mut self, number: usize) {
        self.spare = mem::take(&mut self.pages[number]);
        // Resets its free list, so that keys do not depend on where a page has been before.
        self.spare.clear();
        if self.is_empty() && self.spare.capacity() > MIN_CAPACITY {
            self.spare = Slab::new();
        }

        while self.pages.pop_if(|page| page.is_empty()).is_some() {}
        let enough = (2 * self.pages.len()).max(MIN_CAPACITY);
        if self.pages.capacity() >= 2 * enough {
            self.pages.shrink_to(enough);
            self.full.shrink_to(self.pages.len());
        }
    }
}

impl<T> Default for PagedSlab<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for PagedSlab<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// Panics if the key is vacant.
impl<T> Index<u32> for PagedSlab<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, key: u32) -> &T {
        self.get(key).expect("vacant PagedSlab key")
    }
}

/// Panics if the key is vacant.
impl<T> IndexMut<u32> for PagedSlab<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, key: u32) -> &mut T {
        self.get_mut(key).expect("vacant PagedSlab key")
    }
}

#[inline]
fn split(key: u32) -> (usize, usize) {
    (key as usize / PAGE_LEN, key as usize % PAGE_LEN)
}

#[inline]
fn join(number: usize, offset: usize) -> u32 {
    (number * PAGE_LEN + offset) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_page_doubles_and_later_ones_start_whole() {
        let mut slab = PagedSlab::new();
        let mut capacities = Vec::new();
        for value in 0..2 * PAGE_LEN {
            slab.insert(value);
            capacities.push(slab.pages.iter().map(Slab::capacity).sum::<usize>());
        }
        capacities.dedup();
        assert_eq!(capacities, [4, 8, 16, 32, 64, 128, 256, 512]);
    }

    #[test]
    fn a_slab_that_is_made_again_gives_the_same_keys() {
        let mut slab = PagedSlab::new();
        let mut keys = Vec::new();
        for round in 1..60 {
            keys.extend((0..round * 37 % 700).map(|value| slab.insert(value)));
            for step in 0..(round * 53 % 900).min(keys.len()) {
                slab.remove(keys.swap_remove(step * round % keys.len()));
            }
            let vacant = slab.vacant_keys();
            let slots = (0..slab.len() + vacant.len()).map(|key| slab.get(key as u32).copied());
            let mut copy = PagedSlab::from_slots(slots, &vacant).unwrap();
            let mut original = slab.clone();
            assert!(copy.iter().eq(slab.iter()));
            assert_eq!(copy.vacant_keys(), vacant);
            for value in 0..vacant.len() + 2 * PAGE_LEN {
                assert_eq!(copy.insert(value), original.insert(value));
            }
        }
    }

    /// Saves hold this order, so no version of `slab` may change it.
    #[test]
    fn keys_are_reused_from_the_lowest_page_and_there_the_last_freed_first() {
        let mut slab = PagedSlab::new();
        for value in 0..PAGE_LEN + 4 {
            slab.insert(value);
        }
        for key in [258, 7, 200, 256, 3] {
            slab.remove(key);
        }
        assert_eq!(slab.vacant_keys(), [3, 200, 7, 256, 258]);
        let keys = [0; 6].map(|value| slab.insert(value));
        assert_eq!(keys, [3, 200, 7, 256, 258, 260]);
    }

    #[test]
    fn vacant_keys_must_name_each_empty_slot_once() {
        for vacant in [&[0][..], &[0, 0], &[0, 1], &[0, 3], &[0, 999], &[0, 2, 2]] {
            assert!(PagedSlab::from_slots([None, Some(()), None], vacant).is_none());
        }
    }

    #[test]
    fn the_highest_key_is_a_page_short_of_the_maximum() {
        assert_eq!(join(MAX_PAGES - 1, PAGE_LEN - 1), u32::MAX - 256);
    }
}
