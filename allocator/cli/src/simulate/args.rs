//! The command line of `simulate`.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::error::ErrorKind;
use offerwheel::Quantities;

use super::engine::Style;
use super::input::parse_quantities;

/// Run a job trace through the allocator in virtual time
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The trace: a job table, Alibaba's pod list or the Standard Workload Format, plain or
    /// gzipped; - for standard input [default: a built-in example]
    #[arg(long, value_name = "FILE")]
    pub(super) jobs: Option<PathBuf>,

    /// The cluster, as a table of nodes
    #[arg(long, value_name = "FILE", conflicts_with = "cluster")]
    pub(super) nodes: Option<PathBuf>,

    /// The cluster, as a number of equal nodes; repeat it for more kinds
    #[arg(long, value_name = "COUNT*RESOURCES")]
    pub(super) cluster: Vec<String>,

    /// The columns that make up each job's role [default: role, qos or user, by format]
    #[arg(long, value_name = "COLUMN[/COLUMN]")]
    pub(super) role_by: Option<String>,

    /// Weights, quota and the allocator's settings
    #[arg(long, value_name = "FILE.toml")]
    pub(super) policy: Option<PathBuf>,

    /// Submit every job at the start
    #[arg(long)]
    pub(super) burst: bool,

    /// How frameworks get resources [default: offers, or requests with gangs, --hold,
    /// --backfill or --preempt]
    #[arg(long, value_enum)]
    style: Option<StyleName>,

    /// Keep what comes free for a job that does not fit: for any job, or for those of at least
    /// this size
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "")]
    #[arg(value_parser = parse_quantities)]
    hold: Option<Quantities>,

    /// Book a start for a job that does not fit, going by the jobs' time limits, and run others
    /// in the meantime
    #[arg(long)]
    pub(super) backfill: bool,

    /// End and requeue the jobs that the allocator's reclaim advice names
    #[arg(long)]
    preempt: bool,

    /// Print the results as JSON
    #[arg(long)]
    pub(super) json: bool,

    /// Also write the results, with charts, as one HTML file
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum StyleName {
    /// They are offered whole nodes, and decline what they cannot use
    Offers,
    /// They ask for what their jobs need
    Requests,
}

const EXAMPLES: &str = "\
Examples:
  offerwheel simulate --report example.html
  offerwheel simulate --jobs jobs.csv --cluster '4*cpus:8;mem:32Gi' --policy policy.toml
  offerwheel simulate --jobs pods.csv --nodes nodes.csv --role-by qos --burst --json
  offerwheel simulate --jobs trace.swf.gz --role-by group/user --backfill";

impl Args {
    pub(super) fn check(&self) -> Result<(), clap::Error> {
        if self.style == Some(StyleName::Offers) && self.needs_requests() {
            return Err(clap::Error::raw(
                ErrorKind::ArgumentConflict,
                "--backfill, --hold and --preempt work on requests, so not with '--style offers'\n",
            ));
        }
        Ok(())
    }

    pub(super) fn style(&self, has_gangs: bool) -> Style {
        match self.style {
            Some(StyleName::Offers) => Style::Offers,
            None if !has_gangs && !self.needs_requests() => Style::Offers,
            _ => Style::Requests {
                hold_from: (self.hold.clone()).or_else(|| self.backfill.then(Quantities::default)),
                backfill: self.backfill,
                preempt: self.preempt,
            },
        }
    }

    fn needs_requests(&self) -> bool {
        self.hold.is_some() || self.backfill || self.preempt
    }
}
