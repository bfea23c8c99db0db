//! The cluster, from a table of nodes or from the command line.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Context, bail, ensure};
use offerwheel::Attributes;
use offerwheel::limits::MAX_NAME_BYTES;

use super::columns::{Column, Columns, ResourceColumns};
use super::faults::{nameless_node, too_many_nodes};
use super::settle::SettledRows;
use super::slurm::{self, records::Records, sacct};
use super::table::{Header, HeaderSearch, Rows, is_label_of_totals, row_of_totals, title_limit};
use super::{foreign, job_table};
use crate::limits::{MAX_NODES, MAX_SETTING_LINES, MAX_TITLE_LINES};
use crate::simulate::model::{MAX_NAMED, Node, Totals, attribute_name};
use crate::text::LineError;
use crate::text::fault::{Fault, Quoted};
use crate::text::number::Numbers;
use crate::text::resources::parse_resources;
use crate::text::role::lookalikes;
use crate::text::source::Source;

const NAME: &[&str] = &["node", "sn", "name", "host", "node_name"];

/// Reads our own table of nodes, Alibaba's or Slurm's. Unlike a job, a node is never skipped: that
/// would change every result.
pub fn read_nodes(source: Source<'_>) -> anyhow::Result<Vec<Node>> {
    read_nodes_with_notes(source, &mut Vec::new())
}

/// Also adds to `notes` what the user should know about how the file was read.
pub(in crate::simulate) fn read_nodes_with_notes(
    mut source: Source<'_>,
    notes: &mut Vec<String>,
) -> anyhow::Result<Vec<Node>> {
    source.pass_stray_bytes(true);
    let header = match find_format(&mut source)? {
        Format::Table(header) => header,
        Format::Slurm(records) => return slurm::nodes::read(source, records, notes),
    };
    // Every column of a table of nodes is used, so no cell may have a stray byte.
    source.pass_stray_bytes(false);
    let mut reader =
        NodeReader::new(&header).map_err(|fault| source.error_at(header.line, fault))?;
    let mut nodes = Vec::new();
    let sizes = reader.resources.sizes();
    let mut rows = Rows::new(&header);
    let mut rows = SettledRows::new(&header, &mut rows, Vec::new(), sizes);
    while let Some(row) = rows.next(&mut source)? {
        let node = row.cells.and_then(|cells| reader.read(row.line, &cells));
        nodes.push(node.map_err(|fault| source.error_at(row.line, fault))?);
    }
    if let Some((line, cause)) = reader.numbers.doubt(header.point_is_usual()) {
        return Err(source.error_at(line, cause));
    }
    ensure!(
        !nodes.is_empty(),
        "{}: the file has no nodes",
        source.name()
    );
    let alike = alike_values(&nodes).into_iter();
    notes.extend(alike.map(|note| format!("{}: {note}", source.name())));
    Ok(nodes)
}

/// Warns of attribute values that look alike, since `EAST` beside `east` makes two racks of what
/// may be one.
fn alike_values(nodes: &[Node]) -> Vec<String> {
    let mut values = BTreeMap::<_, BTreeSet<_>>::new();
    for (key, value) in nodes.iter().flat_map(|node| node.attributes.iter()) {
        values.entry(key).or_default().insert(value);
    }
    let notes = values.into_iter().flat_map(|(key, values)| {
        lookalikes(values).map(move |(one, other)| {
            let [one, other] = [one, other].map(Quoted);
            format!("the values {one} and {other} of {key} look alike, but are kept apart")
        })
    });
    notes.take(MAX_NAMED).collect()
}

/// Makes the nodes for groups such as `4*cpus:8;mem:32Gi`.
pub fn parse_cluster(groups: &[String]) -> anyhow::Result<Vec<Node>> {
    let mut nodes = Vec::new();
    for group in groups {
        add_group(group, &mut nodes).with_context(|| format!("--cluster {}", Quoted(group)))?;
    }
    Ok(nodes)
}

fn add_group(group: &str, nodes: &mut Vec<Node>) -> anyhow::Result<()> {
    let counted = group
        .split_once('*')
        .filter(|(count, _)| !count.contains(['(', ':']));
    let (count, resources) = counted.unwrap_or(("1", group));
    let count = count
        .trim()
        .parse()
        .ok()
        .filter(|count| (1..=MAX_NODES - nodes.len()).contains(count));
    let count: usize =
        count.with_context(|| format!("a cluster has from 1 to {MAX_NODES} nodes"))?;
    let resources = parse_resources(resources)?;
    ensure!(
        !resources.is_empty(),
        "a node needs resources, as in 4*cpus:8;mem:32Gi"
    );
    nodes.extend((nodes.len()..nodes.len() + count).map(|index| Node {
        name: format!("node-{}", index + 1),
        resources: resources.clone(),
        attributes: Attributes::default(),
        gpus: Vec::new(),
    }));
    Ok(())
}

enum Format {
    Table(Header),
    /// Slurm's records, of which those up to the first node have been read.
    Slurm(Records),
}

fn is_of_sacct(header: &Header) -> bool {
    !header.has(NAME) && sacct::is_header(header)
}

fn find_format(source: &mut Source<'_>) -> anyhow::Result<Format> {
    let mut records = Records::default();
    let mut search = HeaderSearch::default();
    let mut titles = Vec::new();
    while titles.len() <= MAX_TITLE_LINES {
        let Some((line, text)) = foreign::next_line(source)? else {
            break;
        };
        let text = text.as_str();
        if text.trim().is_empty() {
            continue;
        }
        let is_setting = records.take_line(line, text);
        if records.has_node() {
            return Ok(Format::Slurm(records));
        }
        let header = search.find(line, text, |header| {
            (header.has(NAME) && ResourceColumns::are_in(header)) || is_of_sacct(header)
        });
        match header {
            Some(header) if job_table::is_header(&header) || is_of_sacct(&header) => {
                return Err(source.error_at(line, "this is a table of jobs, not of nodes"));
            }
            Some(_) if text.contains(char::REPLACEMENT_CHARACTER) => {
                return Err(source.error_at(line, LineError::NotText));
            }
            Some(header) => return Ok(Format::Table(header)),
            None if is_setting && line < MAX_SETTING_LINES => {}
            None => titles.push((line, text.to_owned())),
        }
    }
    let Some(&(line, _)) = titles.first() else {
        bail!("{}: the file has no nodes", source.name());
    };
    if let Some(cause) = foreign::advice(titles.iter().map(|(_, text)| text.as_str())) {
        return Err(source.error_at(line, cause));
    }
    Err(source.error_at(
        line,
        format!(
            "this is not a table of nodes: expected a header with the column node, \
         and one or more of cpus, mem, gpus, disk and resources, or Slurm's NodeName= lines{}",
            title_limit(titles.len())
        ),
    ))
}

struct NodeReader<'a> {
    name: Column<'a>,
    resources: ResourceColumns<'a>,
    attributes: Vec<(String, Column<'a>)>,
    numbers: Numbers,
    totals: Totals,
    /// The line of each name so far.
    lines: HashMap<String, u64>,
}

impl<'a> NodeReader<'a> {
    fn new(header: &'a Header) -> Result<Self, Fault> {
        let mut columns = Columns::new(header);
        let name = columns
            .preferred(NAME)?
            .map_or_else(|| columns.required(NAME), Ok)?;
        let resources = ResourceColumns::find(&mut columns)?;
        let attributes: Vec<_> = columns
            .unused()
            .map(|column| (attribute_name(column.title), column))
            .collect();
        let mut seen = HashSet::new();
        if let Some((twice, _)) = attributes.iter().find(|(key, _)| !seen.insert(key)) {
            return Err(Fault::Fatal(format!(
                "two columns are called {}",
                Quoted(twice)
            )));
        }
        Ok(Self {
            name,
            resources,
            attributes,
            numbers: Numbers::default(),
            totals: Totals::default(),
            lines: HashMap::new(),
        })
    }

    fn read(&mut self, line: u64, cells: &[String]) -> Result<Node, Fault> {
        if self.lines.len() == MAX_NODES {
            return Err(too_many_nodes());
        }
        let name = self.name.text(cells).to_owned();
        if name.is_empty() {
            return Err(nameless_node());
        }
        if name.len() > MAX_NAME_BYTES {
            return Err(Fault::Fatal(format!(
                "the node's name is longer than the limit of {MAX_NAME_BYTES} bytes"
            )));
        }
        if is_label_of_totals(&name) {
            return Err(row_of_totals(&name));
        }
        if let Some(first) = self.lines.insert(name.clone(), line) {
            return Err(Fault::Fatal(format!(
                "node {} is also on line {first}",
                Quoted(&name)
            )));
        }
        self.numbers.line = line;
        let resources = self.resources.read(cells, &mut self.numbers)?;
        self.totals
            .add(&resources)
            .map_err(|error| Fault::Fatal(error.to_string()))?;
        let mut attributes = Attributes::default();
        for (key, column) in self
            .attributes
            .iter()
            .filter(|(_, column)| !column.text(cells).is_empty())
        {
            // An attribute cannot have a `;`, but a column of remarks should not spoil the file.
            let value = column.text(cells).replace(';', "%3B");
            attributes = column.read(cells, |_| Ok(attributes.with(key, &value)?))?;
        }
        Ok(Node {
            name,
            resources,
            attributes,
            gpus: Vec::new(),
        })
    }
}
