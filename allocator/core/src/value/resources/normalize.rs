//! Turns any list of items into the one form that `Resources` keeps.

use std::collections::BTreeSet;
use std::sync::Arc;

use smallvec::SmallVec;

use super::item::Resource;
use super::spans::Spans;
use super::value::Value;
use crate::value::error::{Result, bail, ensure_at_most};
use crate::value::limits::MAX_RESOURCE_ITEMS;

/// Four covers the usual agent (cpus, mem, disk, ports) in a single allocation.
pub(super) type Items = SmallVec<[Resource; 4]>;

/// Sorts items that have each been checked, adds up those of one kind, and drops empty ones.
pub(super) fn normalize(mut items: Items) -> Result<Items> {
    items.retain(|item| !item.value.is_empty());
    items.sort_by(Resource::cmp_kind);
    check_types(&items)?;
    check_named_once(&items)?;
    let sums = items
        .chunk_by(Resource::same_kind)
        .map(sum)
        .collect::<Result<Items>>()?;
    ensure_at_most(sums.len(), MAX_RESOURCE_ITEMS, "resources in one value")?;
    Ok(sums)
}

fn check_types(sorted: &[Resource]) -> Result<()> {
    for pair in sorted.windows(2) {
        let one = pair[0].value_type();
        let other = pair[1].value_type();
        if pair[0].name == pair[1].name && one != other {
            bail!(
                TypeMismatch,
                "{} is given both as {one} and as {other}",
                pair[0].name
            );
        }
    }
    Ok(())
}

fn check_named_once(items: &[Resource]) -> Result<()> {
    let mut seen = BTreeSet::new();
    for item in items.iter().filter(|item| item.is_indivisible()) {
        // Each role names its volumes as it likes.
        let names = [
            ("mount", None, item.mount_root()),
            ("volume", item.owner(), item.volume_id()),
        ];
        for (what, owner, id) in names {
            if let Some(id) = id.filter(|&id| !seen.insert((what, owner, id))) {
                bail!(InvalidResources, "the {what} {id} is named twice");
            }
        }
    }
    Ok(())
}

fn sum(same_kind: &[Resource]) -> Result<Resource> {
    let mut sum = same_kind[0].clone();
    if let Value::Ranges(spans) = &mut sum.value {
        // The ranges are merged in one go, since merging pair by pair would be quadratic.
        let all = same_kind.iter().filter_map(Resource::as_ranges).flatten();
        *spans = Arc::new(Spans::merged(all.map(|range| range.into_inner())));
    } else {
        same_kind[1..]
            .iter()
            .for_each(|item| sum.value.add(&item.value));
    }
    if same_kind.len() > 1 {
        sum.check()?;
    }
    Ok(sum)
}
