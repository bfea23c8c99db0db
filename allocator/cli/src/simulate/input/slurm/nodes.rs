//! Nodes from Slurm's records, with their partitions, features and types of gpu as attributes.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use anyhow::ensure;
use offerwheel::Attributes;

use super::hostlist::expand;
use super::records::{Record, Records, Subject};
use super::tres::{self, Tres};
use crate::limits::MAX_NODES;
use crate::simulate::labels::Label;
use crate::simulate::model::Node;
use crate::text::fault::{Fault, Quoted};
use crate::text::number::Numbers;
use crate::text::source::Source;

pub(in crate::simulate::input) fn read(
    mut source: Source<'_>,
    mut records: Records,
    notes: &mut Vec<String>,
) -> anyhow::Result<Vec<Node>> {
    while let Some((line, text)) = source.next_line()? {
        records.take_line(line, text);
        if records.list.len() > 2 * MAX_NODES {
            return Err(source.error_at(line, too_many()));
        }
    }
    if let Some(line) = records.misplaced {
        return Err(source.error_at(line, "NodeName= must begin its line"));
    }
    // A partition may come before its nodes.
    let mut site = Site::default();
    for subject in [Subject::Node, Subject::NodeSet, Subject::Partition] {
        let mut defaults = None;
        for record in records.list.extract_if(.., |it| it.subject == subject) {
            let record = record.with_defaults(defaults.as_ref());
            if record.name.eq_ignore_ascii_case("default") {
                defaults = Some(record);
            } else {
                site.add(&record)
                    .map_err(|fault| source.error_at(record.line, fault))?;
            }
        }
    }
    if let Some(line) = records.include {
        let cause = "included files are not read; if they have nodes, use the output of scontrol show nodes";
        notes.push(source.error_at(line, cause).to_string());
    }
    if site.planned > 0 {
        notes.push(format!(
            "{}: left out {} nodes in the state FUTURE",
            source.name(),
            site.planned
        ));
    }
    ensure!(
        !site.nodes.is_empty(),
        "{}: the file has no nodes",
        source.name()
    );
    Ok(site.nodes)
}

#[derive(Default)]
struct Site {
    nodes: Vec<Node>,
    /// By the name of a node or of a set of them, their places in `nodes`.
    named: HashMap<String, Vec<usize>>,
    planned: usize,
}

impl Site {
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
            return Err(Fault::Fatal("the node has no name".into()));
        }
        let tres = tres_of(record)?;
        let resources = tres.resources()?;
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
                label(&mut attributes, kind, name)?;
            }
        }
        for name in &tres.gpu_types {
            label(&mut attributes, Label::Gpu, name)?;
        }
        let is_planned = record
            .get(&["state"])
            .is_some_and(|it| it.to_ascii_lowercase().starts_with("future"));
        for name in expand(&record.name)? {
            if self.nodes.len() + self.planned == MAX_NODES {
                return Err(too_many());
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
                });
            }
        }
        Ok(())
    }

    /// A name that is no node's is passed over, since it may be in an included file.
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

/// What jobs can have of the node.
fn tres_of(record: &Record) -> Result<Tres, Fault> {
    let count = |keys: &[&str]| {
        let read = |text| {
            tres::count(text, &mut Numbers::default()).map_err(|fault| fault.in_column(keys[0]))
        };
        record.get(keys).map(read).transpose()
    };
    let factor = |key| count(&[key]).map(|it| it.unwrap_or(1.0));
    let threads = factor("threadspercore")?;
    let all_cpus = match count(&["cpus", "cputot"])? {
        Some(cpus) => cpus,
        None => factor("boards")? * factor("sockets")? * factor("corespersocket")? * threads,
    };
    let kept_cpus = count(&["corespeccount"])?.unwrap_or(0.0) * threads;
    let kept_memory = count(&["memspeclimit"])?.unwrap_or(0.0);
    let gres = Tres::parse_gres(
        record.get(&["gres"]).unwrap_or_default(),
        &mut Numbers::default(),
    );
    Ok(Tres {
        cpus: count(&["cpuefctv"])?.or(Some(all_cpus - kept_cpus)),
        // Slurm's default of 1 MiB means that nobody has said.
        mem: count(&["realmemory"])?
            .filter(|&it| it > 1.0)
            .map(|it| it - kept_memory),
        ..gres.map_err(|fault| fault.in_column("gres"))?
    })
}

fn label(attributes: &mut Attributes, kind: Label, name: &str) -> Result<(), Fault> {
    let key = kind.attribute(name);
    if !name.is_empty() && attributes.get(&key).is_none() {
        *attributes = mem::take(attributes).with(&key, "yes")?;
    }
    Ok(())
}

fn too_many() -> Fault {
    Fault::Fatal(format!(
        "the cluster is past the limit of {MAX_NODES} nodes"
    ))
}
