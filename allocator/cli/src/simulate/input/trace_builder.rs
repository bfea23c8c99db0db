//! Collecting rows into a trace, whatever format they came from.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::time::Duration;

use anyhow::bail;
use offerwheel::{Resources, Role, Time};

use super::constraints::parse_constraints;
use super::fault::Fault;
use super::role::lookalikes;
use super::source::Source;
use crate::simulate::limits::{MAX_DURATION_SECONDS, MAX_JOBS, MAX_ROLES};
use crate::simulate::model::{Job, Kind, Terms, Trace};

/// The most warnings of one sort. Further unusable rows are only counted.
const MAX_NAMED: usize = 100;

/// What one row says.
#[derive(Debug)]
pub(super) struct JobRow {
    pub(super) name: Box<str>,
    pub(super) role: Role,
    pub(super) submit: Duration,
    pub(super) duration: Duration,
    pub(super) resources: Resources,
    pub(super) constraints: String,
    pub(super) terms: Terms,
    pub(super) preemptible: bool,
}

#[derive(Debug, Default)]
pub(super) struct TraceBuilder {
    trace: Trace,
    kinds: HashMap<Kind, usize>,
    roles: HashMap<Role, usize>,
    constraints: HashMap<String, usize>,
}

impl TraceBuilder {
    /// Adds a job, counts an unusable row, or fails on a fault that spoils the whole file.
    pub(super) fn push(
        &mut self,
        source: &Source<'_>,
        line: u64,
        row: Result<JobRow, Fault>,
    ) -> anyhow::Result<()> {
        if self.trace.jobs.len() + self.trace.skipped == MAX_JOBS {
            return Err(source.error_at(
                line,
                format!("the trace is past the limit of {MAX_JOBS} rows"),
            ));
        }
        match row.and_then(|row| self.add(line, row)) {
            Ok(()) => {}
            Err(Fault::Fatal(cause)) => return Err(source.error_at(line, cause)),
            Err(Fault::Unusable(cause)) => {
                self.trace.skipped += 1;
                if self.trace.skipped <= MAX_NAMED {
                    let note = source.error_at(line, format!("skipped: {cause}"));
                    self.trace.notes.push(note.to_string());
                }
            }
        }
        Ok(())
    }

    /// Puts the jobs in order of arrival, and counts time from the first.
    pub(super) fn finish(self, source: &Source<'_>) -> anyhow::Result<Trace> {
        let (mut trace, file) = (self.trace, source.name());
        trace.jobs.sort_by_key(|job| job.submit);
        let (Some(first), Some(last)) = (trace.jobs.first(), trace.jobs.last()) else {
            match trace.notes.first() {
                Some(note) => bail!("no row is usable; {note}"),
                None => bail!("{file}: the file has no jobs"),
            }
        };
        let origin = first.submit;
        if trace.skipped > MAX_NAMED {
            trace.notes.push(format!(
                "{file}: skipped {} more rows",
                trace.skipped - MAX_NAMED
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
            lookalikes(&trace.roles)
                .take(MAX_NAMED)
                .map(|(one, other)| {
                    format!("{file}: the roles {one} and {other} look alike, but are kept apart")
                }),
        );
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
        let constraints = intern(
            &mut self.constraints,
            &mut trace.constraints,
            row.constraints,
            |text| parse_constraints(text),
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
            preemptible: row.preemptible,
        });
        Ok(())
    }
}

/// The place in `values` of the one made from `key`.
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

/// Spreadsheets count days from 1900. These are the years 2000 to 2050.
fn could_be_spreadsheet_date(time: Time) -> bool {
    (Time::from_secs(36_526)..Time::from_secs(54_789)).contains(&time)
}
