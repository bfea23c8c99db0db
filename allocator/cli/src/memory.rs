//! `offerwheel memory`: what a container or a process tree uses.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ArgGroup;
use offerwheel_memory::{Cgroup, CgroupVersion, ProcessTree, Usage};
use serde_json::{Value, json};

use crate::terminal;

/// Show the memory use of a container or a process tree
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("subject").required(true))]
pub(crate) struct MemoryArgs {
    /// The directory of a memory cgroup, v1 or v2
    #[arg(long, value_name = "DIR", group = "subject")]
    cgroup: Option<PathBuf>,
    /// A process, with all its descendants; shared pages count once
    #[arg(long, group = "subject")]
    pid: Option<u32>,
    /// Print one JSON object, in bytes
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  offerwheel memory --cgroup /sys/fs/cgroup/system.slice/job.service
  offerwheel memory --pid 4242 --json

A value that the kernel does not give is left out, and so is a limit where there is none.";

pub(crate) fn run(args: &MemoryArgs) -> Result<ExitCode> {
    let report = match (&args.cgroup, args.pid) {
        (Some(dir), _) => Report::of_cgroup(&Cgroup::open(dir)?)?,
        (None, Some(pid)) => Report::of_process_tree(pid)?,
        (None, None) => unreachable!("clap requires one of the two"),
    };
    let mut output = io::stdout().lock();
    if args.json {
        writeln!(output, "{}", report.into_json())?;
    } else {
        report.write_table(&mut output)?;
    }
    Ok(ExitCode::SUCCESS)
}

struct Report {
    title: String,
    /// What the title says, as a JSON object.
    source: Value,
    usage: Usage,
}

impl Report {
    fn of_cgroup(cgroup: &Cgroup) -> Result<Self> {
        let version = if cgroup.version() == CgroupVersion::V1 {
            1
        } else {
            2
        };
        Ok(Self {
            title: format!("cgroup v{version} at {}", cgroup.dir().display()),
            source: json!({"cgroup_version": version}),
            usage: cgroup.usage()?,
        })
    }

    fn of_process_tree(pid: u32) -> Result<Self> {
        let tree = ProcessTree::new(pid).measure()?;
        if tree.unreadable > 0 {
            let count = tree.unreadable;
            terminal::note(format_args!(
                "warning: processes left out as unreadable: {count}"
            ));
        }
        Ok(Self {
            title: format!(
                "process {pid} and its descendants, {} in all",
                tree.processes
            ),
            source: json!({"processes": tree.processes, "unreadable_processes": tree.unreadable}),
            usage: tree.usage,
        })
    }

    fn into_json(self) -> Value {
        let mut object = self.source;
        for (name, bytes) in self.usage.iter() {
            object[name] = bytes.into();
        }
        object
    }

    fn write_table(&self, output: &mut impl Write) -> io::Result<()> {
        writeln!(output, "{}", terminal::safe(&self.title))?;
        for (name, bytes) in self.usage.iter() {
            let mib = bytes as f64 / f64::from(1 << 20);
            writeln!(output, "{name:<22} {bytes:>15} {mib:>11.1} MiB")?;
        }
        Ok(())
    }
}
