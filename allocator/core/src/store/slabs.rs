//! Two ways to keep records under small keys. Both give a record's memory back when it goes.

use std::collections::BTreeSet;
use std::num::NonZeroU64;

use offerwheel_timer::PagedSlab;

use super::hash::Trim;

pub(super) type Stamped<T> = (NonZeroU64, T);

pub(crate) trait Slab<T>: Default {
    fn insert(&mut self, record: Stamped<T>) -> u32;
    fn remove(&mut self, key: u32) -> Option<T>;
    fn get(&self, key: u32) -> Option<Stamped<&T>>;
    fn get_mut(&mut self, key: u32) -> Option<&mut T>;
    fn iter_from<'a>(&'a self, first: u32) -> impl Iterator<Item = (u32, Stamped<&'a T>)>
    where
        T: 'a;

    /// The vacant keys in the order of their reuse, up to where keys only count upwards.
    #[cfg(feature = "save")]
    fn vacant_keys(&self) -> Vec<u32>
    where
        T: Clone;
    /// Rebuilds a slab from what lay under each key. `vacant_keys` must name each empty slot once.
    #[cfg(feature = "save")]
    fn from_slots(
        slots: impl Iterator<Item = Option<Stamped<T>>>,
        vacant_keys: &[u32],
    ) -> Option<Self>
    where
        T: Clone;
}

/// For records that come and go with every cycle: no allocation for each.
impl<T> Slab<T> for PagedSlab<Stamped<T>> {
    #[inline]
    fn insert(&mut self, record: Stamped<T>) -> u32 {
        self.insert(record)
    }

    #[inline]
    fn remove(&mut self, key: u32) -> Option<T> {
        self.remove(key).map(|(_, record)| record)
    }

    #[inline]
    fn get(&self, key: u32) -> Option<Stamped<&T>> {
        self.get(key).map(|(stamp, record)| (*stamp, record))
    }

    #[inline]
    fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        self.get_mut(key).map(|(_, record)| record)
    }

    fn iter_from<'a>(&'a self, first: u32) -> impl Iterator<Item = (u32, Stamped<&'a T>)>
    where
        T: 'a,
    {
        (self.iter_from(first)).map(|(key, (stamp, record))| (key, (*stamp, record)))
    }

    #[cfg(feature = "save")]
    fn vacant_keys(&self) -> Vec<u32>
    where
        T: Clone,
    {
        self.vacant_keys()
    }

    #[cfg(feature = "save")]
    fn from_slots(
        slots: impl Iterator<Item = Option<Stamped<T>>>,
        vacant_keys: &[u32],
    ) -> Option<Self>
    where
        T: Clone,
    {
        Self::from_slots(slots, vacant_keys)
    }
}

/// For records that stay and are looked up all the time: a lookup takes a third of the
/// instructions of a paged one.
#[derive(Clone, Debug)]
pub(crate) struct BoxedSlab<T> {
    /// The last entry is never `None`. A stamp lies outside the box, so that making an id causes no
    /// cache miss.
    records: Vec<Option<Stamped<Box<T>>>>,
    vacant: BTreeSet<u32>,
}

impl<T> Slab<T> for BoxedSlab<T> {
    fn insert(&mut self, (stamp, record): Stamped<T>) -> u32 {
        let key = self.vacant.pop_first().unwrap_or_else(|| {
            self.records.push(None);
            self.records.len() as u32 - 1
        });
        self.records[key as usize] = Some((stamp, Box::new(record)));
        key
    }

    fn remove(&mut self, key: u32) -> Option<T> {
        let (_, record) = self.records.get_mut(key as usize)?.take()?;
        self.vacant.insert(key);
        while self.records.pop_if(|last| last.is_none()).is_some() {
            self.vacant.pop_last();
        }
        self.records.trim();
        Some(*record)
    }

    #[inline]
    fn get(&self, key: u32) -> Option<Stamped<&T>> {
        let (stamp, record) = self.records.get(key as usize)?.as_ref()?;
        Some((*stamp, record))
    }

    #[inline]
    fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        Some(&mut self.records.get_mut(key as usize)?.as_mut()?.1)
    }

    fn iter_from<'a>(&'a self, first: u32) -> impl Iterator<Item = (u32, Stamped<&'a T>)>
    where
        T: 'a,
    {
        (first..self.records.len() as u32).filter_map(|key| Some((key, self.get(key)?)))
    }

    #[cfg(feature = "save")]
    fn vacant_keys(&self) -> Vec<u32> {
        self.vacant.iter().copied().collect()
    }

    #[cfg(feature = "save")]
    fn from_slots(
        slots: impl Iterator<Item = Option<Stamped<T>>>,
        vacant_keys: &[u32],
    ) -> Option<Self> {
        let records =
            Vec::from_iter(slots.map(|slot| slot.map(|(stamp, record)| (stamp, Box::new(record)))));
        let vacant = vacant_keys.iter().copied().collect();
        (!matches!(records.last(), Some(None))).then_some(Self { records, vacant })
    }
}

impl<T> Default for BoxedSlab<T> {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            vacant: BTreeSet::new(),
        }
    }
}
