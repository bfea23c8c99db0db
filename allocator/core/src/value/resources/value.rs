use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::spans::Spans;
use crate::value::amount::Amount;

/// How much of a resource there is. Values of different types have nothing in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    /// An amount in thousandths.
    Scalar(u64),
    Ranges(Arc<Spans>),
    Set(Arc<BTreeSet<String>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueType {
    Scalar,
    Ranges,
    Set,
}

impl Value {
    #[inline]
    pub(super) fn value_type(&self) -> ValueType {
        match self {
            Self::Scalar(_) => ValueType::Scalar,
            Self::Ranges(_) => ValueType::Ranges,
            Self::Set(_) => ValueType::Set,
        }
    }

    /// Its size in thousandths. Ranges and sets count their items.
    #[inline]
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Scalar(amount) => *amount,
            Self::Ranges(spans) => spans.count().saturating_mul(1000),
            Self::Set(items) => items.len() as u64 * 1000,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Scalar(amount) => *amount == 0,
            Self::Ranges(spans) => spans.iter().len() == 0,
            Self::Set(items) => items.is_empty(),
        }
    }

    #[inline]
    pub(super) fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(own), Self::Scalar(other)) => own >= other,
            _ => self.contains_items(other),
        }
    }

    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Scalar(own), Self::Scalar(other)) => *own = own.saturating_add(*other),
            _ => self.add_items(other),
        }
    }

    #[inline]
    pub(super) fn subtract(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Scalar(own), Self::Scalar(other)) => *own = own.saturating_sub(*other),
            _ => self.subtract_items(other),
        }
    }

    /// What is left without `other`, unless that is nothing.
    #[inline]
    pub(super) fn without(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Scalar(own), Self::Scalar(other)) => {
                (own > other).then(|| Self::Scalar(own - other))
            }
            _ => self.without_items(other),
        }
    }
}

/// The arithmetic of ranges and sets. It is kept apart so that scalars inline to a few
/// instructions.
impl Value {
    fn contains_items(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ranges(own), Self::Ranges(other)) => {
                Arc::ptr_eq(own, other) || own.contains(other)
            }
            (Self::Set(own), Self::Set(other)) => Arc::ptr_eq(own, other) || own.is_superset(other),
            _ => false,
        }
    }

    fn add_items(&mut self, other: &Self) {
        match (self, other) {
            (Self::Ranges(own), Self::Ranges(other)) => {
                *own = Arc::new(Spans::merged(own.iter().chain(other.iter())));
            }
            (Self::Set(own), Self::Set(other)) => Arc::make_mut(own).extend(other.iter().cloned()),
            _ => {}
        }
    }

    /// Many tasks may each take a little, so that must not cost a copy of the whole each time.
    fn subtract_items(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Ranges(own), Self::Ranges(other)) if !Arc::ptr_eq(own, other) => {
                Arc::make_mut(own).subtract(other);
            }
            (Self::Set(own), Self::Set(other)) if other.len() < own.len() => {
                let own = Arc::make_mut(own);
                other.iter().for_each(|item| _ = own.remove(item));
            }
            _ => *self = self.without_items(other).unwrap_or(Self::Scalar(0)),
        }
    }

    fn without_items(&self, other: &Self) -> Option<Self> {
        if other.contains_items(self) {
            return None;
        }
        Some(match (self, other) {
            (Self::Ranges(own), Self::Ranges(other)) => Self::Ranges(Arc::new(own.without(other))),
            (Self::Set(own), Self::Set(other)) => Self::Set(Arc::new(&**own - &**other)),
            _ => self.clone(),
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(amount) => write!(f, "{}", Amount::from_thousandths(*amount)),
            Self::Ranges(spans) => {
                let spans: Vec<_> = spans
                    .iter()
                    .map(|(first, last)| format!("{first}-{last}"))
                    .collect();
                write!(f, "[{}]", spans.join(","))
            }
            Self::Set(items) => {
                let items: Vec<_> = items.iter().map(String::as_str).collect();
                write!(f, "{{{}}}", items.join(","))
            }
        }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "a scalar",
            Self::Ranges => "ranges",
            Self::Set => "a set",
        })
    }
}
