//! Slurm's partitions, features and types of gpu: on a node as attributes, and what jobs ask of them.
//!
//! A log is often tried on another cluster than its own. So a label that no node has is not asked for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use offerwheel::{Constraint, Constraints};

use super::input::attribute_name;
use super::model::{Cluster, Trace};
use crate::limits::MAX_CONSTRAINT_TESTS;

/// The most unknown labels that a warning lists.
const MAX_NAMED: usize = 10;

#[derive(Clone, Copy, Debug)]
pub(super) enum Label {
    Partition,
    Feature,
    Gpu,
}

/// A node must have one attribute of each of these lists.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(super) struct Labels(Vec<Vec<String>>);

impl Label {
    const ALL: [Self; 3] = [Self::Partition, Self::Feature, Self::Gpu];

    /// The attribute that stands for a label, such as `partition.debug`. A node can have several
    /// labels of a kind, so each is an attribute of its own.
    pub(super) fn attribute(self, name: &str) -> String {
        format!("{}{}", self.prefix(), attribute_name(name))
    }

    pub(super) fn is_label(attribute: &str) -> bool {
        Self::ALL
            .iter()
            .any(|kind| attribute.starts_with(kind.prefix()))
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Partition => "partition.",
            Self::Feature => "feature.",
            Self::Gpu => "gpu.",
        }
    }
}

impl Labels {
    pub(super) fn require_any<'a>(&mut self, kind: Label, names: impl Iterator<Item = &'a str>) {
        let any = Vec::from_iter(
            names
                .filter(|name| !name.is_empty())
                .map(|name| kind.attribute(name)),
        );
        if !any.is_empty() {
            self.0.push(any);
        }
    }

    /// The labels as constraints, or `None` if they multiply out to too many tests.
    fn constraints(&self) -> Option<Constraints> {
        let mut groups = vec![Vec::new()];
        for any in &self.0 {
            if groups.len() * any.len() * self.0.len() > MAX_CONSTRAINT_TESTS {
                return None;
            }
            let longer = |group: &Vec<_>| {
                let tests = any.iter().map(|name| Constraint::equals(name, "yes"));
                Vec::from_iter(tests.map(|test| [&group[..], &[test]].concat()))
            };
            groups = groups.iter().flat_map(longer).collect();
        }
        Constraints::any_of(groups).ok()
    }
}

/// Turns the labels that jobs ask for into their constraints.
pub(super) fn match_up(trace: &mut Trace, cluster: &Cluster) {
    if trace.labels.is_empty() {
        return;
    }
    let attributes = cluster.nodes.iter().flat_map(|node| node.attributes.iter());
    let known: HashSet<_> = attributes
        .map(|(name, _)| name)
        .filter(|it| Label::is_label(it))
        .collect();
    let mut unknown = BTreeSet::new();
    let mut places = Vec::from_iter(0..trace.constraints.len());
    let mut firsts = HashMap::new();
    for (place, mut labels) in mem::take(&mut trace.labels) {
        for any in &mut labels.0 {
            unknown.extend(any.extract_if(.., |name| !known.contains(name.as_str())));
        }
        labels.0.retain(|any| !any.is_empty());
        match labels.constraints() {
            Some(constraints) => trace.constraints[place] = constraints,
            None => trace.notes.push(
                "some jobs name too many partitions and features, so they go anywhere".into(),
            ),
        }
        places[place] = *firsts.entry(labels).or_insert(place);
    }
    trace.notes.dedup();
    trace.revise_kinds(|kind| kind.constraints = places[kind.constraints]);
    if !known.is_empty() && !unknown.is_empty() {
        let names = Vec::from_iter(unknown.into_iter().take(MAX_NAMED)).join(", ");
        trace
            .notes
            .push(format!("jobs go without what no node has: {names}"));
    }
}
