//! Which agents a cycle looks at, and in what order.

mod audit;
mod lists;
mod pools;
mod search;
mod shuffle;

pub(crate) use lists::{Lineup, Scope};
pub(crate) use pools::PoolIx;
pub(crate) use search::{Cursor, List};
