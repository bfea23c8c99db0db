//! Slurm's licences: a job needs those that the policy's pool has, and goes without the others.

use std::collections::BTreeSet;
use std::mem;

use offerwheel::{Quantities, Resource, Resources};

use super::model::{MAX_NAMED, Trace};

/// Moves each job's licences among its resources, under the names that the pool has for them.
pub(super) fn match_up(trace: &mut Trace, pool: &Quantities) -> offerwheel::Result<()> {
    if (trace.kinds.iter()).all(|kind| kind.terms.licences.is_empty()) {
        return Ok(());
    }
    let mut unknown = BTreeSet::new();
    for kind in &mut trace.kinds {
        let mut items = Vec::from_iter(kind.resources.iter().cloned());
        for (licence, amount) in mem::take(&mut kind.terms.licences) {
            match (pool.iter()).find(|(name, _)| name.eq_ignore_ascii_case(&licence)) {
                Some((name, _)) => items.push(Resource::scalar(name, amount)),
                None => drop(unknown.insert(licence)),
            }
        }
        kind.resources = Resources::from_items(items)?;
    }
    // Kinds that differed only in unknown licences are one now.
    trace.revise_kinds(|_| {});
    if !unknown.is_empty() {
        let names = Vec::from_iter(unknown.into_iter().take(MAX_NAMED)).join(", ");
        trace.notes.push(format!(
            "jobs go without the licences that the policy's pool lacks: {names}"
        ));
    }
    Ok(())
}
