//! Slurm's lists of host names, such as `gpu[01-04,07],login`.

use offerwheel::limits::MAX_NAME_BYTES;

use crate::limits::MAX_NODES;
use crate::text::fault::{Fault, Quoted};

pub(super) fn expand(list: &str) -> Result<Vec<String>, Fault> {
    let mut names = Vec::new();
    for pattern in split_outside(list, '[', ']') {
        expand_one(pattern, &mut names).ok_or_else(|| {
            let list = Quoted(list);
            Fault::Fatal(format!(
                "{list} is not a list such as gpu[01-04],login, of at most {MAX_NODES} nodes"
            ))
        })?;
    }
    Ok(names)
}

/// The items of a list, without splitting at the commas inside brackets.
pub(super) fn split_outside(list: &str, open: char, close: char) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let items = list.split(move |character| {
        is_inside = character == open || (is_inside && character != close);
        character == ',' && !is_inside
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}

fn expand_one(mut pattern: &str, all: &mut Vec<String>) -> Option<()> {
    let mut names = vec![String::new()];
    while let Some((before, rest)) = pattern.split_once('[') {
        let (ranges, after) = rest.split_once(']')?;
        let numbers = numbers(ranges, (MAX_NODES - all.len()) / names.len())?;
        if names[0].len() + before.len() > MAX_NAME_BYTES {
            return None;
        }
        let longer = names
            .iter()
            .flat_map(|name| numbers.iter().map(move |it| format!("{name}{before}{it}")));
        names = longer.collect();
        pattern = after;
    }
    let is_sound = !pattern.contains(']') && names[0].len() + pattern.len() <= MAX_NAME_BYTES;
    (is_sound && all.len() + names.len() <= MAX_NODES)
        .then(|| all.extend(names.into_iter().map(|name| name + pattern)))
}

/// Expands ranges such as `08-10,12`. Each number is padded to the width of the first in its range.
fn numbers(ranges: &str, at_most: usize) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = Some(first.len()).filter(|&width| width <= 20)?;
        let first: u64 = first.parse().ok()?;
        let last: u64 = last.parse().ok()?;
        if last.checked_sub(first)? >= (at_most - numbers.len()) as u64 {
            return None;
        }
        numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
    }
    Some(numbers)
}
