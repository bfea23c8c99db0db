//! Resuming a scan of a table where the last page ended.

use std::iter;

use super::cursor::Bookmark;
use crate::store::Slots;
use crate::value::Slot;

/// A scan of one table. Its bookmarks hold the horizon, the key of a list, and a record's stamp and
/// slot.
pub(super) struct Scan<'a, T> {
    table: &'a T,
    after: Option<Bookmark>,
    /// The first stamp that was not yet given when paging began. Later records are left out, or a
    /// name that had gone and come back could be listed twice.
    horizon: u64,
}

impl<'a, T> Scan<'a, T> {
    pub(super) fn new<S>(table: &'a T, after: Option<Bookmark>) -> Self
    where
        T: Slots<S>,
    {
        Self {
            table,
            after,
            horizon: after.map_or(table.next_stamp().get(), |[horizon, ..]| horizon),
        }
    }

    pub(super) fn by_slot<S: Slot>(&self) -> impl Iterator<Item = (Bookmark, S)>
    where
        T: Slots<S>,
    {
        let slots = self.table.starting_at(self.first_key());
        slots.filter_map(|slot| self.placed(0, slot))
    }

    /// As [`by_slot`](Self::by_slot), for some of the slots.
    pub(super) fn among<S: Slot>(&self, mut slots: Vec<S>) -> impl Iterator<Item = (Bookmark, S)>
    where
        T: Slots<S>,
    {
        slots.retain(|slot| slot.key() >= self.first_key());
        slots.sort_unstable_by_key(|slot| slot.key());
        slots.dedup_by_key(|slot| slot.key());
        slots.into_iter().filter_map(|slot| self.placed(0, slot))
    }

    /// Goes through `lists` in the order of their keys. Each is given as its key and its oldest
    /// record.
    pub(super) fn by_list<S: Slot>(
        &self,
        lists: impl Iterator<Item = (u32, Option<S>)>,
        next: impl Fn(S) -> Option<S> + Copy,
    ) -> impl Iterator<Item = (Bookmark, S)>
    where
        T: Slots<S>,
    {
        let [_, last_list, last_stamp, last_key] = self.after.unwrap_or_default();
        // If the last record has gone, its list is walked again up to where it was.
        let last = u32::try_from(last_key)
            .ok()
            .filter(|&key| key < u32::MAX)
            .map(S::from_key);
        let last = last.filter(|&it| {
            self.table
                .stamp(it)
                .is_some_and(|it| it.get() == last_stamp)
        });
        let lists = lists.filter(move |&(list, _)| u64::from(list) >= last_list);
        let records = lists.flat_map(move |(list, first)| {
            let start = last.filter(|_| u64::from(list) == last_list).or(first);
            let slots = iter::successors(start, move |&slot| next(slot));
            slots.map_while(move |slot| self.placed(list, slot))
        });
        records.filter(move |&([_, list, stamp, _], _)| (list, stamp) > (last_list, last_stamp))
    }

    fn first_key(&self) -> u32 {
        let first = self.after.map_or(0, |[.., key]| key.saturating_add(1));
        first.try_into().unwrap_or(u32::MAX)
    }

    /// The record with its bookmark, or `None` if it was made after paging began.
    fn placed<S: Slot>(&self, list: u32, slot: S) -> Option<(Bookmark, S)>
    where
        T: Slots<S>,
    {
        let stamp = self.table.stamp(slot)?.get();
        let place = [self.horizon, list.into(), stamp, slot.key().into()];
        (stamp < self.horizon).then_some((place, slot))
    }
}

/// The `count` lowest of `items` in order, without sorting the rest.
pub(super) fn lowest<T: Ord>(mut items: Vec<T>, count: usize) -> Vec<T> {
    if count < items.len() {
        items.select_nth_unstable(count);
        items.truncate(count);
    }
    items.sort_unstable();
    items
}
