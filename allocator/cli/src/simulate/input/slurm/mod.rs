//! What Slurm prints and is configured with: `sacct`, `scontrol show nodes` and `slurm.conf`.

mod hostlist;
mod mend;
pub(super) mod nodes;
pub(super) mod records;
pub(super) mod sacct;
mod tres;
