//! Records of values, with those that repeat kept once.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::save::record::{self, Ref};
use crate::spec::{Origin, Window};
use crate::value::{
    Constraint, Constraints, Handle, Key, Name, Names, Quantities, Resource, Resources, Slot, Span,
    Test,
};

/// Numbers the values that records share.
#[derive(Default)]
pub(crate) struct Interners<'a> {
    pub(super) resources: Interner<'a, Resources>,
    pub(super) constraints: Interner<'a, Constraints>,
    pub(super) names: Interner<'a, Names>,
    pub(super) groups: Interner<'a, Key>,
    pub(super) origins: Interner<'a, Origin>,
}

/// Distinct values, in the order that they were met.
pub(super) struct Interner<'a, T> {
    values: Vec<&'a T>,
    positions: HashMap<&'a T, Ref>,
    last: Ref,
}

impl<'a, T: Eq + Hash> Interner<'a, T> {
    pub(super) fn add(&mut self, value: &'a T) -> Ref {
        // Neighbours tend to be equal, and comparing is much quicker than hashing.
        if self.values.get(self.last as usize) != Some(&value) {
            self.last = *self.positions.entry(value).or_insert_with(|| {
                self.values.push(value);
                self.values.len() as Ref - 1
            });
        }
        self.last
    }

    fn into_records<R>(self, record: impl FnMut(&'a T) -> R) -> Vec<R> {
        self.values.into_iter().map(record).collect()
    }
}

impl<T> Default for Interner<'_, T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            positions: HashMap::new(),
            last: 0,
        }
    }
}

impl<'a> Interners<'a> {
    pub(in crate::save) fn into_record(mut self) -> record::Shared<'a> {
        // Origins come first, since they add to the resources.
        let origins = self.origins.into_records(|origin| {
            let Origin {
                request,
                part,
                priority,
                duration,
                preemptible,
                alternative,
                shape,
                split,
            } = origin;
            record::Origin {
                request: request.into(),
                part: part.as_ref().map(Into::into),
                priority: *priority,
                preemptible: *preemptible,
                alternative: *alternative,
                duration: duration.map(Span::as_millis),
                shape: self.resources.add(shape),
                pooled: split.pooled.iter().map(Resource::name).collect(),
            }
        });
        record::Shared {
            resources: (self.resources)
                .into_records(|resources| resources.iter().map(item).collect()),
            constraints: self.constraints.into_records(|constraints| {
                let groups = constraints.groups().iter();
                groups
                    .map(|group| group.iter().map(constraint).collect())
                    .collect()
            }),
            names: self.names.into_records(|names| names.iter().collect()),
            groups: self.groups.into_records(Into::into),
            origins,
        }
    }
}

pub(super) fn quantities(quantities: &Quantities) -> record::Quantities<'_> {
    let entries = quantities.entries();
    entries
        .map(|(name, amount)| (name.as_str(), amount))
        .collect()
}

pub(super) fn names(names: &[Name]) -> Vec<&str> {
    names.iter().map(Name::as_str).collect()
}

fn item(item: &Resource) -> record::Item<'_> {
    let value = match (item.as_ranges(), item.as_set()) {
        (Some(ranges), _) => {
            record::Value::Ranges(ranges.map(|range| range.into_inner()).collect())
        }
        (_, Some(items)) => record::Value::Set(items.collect()),
        _ => record::Value::Scalar(item.amount().as_thousandths()),
    };
    let reservations = item.reservations().iter();
    record::Item {
        name: item.name(),
        value,
        reservations: reservations
            .map(|each| (each.role().as_str(), each.label()))
            .collect(),
        disk: (item.path_root().map(record::Disk::Path))
            .or(item.mount_root().map(record::Disk::Mount)),
        volume: item.volume_id(),
        shared: item.is_shared(),
        revocable: item.is_revocable(),
    }
}

fn constraint(
    Constraint {
        attribute,
        test,
        negated,
    }: &Constraint,
) -> record::Constraint<'_> {
    record::Constraint {
        attribute,
        test: match test {
            Test::Exists => record::Test::Exists,
            Test::Equals(value) => record::Test::Equals(value),
            Test::Matches(pattern) => record::Test::Matches(pattern.as_given()),
        },
        negated: *negated,
    }
}

impl<'a> From<&'a Key> for record::Key<'a> {
    fn from(key: &'a Key) -> Self {
        let text = || Self::Text(key.as_text().unwrap_or_default());
        key.as_number().map_or_else(text, Self::Number)
    }
}

impl<S: Slot> From<Handle<S>> for record::Id {
    fn from(handle: Handle<S>) -> Self {
        Self {
            stamp: handle.stamp.get(),
            slot: handle.slot.key(),
        }
    }
}

impl From<Window> for record::Window {
    fn from(window: Window) -> Self {
        Self {
            start: window.start().as_millis(),
            duration: window.duration(),
        }
    }
}
