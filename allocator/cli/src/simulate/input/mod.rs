//! Reading traces, node lists and policies as people save them.

mod cells;
mod columns;
mod constraints;
mod fault;
mod job_table;
mod jobs;
mod nodes;
mod number;
mod policy;
mod resources;
mod role;
mod settle;
mod slurm;
mod source;
mod swf;
mod table;
mod terms;
mod time;
mod time_limit;
mod trace_builder;

pub(super) use constraints::attribute_name;
pub use jobs::read_jobs;
pub(super) use nodes::read_nodes_with_notes;
pub use nodes::{parse_cluster, read_nodes};
pub use policy::read_policy;
pub(super) use resources::parse_quantities;
pub use source::Source;

#[cfg(test)]
mod tests;
