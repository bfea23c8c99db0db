//! The jobs that wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::simulate::model::Trace;

/// A queue for each kind of job. Jobs are ordered by their index, which is their order of arrival,
/// so one that is preempted regains its place.
#[derive(Debug)]
pub(super) struct Backlog<'a> {
    trace: &'a Trace,
    by_kind: Vec<BinaryHeap<Reverse<usize>>>,
    count_by_role: Vec<usize>,
    roles_waiting: usize,
    len: usize,
}

impl<'a> Backlog<'a> {
    pub(super) fn new(trace: &'a Trace) -> Self {
        Self {
            trace,
            by_kind: vec![BinaryHeap::new(); trace.kinds.len()],
            count_by_role: vec![0; trace.roles.len()],
            roles_waiting: 0,
            len: 0,
        }
    }

    pub(super) fn push(&mut self, job: usize) {
        self.by_kind[self.trace.jobs[job].kind].push(Reverse(job));
        let in_role = &mut self.count_by_role[self.trace.kind_of(job).role];
        self.roles_waiting += usize::from(*in_role == 0);
        *in_role += 1;
        self.len += 1;
    }

    pub(super) fn pop(&mut self, kind: usize) -> Option<usize> {
        let Reverse(job) = self.by_kind[kind].pop()?;
        let in_role = &mut self.count_by_role[self.trace.kinds[kind].role];
        *in_role -= 1;
        self.roles_waiting -= usize::from(*in_role == 0);
        self.len -= 1;
        Some(job)
    }

    pub(super) fn oldest(&self, kind: usize) -> Option<usize> {
        self.by_kind[kind].peek().map(|&Reverse(job)| job)
    }

    pub(super) fn count_of_kind(&self, kind: usize) -> usize {
        self.by_kind[kind].len()
    }

    pub(super) fn is_waiting(&self, role: usize) -> bool {
        self.count_by_role[role] > 0
    }

    pub(super) fn roles_waiting(&self) -> usize {
        self.roles_waiting
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }
}
