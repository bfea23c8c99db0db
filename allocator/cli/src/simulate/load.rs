//! Putting a scenario together from the files named, and the built-in example for the rest.

use std::path::PathBuf;

use anyhow::bail;
use offerwheel::{Amount, Attributes, Resources};

use super::args::SimulateArgs;
use super::input::{
    Source, parse_cluster, read_jobs, read_nodes, read_nodes_with_notes, read_policy,
};
use super::model::{Cluster, Kind, Node, Scenario, Trace};
use super::{backfill, gangs, gpus, heterogeneous, labels, licences};
use crate::policy::Policy;

const EXAMPLE_JOBS: &[u8] = include_bytes!("../../example/jobs.csv");
const EXAMPLE_NODES: &[u8] = include_bytes!("../../example/nodes.csv");
const EXAMPLE_POLICY: &[u8] = include_bytes!("../../example/policy.toml");

/// The trace and the cluster, on which every policy is tried.
#[derive(Clone)]
pub(super) struct Site {
    trace: Trace,
    cluster: Cluster,
}

/// The run's own policy, and those to compare with it.
pub(super) fn policies(args: &SimulateArgs) -> anyhow::Result<(Policy, Vec<Policy>)> {
    let read = |path: &PathBuf| read_policy(Source::open(path)?);
    let own = match (&args.policy, &args.jobs) {
        (Some(path), _) => read(path)?,
        (None, None) => example_policy()?,
        (None, Some(_)) => Policy::default(),
    };
    Ok((
        own,
        args.compare.iter().map(read).collect::<Result<_, _>>()?,
    ))
}

impl Site {
    pub(super) fn read(args: &SimulateArgs) -> anyhow::Result<Self> {
        let jobs = match &args.jobs {
            Some(path) => Source::open(path)?.with_columns(&args.columns),
            None => Source::new("the example's jobs", EXAMPLE_JOBS)?,
        };
        let mut trace = read_jobs(jobs, args.role_by.as_deref())?;
        if args.burst {
            trace.burst();
        }
        let cluster = Cluster::new(nodes(args, &mut trace)?)?;
        labels::match_up(&mut trace, &cluster);
        gpus::match_up(&mut trace, &cluster)?;
        drop_unscheduled_memory(&mut trace, &cluster);
        Ok(Self { trace, cluster })
    }

    pub(super) fn under(self, mut policy: Policy, args: &SimulateArgs) -> anyhow::Result<Scenario> {
        let Self { mut trace, cluster } = self;
        let cluster = cluster.with_pool(policy.pool.clone().unwrap_or_default())?;
        licences::match_up(&mut trace, &cluster.pool)?;
        policy.method = policy.method.or(&args.method());
        gpus::apply_device_names(&mut trace, &policy);
        if !policy.method.backfills() {
            backfill::turn_off(&mut trace);
        }
        if policy.method.takes_plain_offers() && trace.kinds.iter().any(|kind| !kind.preemptible) {
            trace
                .notes
                .push("the column preemptible has no effect on plain offers".into());
            trace.revise_kinds(|kind| kind.preemptible = true);
        }
        gangs::form(&mut trace, &cluster)?;
        heterogeneous::join(&mut trace)?;
        if policy.method.backfills() {
            backfill::turn_on(&mut trace);
        }
        Ok(Scenario {
            trace,
            cluster,
            policy,
        })
    }
}

fn example_nodes() -> anyhow::Result<Vec<Node>> {
    read_nodes(Source::new("the example's nodes", EXAMPLE_NODES)?)
}

fn example_policy() -> anyhow::Result<Policy> {
    read_policy(Source::new("the example's policy", EXAMPLE_POLICY)?)
}

fn nodes(args: &SimulateArgs, trace: &mut Trace) -> anyhow::Result<Vec<Node>> {
    if let Some(path) = &args.nodes {
        return read_nodes_with_notes(Source::open(path)?, &mut trace.notes);
    }
    if !args.cluster.is_empty() {
        return parse_cluster(&args.cluster);
    }
    match (&args.jobs, &trace.machine) {
        (None, _) => example_nodes(),
        (Some(_), Some(machine)) => Ok(vec![Node {
            name: "machine".into(),
            resources: machine.clone(),
            attributes: Attributes::default(),
            gpus: Vec::new(),
        }]),
        (Some(path), None) => bail!(
            "{} does not say what it ran on; add --nodes FILE or --cluster '4*cpus:8;mem:32Gi'",
            path.display()
        ),
    }
}

/// Leaves out memory that the jobs can do without, if no node has any.
fn drop_unscheduled_memory(trace: &mut Trace, cluster: &Cluster) {
    let has_memory = |kind: &Kind| kind.resources.amount("mem") > Amount::ZERO;
    if trace.is_from_slurm
        && cluster.names().all(|name| name != "mem")
        && trace.kinds.iter().any(has_memory)
    {
        trace
            .notes
            .push("no node has mem, so the jobs' memory is left out".into());
        trace.revise_kinds(|kind| {
            let others = kind.resources.iter().filter(|item| item.name() != "mem");
            let others = Resources::from_items(others.cloned()).ok();
            kind.resources = others
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| kind.resources.clone());
        });
    }
}
