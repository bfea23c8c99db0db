use std::ops::{Deref, DerefMut};

/// A slice that is cheap to change at both ends. Unlike a `VecDeque` it never wraps, so searching
/// and stepping through it are a slice's.
#[derive(Clone, Debug)]
pub(super) struct SlidingVec<T, S> {
    buffer: Vec<T>,
    /// Where the items begin. What lies before this has been removed.
    start: usize,
    /// A summary of the items, and perhaps of some that have gone. It is dropped when an item is
    /// added.
    pub(super) summary: Option<S>,
}

impl<T: Copy, S> SlidingVec<T, S> {
    pub(super) fn new(items: &[T]) -> Self {
        Self {
            buffer: items.to_vec(),
            start: 0,
            summary: None,
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, item: T) {
        if self.buffer.len() == self.buffer.capacity() {
            self.make_room();
        }
        self.buffer.push(item);
        self.summary = None;
    }

    /// Inserts an item, by moving whichever side is shorter.
    pub(super) fn insert(&mut self, at: usize, item: T) {
        if self.start > 0 && at < self.len() / 2 {
            self.buffer
                .copy_within(self.start..self.start + at, self.start - 1);
            self.start -= 1;
        } else {
            self.push(item);
            let last = self.len() - 1;
            self.copy_within(at..last, at + 1);
        }
        self[at] = item;
        self.summary = None;
    }

    /// Removes an item, by moving whichever side is shorter.
    #[inline]
    pub(super) fn remove(&mut self, at: usize) -> T {
        let item = self[at];
        if at == 0 {
            self.start += 1;
        } else if at < self.len() / 2 {
            self.copy_within(..at, 1);
            self.start += 1;
        } else {
            self.buffer.remove(self.start + at);
        }
        item
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.buffer.truncate(self.start + len);
    }

    pub(super) fn refill(&mut self, items: &[T]) {
        (self.start, self.summary) = (0, None);
        self.buffer.clear();
        self.buffer.extend_from_slice(items);
    }

    /// Gives back the memory of a buffer that is mostly empty.
    #[inline]
    pub(super) fn trim(&mut self) {
        if self.buffer.capacity() > 8 * self.len() + 32 {
            *self = Self::new(self);
        }
    }

    /// Slides back to the front, with at least as much room again so that it seldom has to.
    #[cold]
    fn make_room(&mut self) {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.reserve(self.buffer.len() + 1);
    }
}

impl<T, S> Deref for SlidingVec<T, S> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.buffer[self.start..]
    }
}

impl<T, S> DerefMut for SlidingVec<T, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer[self.start..]
    }
}
