//! Cases with a known right answer: from the papers, and from faults that other systems have had.

mod blocked;
mod domains;
mod errors;
mod explain;
mod fairness;
mod filters;
mod holds;
mod jobs;
mod past_use;
mod preemption;
mod quota;
mod reclaim;
mod requests;
mod taints;
mod time;
mod work;
mod world;
