//! Collecting rows into a trace, whatever format they came from.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::time::Duration;

use anyhow::bail;
use offerwheel::{Constraints, Resources, Role, Time};

use super::constraints::parse_constraints;
use crate::limits::{MAX_DURATION_SECONDS, MAX_JOBS, MAX_ROLES};
use crate::simulate::model::{Job, Kind, Labels, Terms, Trace};
use crate::text::fault::Fault;
use crate::text::role::lookalikes;
use crate::text::source::Source;

/// The most warnings of one sort. Further unusable rows are only counted.
const MAX_WARNINGS: usize = 100;

/// A trace that begins after this, in 1980, counts its time from 1970 and not from its own start.
const EARLIEST_DATE: Duration = Duration::from_secs(315_532_800);

/// What one row says.
#[derive(Debug)]
pub(super) struct JobRow {
    pub(super) name: Box<str>,
    pub(super) role: Role,
    pub(super) submit: Duration,
    pub(super) duration: Duration,
    pub(super) resources: Resources,
    pub(super) constraints: Wanted,
    pub(super) terms: Terms,
    pub(super) preemptible: bool,
    pub(super) logged_wait: Option<Duration>,
}

/// The nodes that a job accepts.
#[derive(Debug, Eq, Hash, PartialEq)]
pub(super) enum Wanted {
    Tests(String),
    Labels(Labels),
}

#[derive(Debug, Default)]
pub(super) struct TraceBuilder {
    trace: Trace,
    unusable: usize,
    never_started: usize,
    /// The time since 1970 that the file counts from, if it says so.
    pub(super) epoch: Option<Duration>,
    kinds: HashMap<Kind, usize>,
    roles: HashMap<Role, usize>,
    constraints: HashMap<Wanted, usize>,
}

impl TraceBuilder {
    /// Adds a job, counts an unusable row, or fails on a fault that spoils the whole file.
    pub(super) fn push(
        &mut self,
        source: &Source<'_>,
        line: u64,
        row: Result<JobRow, Fault>,
    ) -> anyhow::Result<()> {
        self.check_size(source, line)?;
        match row.and_then(|row| self.add(line, row)) {
            Ok(()) => {}
            Err(Fault::Fatal(cause)) => return Err(source.error_at(line, cause)),
            Err(Fault::Unusable(cause)) => {
                self.trace.skipped += 1;
                self.unusable += 1;
                if self.unusable <= MAX_WARNINGS {
                    let note = source.error_at(line, format!("skipped: {cause}"));
                    self.trace.notes.push(note.to_string());
                }
            }
        }
        Ok(())
    }

    /// Counts a row that is a step of some job, which has a row of its own.
    pub(super) fn count_step(&mut self) {
        self.trace.steps += 1;
    }

    /// Counts a job whose length nobody knows. There are too many of those to name each.
    pub(super) fn count_never_started(
        &mut self,
        source: &Source<'_>,
        line: u64,
    ) -> anyhow::Result<()> {
        self.check_size(source, line)?;
        self.trace.skipped += 1;
        self.never_started += 1;
        Ok(())
    }

    /// Removes the jobs on `lines`, and takes `never_started` off the count of jobs that never
    /// started.
    pub(super) fn withdraw(&mut self, lines: &HashSet<u64>, never_started: usize) {
        self.trace.skipped -= never_started;
        self.never_started -= never_started;
        self.trace.jobs.retain(|job| !lines.contains(&job.line));
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.trace.jobs.iter().map(|job| &*job.name)
    }

    fn check_size(&self, source: &Source<'_>, line: u64) -> anyhow::Result<()> {
        if self.trace.jobs.len() + self.trace.skipped == MAX_JOBS {
            return Err(source.error_at(
                line,
                format!("the trace is past the limit of {MAX_JOBS} rows"),
            ));
        }
        Ok(())
    }

    /// Puts the jobs in order of arrival, and counts time from the first.
    pub(super) fn finish(self, source: &Source<'_>) -> anyhow::Result<Trace> {
        let mut trace = self.trace;
        let file = source.name();
        trace.jobs.sort_by_key(|job| job.submit);
        trace.drop_unused_kinds();
        if self.never_started > 0 {
            let count = self.never_started;
            trace
                .notes
                .push(format!("{file}: skipped {count} jobs that never started"));
        }
        let (Some(first), Some(last)) = (trace.jobs.first(), trace.jobs.last()) else {
            match trace.notes.first() {
                Some(note) => bail!("no row is usable; {note}"),
                None => bail!("{file}: the file has no jobs"),
            }
        };
        let origin = first.submit;
        if self.unusable > MAX_WARNINGS {
            trace.notes.push(format!(
                "{file}: skipped {} more rows",
                self.unusable - MAX_WARNINGS
            ));
        }
        if [origin, last.submit]
            .into_iter()
            .all(could_be_spreadsheet_date)
        {
            trace.notes.push(format!(
                "{file}: the times were read as seconds, but look like a spreadsheet's day \
                 numbers; if they are, save them as dates"
            ));
        }
        trace.notes.extend(
            lookalikes(trace.roles.iter().map(Role::as_str))
                .take(MAX_WARNINGS)
                .map(|(one, other)| {
                    format!("{file}: the roles {one} and {other} look alike, but are kept apart")
                }),
        );
        let first = origin.duration_since(Time::ZERO);
        trace.origin = Some(first)
            .filter(|&first| first >= EARLIEST_DATE)
            .or(self.epoch.map(|epoch| epoch + first));
        for job in &mut trace.jobs {
            job.submit = Time::ZERO + job.submit.duration_since(origin);
        }
        Ok(trace)
    }

    fn add(&mut self, line: u64, row: JobRow) -> Result<(), Fault> {
        if row.duration > Duration::from_secs(MAX_DURATION_SECONDS) {
            let cause = format!("the job runs past the limit of {MAX_DURATION_SECONDS} seconds");
            return Err(Fault::Unusable(cause));
        }
        let trace = &mut self.trace;
        let place = trace.constraints.len();
        let constraints = intern(
            &mut self.constraints,
            &mut trace.constraints,
            row.constraints,
            |wanted| match wanted {
                Wanted::Tests(text) => parse_constraints(text),
                Wanted::Labels(labels) => {
                    trace.labels.push((place, labels.clone()));
                    Ok(Constraints::default())
                }
            },
        )?;
        let role = intern(&mut self.roles, &mut trace.roles, row.role, |role| {
            Ok(role.clone())
        })?;
        if role == MAX_ROLES {
            return Err(Fault::Fatal(format!(
                "the trace is past the limit of {MAX_ROLES} roles"
            )));
        }
        let kind = Kind {
            role,
            resources: row.resources,
            constraints,
            terms: row.terms,
            preemptible: row.preemptible,
            gang: Vec::new(),
        };
        trace.jobs.push(Job {
            name: row.name,
            line,
            kind: intern(&mut self.kinds, &mut trace.kinds, kind, |kind| {
                Ok(kind.clone())
            })?,
            submit: Time::ZERO + row.submit,
            duration: row.duration,

            logged_wait: row.logged_wait,
        });
        Ok(())
    }
}

/// The index in `values` of the value for `key`. A new key has its value made and added.
fn intern<K: Eq + Hash, V>(
    places: &mut HashMap<K, usize>,
    values: &mut Vec<V>,
    key: K,
    make: impl FnOnce(&K) -> Result<V, Fault>,
) -> Result<usize, Fault> {
    match places.entry(key) {
        Entry::Occupied(known) => Ok(*known.get()),
        Entry::Vacant(new) => {
            values.push(make(new.key())?);
            Ok(*new.insert(values.len() - 1))
        }
    }
}

/// Whether a time could be a spreadsheet's day number, counted from 1900, for the years 2000 to
/// 2050.
fn could_be_spreadsheet_date(time: Time) -> bool {
    (Time::from_secs(36_526)..Time::from_secs(54_789)).contains(&time)
}
