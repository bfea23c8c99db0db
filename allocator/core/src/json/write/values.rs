//! Writing values as JSON.

use std::fmt::Display;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::value::Test;
use crate::{Amount, Constraint, Constraints, Time, Window};

/// A value that is written as its text. The text is made only then, off the allocator's thread.
#[derive(Clone, Debug)]
pub(super) struct AsText<T>(pub(super) T);

impl<T: Display> Serialize for AsText<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// A number kept in thousandths, written without a fraction if it has none.
#[derive(Clone, Copy, Debug)]
pub(super) struct Thousandths(u64);

impl From<Time> for Thousandths {
    fn from(time: Time) -> Self {
        Self(time.as_millis())
    }
}

impl From<Duration> for Thousandths {
    fn from(duration: Duration) -> Self {
        (Time::ZERO + duration).into()
    }
}

impl From<Amount> for Thousandths {
    fn from(amount: Amount) -> Self {
        Self(amount.as_thousandths())
    }
}

impl Serialize for Thousandths {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0 / 1000, self.0 % 1000) {
            (whole, 0) => serializer.serialize_u64(whole),
            _ => serializer.serialize_f64(self.0 as f64 / 1000.0),
        }
    }
}

/// A maintenance window, in seconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct WindowFields {
    start: Thousandths,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<Thousandths>,
}

impl From<Window> for WindowFields {
    fn from(window: Window) -> Self {
        Self {
            start: window.start().into(),
            duration: window.duration().map(Into::into),
        }
    }
}

pub(super) fn groups(constraints: &Constraints) -> Value {
    let tests = |group: &Vec<Constraint>| Vec::from_iter(group.iter().map(test));
    json!(some(constraints.groups().iter().map(tests)))
}

fn test(constraint: &Constraint) -> Value {
    let (op, value) = match &constraint.test {
        Test::Exists => ("exists", None),
        Test::Equals(value) => ("equals", Some(value.as_str())),
        Test::Matches(pattern) => ("matches", Some(pattern.as_given())),
    };
    let op = [if constraint.negated { "not_" } else { "" }, op].concat();
    without_blanks(json!({"attribute": constraint.attribute, "op": op, "value": value}))
}

/// The items, unless there are none.
pub(super) fn some<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

pub(super) fn without_blanks(mut fields: Value) -> Value {
    if let Value::Object(fields) = &mut fields {
        fields.retain(|_, field| !field.is_null());
    }
    fields
}
