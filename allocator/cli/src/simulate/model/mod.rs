//! What is simulated: a trace of jobs, a cluster of nodes, and a policy.

mod cluster;
mod gpus;
mod labels;
mod scenario;
mod trace;

pub(super) use cluster::{Cluster, Node, Totals};
pub(super) use gpus::{GPUS, GpuChoice, GpuGroup, WHOLE};
pub(super) use labels::{Label, Labels, attribute_name};
pub(super) use scenario::{NODE_ATTRIBUTE, Scenario, lineage};
pub(super) use trace::{GangPart, Job, Kind, Terms, Trace};

/// The most names that the warnings of one sort list.
pub(super) const MAX_NAMED: usize = 10;
