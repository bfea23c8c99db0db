use std::marker::PhantomData;

use super::hash::Trim;
use crate::value::Slot;

/// One table's data about the records of another, by slot. A slot starts with the default.
#[derive(Clone, Debug)]
pub(crate) struct SideTable<S, T> {
    rows: Vec<T>,
    slot: PhantomData<S>,
}

impl<S: Slot, T: Default + PartialEq> SideTable<S, T> {
    #[inline]
    pub(crate) fn get(&self, slot: S) -> Option<&T> {
        self.rows.get(slot.key() as usize)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, slot: S) -> Option<&mut T> {
        self.rows.get_mut(slot.key() as usize)
    }

    #[inline]
    pub(crate) fn entry(&mut self, slot: S) -> &mut T {
        let at = slot.key() as usize;
        if at >= self.rows.len() {
            self.grow(at + 1);
        }
        &mut self.rows[at]
    }

    /// The rows of two different slots, like [`entry`](Self::entry).
    #[inline]
    pub(crate) fn pair_mut(&mut self, one: S, other: S) -> [&mut T; 2] {
        let keys = [one, other].map(|slot| slot.key() as usize);
        if keys[0].max(keys[1]) >= self.rows.len() {
            self.grow(keys[0].max(keys[1]) + 1);
        }
        self.rows
            .get_disjoint_mut(keys)
            .expect("two different slots")
    }

    /// Resets the row, and gives back the room of unused rows at the end.
    pub(crate) fn take(&mut self, slot: S) -> T {
        let row = self.get_mut(slot).map(std::mem::take).unwrap_or_default();
        let unused = T::default();
        while self.rows.pop_if(|last| *last == unused).is_some() {}
        self.rows.trim();
        row
    }

    /// The rows in use.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (S, &T)> {
        let unused = T::default();
        let rows = (0..).map(S::from_key).zip(&self.rows);
        rows.filter(move |(_, row)| **row != unused)
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        self.rows.resize_with(len, T::default);
    }
}

impl<S, T> Default for SideTable<S, T> {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            slot: PhantomData,
        }
    }
}
