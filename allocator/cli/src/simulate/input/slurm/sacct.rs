//! Jobs as `sacct --parsable2` or `--parsable` prints them, with any choice of fields.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::time::Duration;

use offerwheel::Role;

use super::fields::{CPUS, Fields, read_known, text};
use super::rows::{PrintedRows, is_other_header, other_header};
use super::runs::{Component, Progress, Runs, Sifted, Sighting};
use crate::simulate::input::columns::{Column, Columns};
use crate::simulate::input::faults::no_resources;
use crate::simulate::input::settle::SettledRows;
use crate::simulate::input::table::{Header, ReadRows, Rows};
use crate::simulate::input::time_limit::read_time_limit;
use crate::simulate::input::trace_builder::{JobRow, TraceBuilder, Wanted};
use crate::simulate::model::{Label, Labels, MAX_NAMED, Terms, Trace};
use crate::text::fault::Fault;
use crate::text::number::Numbers;
use crate::text::role::role_of;
use crate::text::source::Source;
use crate::text::time::{Moments, read_duration};

const LENGTHS: [&str; 3] = ["Elapsed", "ElapsedRaw", "End"];
const TRES: [&str; 2] = ["AllocTRES", "ReqTRES"];

/// Whether this is a header of `sacct`, even one that lacks a field.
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

pub(in crate::simulate::input) fn read(
    mut source: Source<'_>,
    header: &Header,
    role_by: Option<&str>,
) -> anyhow::Result<Trace> {
    let mut reader =
        SacctReader::new(header, role_by).map_err(|fault| source.error_at(header.line, fault))?;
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
    let mut printed = PrintedRows::new(header);
    let mut saved = Rows::new(header);
    let rows: &mut dyn ReadRows = match header.is_from_slurm() {
        true => &mut printed,
        false => &mut saved,
    };
    let mut rows = SettledRows::new(header, rows, dates, Vec::new());
    let mut builder = TraceBuilder::default();
    while let Some(row) = rows.next(&mut source)? {
        reader.numbers.line = row.line;
        match row.cells {
            Ok(cells) if reader.is_header(&cells) => {
                return Err(source.error_at(row.line, other_header()));
            }
            Ok(cells) if reader.fields.submit_text(&cells).is_empty() => {
                builder.push(&source, row.line, Err(no_submit_time()))?;
            }
            Ok(cells) if reader.fields.is_step(&cells) => builder.count_step(),
            Ok(cells) if reader.fields.never_started(&cells) => {
                builder.count_never_started(&source, row.line)?;
                reader.note_run(&cells, None);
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
    let sifted = mem::take(&mut reader.runs).sift();
    builder.withdraw(&sifted.repeated, sifted.repeated_unstarted);
    let mut trace = builder.finish(&source)?;
    let notes = reader.notes(&sifted).chain(printed.note());
    (trace.notes).extend(notes.map(|note| format!("{}: {note}", source.name())));
    Ok(Trace {
        is_from_slurm: true,
        components: sifted.components,
        ..trace
    })
}

fn no_submit_time() -> Fault {
    Fault::Unusable("the submit time is unknown".into())
}

struct SacctReader<'a> {
    header: &'a Header,
    fields: Fields<'a>,
    role: Vec<Column<'a>>,
    numbers: Numbers,
    moments: Moments,
    runs: Runs,
    /// The role of each heterogeneous job, whose components may be charged to several accounts.
    shared_roles: HashMap<Box<str>, Role>,
    started_early: usize,
    hard_constraints: usize,
    not_simulated: BTreeSet<String>,
}

impl<'a> SacctReader<'a> {
    fn new(header: &'a Header, role_by: Option<&str>) -> Result<Self, Fault> {
        let mut columns = Columns::new(header);
        Ok(Self {
            header,
            fields: Fields::find(&mut columns)?,
            role: columns.for_role(role_by, &["Account", "User"])?,
            numbers: Numbers::default(),
            moments: Moments::default(),
            runs: Runs::default(),
            shared_roles: HashMap::new(),
            started_early: 0,
            hard_constraints: 0,
            not_simulated: BTreeSet::new(),
        })
    }

    /// Whether a row is the header of another export. Submit times begin with a digit and titles
    /// never do, so few rows need a closer look.
    fn is_header(&self, cells: &[String]) -> bool {
        let submit = self.fields.submit_text(cells);
        submit.starts_with(char::is_alphabetic) && is_other_header(self.header, cells)
    }

    fn read(&mut self, cells: &[String]) -> Result<JobRow, Fault> {
        let tres = self.fields.tres(cells, &mut self.numbers)?;
        let room = MAX_NAMED.saturating_sub(self.not_simulated.len());
        (self.not_simulated).extend(tres.others.iter().take(room).cloned());
        let resources = tres.resources()?;
        if resources.is_empty() {
            return Err(no_resources());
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
        let start = start?;
        let end = end?;
        let submit = submit?;
        // Until it is eligible, a job waits for its user or for another job, and not for room.
        let arrival = submit.max(eligible?).ok_or_else(no_submit_time)?;
        let duration = self.length(cells, start, end)?;
        let time_limit = self.time_limit(cells)?;
        let role = match &self.role[..] {
            [] => "*".parse()?,
            columns => {
                let names = columns.iter().map(|column| column.exact_text(cells));
                role_of(names.collect::<Result<Vec<_>, _>>()?)?
            }
        };
        self.started_early += usize::from(start.is_some() && start < submit);
        let progress = Progress {
            start,
            length: duration,
            has_ended: !self.fields.is_in(cells, &["running", "suspended"]),
        };
        self.note_run(cells, Some(progress));
        let typed = tres.gpus.by_type.keys().chain(tres.shards.by_type.keys());
        let gpu_types = BTreeSet::from_iter(typed.cloned());
        let has_gpus = tres.gpus.total > Some(0.0);
        Ok(JobRow {
            name: text(self.fields.id, cells).into(),
            role: self.note_component(cells, arrival, role),
            submit: arrival,
            duration,
            resources,
            constraints: Wanted::Labels(self.labels(cells, &gpu_types)),
            terms: Terms {
                time_limit,
                nodes: tres
                    .nodes
                    .map(|nodes| nodes as u64)
                    .filter(|&nodes| nodes > 1),
                // A job that had one node may not know how to use more.
                total_of: (tres.nodes != Some(1.0)).then_some(if has_gpus {
                    "gpus"
                } else {
                    "cpus"
                }),
                licences: tres.licences,
                gpu_types,
                shards: tres.shards.total.unwrap_or(0.0) as u64,
                ..Terms::default()
            },
            preemptible: true,
            logged_wait: start.map(|start| start.saturating_sub(arrival)),
        })
    }

    fn note_run(&mut self, cells: &[String], progress: Option<Progress>) {
        let Fields {
            id,
            cluster,
            submit,
            eligible,
            ..
        } = self.fields;
        let line = self.numbers.line;
        let job = match text(id, cells) {
            // Rows without an id may be alike in all else, as the tasks of an array are.
            "" => line.to_string(),
            _ => {
                let columns = [cluster, id, submit.or(eligible)].into_iter().flatten();
                let columns = columns.chain(self.role.iter().copied());
                Vec::from_iter(columns.map(|column| column.text(cells))).join("\n")
            }
        };
        self.runs.add(Sighting {
            job: job.into(),
            progress,
            line,
        });
    }

    /// Returns the role of the whole job, which is that of its first component.
    fn note_component(&mut self, cells: &[String], submit: Duration, role: Role) -> Role {
        let id = text(self.fields.id, cells).split_once('+');
        let Some((id, Ok(offset))) = id.map(|(id, offset)| (id, offset.parse())) else {
            return role;
        };
        let job: Box<str> = format!("{}\n{id}", text(self.fields.cluster, cells)).into();
        self.runs.add_component(Component {
            job: job.clone(),
            submit,
            offset,
            line: self.numbers.line,
        });
        if offset == 0 {
            self.shared_roles.remove(&job);
        }
        self.shared_roles.entry(job).or_insert(role).clone()
    }

    /// The job's run time. Slurm has already taken any time that it was suspended off `Elapsed`.
    fn length(
        &mut self,
        cells: &[String],
        start: Option<Duration>,
        end: Option<Duration>,
    ) -> Result<Duration, Fault> {
        if let Some(elapsed) = self.duration(self.fields.elapsed, cells)? {
            return Ok(elapsed);
        }
        let suspended = self.duration(self.fields.suspended, cells)?;
        let whole = start.and_then(|start| end?.checked_sub(start));
        let whole = whole.ok_or_else(|| Fault::Unusable("the run time is unknown".into()))?;
        Ok(whole.saturating_sub(suspended.unwrap_or_default()))
    }

    fn duration(
        &mut self,
        column: Option<Column<'_>>,
        cells: &[String],
    ) -> Result<Option<Duration>, Fault> {
        read_known(column, cells, |text| {
            read_duration(&self.with_hours(text), &mut self.numbers)
        })
    }

    /// Reads the job's time limit. A bare number is minutes.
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

    /// Turns Slurm's `12:30` into `0:12:30`. Text that has been through a spreadsheet is left
    /// alone, since there it may mean hours and minutes.
    fn with_hours(&self, text: &str) -> String {
        let lacks_hours =
            self.header.is_from_slurm() && text.matches(':').count() == 1 && !text.contains('-');
        format!("{}{text}", if lacks_hours { "0:" } else { "" })
    }

    fn labels(&mut self, cells: &[String], gpu_types: &BTreeSet<String>) -> Labels {
        let mut labels = Labels::default();
        labels.require_any(
            Label::Partition,
            text(self.fields.partition, cells).split(','),
        );
        labels.require_any(Label::Gpu, gpu_types.iter().map(String::as_str));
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

    fn notes(&self, sifted: &Sifted) -> impl Iterator<Item = String> + use<> {
        let Fields {
            id,
            user,
            partition,
            time_limit,
            ..
        } = self.fields;
        let others = Vec::from_iter(self.not_simulated.iter().map(String::as_str)).join(", ");
        let repeats = sifted.repeated.len() + sifted.repeated_unstarted;
        let notes = [
            (
                repeats > 0,
                format!("{repeats} rows repeat a job that another row has, which counts once"),
            ),
            (
                self.started_early > 0,
                format!(
                    "{} jobs start before they were submitted, as local times do when the clocks \
                     go back; run sacct with SLURM_TIME_FORMAT=%s",
                    self.started_early
                ),
            ),
            (
                sifted.running > 0,
                format!(
                    "{} jobs were still running, and last as long as they had so far",
                    sifted.running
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
        ];
        notes
            .into_iter()
            .filter_map(|(applies, note)| applies.then_some(note))
    }
}
