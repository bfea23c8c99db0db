//! What a run leaves behind, from which every result is worked out.

use offerwheel::{Counters, DeviceIds, Resources, Time};

use super::screening::Refusal;

#[derive(Debug)]
pub(in crate::simulate) struct Outcome {
    /// In the order in which they ended.
    pub(in crate::simulate) runs: Vec<Run>,
    /// Empty unless they were asked for.
    pub(in crate::simulate) placements: Vec<Placement>,
    /// For each kind of job, why it can never start, if so.
    pub(in crate::simulate) refusals: Vec<Option<Refusal>>,
    /// The state after each instant at which something happened.
    pub(in crate::simulate) samples: Vec<Sample>,
    pub(in crate::simulate) counters: Counters,
}

/// One stretch of a job, from a start to its end or its preemption.
#[derive(Debug)]
pub(in crate::simulate) struct Run {
    pub(in crate::simulate) job: usize,
    pub(in crate::simulate) start: Clocks,
    pub(in crate::simulate) end: Clocks,
    pub(in crate::simulate) preempted: bool,
    /// Indexes into the cluster's nodes. Empty for a job on one node.
    pub(in crate::simulate) gang_nodes: Box<[usize]>,
    /// The node and the thousandths of each task that has gpus.
    pub(in crate::simulate) gpus_by_node: Box<[(usize, u64)]>,
}

/// Where one task of a run was.
#[derive(Debug)]
pub(in crate::simulate) struct Placement {
    pub(in crate::simulate) run: usize,
    pub(in crate::simulate) node: usize,
    pub(in crate::simulate) resources: Resources,
    pub(in crate::simulate) devices: DeviceIds,
}

#[derive(Debug)]
pub(in crate::simulate) struct Sample {
    pub(in crate::simulate) time: Time,
    pub(in crate::simulate) waiting: usize,
    pub(in crate::simulate) filters: usize,
}

/// Milliseconds on three stopwatches.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::simulate) struct Clocks {
    /// This one always runs.
    pub(in crate::simulate) elapsed: u64,
    /// This one runs while any job waits.
    pub(in crate::simulate) waiting: u64,
    /// This one runs while jobs of two or more roles wait.
    pub(in crate::simulate) contended: u64,
}

impl Outcome {
    /// When the last job ended.
    pub(in crate::simulate) fn end(&self) -> Clocks {
        self.runs.last().map(|run| run.end).unwrap_or_default()
    }
}

impl Run {
    pub(in crate::simulate) fn length(&self) -> Clocks {
        Clocks {
            elapsed: self.end.elapsed - self.start.elapsed,
            waiting: self.end.waiting - self.start.waiting,
            contended: self.end.contended - self.start.contended,
        }
    }
}

impl Clocks {
    pub(super) fn advance(&mut self, now: Time, roles_waiting: usize) {
        let step = now.as_millis() - self.elapsed;
        self.elapsed += step;
        self.waiting += if roles_waiting >= 1 { step } else { 0 };
        self.contended += if roles_waiting >= 2 { step } else { 0 };
    }
}
