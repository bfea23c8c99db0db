//! Matches the labels that jobs ask for to those that the nodes have.
//!
//! A log is often tried on another cluster than its own. So a label that no node has is not asked for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use super::model::{Cluster, Label, MAX_NAMED, Trace};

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
