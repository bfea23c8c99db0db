//! Hash tables, and the rule by which any collection shrinks.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, RandomState};

use hashbrown::{HashMap, HashSet, HashTable};
use rustc_hash::FxBuildHasher;

/// Gives back the room of a collection that is under a quarter full, keeping twice its length so
/// that the cost is amortised.
pub(crate) trait Trim {
    fn trim(&mut self);
}

#[inline]
fn is_sparse(len: usize, capacity: usize) -> bool {
    const WORTH_KEEPING: usize = 16;
    capacity > WORTH_KEEPING && len < capacity / 4
}

macro_rules! trim_by_shrinking {
    ($([$($generics:tt)*] $collection:ty,)+) => {$(
        impl<$($generics)*> Trim for $collection {
            #[inline]
            fn trim(&mut self) {
                if is_sparse(self.len(), self.capacity()) {
                    self.shrink_to(2 * self.len());
                }
            }
        }
    )+};
}

trim_by_shrinking! {
    [T] Vec<T>,
    [T] VecDeque<T>,
    [K: Hash + Eq, V, S: BuildHasher] HashMap<K, V, S>,
    [K: Hash + Eq, S: BuildHasher] HashSet<K, S>,
}

/// A map keyed by slots. Callers do not choose those, so a fixed, cheap hash is safe.
pub(crate) type SlotMap<K, V> = HashMap<K, V, FxBuildHasher>;
pub(crate) type SlotSet<K> = HashSet<K, FxBuildHasher>;

/// Finds a record's slot by a name that the record itself stores.
///
/// Names come from outside, so the hash is keyed. Nothing iterates the index, so the key cannot
/// affect an offer.
#[derive(Clone, Debug)]
pub(crate) struct NameIndex<S> {
    /// Each slot is stored with its name's hash, so that growing the table does not visit the
    /// records.
    slots: HashTable<(u32, S)>,
    keys: RandomState,
}

impl<S: Copy + Eq> NameIndex<S> {
    pub(crate) fn find(&self, name: impl Hash, has_name: impl Fn(S) -> bool) -> Option<S> {
        let hash = self.hash(name);
        let found = self.slots.find(widen(hash), |&(known, slot)| {
            known == hash && has_name(slot)
        });
        found.map(|&(_, slot)| slot)
    }

    pub(crate) fn insert(&mut self, name: impl Hash, slot: S) {
        let hash = self.hash(name);
        self.slots
            .insert_unique(widen(hash), (hash, slot), |&(hash, _)| widen(hash));
    }

    pub(crate) fn remove(&mut self, name: impl Hash, slot: S) {
        if let Ok(entry) = self
            .slots
            .find_entry(widen(self.hash(name)), |&(_, known)| known == slot)
        {
            entry.remove();
        }
        if is_sparse(self.slots.len(), self.slots.capacity()) {
            self.slots
                .shrink_to(2 * self.slots.len(), |&(hash, _)| widen(hash));
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    fn hash(&self, name: impl Hash) -> u32 {
        self.keys.hash_one(name) as u32
    }
}

#[cfg(feature = "save")]
impl<S: Copy + Eq> NameIndex<S> {
    /// An index of `count` names with their slots, or `None` if one comes twice.
    pub(crate) fn of<N: Hash + Eq>(
        count: usize,
        slots: impl Iterator<Item = S>,
        name_of: impl Fn(S) -> N,
    ) -> Option<Self> {
        let mut index = Self {
            slots: HashTable::with_capacity(count),
            keys: RandomState::new(),
        };
        for slot in slots {
            let name = name_of(slot);
            let hash = index.hash(&name);
            let is_same = |&(known, other): &(u32, S)| known == hash && name_of(other) == name;
            match index
                .slots
                .entry(widen(hash), is_same, |&(hash, _)| widen(hash))
            {
                hashbrown::hash_table::Entry::Occupied(_) => return None,
                hashbrown::hash_table::Entry::Vacant(entry) => entry.insert((hash, slot)),
            };
        }
        Some(index)
    }
}

impl<S> Default for NameIndex<S> {
    fn default() -> Self {
        Self {
            slots: HashTable::new(),
            keys: RandomState::new(),
        }
    }
}

/// Repeats a hash in both halves of a word, since the table reads both ends.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
