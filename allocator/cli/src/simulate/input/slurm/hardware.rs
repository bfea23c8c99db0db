//! What jobs can have of a node.

use std::collections::BTreeSet;

use super::hostlist::expand;
use super::records::Record;
use super::tres::{self, Tres};
use crate::simulate::model::GpuGroup;
use crate::text::fault::{Fault, Quoted};
use crate::text::number::Numbers;

pub(super) fn tres_of(record: &Record) -> Result<Tres, Fault> {
    let gres = strictly(record.get(&["gres"]).unwrap_or_default(), Tres::parse_gres);
    let kept_memory = count(record, &["memspeclimit"])?.unwrap_or(0.0);
    Ok(Tres {
        cpus: Some(cpus_of(record)?),
        // Slurm's default of 1 MiB means that nobody has said.
        mem: count(record, &["realmemory"])?
            .filter(|&it| it > 1.0)
            .map(|it| left_for_jobs(it, kept_memory, "MiB"))
            .transpose()?,
        ..gres.map_err(|fault| fault.in_column("gres"))?
    })
}

/// Shards are spread evenly over the gpus of their type, or over all if they have none.
pub(super) fn gpus_of(Tres { gpus, shards, .. }: &Tres) -> Result<Vec<GpuGroup>, Fault> {
    let all = gpus.total.unwrap_or(0.0);
    let typed = gpus.by_type.iter().map(|(name, &count)| (&**name, count));
    let groups = typed.chain([("", gpus.untyped())]);
    let groups = groups
        .filter(|&(_, count)| count > 0.0)
        .map(|(name, count)| {
            let own = shards.by_type.get(name).map_or(0.0, |own| own / count);
            let each = own + shards.untyped() / all;
            Ok(GpuGroup::new(name, count as u64, each.ceil() as u64)?)
        });
    groups.collect()
}

fn cpus_of(record: &Record) -> Result<f64, Fault> {
    if let Some(cpus) = count(record, &["cpuefctv"])? {
        return Ok(cpus);
    }
    let factor = |key| count(record, &[key]).map(|it| it.unwrap_or(1.0));
    let boards = factor("boards")?;
    let threads = factor("threadspercore")?;
    let on_boards = count(record, &["socketsperboard"])?.map(|each| each * boards);
    let sockets = on_boards.or(count(record, &["sockets"])?);
    let cores = sockets.unwrap_or(boards) * factor("corespersocket")?;
    let cpus = count(record, &["cpus", "cputot"])?.unwrap_or(cores * threads);

    // A site that schedules whole cores gives their number as the node's cpus.
    let counts_cores = sockets.is_some() && cpus <= cores;
    let in_a_core = if counts_cores { 1.0 } else { threads };
    let kept_cores = match count(record, &["corespeccount"])? {
        Some(cores) if cores > 0.0 => cores,
        _ => listed_cores(record, in_a_core).map_err(|fault| fault.in_column("cpuspeclist"))?,
    };
    left_for_jobs(cpus, kept_cores * in_a_core, "cpus")
}

fn left_for_jobs(all: f64, kept: f64, unit: &str) -> Result<f64, Fault> {
    if kept > all {
        let cause = format!("the node keeps {kept} {unit} for the system, but has only {all}");
        return Err(Fault::Fatal(cause));
    }
    Ok(all - kept)
}

/// Counts the cores that `CpuSpecList` keeps for the system. Keeping one cpu of a core keeps the
/// whole core.
fn listed_cores(record: &Record, cpus_in_a_core: f64) -> Result<f64, Fault> {
    let Some(list) = record.get(&["cpuspeclist"]) else {
        return Ok(0.0);
    };
    let cores = expand(&format!("[{list}]")).ok().and_then(|cpus| {
        let core_of = |cpu: &String| Some((cpu.parse::<f64>().ok()? / cpus_in_a_core) as u64);
        cpus.iter().map(core_of).collect::<Option<BTreeSet<_>>>()
    });
    let not_a_list = || Fault::Fatal(format!("{} is not a list such as 0-3,8", Quoted(list)));
    Ok(cores.ok_or_else(not_a_list)?.len() as f64)
}

fn count(record: &Record, keys: &[&str]) -> Result<Option<f64>, Fault> {
    let read = |text| strictly(text, tres::count).map_err(|fault| fault.in_column(keys[0]));
    record.get(keys).map(read).transpose()
}

/// Reads a number, and refuses one such as `64,000` that has two meanings. A node has only whole
/// numbers, so the rest of the file cannot settle it.
fn strictly<T>(text: &str, read: fn(&str, &mut Numbers) -> Result<T, Fault>) -> Result<T, Fault> {
    let mut numbers = Numbers::default();
    let value = read(text, &mut numbers)?;
    (numbers.doubt(false)).map_or(Ok(value), |(_, cause)| Err(Fault::Fatal(cause)))
}
