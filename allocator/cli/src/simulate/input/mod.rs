//! Reading traces, node lists and policies as people save them.

mod cells;
mod columns;
mod constraints;
mod faults;
mod foreign;
mod job_table;
mod jobs;
mod nodes;
mod settle;
mod slurm;
mod swf;
mod table;
mod terms;
mod time_limit;
mod trace_builder;

pub use jobs::read_jobs;
pub(super) use nodes::read_nodes_with_notes;
pub use nodes::{parse_cluster, read_nodes};

pub use crate::policy::read_policy;
pub use crate::text::source::Source;

#[cfg(test)]
mod tests;
