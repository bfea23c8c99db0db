//! Reads and rebuilds the order in which a page uses its vacant offsets again.
//!
//! A [`Slab`] reuses the offset that was freed last, and shows only the next one. So both
//! directions fill the vacancies, for a moment, with copies of one of the page's values.

use alloc::vec::Vec;

use slab::Slab;

/// The offsets that further values would get, until the page holds `full_len`.
pub(crate) fn vacant_offsets<T: Clone>(page: &Slab<T>, full_len: usize) -> Vec<usize> {
    if page.len() == full_len {
        return Vec::new();
    }
    let Some((_, filler)) = page.iter().next() else {
        assert_eq!(page.capacity(), 0, "an empty page starts afresh");
        return (0..full_len).collect();
    };
    let mut copy = page.clone();
    (page.len()..full_len)
        .map(|_| copy.insert(filler.clone()))
        .collect()
}

/// Makes a page that holds `slots`, and uses the empty ones in the order of `vacant_offsets`.
///
/// Returns `None` unless `vacant_offsets` names each empty slot once.
pub(crate) fn from_slots<T: Clone>(
    slots: Vec<Option<T>>,
    vacant_offsets: &[usize],
) -> Option<Slab<T>> {
    let mut named = vacant_offsets.to_vec();
    named.sort_unstable();
    let empty = (0..slots.len()).filter(|&offset| slots[offset].is_none());
    if !empty.eq(named) {
        return None;
    }

    let Some(filler) = slots.iter().flatten().next().cloned() else {
        return Some(Slab::new());
    };
    let mut page = Slab::with_capacity(slots.len());
    for slot in slots {
        page.insert(slot.unwrap_or_else(|| filler.clone()));
    }
    for &offset in vacant_offsets.iter().rev() {
        page.remove(offset);
    }
    Some(page)
}
