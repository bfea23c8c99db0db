//! The fields of `sacct` that we read, and what they say together.

use std::collections::BTreeSet;

use super::is_unknown;
use super::tres::{self, Gres, Tres};
use crate::simulate::input::columns::{Column, Columns};
use crate::text::fault::Fault;
use crate::text::number::Numbers;

pub(super) const CPUS: [&str; 3] = ["NCPUS", "AllocCPUS", "ReqCPUS"];
const NODES: [&str; 3] = ["NNodes", "AllocNodes", "ReqNodes"];

/// The columns of a log. Each is there only if `sacct` was asked for it.
pub(super) struct Fields<'a> {
    pub(super) id: Option<Column<'a>>,
    pub(super) cluster: Option<Column<'a>>,
    pub(super) submit: Option<Column<'a>>,
    pub(super) eligible: Option<Column<'a>>,
    pub(super) start: Option<Column<'a>>,
    pub(super) end: Option<Column<'a>>,
    pub(super) elapsed: Option<Column<'a>>,
    pub(super) suspended: Option<Column<'a>>,
    pub(super) time_limit: Option<Column<'a>>,
    pub(super) state: Option<Column<'a>>,
    pub(super) user: Option<Column<'a>>,
    pub(super) partition: Option<Column<'a>>,
    pub(super) constraints: Option<Column<'a>>,
    pub(super) node_list: Option<Column<'a>>,
    pub(super) allocated: Option<Column<'a>>,
    pub(super) requested: Option<Column<'a>>,
    pub(super) cpus: Option<Column<'a>>,
    pub(super) nodes: Option<Column<'a>>,
    pub(super) memory: Option<Column<'a>>,
    pub(super) allocated_gres: Option<Column<'a>>,
    pub(super) requested_gres: Option<Column<'a>>,
}

pub(super) fn text<'c>(column: Option<Column<'_>>, cells: &'c [String]) -> &'c str {
    column.map_or("", |column| column.text(cells))
}

/// Reads a cell. It gives `None` if there is no such column, or Slurm did not know the value.
pub(super) fn read_known<T>(
    column: Option<Column<'_>>,
    cells: &[String],
    read: impl FnOnce(&str) -> Result<T, Fault>,
) -> Result<Option<T>, Fault> {
    let known = column.filter(|column| !is_unknown(column.text(cells)));
    known.map(|column| column.read(cells, read)).transpose()
}

impl<'a> Fields<'a> {
    pub(super) fn find(columns: &mut Columns<'a>) -> Result<Self, Fault> {
        let find = |names: &[&str]| columns.first_of(names);
        let fields = Self {
            id: find(&["JobID", "JobIDRaw"]),
            cluster: find(&["Cluster"]),
            submit: find(&["Submit"]),
            eligible: find(&["Eligible"]),
            start: find(&["Start"]),
            end: find(&["End"]),
            elapsed: find(&["ElapsedRaw", "Elapsed"]),
            suspended: find(&["Suspended"]),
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

    pub(super) fn submit_text<'c>(&self, cells: &'c [String]) -> &'c str {
        text(self.submit.or(self.eligible), cells)
    }

    /// A step is called `17.batch` or `17.0`, and has no user or partition. The name is not enough:
    /// a spreadsheet makes `17` of the step `17.0`, and a data frame `17.0` of the job `17`.
    pub(super) fn is_step(&self, cells: &[String]) -> bool {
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

    /// Whether the job never ran. One that is cancelled while it waits gets that moment as its
    /// start, and no node. Some versions of Slurm fill in its `AllocTRES` all the same.
    pub(super) fn never_started(&self, cells: &[String]) -> bool {
        let is_blank =
            |column: Option<Column<'_>>| column.is_some_and(|it| is_unknown(it.text(cells)));
        let took_no_time = match self.elapsed {
            Some(elapsed) => elapsed
                .text(cells)
                .bytes()
                .all(|byte| b"0:-.".contains(&byte)),
            None => text(self.start, cells) == text(self.end, cells),
        };
        let seems_cancelled = self.node_list.is_none() && self.is_in(cells, &["cancelled"]);
        is_blank(self.start)
            // A revoked job ran on another cluster of its federation.
            || self.is_in(cells, &["pending", "revoked"])
            || text(self.node_list, cells).eq_ignore_ascii_case("none assigned")
            || (took_no_time && (is_blank(self.allocated) || seems_cancelled))
    }

    /// Whether the job is in one of `states`. Only the first word counts, as in `CANCELLED by
    /// 1000`.
    pub(super) fn is_in(&self, cells: &[String], states: &[&str]) -> bool {
        let state = text(self.state, cells).split_whitespace().next();
        state.is_some_and(|state| states.iter().any(|it| it.eq_ignore_ascii_case(state)))
    }

    /// What the job was given, and where the log does not say, what it asked for.
    pub(super) fn tres(&self, cells: &[String], numbers: &mut Numbers) -> Result<Tres, Fault> {
        let mut list = |column, parse: fn(&str, &mut Numbers) -> _| {
            read_known(column, cells, |text| parse(text, numbers))
        };
        let lists = [
            list(self.allocated, Tres::parse)?,
            list(self.requested, Tres::parse)?,
            list(self.allocated_gres, Tres::parse_gres)?,
            list(self.requested_gres, Tres::parse_gres)?,
        ];
        let has_allocation = lists[0].is_some();
        let lists = lists.map(Option::unwrap_or_default);
        let others = BTreeSet::from_iter(lists.iter().flat_map(|it| &it.others).cloned());
        let [given, asked, given_gres, asked_gres] = lists;

        let mut count = |column, given: Option<f64>, asked| match given {
            None => read_known(column, cells, |text| tres::count(text, numbers))
                .map(|it| it.filter(|&it| it > 0.0).or(asked)),
            given => Ok(given),
        };
        let cpus = count(self.cpus, given.cpus, asked.cpus)?;
        let nodes = count(self.nodes, given.nodes, asked.nodes)?;
        let at_least_one = |count: Option<f64>| count.unwrap_or(1.0);
        let mem = match asked.mem {
            // Where Slurm does not schedule memory, a job asks for all of a node's and is given none.
            _ if has_allocation => given.mem,
            None => read_known(self.memory, cells, |text| {
                tres::requested_memory(text, at_least_one(cpus), at_least_one(nodes), numbers)
            })?,
            known => known,
        };
        let merged = |of: fn(&Tres) -> &Gres| {
            let on_each_node = of(&asked_gres).total.map(|it| it * at_least_one(nodes));
            let total = [&given, &asked, &given_gres].map(|it| of(it).total);
            // A job that would have taken any gpu is not tied to the type that it happened to get.
            let typed = [&asked, &asked_gres, &given, &given_gres].map(of);
            let typed = typed.into_iter().find(|it| it.total.is_some());
            Gres {
                total: total.into_iter().flatten().next().or(on_each_node),
                by_type: typed.map(|it| it.by_type.clone()).unwrap_or_default(),
            }
        };
        let gpus = merged(|it| &it.gpus);
        // A job that has a node to itself is given the shards of its gpus as well.
        let shards = match gpus.total > Some(0.0) {
            true => Gres::default(),
            false => merged(|it| &it.shards),
        };
        let licences = match given.licences.is_empty() {
            true => asked.licences,
            false => given.licences,
        };
        Ok(Tres {
            cpus,
            mem,
            nodes,
            gpus,
            shards,
            licences,
            others,
        })
    }
}
