//! Values, and the lists in which those that repeat are kept once.

use serde::{Deserialize, Serialize};

/// A position in one of the lists of [`Shared`].
pub(crate) type Ref = u32;
/// The place of a record in its table.
pub(crate) type Slot = u32;
/// Amounts in thousandths, sorted by name.
pub(crate) type Quantities<'a> = Vec<(&'a str, u64)>;

/// Each list has a value once, in the order in which the writer met them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shared<'a, O = Origin<'a>> {
    #[serde(borrow)]
    pub(crate) resources: Vec<Vec<Item<'a>>>,
    pub(crate) constraints: Vec<Vec<Vec<Constraint<'a>>>>,
    /// Sets of taints or tolerations.
    pub(crate) names: Vec<Vec<&'a str>>,
    /// The keys of groups of tasks.
    pub(crate) groups: Vec<Key<'a>>,
    pub(crate) origins: Vec<O>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Item<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: Value<'a>,
    /// Each role, with its label.
    pub(crate) reservations: Vec<(&'a str, Option<&'a str>)>,
    pub(crate) disk: Option<Disk<'a>>,
    pub(crate) volume: Option<&'a str>,
    pub(crate) shared: bool,
    pub(crate) revocable: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Value<'a> {
    Scalar(u64),
    Ranges(Vec<(u64, u64)>),
    Set(#[serde(borrow)] Vec<&'a str>),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Disk<'a> {
    Path(&'a str),
    Mount(&'a str),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Constraint<'a> {
    pub(crate) attribute: &'a str,
    pub(crate) test: Test<'a>,
    pub(crate) negated: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Test<'a> {
    Exists,
    Equals(&'a str),
    Matches(&'a str),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Key<'a> {
    Number(u64),
    Text(&'a str),
}

/// What a task or a fill remembers of the request that it answers.
#[derive(Serialize, Deserialize)]
pub(crate) struct Origin<'a> {
    #[serde(borrow)]
    pub(crate) request: Key<'a>,
    pub(crate) part: Option<Key<'a>>,
    pub(crate) priority: i32,
    pub(crate) duration: Option<u64>,
    pub(crate) preemptible: bool,
    pub(crate) alternative: Option<u8>,
    pub(crate) shape: Ref,
    /// The names in `shape` that come from the pool.
    pub(crate) pooled: Vec<&'a str>,
}

/// Names a record that may have gone.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Id {
    pub(crate) stamp: u64,
    pub(crate) slot: Slot,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Window {
    pub(crate) start: u64,
    pub(crate) duration: Option<std::time::Duration>,
}
