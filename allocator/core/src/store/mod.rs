//! Containers that give memory back as they empty. They know nothing of allocation.

mod arena;
mod hash;
mod list;
mod pair_bits;
mod side_table;
mod slabs;
mod sliding_vec;
mod sorted_list;

#[cfg(feature = "json")]
pub(crate) use arena::Slots;
pub(crate) use arena::{Arena, PagedArena};
#[cfg(feature = "save")]
pub(crate) use arena::{Contents, Vacancies};
pub(crate) use hash::{NameIndex, SlotMap, SlotSet, Trim};
pub(crate) use list::{Link, List};
pub(crate) use pair_bits::{Pair, PairBits};
pub(crate) use side_table::SideTable;
pub(crate) use sorted_list::{Position, SortedList};
