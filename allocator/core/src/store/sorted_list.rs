use super::hash::Trim;
use super::sliding_vec::SlidingVec;

/// The most items in one chunk. It is small in tests, so that short lists split too.
const MAX_CHUNK: usize = if cfg!(test) { 4 } else { 128 };

/// A sorted sequence that is cheap to step through and to change at either end, which is what
/// taking turns does. Chunks bound the cost of a change in the middle.
///
/// The order is the caller's: each search is given a predicate, `is_before`, that holds for a
/// prefix of the list.
///
/// A chunk can carry a summary `S` of its items, by which searches step over it.
#[derive(Clone, Debug)]
pub(crate) struct SortedList<T, S = ()> {
    /// No chunk is empty, unless it is the only one.
    chunks: Vec<SlidingVec<T, S>>,
    len: usize,
}

/// A place in a [`SortedList`]. A change to the list may leave it pointing at another item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    chunk: u32,
    index: u32,
}

impl<T: Copy, S> SortedList<T, S> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.chunks.iter().flat_map(|chunk| chunk.iter())
    }

    /// The items, for changes that keep them in order.
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.chunks.iter_mut().flat_map(|chunk| chunk.iter_mut())
    }

    #[inline]
    pub(crate) fn get(&self, at: Position) -> Option<&T> {
        self.chunks.get(at.chunk as usize)?.get(at.index as usize)
    }

    /// The item at `at` and the next, if they are in one chunk.
    #[inline]
    pub(crate) fn pair_at(&self, at: Position) -> Option<[T; 2]> {
        let items = self.chunks.get(at.chunk as usize)?;
        items.get(at.index as usize..)?.first_chunk().copied()
    }

    /// The position of the first item for which `is_before` is false.
    pub(crate) fn seek(&self, is_before: impl Fn(&T) -> bool) -> Position {
        let Some((_, all_but_last)) = self.chunks.split_last() else {
            return Position::default();
        };
        let chunk = all_but_last.partition_point(|chunk| chunk.last().is_some_and(&is_before));
        let index = self.chunks[chunk].partition_point(is_before);
        Position {
            chunk: chunk as u32,
            index: index as u32,
        }
    }

    /// The first item from `at` on that `wanted` accepts. Leaves `at` just past it.
    #[inline]
    pub(crate) fn find(&self, at: &mut Position, mut wanted: impl FnMut(&T) -> bool) -> Option<&T> {
        loop {
            let items = &self.chunks.get(at.chunk as usize)?[..];
            let mut index = at.index as usize;
            while let Some(item) = items.get(index) {
                index += 1;
                if wanted(item) {
                    at.index = index as u32;
                    return Some(item);
                }
            }
            *at = Position {
                chunk: at.chunk + 1,
                index: 0,
            };
        }
    }

    /// As [`find`](Self::find), but steps over each chunk whose summary `rules_out` a match. A
    /// chunk that is searched from end to end is summarised for the next time.
    #[inline]
    pub(crate) fn find_by_summary(
        &mut self,
        at: &mut Position,
        mut wanted: impl FnMut(&T) -> bool,
        rules_out: impl Fn(&S) -> bool,
        summarize: impl Fn(&[T]) -> S,
    ) -> Option<T> {
        loop {
            let chunk = self.chunks.get_mut(at.chunk as usize)?;
            if !chunk.summary.as_ref().is_some_and(&rules_out) {
                let rest = chunk.get(at.index as usize..).unwrap_or_default();
                if let Some(skipped) = rest.iter().position(&mut wanted) {
                    at.index += skipped as u32 + 1;
                    return Some(rest[skipped]);
                }
                if at.index == 0 {
                    chunk.summary = Some(summarize(chunk));
                }
            }
            *at = Position {
                chunk: at.chunk + 1,
                index: 0,
            };
        }
    }

    /// The chunks that have a summary, with it.
    pub(crate) fn summaries(&self) -> impl Iterator<Item = (&[T], &S)> {
        let chunks = self.chunks.iter();
        chunks.filter_map(|chunk| Some((&chunk[..], chunk.summary.as_ref()?)))
    }

    /// Drops the summary that covers the first item for which `is_before` is false. That item must
    /// exist.
    pub(crate) fn forget_summary(&mut self, is_before: impl Fn(&T) -> bool) {
        let chunk = (self.chunks).partition_point(|chunk| chunk.last().is_some_and(&is_before));
        self.chunks[chunk].summary = None;
    }

    pub(crate) fn forget_summaries(&mut self) {
        self.chunks
            .iter_mut()
            .for_each(|chunk| chunk.summary = None);
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, item: T, is_before: impl Fn(&T) -> bool) {
        self.len += 1;
        match self.chunks.last_mut() {
            Some(last) if last.len() < MAX_CHUNK && last.last().is_none_or(&is_before) => {
                last.push(item);
            }
            _ => self.insert_inside(item, is_before),
        }
    }

    /// Removes the first item for which `is_before` is false. That item must exist.
    #[inline]
    pub(crate) fn remove(&mut self, is_before: impl Fn(&T) -> bool) -> T {
        let at = if is_before(&self.chunks[0][0]) {
            self.seek(is_before)
        } else {
            Position::default()
        };
        let items = &mut self.chunks[at.chunk as usize];
        let item = items.remove(at.index as usize);
        self.len -= 1;
        items.trim();
        if items.is_empty() && self.len > 0 {
            self.drop_chunk(at.chunk as usize);
        }
        item
    }

    /// Removes the first item if `wanted` accepts it, unless that would empty its chunk.
    #[inline(always)]
    pub(crate) fn pop_first_if(&mut self, wanted: impl Fn(&T) -> bool) -> Option<T> {
        let items = self.chunks.first_mut()?;
        let [first, _, ..] = items[..] else {
            return None;
        };
        wanted(&first).then(|| {
            self.len -= 1;
            items.remove(0)
        })
    }

    /// Empties it, but keeps a chunk for the next [`refill`](Self::refill).
    pub(crate) fn clear(&mut self) {
        self.chunks.truncate(1);
        self.chunks.trim();
        self.chunks.iter_mut().for_each(|chunk| chunk.refill(&[]));
        self.len = 0;
    }

    /// Replaces the contents with `sorted`, reusing the chunks.
    pub(crate) fn refill(&mut self, sorted: &[T]) {
        let parts = sorted.chunks(MAX_CHUNK);
        self.chunks
            .resize_with(parts.len(), || SlidingVec::new(&[]));
        self.chunks.trim();
        for (chunk, part) in self.chunks.iter_mut().zip(parts) {
            chunk.refill(part);
            chunk.trim();
        }
        self.len = sorted.len();
    }

    #[inline(never)]
    fn insert_inside(&mut self, item: T, is_before: impl Fn(&T) -> bool) {
        let at = self.seek(is_before);
        let Some(items) = self.chunks.get_mut(at.chunk as usize) else {
            self.chunks = vec![SlidingVec::new(&[item])];
            return;
        };
        items.insert(at.index as usize, item);
        if items.len() > MAX_CHUNK {
            let upper = SlidingVec::new(&items[MAX_CHUNK / 2..]);
            items.truncate(MAX_CHUNK / 2);
            self.chunks.insert(at.chunk as usize + 1, upper);
        }
    }

    #[cold]
    fn drop_chunk(&mut self, chunk: usize) {
        self.chunks.remove(chunk);
        self.chunks.trim();
    }
}

impl Position {
    /// Where [`SortedList::find`] goes on after the item that lies here.
    #[inline]
    pub(crate) fn following(self) -> Self {
        Self {
            index: self.index + 1,
            ..self
        }
    }

    /// Where the item lay that [`SortedList::find`] has just returned.
    #[inline]
    pub(crate) fn previous(self) -> Self {
        Self {
            index: self.index.saturating_sub(1),
            ..self
        }
    }
}

impl<T, S> Default for SortedList<T, S> {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            len: 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_sorted_set_across_chunks() {
        let mut list = SortedList::<u32>::default();
        let mut set = BTreeSet::new();
        for step in 0..2000u32 {
            let item = step.wrapping_mul(2_654_435_761) % 61;
            if set.insert(item) {
                list.insert(item, |&other| other < item);
            } else {
                set.remove(&item);
                assert_eq!(list.remove(|&other| other < item), item);
            }
            if step % 97 == 0 {
                list.refill(&Vec::from_iter(set.iter().copied()));
            }
            assert!(list.iter().eq(&set));
            assert_eq!(list.len(), set.len());

            let mut at = list.seek(|&other| other < 30);
            let even_from_30 =
                std::iter::from_fn(|| list.find(&mut at, |other| other % 2 == 0).copied());
            assert!(even_from_30.eq(set.range(30..).copied().filter(|other| other % 2 == 0)));
        }
    }
}
