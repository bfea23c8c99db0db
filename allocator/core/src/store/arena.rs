use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::{Index, IndexMut};

use offerwheel_timer::PagedSlab;

use super::slabs::{BoxedSlab, Slab, Stamped};
use crate::value::{Handle, Slot};

/// An [`Arena`] for records that live for a cycle or a task.
pub(crate) type PagedArena<S, T> = Arena<S, T, PagedSlab<Stamped<T>>>;

/// Records in reusable slots, each with a stamp that tells it from the slot's other tenants.
///
/// Indexing by a vacant slot panics: only a table's own bug can bring that about.
#[derive(Clone, Debug)]
pub(crate) struct Arena<S, T, B = BoxedSlab<T>> {
    records: B,
    len: usize,
    next_stamp: NonZeroU64,
    types: PhantomData<fn(S) -> T>,
}

impl<S: Slot, T, B: Slab<T>> Arena<S, T, B> {
    #[inline]
    pub(crate) fn insert(&mut self, record: T) -> Handle<S> {
        let stamp = self.next_stamp;
        self.next_stamp = stamp.saturating_add(1);
        self.len += 1;
        Handle {
            stamp,
            slot: S::from_key(self.records.insert((stamp, record))),
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, slot: S) -> T {
        self.len -= 1;
        self.records.remove(slot.key()).expect("a live slot")
    }

    /// The slot of `handle`'s record, unless that has gone.
    #[inline]
    pub(crate) fn resolve(&self, handle: Handle<S>) -> Option<S> {
        let (stamp, _) = self.records.get(handle.slot.key())?;
        (stamp == handle.stamp).then_some(handle.slot)
    }

    #[inline]
    pub(crate) fn handle(&self, slot: S) -> Handle<S> {
        Handle {
            stamp: self.records.get(slot.key()).expect("a live slot").0,
            slot,
        }
    }

    #[inline]
    pub(crate) fn get(&self, slot: S) -> Option<&T> {
        self.records.get(slot.key()).map(|(_, record)| record)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, slot: S) -> Option<&mut T> {
        self.records.get_mut(slot.key())
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (S, &T)> {
        self.records
            .iter_from(0)
            .map(|(key, (_, record))| (S::from_key(key), record))
    }
}

/// What decides the handles that an arena gives next.
#[cfg(feature = "save")]
#[derive(Debug)]
pub(crate) struct Vacancies {
    pub(crate) next_stamp: NonZeroU64,
    /// The vacant slots, in the order of their reuse. Records fill all other slots from 0 up.
    pub(crate) keys: Vec<u32>,
}

/// What a save keeps of an arena. The records are in the order of their slots.
#[cfg(feature = "save")]
pub(crate) type Contents<T> = (Vacancies, Vec<Stamped<T>>);

#[cfg(feature = "save")]
impl<S: Slot, T: Clone, B: Slab<T>> Arena<S, T, B> {
    pub(crate) fn vacancies(&self) -> Vacancies {
        Vacancies {
            next_stamp: self.next_stamp,
            keys: self.records.vacant_keys(),
        }
    }

    pub(crate) fn oldest_first(&self) -> Vec<S> {
        let mut stamps = Vec::from_iter(
            self.records
                .iter_from(0)
                .map(|(key, (stamp, _))| (stamp, key)),
        );
        stamps.sort_unstable();
        Vec::from_iter(stamps.into_iter().map(|(_, key)| S::from_key(key)))
    }

    /// Rebuilds an arena from a save. Returns `None` if the vacant slots and the records do not fit
    /// together.
    pub(crate) fn restore((vacancies, records): Contents<T>) -> Option<Self> {
        let len = records.len();
        let mut is_vacant = vec![false; len + vacancies.keys.len()];
        for &key in &vacancies.keys {
            if std::mem::replace(is_vacant.get_mut(key as usize)?, true) {
                return None;
            }
        }
        let mut records = records.into_iter();
        let slots =
            (is_vacant.into_iter()).map(|is_vacant| if is_vacant { None } else { records.next() });
        Some(Self {
            records: B::from_slots(slots, &vacancies.keys)?,
            len,
            next_stamp: vacancies.next_stamp,
            types: PhantomData,
        })
    }
}

/// Which slots of an arena are in use, whatever its records are.
#[cfg(feature = "json")]
pub(crate) trait Slots<S> {
    fn next_stamp(&self) -> NonZeroU64;
    /// The stamp of the record in `slot`, or `None` if that is vacant.
    fn stamp(&self, slot: S) -> Option<NonZeroU64>;
    /// The slots in use, from the key `first` up.
    fn starting_at(&self, first: u32) -> impl Iterator<Item = S>;
}

#[cfg(feature = "json")]
impl<S: Slot, T, B: Slab<T>> Slots<S> for Arena<S, T, B> {
    fn next_stamp(&self) -> NonZeroU64 {
        self.next_stamp
    }

    fn stamp(&self, slot: S) -> Option<NonZeroU64> {
        self.records.get(slot.key()).map(|(stamp, _)| stamp)
    }

    fn starting_at(&self, first: u32) -> impl Iterator<Item = S> {
        let records = self.records.iter_from(first);
        records.map(|(key, _)| S::from_key(key))
    }
}

#[cfg(feature = "json")]
impl<S, T, B> Arena<S, T, B> {
    /// Takes back the stamps from `next_stamp` on. Their records must have gone, unseen by any caller.
    pub(crate) fn rewind(&mut self, next_stamp: NonZeroU64) {
        self.next_stamp = next_stamp;
    }
}

impl<S, T, B: Default> Default for Arena<S, T, B> {
    fn default() -> Self {
        Self {
            records: B::default(),
            len: 0,
            next_stamp: NonZeroU64::MIN,
            types: PhantomData,
        }
    }
}

impl<S: Slot, T, B: Slab<T>> Index<S> for Arena<S, T, B> {
    type Output = T;

    #[inline]
    fn index(&self, slot: S) -> &T {
        self.get(slot).expect("a live slot")
    }
}

impl<S: Slot, T, B: Slab<T>> IndexMut<S> for Arena<S, T, B> {
    #[inline]
    fn index_mut(&mut self, slot: S) -> &mut T {
        self.get_mut(slot).expect("a live slot")
    }
}
