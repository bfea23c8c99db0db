//! What Slurm prints and is configured with: `sacct`, `scontrol show nodes` and `slurm.conf`.

mod fields;
mod forms;
mod hardware;
mod hostlist;
pub(super) mod nodes;
pub(super) mod records;
mod rows;
mod runs;
pub(super) mod sacct;
mod tres;

/// Whether a cell has one of Slurm's words for "no value".
fn is_unknown(cell: &str) -> bool {
    ["", "unknown", "none", "invalid"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(cell))
}
