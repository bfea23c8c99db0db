//! Putting a scenario together from the files named, and the built-in example for the rest.

use anyhow::bail;
use offerwheel::Attributes;

use super::args::Args;
use super::input::{Source, parse_cluster, read_jobs, read_nodes, read_policy};
use super::model::{Cluster, Node, Policy, Scenario, Trace};
use super::{backfill, gangs};

const EXAMPLE_JOBS: &[u8] = include_bytes!("../../example/jobs.csv");
const EXAMPLE_NODES: &[u8] = include_bytes!("../../example/nodes.csv");
const EXAMPLE_POLICY: &[u8] = include_bytes!("../../example/policy.toml");

pub(super) fn scenario(args: &Args) -> anyhow::Result<Scenario> {
    let mut policy = match (&args.policy, &args.jobs) {
        (Some(path), _) => read_policy(Source::open(path)?)?,
        (None, None) => read_policy(Source::new("the example's policy", EXAMPLE_POLICY)?)?,
        (None, Some(_)) => Policy::default(),
    };
    let jobs = match &args.jobs {
        Some(path) => Source::open(path)?,
        None => Source::new("the example's jobs", EXAMPLE_JOBS)?,
    };
    let mut trace = read_jobs(jobs, args.role_by.as_deref())?;
    if args.burst {
        trace.burst();
    }
    if args.backfill {
        backfill::turn_on(&mut trace, &mut policy)?;
    } else {
        backfill::turn_off(&mut trace);
    }
    let cluster = Cluster::new(nodes(args, &trace)?)?;
    gangs::form(&mut trace, &cluster, policy.config.selected_rules())?;
    Ok(Scenario {
        trace,
        cluster,
        policy,
    })
}

fn nodes(args: &Args, trace: &Trace) -> anyhow::Result<Vec<Node>> {
    if let Some(path) = &args.nodes {
        return read_nodes(Source::open(path)?);
    }
    if !args.cluster.is_empty() {
        return parse_cluster(&args.cluster);
    }
    match (&args.jobs, &trace.machine) {
        (None, _) => read_nodes(Source::new("the example's nodes", EXAMPLE_NODES)?),
        (Some(_), Some(machine)) => Ok(vec![Node {
            name: "machine".into(),
            resources: machine.clone(),
            attributes: Attributes::default(),
        }]),
        (Some(path), None) => bail!(
            "{} does not say what it ran on; add --nodes FILE or --cluster '4*cpus:8;mem:32Gi'",
            path.display()
        ),
    }
}
