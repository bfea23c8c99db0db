//! Nodes from Slurm's records, with their partitions, features and types of gpu as attributes.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use anyhow::ensure;
use offerwheel::Attributes;

use super::hardware::{gpus_of, tres_of};
use super::hostlist::expand;
use super::records::{Record, Records, Subject};
use crate::limits::MAX_NODES;
use crate::simulate::input::faults::{nameless_node, too_many_nodes};
use crate::simulate::model::{Label, Node};
use crate::text::LineError;
use crate::text::fault::{Fault, Quoted};
use crate::text::source::Source;

pub(in crate::simulate::input) fn read(
    mut source: Source<'_>,
    mut records: Records,
    notes: &mut Vec<String>,
) -> anyhow::Result<Vec<Node>> {
    while let Some((line, text)) = source.next_line()? {
        records.take_line(line, text);
        if records.list.len() > 2 * MAX_NODES {
            return Err(source.error_at(line, too_many_nodes()));
        }
    }
    if let Some(line) = records.misplaced {
        return Err(source.error_at(line, "NodeName= must begin its line"));
    }
    // A partition may come before its nodes.
    let mut cluster = SlurmCluster {
        schedules_memory: records.without_memory.is_none(),
        ..SlurmCluster::default()
    };
    for subject in [Subject::Node, Subject::NodeSet, Subject::Partition] {
        let mut defaults = None;
        for record in records.list.extract_if(.., |it| it.subject == subject) {
            let record = record.with_defaults(defaults.as_ref());
            if record.name.eq_ignore_ascii_case("default") {
                defaults = Some(record);
            } else {
                cluster
                    .add(&record)
                    .map_err(|fault| source.error_at(record.line, fault))?;
            }
        }
    }
    if let Some(line) = records.include {
        let cause = "included files are not read; if they have nodes, use the output of scontrol show nodes";
        notes.push(source.error_at(line, cause).to_string());
    }
    if let Some(line) = records.without_memory {
        let cause = "SelectTypeParameters does not schedule memory, so the nodes have none";
        notes.push(source.error_at(line, cause).to_string());
    }
    if let Some(line) = cluster.oversubscribed {
        let cause = "OverSubscribe is not simulated, so jobs that shared cpus wait for their own";
        notes.push(source.error_at(line, cause).to_string());
    }
    if cluster.planned > 0 {
        notes.push(format!(
            "{}: left out {} nodes in the state FUTURE",
            source.name(),
            cluster.planned
        ));
    }
    ensure!(
        !cluster.nodes.is_empty(),
        "{}: the file has no nodes",
        source.name()
    );
    Ok(cluster.nodes)
}

#[derive(Default)]
struct SlurmCluster {
    nodes: Vec<Node>,
    /// For each node and each set of nodes, by its name, the places in `nodes`.
    named: HashMap<String, Vec<usize>>,
    planned: usize,
    schedules_memory: bool,
    /// The line of the first partition whose jobs may share cpus.
    oversubscribed: Option<u64>,
}

impl SlurmCluster {
    fn add(&mut self, record: &Record) -> Result<(), Fault> {
        match record.subject {
            Subject::Node => self.add_nodes(record)?,
            Subject::NodeSet => {
                let mut members = self.members(record)?;
                if let Some(feature) = record.get(&["features"]) {
                    let key = Label::Feature.attribute(feature);
                    members.extend(
                        (0..self.nodes.len())
                            .filter(|&it| self.nodes[it].attributes.get(&key).is_some()),
                    );
                }
                self.named.insert(record.name.clone(), members);
            }
            Subject::Partition => {
                if shares_cpus(record) {
                    self.oversubscribed.get_or_insert(record.line);
                }
                for member in self.members(record)? {
                    label(
                        &mut self.nodes[member].attributes,
                        Label::Partition,
                        &record.name,
                    )?;
                }
            }
            Subject::Other => {}
        }
        Ok(())
    }

    fn add_nodes(&mut self, record: &Record) -> Result<(), Fault> {
        if record.name.is_empty() {
            return Err(nameless_node());
        }
        if record.name.contains('=') {
            let cause = format!(
                "{} is no name of a node; quote each value by itself",
                Quoted(&record.name)
            );
            return Err(Fault::Fatal(cause));
        }
        if record.name.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Fault::Fatal(LineError::NotText.to_string()));
        }
        let mut tres = tres_of(record)?;
        tres.mem = tres.mem.filter(|_| self.schedules_memory);
        let resources = tres.resources()?;
        let gpus = gpus_of(&tres)?;
        let mut attributes = Attributes::new();
        for (kind, key) in [
            (Label::Feature, "features"),
            (Label::Partition, "partitions"),
        ] {
            for name in record
                .get(&[key])
                .into_iter()
                .flat_map(|list| list.split(','))
            {
                label(&mut attributes, kind, name.trim())?;
            }
        }
        for name in tres.gpus.by_type.keys() {
            label(&mut attributes, Label::Gpu, name)?;
        }
        let is_planned = record
            .get(&["state"])
            .is_some_and(|it| it.to_ascii_lowercase().starts_with("future"));
        for name in expand(&record.name)? {
            if self.nodes.len() + self.planned == MAX_NODES {
                return Err(too_many_nodes());
            }
            let places = Vec::from_iter((!is_planned).then_some(self.nodes.len()));
            if self.named.insert(name.clone(), places).is_some() {
                return Err(Fault::Fatal(format!(
                    "node {} is named twice",
                    Quoted(&name)
                )));
            }
            if is_planned {
                self.planned += 1;
            } else {
                self.nodes.push(Node {
                    name,
                    resources: resources.clone(),
                    attributes: attributes.clone(),
                    gpus: gpus.clone(),
                });
            }
        }
        Ok(())
    }

    /// The nodes that a record lists. An unknown name is skipped, since it may be in an included
    /// file.
    fn members(&self, record: &Record) -> Result<Vec<usize>, Fault> {
        let list = record.get(&["nodes"]).unwrap_or_default();
        if list.eq_ignore_ascii_case("all") {
            return Ok((0..self.nodes.len()).collect());
        }
        let names = BTreeSet::from_iter(expand(list)?);
        let members = names
            .iter()
            .filter_map(|name| self.named.get(name))
            .flatten();
        Ok(BTreeSet::from_iter(members.copied()).into_iter().collect())
    }
}

/// Whether jobs in a partition may share cpus. `FORCE:1` does not count, since a job then shares
/// only with one that it has suspended.
fn shares_cpus(partition: &Record) -> bool {
    let value = partition.get(&["oversubscribe"]).unwrap_or_default();
    let (mode, jobs) = value.split_once(':').unwrap_or((value, ""));
    jobs != "1"
        && ["force", "yes"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(mode))
}

fn label(attributes: &mut Attributes, kind: Label, name: &str) -> Result<(), Fault> {
    let key = kind.attribute(name);
    if !name.is_empty() && attributes.get(&key).is_none() {
        *attributes = mem::take(attributes).with(&key, "yes")?;
    }
    Ok(())
}
