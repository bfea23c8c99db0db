//! Values from their records.

use std::sync::Arc;
use std::time::Duration;

use crate::save::Required;
use crate::save::record::{self, Ref};
use crate::spec::{Origin, Window};
use crate::value::{
    Amount, Constraint, Constraints, Handle, Key, Names, Quantities, Reservation, Resource,
    Resources, Result, Slot, Span, Split, Time,
};

/// The values that records share. Each is made once, so its users share it in memory too.
pub(crate) struct Values {
    pub(super) resources: SharedList<Resources>,
    pub(super) constraints: SharedList<Constraints>,
    pub(super) names: SharedList<Names>,
    pub(super) groups: SharedList<Key>,
    pub(super) origins: SharedList<Arc<Origin>>,
}

pub(super) struct SharedList<T>(Vec<T>);

impl<T: Clone> SharedList<T> {
    fn read<R>(records: Vec<R>, read: impl FnMut(R) -> Result<T>) -> Result<Self> {
        all(records, read).map(Self)
    }

    pub(super) fn get(&self, at: Ref) -> Result<T> {
        self.0
            .get(at as usize)
            .cloned()
            .or_flaw("a shared value is missing")
    }
}

impl SharedList<Resources> {
    pub(super) fn get_some(&self, at: Ref) -> Result<Resources> {
        let resources = self.get(at)?;
        (!resources.is_empty()).or_flaw("a task, an offer or a filter has no resources")?;
        Ok(resources)
    }
}

impl Values {
    pub(in crate::save) fn read(shared: record::Shared<'_>) -> Result<Self> {
        let resources = SharedList::read(shared.resources, |items| {
            Resources::from_saved_items(all(items, item)?)
        })?;
        let origins = SharedList::read(shared.origins, |origin| {
            let shape = resources.get_some(origin.shape)?;
            Ok(Arc::new(Origin {
                request: key(origin.request)?,
                part: origin.part.map(key).transpose()?,
                priority: origin.priority,
                preemptible: origin.preemptible,
                alternative: origin.alternative,
                duration: origin.duration.map(span).transpose()?,
                split: split(&shape, &origin.pooled)?,
                shape,
            }))
        })?;
        Ok(Self {
            resources,
            constraints: SharedList::read(shared.constraints, |groups| {
                Constraints::any_of(all(groups, |group| all(group, constraint))?)
            })?,
            names: SharedList::read(shared.names, |names| {
                let names = Names::new(names);
                names.check("taint").map(|()| names)
            })?,
            groups: SharedList::read(shared.groups, key)?,
            origins,
        })
    }
}

/// Reads a list, into just as much memory as it needs.
pub(super) fn all<R, T>(records: Vec<R>, mut read: impl FnMut(R) -> Result<T>) -> Result<Vec<T>> {
    let mut values = Vec::with_capacity(records.len());
    for record in records {
        values.push(read(record)?);
    }
    Ok(values)
}

pub(super) fn key(record: record::Key<'_>) -> Result<Key> {
    let key = match record {
        record::Key::Number(number) => Key::from(number),
        record::Key::Text(text) => Key::from(text),
    };
    key.check().map(|()| key)
}

pub(super) fn span(millis: u64) -> Result<Span> {
    let span = Span::from(Duration::from_millis(millis));
    span.check().map(|()| span)
}

pub(super) fn quantities(record: record::Quantities<'_>) -> Result<Quantities> {
    record
        .into_iter()
        .try_fold(Quantities::new(), |sum, (name, amount)| {
            sum.with(name, Amount::from_thousandths(amount))
        })
}

fn item(record: record::Item<'_>) -> Result<Resource> {
    let mut item = match record.value {
        record::Value::Scalar(amount) => {
            Resource::scalar(record.name, Amount::from_thousandths(amount))
        }
        record::Value::Ranges(ranges) => Resource::ranges(
            record.name,
            ranges.into_iter().map(|(first, last)| first..=last),
        ),
        record::Value::Set(items) => Resource::set(record.name, items),
    };
    for (role, label) in record.reservations {
        item = item.reserved(
            label
                .into_iter()
                .fold(Reservation::new(role.parse()?), Reservation::with_label),
        );
    }
    item = match record.disk {
        Some(record::Disk::Path(root)) => item.path(root),
        Some(record::Disk::Mount(root)) => item.mount(root),
        None => item,
    };
    item = record.volume.into_iter().fold(item, Resource::volume);
    if record.shared {
        item = item.shared();
    }
    Ok(if record.revocable {
        item.revocable()
    } else {
        item
    })
}

fn constraint(record: record::Constraint<'_>) -> Result<Constraint> {
    let test = match record.test {
        record::Test::Exists => Constraint::exists(record.attribute),
        record::Test::Equals(value) => Constraint::equals(record.attribute, value),
        record::Test::Matches(pattern) => Constraint::matches(record.attribute, pattern)?,
    };
    Ok(if record.negated { !test } else { test })
}

impl record::Id {
    pub(crate) fn handle<S: Slot>(self) -> Result<Handle<S>> {
        Handle::new(self.stamp, self.slot).or_flaw("an id is malformed")
    }
}

impl From<record::Window> for Window {
    fn from(record: record::Window) -> Self {
        let window = Self::new(Time::from_millis(record.start));
        record.duration.into_iter().fold(window, Self::lasting)
    }
}

pub(super) fn split(whole: &Resources, pooled: &[&str]) -> Result<Split> {
    if pooled.is_empty() {
        return Ok(Split::all_local(whole.clone()));
    }
    let split = Split::new(whole, |name| pooled.contains(&name.as_str()));
    (!split.local.is_empty()).or_flaw("a task needs nothing of its agent")?;
    Ok(split)
}
