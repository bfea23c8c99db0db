//! Jobs in a table: our own columns, or those of Alibaba's GPU trace.

use std::time::Duration;

use offerwheel::{Amount, Resource, Resources, Role};

use super::columns::{Column, Columns, ResourceColumns};
use super::settle::SettledRows;
use super::table::{Header, Rows, is_label_of_totals, row_of_totals};
use super::terms::TermColumns;
use super::trace_builder::{JobRow, TraceBuilder, Wanted};
use crate::simulate::model::{Terms, Trace};
use crate::text::fault::{Fault, Quoted};
use crate::text::number::Numbers;
use crate::text::role::role_of;
use crate::text::source::Source;
use crate::text::time::{Moments, read_duration};

const SUBMIT: &[&str] = &["submit", "submit_time"];
const DURATION: &[&str] = &["duration", "run_time"];
const CREATED: &[&str] = &["creation_time"];
const DELETED: &[&str] = &["deletion_time"];
const POD_COLUMNS: [&str; 7] = [
    "cpu_milli",
    "memory_mib",
    "num_gpu",
    "gpu_milli",
    "creation_time",
    "scheduled_time",
    "deletion_time",
];

/// Whether this is the header of a job table, even one that lacks a column.
pub(super) fn is_header(header: &Header) -> bool {
    let times = [SUBMIT, DURATION, CREATED, DELETED]
        .into_iter()
        .filter(|names| header.has(names));
    let is_of_pods = header.has(&["gpu_milli"]) && header.has(&["num_gpu"]);
    is_of_pods || times.count() + usize::from(ResourceColumns::are_in(header)) >= 2
}

pub(super) fn read(
    mut source: Source<'_>,
    header: &Header,
    role_by: Option<&str>,
) -> anyhow::Result<Trace> {
    let mut columns = Columns::new(header);
    let mut reader = JobReader::new(header, &mut columns, role_by)
        .map_err(|fault| source.error_at(header.line, fault))?;
    let mut builder = TraceBuilder::default();
    let dates = reader.dates();
    let sizes = reader.resources.sizes();
    let mut rows = Rows::new(header);
    let mut rows = SettledRows::new(header, &mut rows, dates, sizes);
    while let Some(row) = rows.next(&mut source)? {
        reader.numbers.line = row.line;
        builder.push(
            &source,
            row.line,
            row.cells.and_then(|cells| reader.read(&cells)),
        )?;
    }
    let point_is_usual = header.point_is_usual();
    if let Some((line, cause)) = reader.numbers.doubt(point_is_usual) {
        return Err(source.error_at(line, cause));
    }
    let mut trace = builder.finish(&source)?;
    reader
        .terms
        .drop_misfits(&source, &reader.numbers, point_is_usual, &mut trace);
    // A misspelt column must not pass for one that was left out.
    let unused: Vec<_> = columns.unused().map(|column| column.title).collect();
    if !unused.is_empty() && matches!(reader.length, Length::Given(_)) {
        trace.notes.push(format!(
            "{}: columns not used: {}",
            source.name(),
            unused.join(", ")
        ));
    }
    Ok(trace)
}

struct JobReader<'a> {
    name: Option<Column<'a>>,
    role: Vec<Column<'a>>,
    submit: Column<'a>,
    length: Length<'a>,
    resources: ResourceColumns<'a>,
    constraints: Option<Column<'a>>,
    gpu_models: Option<Column<'a>>,
    preemptible: Option<Column<'a>>,
    terms: TermColumns<'a>,
    /// When the job really started.
    start: Option<Column<'a>>,
    /// How many nodes share a row's totals.
    nodes: Option<Column<'a>>,
    has_totals: bool,
    numbers: Numbers,
    moments: Moments,
    /// How many rows have had resources, and all their amounts added up in thousandths.
    rows: usize,
    sum: u128,
}

#[derive(Clone, Copy)]
enum Length<'a> {
    Given(Column<'a>),
    Between {
        scheduled: Column<'a>,
        deleted: Column<'a>,
    },
}

impl<'a> JobReader<'a> {
    fn new(
        header: &Header,
        columns: &mut Columns<'a>,
        role_by: Option<&str>,
    ) -> Result<Self, Fault> {
        let is_alibaba = !header.has(DURATION)
            && [CREATED, DELETED, &["gpu_milli"]]
                .iter()
                .any(|it| header.has(it));
        let (submit, length, usual_role) = if is_alibaba {
            columns.require_all(&POD_COLUMNS)?;
            let scheduled = columns.required(&["scheduled_time"])?;
            let deleted = columns.required(DELETED)?;
            (
                columns.required(CREATED)?,
                Length::Between { scheduled, deleted },
                "qos",
            )
        } else {
            (
                columns.required(SUBMIT)?,
                Length::Given(columns.required(DURATION)?),
                "role",
            )
        };
        let role = columns.for_role(role_by, &[usual_role]);
        let resources = ResourceColumns::find(columns)?;
        let has_totals = resources.has_totals();
        let start = match length {
            Length::Between { scheduled, .. } => Some(scheduled),
            Length::Given(_) => columns.preferred(&["start", "start_time"]).ok().flatten(),
        };
        Ok(Self {
            name: columns.preferred(&["job", "name", "job_id", "id"])?,
            role: role?,
            submit,
            length,
            resources,
            constraints: columns.optional(&["constraints"])?,
            gpu_models: columns.optional(&["gpu_spec"])?,
            preemptible: columns.optional(&["preemptible"])?,
            terms: TermColumns::find(columns),
            start,
            nodes: has_totals
                .then(|| columns.optional(&["node_num"]))
                .transpose()?
                .flatten(),
            has_totals,
            numbers: Numbers::default(),
            moments: Moments::default(),
            rows: 0,
            sum: 0,
        })
    }

    fn dates(&self) -> Vec<Column<'a>> {
        let end = match self.length {
            Length::Between { deleted, .. } => Some(deleted),
            Length::Given(_) => None,
        };
        [Some(self.submit), self.start, end]
            .into_iter()
            .flatten()
            .collect()
    }

    fn read(&mut self, cells: &[String]) -> Result<JobRow, Fault> {
        let text = |column: Option<Column<'_>>| column.map_or("", |column| column.text(cells));
        // Resources go first, so that a row of units or remarks sets no notation for times.
        let resources = self.resources.read(cells, &mut self.numbers)?;
        if let Some(item) = resources.iter().find(|item| item.as_scalar().is_none()) {
            return Err(Fault::Unusable(format!(
                "{item}: jobs can ask for scalars only"
            )));
        }
        self.check_for_totals(&cells[0], &resources)?;
        let submit = self.moment(self.submit, cells)?;
        for column in self
            .role
            .iter()
            .chain(&self.constraints)
            .chain(&self.gpu_models)
        {
            column.exact_text(cells)?;
        }
        let constraints = match text(self.gpu_models) {
            "" => text(self.constraints).to_owned(),
            models => format!("model={models};{}", text(self.constraints)),
        };
        let widest = if resources.amount("gpus") > Amount::ZERO {
            "gpus"
        } else {
            "cpus"
        };
        Ok(JobRow {
            logged_wait: self.logged_wait(submit, text(self.start)),
            name: text(self.name).into(),
            role: self.role(cells)?,
            submit,
            duration: self.duration(submit, cells)?,
            resources,
            constraints: Wanted::Tests(constraints),
            preemptible: self
                .preemptible
                .map_or(Ok(true), |column| column.read(cells, read_flag))?,
            // The terms are read last, so that a bad value in a skipped row does not rule out its
            // whole column.
            terms: Terms {
                total_of: self.has_totals.then_some(widest),
                nodes: text(self.nodes).parse().ok().filter(|nodes| *nodes > 1),
                ..self.terms.read(self.numbers.line, cells)
            },
        })
    }

    /// How long the job really waited. Older files may mean something else by the start column, so
    /// reading it must not change how the other columns are read.
    fn logged_wait(&self, submit: Duration, start: &str) -> Option<Duration> {
        let mut moments = self.moments;
        let mut numbers = Numbers::default();
        let start = moments.read(start, &mut numbers).ok()?;
        numbers.learn_from(&self.numbers);
        start
            .checked_sub(submit)
            .filter(|_| numbers.doubt(true).is_none())
    }

    /// Refuses a row of totals. A job may well be called `sum`, so the row must also be as large as
    /// all before it together.
    fn check_for_totals(&mut self, label: &str, resources: &Resources) -> Result<(), Fault> {
        let amounts = resources.iter().filter_map(Resource::as_scalar);
        let size: u128 = amounts
            .map(|amount| u128::from(amount.as_thousandths()))
            .sum();
        // A spreadsheet may round its totals.
        if is_label_of_totals(label) && self.rows > 1 && size >= self.sum - self.sum / 100 {
            return Err(row_of_totals(label));
        }
        self.rows += 1;
        self.sum += size;
        Ok(())
    }

    /// A column called `role` holds a path; any other holds one part of it.
    fn role(&self, cells: &[String]) -> offerwheel::Result<Role> {
        let is_path = |column: &Column<'_>| column.title.eq_ignore_ascii_case("role");
        match &self.role[..] {
            [] => "*".parse(),
            [only] if is_path(only) && only.text(cells) == "*" => "*".parse(),
            columns => role_of(columns.iter().flat_map(|column| {
                let is_path = is_path(column);
                column
                    .text(cells)
                    .split(move |character| is_path && character == '/')
            })),
        }
    }

    fn duration(&mut self, submit: Duration, cells: &[String]) -> Result<Duration, Fault> {
        match self.length {
            Length::Given(column) => {
                column.read(cells, |text| read_duration(text, &mut self.numbers))
            }
            Length::Between { scheduled, deleted } => {
                let start = match scheduled.text(cells) {
                    "" => submit,
                    _ => self.moment(scheduled, cells)?,
                };
                let length = self.moment(deleted, cells)?.checked_sub(start);
                length.ok_or_else(|| Fault::Unusable("the pod ends before it starts".into()))
            }
        }
    }

    fn moment(&mut self, column: Column<'_>, cells: &[String]) -> Result<Duration, Fault> {
        column.read(cells, |text| self.moments.read(text, &mut self.numbers))
    }
}

fn read_flag(text: &str) -> Result<bool, Fault> {
    match text.to_ascii_lowercase().as_str() {
        "" | "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => Err(Fault::Unusable(format!(
            "{} is not true or false",
            Quoted(text)
        ))),
    }
}
