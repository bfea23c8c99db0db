//! The command line of `simulate`.

use std::path::PathBuf;

use clap::error::ErrorKind;
use offerwheel::Quantities;

use crate::limits::MAX_COMPARED;
use crate::policy::{Hold, Method, StyleName};
use crate::text::resources::parse_quantities;

/// Run a job trace through the allocator in virtual time
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct SimulateArgs {
    /// The trace: the output of sacct --parsable2, a job table, Alibaba's pod list or the Standard
    /// Workload Format, plain or gzipped; - for standard input [default: a built-in example]
    #[arg(long, value_name = "FILE")]
    pub(super) jobs: Option<PathBuf>,

    /// The names of the trace's columns, if it has no header
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', requires = "jobs")]
    pub(super) columns: Vec<String>,

    /// The cluster, as the output of scontrol show nodes, a slurm.conf or a table of nodes
    #[arg(long, value_name = "FILE", conflicts_with = "cluster")]
    pub(super) nodes: Option<PathBuf>,

    /// The cluster, as a number of equal nodes; repeat it for more kinds
    #[arg(long, value_name = "COUNT*RESOURCES")]
    pub(super) cluster: Vec<String>,

    /// The columns that make up each job's role [default: account/user, role, qos or user, by
    /// format]
    #[arg(long, value_name = "COLUMN[/COLUMN]")]
    pub(super) role_by: Option<String>,

    /// Weights, quota and the allocator's settings
    #[arg(long, value_name = "FILE.toml")]
    pub(super) policy: Option<PathBuf>,

    /// Also run this policy, and show who gains and who pays; repeat it for more
    #[arg(long, value_name = "FILE.toml")]
    pub(super) compare: Vec<PathBuf>,

    /// Submit every job at the start
    #[arg(long)]
    pub(super) burst: bool,

    /// How frameworks get resources [default: requests]
    #[arg(long, value_enum)]
    style: Option<StyleName>,

    /// Book a start at once for a job that does not fit, not after a day's wait: for any job, or
    /// for those of at least this size
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "")]
    #[arg(value_parser = parse_quantities)]
    hold: Option<Quantities>,

    /// Book starts at once, one at a time, going by the jobs' time limits and not by guesses
    #[arg(long)]
    backfill: bool,

    /// End and requeue the jobs that the allocator's reclaim advice names
    #[arg(long)]
    preempt: bool,

    /// Print the results as JSON
    #[arg(long)]
    pub(super) json: bool,

    /// Also write the results, with charts, as one HTML file
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,

    /// Also write each task's node, devices and times, as lines of JSON
    #[arg(long, value_name = "FILE.jsonl")]
    pub(super) placements: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  offerwheel simulate --report example.html
  offerwheel simulate --jobs jobs.csv --cluster '4*cpus:8;mem:32Gi' --policy policy.toml
  offerwheel simulate --jobs pods.csv --nodes nodes.csv --role-by qos --burst --json
  offerwheel simulate --jobs trace.swf.gz --role-by group/user --backfill
  offerwheel simulate --jobs sacct.log --nodes slurm.conf --backfill --compare policy.toml";

impl SimulateArgs {
    pub(super) fn check(&self) -> Result<(), clap::Error> {
        if self.method().contradicts_itself() {
            return Err(clap::Error::raw(
                ErrorKind::ArgumentConflict,
                "--backfill, --hold and --preempt work on requests, so not with '--style offers'\n",
            ));
        }
        if self.compare.len() > MAX_COMPARED {
            let message = format!("--compare takes at most {MAX_COMPARED} policies\n");
            return Err(clap::Error::raw(ErrorKind::TooManyValues, message));
        }
        Ok(())
    }

    pub(super) fn method(&self) -> Method {
        Method {
            style: self.style,
            hold: self.hold.clone().map(Hold::From),
            backfill: self.backfill.then_some(true),
            preempt: self.preempt.then_some(true),
        }
    }
}
