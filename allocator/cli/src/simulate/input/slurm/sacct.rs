//! Jobs as `sacct --parsable2` or `--parsable` prints them, with any choice of fields.

use std::collections::BTreeSet;
use std::time::Duration;

use super::is_unknown;
use super::mend::mend;
use super::tres::{self, Tres};
use crate::simulate::input::columns::{Column, Columns};
use crate::simulate::input::settle::SettledRows;
use crate::simulate::input::table::{Header, Rows};
use crate::simulate::input::time_limit::read_time_limit;
use crate::simulate::input::trace_builder::{JobRow, TraceBuilder, Wanted};
use crate::simulate::labels::{Label, Labels};
use crate::simulate::model::{Terms, Trace};
use crate::text::fault::Fault;
use crate::text::number::Numbers;
use crate::text::role::role_of;
use crate::text::source::Source;
use crate::text::time::{Moments, read_duration};

const CPUS: [&str; 3] = ["NCPUS", "AllocCPUS", "ReqCPUS"];
const NODES: [&str; 3] = ["NNodes", "AllocNodes", "ReqNodes"];
const LENGTHS: [&str; 3] = ["Elapsed", "ElapsedRaw", "End"];
const TRES: [&str; 2] = ["AllocTRES", "ReqTRES"];

/// The most names of resources that a warning lists.
const MAX_NAMED: usize = 10;

/// Whether this is a header of `sacct`, if perhaps one that lacks a field.
pub(in crate::simulate::input) fn is_header(header: &Header) -> bool {
    let signs = [
        &["JobID", "JobIDRaw"][..],
        &["Submit", "Eligible"],
        &CPUS,
        &LENGTHS,
        &TRES,
    ];
    signs.iter().filter(|names| header.has(names)).count() >= 2
}

/// What to do about a first line that is no header, if it seems to come from `sacct`.
pub(in crate::simulate::input) fn advice(line: &str) -> Option<&'static str> {
    if line.split_whitespace().any(|word| word == "JobID") {
        return Some("sacct cuts its columns short in this form; run it with --parsable2");
    }
    (line.matches('|').count() >= 2).then_some(
        "this is not a trace with a header; if it is from sacct, name its fields with --columns",
    )
}

pub(in crate::simulate::input) fn read(
    mut source: Source<'_>,
    header: &Header,
    role_by: Option<&str>,
) -> anyhow::Result<Trace> {
    let mut reader =
        Reader::new(header, role_by).map_err(|fault| source.error_at(header.line, fault))?;
    let Fields {
        submit,
        eligible,
        start,
        end,
        ..
    } = reader.fields;
    let dates = [submit, eligible, start, end]
        .into_iter()
        .flatten()
        .collect();
    let mut rows = SettledRows::new(header, Rows::new(header, Some(mend)), dates, Vec::new());
    let mut builder = TraceBuilder::default();
    while let Some(row) = rows.next(&mut source)? {
        reader.numbers.line = row.line;
        match row.cells {
            Ok(cells) if reader.fields.is_step(&cells) => builder.count_step(),
            Ok(cells) if reader.fields.never_started(&cells) => {
                builder.count_never_started(&source, row.line)?;
            }
            cells => builder.push(
                &source,
                row.line,
                cells.and_then(|cells| reader.read(&cells)),
            )?,
        }
    }
    if let Some((line, cause)) = reader.numbers.doubt(header.point_is_usual()) {
        return Err(source.error_at(line, cause));
    }
    let mut trace = builder.finish(&source)?;
    trace.notes.extend(
        reader
            .notes()
            .map(|note| format!("{}: {note}", source.name())),
    );
    Ok(Trace {
        memory_is_optional: true,
        ..trace
    })
}

/// Each is there only if it was among the fields that `sacct` was asked for.
struct Fields<'a> {
    id: Option<Column<'a>>,
    submit: Option<Column<'a>>,
    eligible: Option<Column<'a>>,
    start: Option<Column<'a>>,
    end: Option<Column<'a>>,
    elapsed: Option<Column<'a>>,
    time_limit: Option<Column<'a>>,
    state: Option<Column<'a>>,
    user: Option<Column<'a>>,
    partition: Option<Column<'a>>,
    constraints: Option<Column<'a>>,
    node_list: Option<Column<'a>>,
    allocated: Option<Column<'a>>,
    requested: Option<Column<'a>>,
    cpus: Option<Column<'a>>,
    nodes: Option<Column<'a>>,
    memory: Option<Column<'a>>,
    allocated_gres: Option<Column<'a>>,
    requested_gres: Option<Column<'a>>,
}

struct Reader<'a> {
    fields: Fields<'a>,
    role: Vec<Column<'a>>,
    /// Whether `12:30` is minutes and seconds. A spreadsheet would mean hours and minutes.
    is_from_slurm: bool,
    numbers: Numbers,
    moments: Moments,
    running: usize,
    hard_constraints: usize,
    not_simulated: BTreeSet<String>,
}

fn text<'c>(column: Option<Column<'_>>, cells: &'c [String]) -> &'c str {
    column.map_or("", |column| column.text(cells))
}

/// `None` if there is no such column, or Slurm did not know.
fn read_known<T>(
    column: Option<Column<'_>>,
    cells: &[String],
    read: impl FnOnce(&str) -> Result<T, Fault>,
) -> Result<Option<T>, Fault> {
    let known = column.filter(|column| !is_unknown(column.text(cells)));
    known.map(|column| column.read(cells, read)).transpose()
}

impl<'a> Fields<'a> {
    fn find(columns: &mut Columns<'a>) -> Result<Self, Fault> {
        let find = |names: &[&str]| columns.first_of(names);
        let fields = Self {
            id: find(&["JobID", "JobIDRaw"]),
            submit: find(&["Submit"]),
            eligible: find(&["Eligible"]),
            start: find(&["Start"]),
            end: find(&["End"]),
            elapsed: find(&["ElapsedRaw", "Elapsed"]),
            time_limit: find(&["TimelimitRaw", "Timelimit"]),
            state: find(&["State"]),
            user: find(&["User"]),
            partition: find(&["Partition"]),
            constraints: find(&["Constraints"]),
            node_list: find(&["NodeList"]),
            allocated: find(&["AllocTRES"]),
            requested: find(&["ReqTRES"]),
            cpus: find(&CPUS),
            nodes: find(&NODES),
            memory: find(&["ReqMem"]),
            allocated_gres: find(&["AllocGRES"]),
            requested_gres: find(&["ReqGRES"]),
        };
        let needs: [(_, &[&str]); 3] = [
            (fields.submit.or(fields.eligible), &["Submit"]),
            (
                fields.elapsed.or(fields.start.and(fields.end)),
                &["Elapsed"],
            ),
            (
                fields.allocated.or(fields.requested).or(fields.cpus),
                &["AllocTRES", "NCPUS"],
            ),
        ];
        let lacking = Vec::from_iter(
            needs
                .iter()
                .filter(|(it, _)| it.is_none())
                .flat_map(|(_, names)| names.iter().copied()),
        );
        if lacking.is_empty() {
            Ok(fields)
        } else {
            Err(columns.lacks(&lacking))
        }
    }

    /// A step is called `17.batch` or `17.0`, and has no user or partition. The name is not enough:
    /// a spreadsheet makes `17` of the step `17.0`, and a data frame `17.0` of the job `17`.
    fn is_step(&self, cells: &[String]) -> bool {
        let is_of_job = |it: char| it.is_ascii_digit() || it == '_' || it == '+';
        let suffix = text(self.id, cells).trim_start_matches(is_of_job);
        let is_blank = |column: &Column<'_>| column.text(cells).is_empty();
        let owners = [self.user, self.partition];
        match suffix {
            ".0" | ",0" => owners.iter().flatten().all(is_blank),
            _ if suffix.starts_with(['.', ',']) => true,
            _ => {
                let mut of_jobs_only = owners.iter().chain([&self.time_limit]).flatten().peekable();
                of_jobs_only.peek().is_some() && of_jobs_only.all(is_blank)
            }
        }
    }

    /// One that is cancelled while it waits gets that moment as its start, and nothing allocated.
    fn never_started(&self, cells: &[String]) -> bool {
        let is_blank =
            |column: Option<Column<'_>>| column.is_some_and(|it| is_unknown(it.text(cells)));
        let took_no_time = match self.elapsed {
            Some(elapsed) => elapsed
                .text(cells)
                .bytes()
                .all(|byte| b"0:-.".contains(&byte)),
            None => text(self.start, cells) == text(self.end, cells),
        };
        let got_nothing =
            is_blank(self.allocated) || (self.allocated.is_none() && self.had_no_node(cells));
        is_blank(self.start) || self.is_in(cells, "pending") || (took_no_time && got_nothing)
    }

    fn had_no_node(&self, cells: &[String]) -> bool {
        text(self.node_list, cells).eq_ignore_ascii_case("none assigned")
    }

    fn is_in(&self, cells: &[String], state: &str) -> bool {
        text(self.state, cells).eq_ignore_ascii_case(state)
    }
}

impl<'a> Reader<'a> {
    fn new(header: &'a Header, role_by: Option<&str>) -> Result<Self, Fault> {
        let mut columns = Columns::new(header);
        Ok(Self {
            fields: Fields::find(&mut columns)?,
            role: columns.for_role(role_by, &["Account", "User"])?,
            is_from_slurm: header.is_from_slurm(),
            numbers: Numbers::default(),
            moments: Moments::default(),
            running: 0,
            hard_constraints: 0,
            not_simulated: BTreeSet::new(),
        })
    }

    fn read(&mut self, cells: &[String]) -> Result<JobRow, Fault> {
        let tres = self.tres(cells)?;
        let resources = tres.resources()?;
        if resources.is_empty() {
            return Err(Fault::Unusable("the row has no resources".into()));
        }
        let Fields {
            submit,
            eligible,
            start,
            end,
            ..
        } = self.fields;
        let [submit, eligible, start, end] = [submit, eligible, start, end].map(|column| {
            read_known(column, cells, |text| {
                self.moments.read(text, &mut self.numbers)
            })
        });
        let (start, end) = (start?, end?);
        // Until it is eligible, a job waits for its user or for another job, and not for room.
        let submit = submit?
            .max(eligible?)
            .ok_or_else(|| Fault::Unusable("the submit time is unknown".into()))?;
        let duration = self.elapsed(cells)?.or_else(|| end?.checked_sub(start?));
        let duration = duration.ok_or_else(|| Fault::Unusable("the run time is unknown".into()))?;
        let time_limit = self.time_limit(cells)?;
        self.running += usize::from(self.fields.is_in(cells, "running"));
        Ok(JobRow {
            name: text(self.fields.id, cells).into(),
            role: match &self.role[..] {
                [] => "*".parse()?,
                columns => role_of(columns.iter().map(|column| column.text(cells)))?,
            },
            submit,
            duration,
            resources,
            terms: Terms {
                time_limit,
                nodes: tres
                    .nodes
                    .map(|nodes| nodes as u64)
                    .filter(|&nodes| nodes > 1),
                // A job that had one node may not know how to use more.
                total_of: (tres.nodes != Some(1.0)).then_some(if tres.gpus > Some(0.0) {
                    "gpus"
                } else {
                    "cpus"
                }),
                licences: tres.licences.clone(),
                ..Terms::default()
            },
            constraints: Wanted::Labels(self.labels(cells, &tres)),
            preemptible: true,
            logged_wait: start
                .filter(|_| !self.fields.had_no_node(cells))
                .map(|start| start.saturating_sub(submit)),
        })
    }

    /// What the job was given, and where the log does not say, what it asked for.
    fn tres(&mut self, cells: &[String]) -> Result<Tres, Fault> {
        let Self {
            fields, numbers, ..
        } = self;
        let mut list = |column, parse: fn(&str, &mut Numbers) -> _| {
            read_known(column, cells, |text| parse(text, numbers))
        };
        let (given, asked) = (
            list(fields.allocated, Tres::parse)?,
            list(fields.requested, Tres::parse)?,
        );
        let (given_gres, asked_gres) = (
            list(fields.allocated_gres, Tres::parse_gres)?,
            list(fields.requested_gres, Tres::parse_gres)?,
        );
        let lists = [&given, &asked, &given_gres, &asked_gres];
        for name in lists.into_iter().flatten().flat_map(|it| &it.others) {
            if self.not_simulated.len() < MAX_NAMED {
                self.not_simulated.insert(name.clone());
            }
        }
        // A job that would have taken any gpu is not tied to the type that it happened to get.
        let typed = [&asked, &asked_gres, &given, &given_gres]
            .into_iter()
            .flatten()
            .find(|it| it.gpus.is_some());
        let gpu_types = typed.map(|it| it.gpu_types.clone()).unwrap_or_default();
        let [given, asked, given_gres, asked_gres] =
            [given, asked, given_gres, asked_gres].map(Option::unwrap_or_default);

        let mut count = |column, given: Option<f64>, asked| match given {
            None => read_known(column, cells, |text| tres::count(text, numbers))
                .map(|it| it.filter(|&it| it > 0.0).or(asked)),
            given => Ok(given),
        };
        let (cpus, nodes) = (
            count(fields.cpus, given.cpus, asked.cpus)?,
            count(fields.nodes, given.nodes, asked.nodes)?,
        );
        let at_least_one = |count: Option<f64>| count.unwrap_or(1.0);
        let mem = match given.mem.or(asked.mem) {
            None => read_known(fields.memory, cells, |text| {
                tres::requested_memory(text, at_least_one(cpus), at_least_one(nodes), numbers)
            })?,
            known => known,
        };
        let on_each_node = asked_gres.gpus.map(|each| each * at_least_one(nodes));
        let gpus = given
            .gpus
            .or(asked.gpus)
            .or(given_gres.gpus)
            .or(on_each_node);
        let licences = if given.licences.is_empty() {
            asked.licences
        } else {
            given.licences
        };
        Ok(Tres {
            cpus,
            mem,
            gpus,
            nodes,
            gpu_types,
            licences,
            others: BTreeSet::new(),
        })
    }

    fn elapsed(&mut self, cells: &[String]) -> Result<Option<Duration>, Fault> {
        read_known(self.fields.elapsed, cells, |text| {
            read_duration(&self.with_hours(text), &mut self.numbers)
        })
    }

    /// A bare number is minutes.
    fn time_limit(&mut self, cells: &[String]) -> Result<Option<Duration>, Fault> {
        let limit = read_known(self.fields.time_limit, cells, |text| {
            let is_bare = !text.contains(':') && text.ends_with(|last: char| last.is_ascii_digit());
            let text = if is_bare {
                format!("{text}m")
            } else {
                self.with_hours(text)
            };
            read_time_limit(&text, &mut self.numbers)
        });
        limit.map(Option::flatten)
    }

    fn with_hours(&self, text: &str) -> String {
        let lacks_hours =
            self.is_from_slurm && text.matches(':').count() == 1 && !text.contains('-');
        format!("{}{text}", if lacks_hours { "0:" } else { "" })
    }

    fn labels(&mut self, cells: &[String], tres: &Tres) -> Labels {
        let mut labels = Labels::default();
        labels.require_any(
            Label::Partition,
            text(self.fields.partition, cells).split(','),
        );
        labels.require_any(Label::Gpu, tres.gpu_types.iter().map(String::as_str));
        let constraints = text(self.fields.constraints, cells);
        let all = constraints.split(['&', ',']);
        if constraints.contains(['[', '(', '*'])
            || (constraints.contains('|') && all.clone().count() > 1)
        {
            self.hard_constraints += 1;
        } else {
            all.for_each(|any| labels.require_any(Label::Feature, any.split('|')));
        }
        labels
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let Fields {
            id,
            user,
            partition,
            time_limit,
            allocated,
            requested,
            ..
        } = self.fields;
        let others = Vec::from_iter(self.not_simulated.iter().map(String::as_str)).join(", ");
        let shows_gpus = allocated
            .or(requested)
            .or(self.fields.allocated_gres)
            .or(self.fields.requested_gres)
            .is_some();
        let notes = [
            (
                self.running > 0,
                format!(
                    "{} jobs were still running, and last as long as they had so far",
                    self.running
                ),
            ),
            (
                self.hard_constraints > 0,
                format!(
                    "{} jobs have constraints with counts, brackets or both & and |, which are not used",
                    self.hard_constraints
                ),
            ),
            (!others.is_empty(), format!("not simulated: {others}")),
            (
                id.or(user).or(partition).or(time_limit).is_none(),
                "without JobID, steps count as jobs; run sacct with --allocations".into(),
            ),
            (!shows_gpus, "without AllocTRES, no job has gpus".into()),
        ];
        notes
            .into_iter()
            .filter_map(|(applies, note)| applies.then_some(note))
    }
}
