//! Slurm's amounts: counts, memory, and lists of trackable and generic resources.

use std::collections::{BTreeMap, BTreeSet};

use offerwheel::{Amount, Resource, Resources};

use super::hostlist::split_outside;
use crate::text::fault::{Fault, Quoted};
use crate::text::number::{Numbers, split_unit};

/// A flag in the highest bit of a job's memory, which some versions of `sacct` print as part of the
/// amount.
const MEMORY_IS_PER_CPU: f64 = (1_u64 << 31) as f64;

/// What a job or a node has, as far as it is known.
#[derive(Debug, Default)]
pub(super) struct Tres {
    pub(super) cpus: Option<f64>,
    /// In MiB.
    pub(super) mem: Option<f64>,
    pub(super) nodes: Option<f64>,
    pub(super) gpus: Gres,
    pub(super) shards: Gres,
    /// The licences by name. A remote one is called `name@server`.
    pub(super) licences: BTreeMap<String, Amount>,
    /// The names of what is not simulated.
    pub(super) others: BTreeSet<String>,
}

/// A generic resource that may have types.
#[derive(Clone, Debug, Default)]
pub(super) struct Gres {
    pub(super) total: Option<f64>,
    pub(super) by_type: BTreeMap<String, f64>,
}

impl Gres {
    pub(super) fn untyped(&self) -> f64 {
        self.total.unwrap_or(0.0) - self.by_type.values().sum::<f64>()
    }

    fn add_of_type(&mut self, name: &str, count: f64) {
        *self.by_type.entry(name.to_owned()).or_default() += count;
    }
}

impl Tres {
    /// Reads `cpu=8,mem=62.50G,gres/gpu=2,gres/gpu:a100=2,node=1,license/matlab=1`.
    pub(super) fn parse(text: &str, numbers: &mut Numbers) -> Result<Self, Fault> {
        let mut tres = Self::default();
        for item in text
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
        {
            let (name, value) = (item.split_once('='))
                .ok_or_else(|| Fault::Unusable(format!("{} is not name=amount", Quoted(item))))?;
            let value = value.trim();
            match name.trim().to_ascii_lowercase().as_str() {
                "cpu" => tres.cpus = Some(count(value, numbers)?),
                "mem" => tres.mem = Some(memory(value, numbers)?),
                "node" => tres.nodes = Some(count(value, numbers)?),
                "gres/gpu" => tres.gpus.total = Some(count(value, numbers)?),
                "gres/shard" => tres.shards.total = Some(count(value, numbers)?),
                // These are costs and measurements.
                "billing" | "energy" | "gres/gpumem" | "gres/gpuutil" => {}
                name => {
                    if let Some(kind) = name.strip_prefix("gres/gpu:") {
                        tres.gpus.add_of_type(kind, count(value, numbers)?);
                    } else if let Some(kind) = name.strip_prefix("gres/shard:") {
                        tres.shards.add_of_type(kind, count(value, numbers)?);
                    } else if let Some(licence) = name.strip_prefix("license/") {
                        let amount = Amount::try_from(count(value, numbers)?)?;
                        tres.licences.insert(licence.to_owned(), amount);
                    } else {
                        tres.others.insert(name.to_owned());
                    }
                }
            }
        }
        // Where both are given, the plain count includes the typed ones.
        for gres in [&mut tres.gpus, &mut tres.shards] {
            let typed = gres.by_type.values().copied().reduce(|sum, it| sum + it);
            gres.total = gres.total.or(typed);
        }
        Ok(tres)
    }

    /// Reads `gpu:a100:4(S:0-1),shard:a100:16,nic:1`.
    pub(super) fn parse_gres(text: &str, numbers: &mut Numbers) -> Result<Self, Fault> {
        let mut tres = Self::default();
        for item in split_outside(&text.to_ascii_lowercase(), '(', ')') {
            let mut parts = Vec::from_iter(item.split('(').next().unwrap_or(item).split(':'));
            parts.retain(|part| !["", "no_consume"].contains(part));
            let is_count = |part: &mut &str| {
                split_unit(part).0.parse::<f64>().is_ok() && split_unit(part).1.len() <= 1
            };
            let amount = parts.pop_if(is_count).unwrap_or("1");
            match parts[..] {
                [] => {}
                [name @ ("gpu" | "shard"), ref kind @ ..] => {
                    let gres = match name {
                        "gpu" => &mut tres.gpus,
                        _ => &mut tres.shards,
                    };
                    let count = count(amount, numbers)?;
                    *gres.total.get_or_insert(0.0) += count;
                    match kind {
                        [] => {}
                        [kind] => gres.add_of_type(kind, count),
                        _ => {
                            let cause = format!("{} is not name:type:count", Quoted(item));
                            return Err(Fault::Unusable(cause));
                        }
                    }
                }
                [name, ..] => drop(tres.others.insert(format!("gres/{name}"))),
            }
        }
        Ok(tres)
    }

    pub(super) fn resources(&self) -> Result<Resources, Fault> {
        let amounts = [
            ("cpus", self.cpus),
            ("mem", self.mem),
            ("gpus", self.gpus.total),
        ];
        let items = (amounts.into_iter()).map(|(name, amount)| {
            Ok(Resource::scalar(
                name,
                Amount::try_from(amount.unwrap_or(0.0))?,
            ))
        });
        Ok(Resources::from_items(
            items.collect::<Result<Vec<_>, Fault>>()?,
        )?)
    }
}

/// Reads `12`, or `1.50K` for 1,536.
pub(super) fn count(text: &str, numbers: &mut Numbers) -> Result<f64, Fault> {
    scaled(text, 0, numbers).map(f64::round)
}

/// Reads an amount of memory in MiB, which is also what a bare number counts.
pub(super) fn memory(text: &str, numbers: &mut Numbers) -> Result<f64, Fault> {
    Ok((scaled(text, 2, numbers)? / 1024.0 / 1024.0).ceil())
}

/// A job's memory from `ReqMem`. Before Slurm 21.08 that ends in `c` for each cpu, or `n` for each node.
pub(super) fn requested_memory(
    text: &str,
    cpus: f64,
    nodes: f64,
    numbers: &mut Numbers,
) -> Result<f64, Fault> {
    let text = text.trim_end_matches('?').to_ascii_lowercase();
    let (each, times) = match (text.strip_suffix('c'), text.strip_suffix('n')) {
        (Some(each), _) => (each, cpus),
        (_, Some(each)) => (each, nodes),
        _ => (text.as_str(), 1.0),
    };
    Ok(match memory(each, numbers)? {
        flagged @ MEMORY_IS_PER_CPU.. => (flagged - MEMORY_IS_PER_CPU) * cpus,
        each => each * times,
    })
}

/// Slurm's units are powers of 1,024. A bare number has the power `bare`.
fn scaled(text: &str, bare: usize, numbers: &mut Numbers) -> Result<f64, Fault> {
    let (number, unit) = split_unit(text);
    let power = match unit {
        "" => Some(bare),
        _ => ["", "k", "m", "g", "t", "p"]
            .iter()
            .position(|it| it.eq_ignore_ascii_case(unit)),
    };
    let power =
        power.ok_or_else(|| Fault::Unusable(format!("{} is not an amount", Quoted(text))))?;
    // A spreadsheet leaves a number with a unit alone, so its decimal point says nothing about the
    // file's other numbers.
    let value = match unit {
        "" => numbers.read(number)?,
        _ => Numbers::default().read(number)?,
    };
    Ok(value * 1024_f64.powi(power as i32))
}
