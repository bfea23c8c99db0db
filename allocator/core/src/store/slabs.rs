//! Two ways to keep records under small keys. Both give a record's memory back when it goes.

use std::collections::BTreeSet;

use offerwheel_timer::PagedSlab;

use super::hash::Trim;

pub(crate) trait Slab<T>: Default {
    fn insert(&mut self, record: T) -> u32;
    fn remove(&mut self, key: u32) -> Option<T>;
    fn get(&self, key: u32) -> Option<&T>;
    fn get_mut(&mut self, key: u32) -> Option<&mut T>;
    fn iter_from<'a>(&'a self, first: u32) -> impl Iterator<Item = (u32, &'a T)>
    where
        T: 'a;

    /// The vacant keys in the order of their reuse, up to where keys only count upwards.
    #[cfg(feature = "save")]
    fn vacant_keys(&self) -> Vec<u32>;
    /// `vacant_keys` has each of the empty `slots` once.
    #[cfg(feature = "save")]
    fn from_slots(slots: impl Iterator<Item = Option<T>>, vacant_keys: &[u32]) -> Option<Self>;
}

/// For records that come and go with every cycle: no allocation for each.
impl<T> Slab<T> for PagedSlab<T> {
    #[inline]
    fn insert(&mut self, record: T) -> u32 {
        self.insert(record)
    }

    #[inline]
    fn remove(&mut self, key: u32) -> Option<T> {
        self.remove(key)
    }

    #[inline]
    fn get(&self, key: u32) -> Option<&T> {
        self.get(key)
    }

    #[inline]
    fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        self.get_mut(key)
    }

    fn iter_from<'a>(&'a self, first: u32) -> impl Iterator<Item = (u32, &'a T)>
    where
        T: 'a,
    {
        self.iter_from(first)
    }

    #[cfg(feature = "save")]
    fn vacant_keys(&self) -> Vec<u32> {
        self.vacant_keys()
    }

    #[cfg(feature = "save")]
    fn from_slots(slots: impl Iterator<Item = Option<T>>, vacant_keys: &[u32]) -> Option<Self> {
        Self::from_slots(slots, vacant_keys)
    }
}

/// For records that stay and are looked up all the time: a lookup takes a third of the
/// instructions of a paged one.
#[derive(Clone, Debug)]
pub(crate) struct BoxedSlab<T> {
    /// Never ends in `None`.
    records: Vec<Option<Box<T>>>,
    vacant: BTreeSet<u32>,
}

impl<T> Slab<T> for BoxedSlab<T> {
    fn insert(&mut self, record: T) -> u32 {
        let key = self.vacant.pop_first().unwrap_or_else(|| {
            self.records.push(None);
            self.records.len() as u32 - 1
        });
        self.records[key as usize] = Some(Box::new(record));
        key
    }

    fn remove(&mut self, key: u32) -> Option<T> {
        let record = self.records.get_mut(key as usize)?.take()?;
        self.vacant.insert(key);
        while self.records.pop_if(|last| last.is_none()).is_some() {
            self.vacant.pop_last();
        }
        self.records.trim();
        Some(*record)
    }

    #[inline]
    fn get(&self, key: u32) -> Option<&T> {
        self.records.get(key as usize)?.as_deref()
    }

    #[inline]
    fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        self.records.get_mut(key as usize)?.as_deref_mut()
    }

    fn iter_from<'a>(&'a self, first: u32) -> impl Iterator<Item = (u32, &'a T)>
    where
        T: 'a,
    {
        let records = self.records.iter().enumerate().skip(first as usize);
        records.filter_map(|(key, record)| Some((key as u32, record.as_deref()?)))
    }

    #[cfg(feature = "save")]
    fn vacant_keys(&self) -> Vec<u32> {
        self.vacant.iter().copied().collect()
    }

    #[cfg(feature = "save")]
    fn from_slots(slots: impl Iterator<Item = Option<T>>, vacant_keys: &[u32]) -> Option<Self> {
        let records = Vec::from_iter(slots.map(|slot| slot.map(Box::new)));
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
