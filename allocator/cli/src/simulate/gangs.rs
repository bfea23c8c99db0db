//! Deciding which jobs are gangs, and of what tasks. That takes the cluster as well as the trace.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::iter;

use anyhow::Context;
use offerwheel::limits::MAX_PARTS;
use offerwheel::{Amount, Constraints, Resource, Resources};

use super::model::{Cluster, GPUS, GangPart, Kind, MAX_NAMED, Node, Terms, Trace, WHOLE};

/// Fills in each kind's gang, and leaves of its terms only what a request needs.
pub(super) fn form(trace: &mut Trace, cluster: &Cluster) -> anyhow::Result<()> {
    let nodes = cluster.distinct_nodes();
    drop_unknown_domains(trace, &nodes);
    for (id, kind) in trace.kinds.iter_mut().enumerate() {
        let constraints = &trace.constraints[kind.constraints];
        form_one(kind, constraints, cluster, &nodes).with_context(|| {
            let jobs = trace.jobs.iter().filter(|job| job.kind == id);
            let line = jobs.map(|job| job.line).min().unwrap_or_default();
            format!("the sum of the gang on line {line}")
        })?;
    }
    trace.revise_kinds(|kind| {
        kind.terms.gang_size = None;
        kind.terms.nodes = None;
        // A job on one node lies within a domain wherever it goes.
        if !kind.is_gang() {
            kind.terms.within = None;
        }
    });
    Ok(())
}

fn drop_unknown_domains(trace: &mut Trace, nodes: &[(&Node, usize)]) {
    let attributes = nodes.iter().flat_map(|(node, _)| node.attributes.iter());
    let known: HashSet<_> = attributes.map(|(name, _)| name).collect();
    let unknown: BTreeSet<_> = (trace.kinds.iter_mut())
        .filter_map(|kind| (kind.terms.within).take_if(|name| !known.contains(name.as_str())))
        .collect();
    let notes = unknown.iter().take(MAX_NAMED).map(|name| {
        format!(
            "some jobs are to be within {name}, which is no node's attribute, so they go anywhere"
        )
    });
    trace.notes.extend(notes);
}

fn form_one(
    kind: &mut Kind,
    constraints: &Constraints,
    cluster: &Cluster,
    nodes: &[(&Node, usize)],
) -> offerwheel::Result<()> {
    match (kind.terms.gang_size, kind.terms.total_of) {
        (Some(count @ 2..), _) => {
            let task = kind.resources.clone();
            kind.resources = scaled(&task, |_, amount| amount.saturating_mul(count))?;
            kind.gang = vec![GangPart::new(task, count)];
        }
        (None, Some(name)) => {
            let admitted = (nodes.iter()).filter(|(node, _)| constraints.admits(&node.attributes));
            let mut candidates = admitted.clone();
            let job = cluster.on_nodes(&kind.resources);
            if let Some(parts) = as_logged(&job, &kind.terms, admitted.clone())? {
                kind.gang = parts;
            } else if !candidates.any(|(node, _)| node.resources_for(&kind.terms).contains(&job)) {
                kind.gang = span(&job, &kind.terms, name, admitted)?;
            }
            add_to_first_task(&mut kind.gang, &kind.resources.saturating_sub(&job))?;
            if kind.gang.len() > MAX_PARTS {
                kind.gang.clear();
            }
        }
        _ => {}
    }
    Ok(())
}

/// A job has its licences once, however many nodes it takes.
fn add_to_first_task(parts: &mut Vec<GangPart>, pooled: &Resources) -> offerwheel::Result<()> {
    let Some(first) = parts.first_mut().filter(|_| !pooled.is_empty()) else {
        return Ok(());
    };
    let task = Resources::from_items(first.task.iter().chain(pooled.iter()).cloned())?;
    first.count -= 1;
    parts.retain(|part| part.count > 0);
    parts.insert(0, GangPart::new(task, 1));
    Ok(())
}

/// Divides a job evenly over as many nodes as it really had, if the cluster has that many for it.
fn as_logged<'a>(
    job: &Resources,
    terms: &Terms,
    nodes: impl Iterator<Item = &'a (&'a Node, usize)>,
) -> offerwheel::Result<Option<Vec<GangPart>>> {
    let Some(count) = terms.nodes else {
        return Ok(None);
    };
    // Gpus are not split to make the shares even. Of 7 gpus on 3 nodes, the first task gets 3 and
    // the others 2.
    let grain = |name: &str, amount: u64| {
        let is_shards = name == GPUS && terms.shards > 0;
        if amount.is_multiple_of(WHOLE) && !is_shards {
            WHOLE
        } else {
            1
        }
    };
    let spare = |name: &str, amount: u64| amount / grain(name, amount) % count;
    let spares = (job.iter()).map(|item| spare(item.name(), item.amount().as_thousandths()));
    let ends = BTreeSet::from_iter(spares.filter(|&end| end > 0).chain([count]));
    let mut parts = Vec::new();
    let mut first = 0;
    for end in ends {
        let share = |name: &str, amount: u64| {
            let grain = grain(name, amount);
            (amount / grain / count + u64::from(first < spare(name, amount))) * grain
        };
        parts.push(GangPart::new(scaled(job, share)?, end - first));
        first = end;
    }
    let suited = nodes.filter(|(node, _)| node.resources_for(terms).contains(&parts[0].task));
    let fits = suited.map(|&(_, count)| count as u64).sum::<u64>() >= count;
    Ok((fits && parts.iter().all(|part| !part.task.is_empty())).then_some(parts))
}

/// Divides a job's total of `name` over the fewest nodes of one domain. Empty if none has enough.
fn span<'a>(
    job: &Resources,
    terms: &Terms,
    name: &str,
    nodes: impl Iterator<Item = &'a (&'a Node, usize)>,
) -> offerwheel::Result<Vec<GangPart>> {
    let mut domains = BTreeMap::<_, Vec<_>>::new();
    for &(node, count) in nodes {
        let domain = match &terms.within {
            Some(attribute) => node.attributes.get(attribute),
            None => Some(""),
        };
        if let Some(domain) = domain {
            let width = width(&node.resources_for(terms), job, name);
            domains.entry(domain).or_default().push((width, count));
        }
    }
    let total = job.amount(name).as_thousandths();
    let choices = (domains.into_values()).filter_map(|nodes| widest_first(nodes, total));
    let widths = choices.min_by_key(Vec::len).unwrap_or_default();
    divide(job, total, &widths)
}

/// How much of the job's `name` fits on `node`, together with a proportional share of its other
/// resources. The result is whole units, counted in thousandths.
fn width(node: &Resources, job: &Resources, name: &str) -> u64 {
    let total = u128::from(job.amount(name).as_thousandths());
    let bounds = job.iter().filter_map(|item| {
        let there = node.amount(item.name()).as_thousandths();
        (total * u128::from(there)).checked_div(item.as_scalar()?.as_thousandths().into())
    });
    bounds.fold(total, u128::min) as u64 / WHOLE * WHOLE
}

/// How much of `total` each node takes, given their widths and how many there are of each.
fn widest_first(mut nodes: Vec<(u64, usize)>, total: u64) -> Option<Vec<u64>> {
    nodes.sort_unstable_by_key(|&(width, _)| Reverse(width));
    let mut left = total;
    let taken = (nodes.into_iter())
        .flat_map(|(width, count)| iter::repeat_n(width, count))
        .map_while(|width| {
            let taken = width.min(left);
            left -= taken;
            (taken > 0).then_some(taken)
        })
        .collect();
    (left == 0).then_some(taken)
}

/// Shares `job` out in proportion to `widths`, which add up to `total`.
fn divide(job: &Resources, total: u64, widths: &[u64]) -> offerwheel::Result<Vec<GangPart>> {
    let mut parts = Vec::<GangPart>::new();
    let mut left = job.clone();
    for &width in widths {
        // Rounding up leaves the last task the least, and nothing over.
        let share = |_: &str, amount: u64| {
            (u128::from(amount) * u128::from(width)).div_ceil(total.into()) as u64
        };
        let task = scaled(job, share)?.intersection(&left);
        left = left.saturating_sub(&task);
        match parts.last_mut() {
            Some(last) if last.task == task => last.count += 1,
            _ => parts.push(GangPart::new(task, 1)),
        }
    }
    Ok(parts)
}

/// Applies `scale` to the name and the thousandths of each scalar.
fn scaled(
    resources: &Resources,
    scale: impl Fn(&str, u64) -> u64,
) -> offerwheel::Result<Resources> {
    Resources::from_items(resources.iter().filter_map(|item| {
        let amount =
            Amount::from_thousandths(scale(item.name(), item.as_scalar()?.as_thousandths()));
        Some(Resource::scalar(item.name(), amount))
    }))
}
