//! The fair order: who holds what, and so who is served next.

mod audit;
mod node;
mod order;
mod ranks;
mod scale;
mod shape;
mod sum;
mod walk;

pub(crate) use node::{Lane, NodeIx, SortKey};
pub(crate) use shape::Tree;
pub(crate) use walk::{Walk, WalkStep};
