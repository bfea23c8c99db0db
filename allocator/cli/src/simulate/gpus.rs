//! Slurm's types of gpu, MIG slices and shards, as the allocator's devices.
//!
//! Slurm counts a MIG slice as one gpu of a type of its own, so here it is a whole device too.
//! A shard is a fraction of one.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::mem;

use offerwheel::{Amount, Resource, Resources};

use super::model::{Cluster, GPUS, GpuChoice, GpuGroup, Kind, Trace, WHOLE};
use crate::policy::Policy;

/// Turns each job's shards into a fraction of a gpu, and its types into a choice of devices.
pub(super) fn match_up(trace: &mut Trace, cluster: &Cluster) -> offerwheel::Result<()> {
    if !trace.is_from_slurm {
        return Ok(());
    }
    let nodes = cluster.distinct_nodes();
    let groups = nodes.iter().flat_map(|(node, _)| &node.gpus);
    let known: HashSet<_> = groups.filter_map(GpuGroup::gpu_type).collect();
    let mut notes = BTreeSet::from_iter(not_logged(trace, cluster));
    for kind in &mut trace.kinds {
        let mut types = mem::take(&mut kind.terms.gpu_types);
        types.retain(|name| known.contains(name.as_str()));
        if types.is_empty() && kind.terms.shards == 0 {
            continue;
        }
        let constraints = &trace.constraints[kind.constraints];
        let admitted = (nodes.iter()).filter(|(node, _)| constraints.admits(&node.attributes));
        let mut groups =
            admitted.flat_map(|&(node, count)| node.gpus.iter().map(move |it| (it, count)));
        let mut choice = GpuChoice {
            types,
            needs_shards: kind.terms.shards > 0,
        };
        if choice.needs_shards {
            let usable = (groups.clone()).filter(|(it, _)| choice.admits(&it.attributes));
            notes.extend(take_shards(kind, usable)?);
            choice.needs_shards = kind.terms.shards > 0;
        }
        // The job's constraints are enough, unless they admit a node with gpus that it cannot use.
        if has_gpus(kind) && groups.any(|(it, _)| !choice.admits(&it.attributes)) {
            // This fails if the job names more types than a request may.
            choice.constraints()?;
            kind.terms.gpu_choice = Some(choice);
        }
    }
    trace.revise_kinds(|_| {});
    trace.notes.extend(notes.into_iter().map(String::from));
    Ok(())
}

/// Drops the jobs' choices of gpu if the policy makes gpus a plain amount, since they cannot then
/// be told apart.
pub(super) fn apply_device_names(trace: &mut Trace, policy: &Policy) {
    let names = policy.settings.device_names.as_ref();
    if names.is_some_and(|names| names.iter().all(|name| name != GPUS)) && trace.chooses_gpus() {
        trace.revise_kinds(|kind| kind.terms.gpu_choice = None);
        let note = "device_names lacks gpus, so a job takes any gpu of a node that has its type";
        trace.notes.push(note.into());
    }
}

fn has_gpus(kind: &Kind) -> bool {
    kind.resources.amount(GPUS) > Amount::ZERO
}

/// Adds a job's shards to its resources as a fraction of a gpu, and returns a warning if that is
/// not exact. `usable` are the groups that have shards for the job, each with its number of nodes.
fn take_shards<'a>(
    kind: &mut Kind,
    usable: impl Iterator<Item = (&'a GpuGroup, usize)>,
) -> offerwheel::Result<Option<&'static str>> {
    let mut gpus_by_shards = BTreeMap::<u64, u128>::new();
    for (group, nodes) in usable {
        *gpus_by_shards.entry(group.shards).or_default() += u128::from(group.count) * nodes as u128;
    }
    let Some((&in_a_gpu, _)) = gpus_by_shards.iter().max_by_key(|&(_, gpus)| gpus) else {
        kind.terms.shards = 0;
        return Ok(Some(
            "some jobs go without their shards, since no node that they may use has any",
        ));
    };
    // Rounding down lets all the shards of a gpu be in use at once.
    let nodes = kind.terms.nodes.unwrap_or(1);
    let on_each = (kind.terms.shards.saturating_mul(WHOLE) / in_a_gpu / nodes).max(1);
    let gpus = Resource::scalar(GPUS, Amount::from_thousandths(on_each * nodes));
    kind.resources = Resources::from_items(kind.resources.iter().cloned().chain([gpus]))?;
    Ok((gpus_by_shards.len() > 1).then_some(
        "gpus differ in their number of shards, so a job's shards are sized by the commonest that it may use",
    ))
}

/// Warns if the nodes have gpus, types or shards that no job has. By default Slurm logs none of
/// them, so it looks as if nobody used them.
fn not_logged(trace: &Trace, cluster: &Cluster) -> Vec<&'static str> {
    let jobs_have = |test: fn(&Kind) -> bool| trace.kinds.iter().any(test);
    let mut gpus_by_node = cluster.nodes.iter().map(|node| &node.gpus);
    let has_shards = gpus_by_node.clone().flatten().any(|it| it.shards > 0);
    let logs_gpus = jobs_have(has_gpus);
    let logs_shards = jobs_have(|kind| kind.terms.shards > 0);
    let logs_types = jobs_have(|kind| !kind.terms.gpu_types.is_empty());
    let notes = [
        (
            cluster.names().any(|name| name == GPUS) && !logs_gpus && !logs_shards,
            "the nodes have gpus, but no job has any; sacct shows them in AllocTRES, if \
             AccountingStorageTRES in slurm.conf has gres/gpu",
        ),
        (
            logs_gpus && !logs_types && gpus_by_node.any(|groups| groups.len() > 1),
            "some nodes have several types of gpu, but no job asks for one; sacct shows those that \
             AccountingStorageTRES in slurm.conf has, as gres/gpu:TYPE",
        ),
        (
            has_shards && !logs_shards,
            "the nodes have shards, but no job has any; sacct shows them if AccountingStorageTRES \
             in slurm.conf has gres/shard",
        ),
    ];
    (notes.into_iter())
        .filter_map(|(applies, note)| applies.then_some(note))
        .collect()
}
