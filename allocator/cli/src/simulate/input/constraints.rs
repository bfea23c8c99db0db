//! The nodes that a job accepts, as in `model=T4|V100;zone!=west`.

use std::collections::BTreeSet;

use offerwheel::{Constraint, Constraints};

use crate::limits::MAX_CONSTRAINT_TESTS;
use crate::simulate::model::attribute_name;
use crate::text::fault::{Fault, Quoted};

/// Every test must pass; `|` separates the values that a test accepts or, after `!=`, rejects.
pub(super) fn parse_constraints(text: &str) -> Result<Constraints, Fault> {
    let mut groups = vec![Vec::new()];
    for test in text
        .split(';')
        .map(str::trim)
        .filter(|test| !test.is_empty())
    {
        let malformed = || {
            Fault::Unusable(format!(
                "{} is not `attribute=value` or `attribute!=value`",
                Quoted(test)
            ))
        };
        let (left, right) = test.split_once('=').ok_or_else(malformed)?;
        let attribute = attribute_name(left.trim_end_matches('!'));
        let values: BTreeSet<_> = right.split('|').map(str::trim).collect();
        if attribute.is_empty() || values.contains("") || right.starts_with('=') {
            return Err(malformed());
        }
        let equals = values
            .iter()
            .map(|&value| Constraint::equals(&attribute, value));
        let choices: Vec<Vec<_>> = if left.ends_with('!') {
            vec![equals.map(|test| !test).collect()]
        } else {
            equals.map(|test| vec![test]).collect()
        };
        if groups.len() * choices.len() * (groups[0].len() + choices[0].len())
            > MAX_CONSTRAINT_TESTS
        {
            return Err(Fault::Unusable(format!(
                "the constraints multiply out to more than the limit of {MAX_CONSTRAINT_TESTS} tests"
            )));
        }
        groups = groups
            .iter()
            .flat_map(|group| {
                choices
                    .iter()
                    .map(move |choice| [&group[..], choice].concat())
            })
            .collect();
    }
    Ok(Constraints::any_of(groups)?)
}
