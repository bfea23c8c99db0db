//! Where each task ran, as lines of JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::json;

use crate::simulate::engine::Outcome;
use crate::simulate::model::Scenario;
use crate::terminal::safe_json;

pub(in crate::simulate) fn write_placements(
    path: &Path,
    Scenario { trace, cluster, .. }: &Scenario,
    outcome: &Outcome,
) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    for placement in &outcome.placements {
        let run = &outcome.runs[placement.run];
        let job = &trace.jobs[run.job];
        let line = json!({
            "job": job.name,
            "line": job.line,
            "role": trace.roles[trace.kind_of(run.job).role].as_str(),
            "node": cluster.nodes[placement.node].name,
            "resources": placement.resources.to_string(),
            "devices": BTreeMap::from_iter(placement.devices.iter()),
            "start_seconds": run.start.elapsed as f64 / 1000.0,
            "end_seconds": run.end.elapsed as f64 / 1000.0,
            "preempted": run.preempted,
        });
        writeln!(out, "{}", safe_json(&line.to_string()))?;
    }
    out.flush()
}
