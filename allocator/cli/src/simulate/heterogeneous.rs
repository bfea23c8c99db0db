//! Slurm's heterogeneous jobs. Each component is read and fitted to the cluster as a job of its own,
//! and only then are they joined into one gang.

use std::collections::{HashMap, HashSet};
use std::mem;

use anyhow::Context;
use offerwheel::limits::MAX_PARTS;
use offerwheel::{Amount, Constraints, Resources};

use super::model::{GPUS, GangPart, Job, Kind, Terms, Trace};

/// Joins each heterogeneous job's components into one gang. Their own gangs must have been
/// [formed](super::gangs::form) first.
pub(super) fn join(trace: &mut Trace) -> anyhow::Result<()> {
    if trace.components.is_empty() {
        return Ok(());
    }
    let places: HashMap<_, _> = trace.jobs.iter().map(|job| job.line).zip(0..).collect();
    let anywhere = trace.constraints.len();
    trace.constraints.push(Constraints::default());
    let mut joined = HashSet::new();
    for lines in mem::take(&mut trace.components) {
        let members: Vec<usize> = (lines.iter())
            .filter_map(|line| places.get(line).copied())
            .collect();
        let [leader, _, ..] = members[..] else {
            continue;
        };
        let line = trace.jobs[leader].line;
        let kind = kind_of_all(trace, &members, anywhere)
            .with_context(|| format!("the sum of the heterogeneous job on line {line}"))?;
        if kind.gang.len() > MAX_PARTS {
            trace.notes.push(format!(
                "the heterogeneous job on line {line} has more than {MAX_PARTS} shapes of task, so its components start apart"
            ));
            continue;
        }
        // It can start once its last component has arrived, and lasts until the last has ended.
        let jobs = members.iter().map(|&member| &trace.jobs[member]);
        let last = members.iter().copied().fold(leader, usize::max);
        let name = &trace.jobs[leader].name;
        let whole = Job {
            name: name.split('+').next().unwrap_or(name).into(),
            line,
            kind: trace.kinds.len(),
            duration: jobs.map(|job| job.duration).max().unwrap_or_default(),
            ..trace.jobs[last].clone()
        };
        trace.kinds.push(kind);
        trace.jobs[last] = whole;
        joined.extend(members.into_iter().filter(|&member| member != last));
    }
    trace.steps += joined.len();
    let jobs = mem::take(&mut trace.jobs).into_iter().enumerate();
    trace.jobs = jobs
        .filter_map(|(place, job)| (!joined.contains(&place)).then_some(job))
        .collect();
    trace.revise_kinds(|_| {});
    trace.drop_unused_kinds();
    Ok(())
}

fn kind_of_all(trace: &Trace, members: &[usize], anywhere: usize) -> offerwheel::Result<Kind> {
    let kinds = members.iter().map(|&member| trace.kind_of(member));
    let mut resources = Resources::new();
    let mut gang = Vec::new();
    for kind in kinds.clone() {
        resources = resources.checked_add(&kind.resources)?;
        let alone = (!kind.is_gang()).then(|| GangPart::new(kind.resources.clone(), 1));
        gang.extend(kind.gang.iter().cloned().chain(alone).map(|part| {
            let has_gpus = part.task.amount(GPUS) > Amount::ZERO;
            GangPart {
                constraints: Some(kind.constraints),
                gpu_choice: kind.terms.gpu_choice.clone().filter(|_| has_gpus),
                ..part
            }
        }));
    }
    let leader = trace.kind_of(members[0]);
    Ok(Kind {
        role: leader.role,
        resources,
        constraints: anywhere,
        terms: Terms {
            time_limit: kinds.map(|kind| kind.terms.time_limit).max().flatten(),
            components: Some(members.len() as u32),
            ..Terms::default()
        },
        preemptible: leader.preemptible,
        gang,
    })
}
