//! The Standard Workload Format of the Parallel Workloads Archive.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::anyhow;
use offerwheel::{Amount, Resource, Resources};

use super::time_limit::read_time_limit;
use super::trace_builder::{JobRow, TraceBuilder, Wanted};
use crate::limits::MAX_JOBS;
use crate::simulate::model::{Terms, Trace};
use crate::text::fault::{Fault, Quoted};
use crate::text::number::Numbers;
use crate::text::role::role_of;
use crate::text::source::Source;
use crate::text::time::read_duration;

const FIELDS: usize = 18;

// The format counts its fields from 1.
const JOB: usize = 1;
const SUBMIT: usize = 2;
const WAIT: usize = 3;
const RUN_TIME: usize = 4;
const PROCESSORS_GIVEN: usize = 5;
const PROCESSORS_ASKED: usize = 8;
const TIME_ASKED: usize = 9;
const STATUS: usize = 11;
const ROLE_FIELDS: [(&str, usize); 6] = [
    ("status", STATUS),
    ("user", 12),
    ("group", 13),
    ("executable", 14),
    ("queue", 15),
    ("partition", 16),
];

pub(super) fn is_job(text: &str) -> bool {
    text.split_whitespace()
        .take_while(|field| field.parse::<f64>().is_ok())
        .count()
        >= FIELDS
}

/// What the comments say about the machine.
#[derive(Debug, Default)]
pub(super) struct MachineComments {
    processors: Option<Resources>,
    nodes: Option<Resources>,
    /// When its log began, as a time since 1970.
    start: Option<Duration>,
}

impl MachineComments {
    /// Takes in the line if it is a comment, and says whether it was.
    pub(super) fn read_comment(&mut self, text: &str) -> bool {
        let Some(comment) = text.trim_start().strip_prefix(';') else {
            return false;
        };
        if let Some((key, value)) = comment.split_once(':') {
            let size = || cpus(value.split_whitespace().next()?, &mut Numbers::default()).ok();
            match key.trim().to_ascii_lowercase().as_str() {
                "maxprocs" => self.processors = size(),
                "maxnodes" => self.nodes = size(),
                "unixstarttime" => {
                    self.start =
                        unambiguous(value.trim(), read_duration).filter(|it| !it.is_zero());
                }
                _ => {}
            }
        }
        true
    }
}

/// Reads `first_rows`, which were taken from `source` to tell its format, and then the rest.
pub(super) fn read(
    mut source: Source<'_>,
    mut machine: MachineComments,
    first_rows: Vec<(u64, String)>,
    role_by: Option<&str>,
) -> anyhow::Result<Trace> {
    let role_fields = role_by.unwrap_or("user").split('/').map(|name| {
        let field = ROLE_FIELDS
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        field.map(|&(_, field)| field).ok_or_else(|| {
            let known = ROLE_FIELDS.map(|(known, _)| known).join(", ");
            anyhow!(
                "{}: the format has no column {}; it has {known}",
                source.name(),
                Quoted(name)
            )
        })
    });
    let role_fields = role_fields.collect::<anyhow::Result<Vec<_>>>()?;

    let mut builder = TraceBuilder::default();
    let mut numbers = Numbers::default();
    let mut parts = Vec::new();
    let mut take = |source: &Source<'_>, line, text: &str| {
        if is_part(text) && parts.len() < MAX_JOBS {
            parts.push((line, text.to_owned()));
            return Ok(());
        }
        numbers.line = line;
        builder.push(source, line, read_job(text, &role_fields, &mut numbers))
    };
    for (line, text) in first_rows {
        take(&source, line, &text)?;
    }
    while let Some((line, text)) = source.next_line()? {
        if !text.trim().is_empty() && !machine.read_comment(text) {
            let text = text.to_owned();
            take(&source, line, &text)?;
        }
    }
    // A part stands for its job only if the file has no row for the whole.
    let whole: HashSet<Box<str>> = match parts.is_empty() {
        true => HashSet::new(),
        false => builder.names().map(Box::from).collect(),
    };
    for (line, text) in parts {
        if text
            .split_whitespace()
            .next()
            .is_some_and(|job| whole.contains(job))
        {
            builder.count_step();
        } else {
            numbers.line = line;
            builder.push(&source, line, read_job(&text, &role_fields, &mut numbers))?;
        }
    }
    if let Some((line, cause)) = numbers.doubt(true) {
        return Err(source.error_at(line, cause));
    }
    builder.epoch = machine.start;
    Ok(Trace {
        machine: machine.processors.or(machine.nodes),
        ..builder.finish(&source)?
    })
}

/// Whether the row is one stretch of a job that was swapped out or checkpointed.
fn is_part(text: &str) -> bool {
    let status = text.split_whitespace().nth(STATUS - 1);
    status
        .and_then(|it| it.parse().ok())
        .is_some_and(|it| [2.0, 3.0, 4.0].contains(&it))
}

fn read_job(text: &str, role_fields: &[usize], numbers: &mut Numbers) -> Result<JobRow, Fault> {
    let data = text.split_once(';').map_or(text, |(data, _comment)| data);
    let fields: Vec<_> = data.split_whitespace().collect();
    if fields.len() < FIELDS {
        return Err(Fault::Unusable(format!(
            "the row has {} fields, not {FIELDS}",
            fields.len()
        )));
    }
    let known = |field: usize| Some(fields[field - 1]).filter(|text| text.parse() != Ok(-1.0));
    let needed = |text: Option<_>, what: &str| {
        text.ok_or_else(|| Fault::Unusable(format!("the {what} is unknown")))
    };
    let mut time = |field, what| {
        read_duration(needed(known(field), what)?, numbers).map_err(|fault| fault.in_column(what))
    };
    let submit = time(SUBMIT, "submit time")?;
    let duration = time(RUN_TIME, "run time")?;
    let processors = known(PROCESSORS_GIVEN).or(known(PROCESSORS_ASKED));
    Ok(JobRow {
        name: fields[JOB - 1].into(),
        role: role_of(
            role_fields
                .iter()
                .map(|&field| known(field).unwrap_or_default()),
        )?,
        submit,
        duration,
        resources: cpus(needed(processors, "number of processors")?, numbers)
            .map_err(|fault| fault.in_column("processors"))?,
        constraints: Wanted::Tests(String::new()),
        logged_wait: known(WAIT).and_then(|text| unambiguous(text, read_duration)),
        terms: Terms {
            time_limit: known(TIME_ASKED).and_then(|text| unambiguous(text, read_time_limit)?),
            total_of: Some("cpus"),
            ..Terms::default()
        },
        preemptible: true,
    })
}

/// Reads an optional field. It counts as unknown if it is unreadable, or can be read in two ways.
fn unambiguous<T>(text: &str, read: fn(&str, &mut Numbers) -> Result<T, Fault>) -> Option<T> {
    let mut numbers = Numbers::default();
    read(text, &mut numbers)
        .ok()
        .filter(|_| numbers.doubt(true).is_none())
}

fn cpus(text: &str, numbers: &mut Numbers) -> Result<Resources, Fault> {
    let count = numbers.read(text)?;
    if count < 1.0 || count.fract() != 0.0 {
        return Err(Fault::Unusable(format!(
            "{} is not a count above zero",
            Quoted(text)
        )));
    }
    Ok(Resources::from_items([Resource::scalar(
        "cpus",
        Amount::try_from(count)?,
    )])?)
}
