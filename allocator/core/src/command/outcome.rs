//! What the rules chose in one call, as a recording and the service's log hold it.
//!
//! This is a stored format. Its records name things as callers do, never by slot. A record may gain
//! a field that can be left out; one that a release does not know is refused, never skipped. Times
//! and spans are in milliseconds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Config, DeviceIds, Resources};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Outcome {
    /// The offers that the call took back, or that timed out in the cycle.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rescinded: Vec<u64>,
    /// The filter for an answer that names none, and for an offer that timed out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refuse_ms: Option<u64>,
    /// What the cycle decided. This is left out if it only ended timers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cycle: Option<Cycle>,
    /// What a commit has committed to. The items of one request are together.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) advice: Vec<Victims>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) recovery: Option<Recovery>,
    /// The devices of the tasks that the call brought in or may have moved, by the task's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) devices: BTreeMap<String, Ids>,
    /// All settings after a `begin` or a `configure`, in the fields of `configure`.
    #[serde(
        skip_serializing_if = "Option::is_none",
        with = "crate::json::recorded_config"
    )]
    pub(crate) config: Option<Box<Config>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Cycle {
    /// The offers in the order that they were decided, which is not that of their numbers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) offers: Vec<Offer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) holds: Vec<Hold>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) inverse_offers: Vec<InverseOffer>,
    /// Whether the next cycle has something to do even without a call.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) goes_on: bool,
    /// When time alone gives a cycle something to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) wake_ms: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Offer {
    pub(crate) offer: u64,
    pub(crate) agent: String,
    pub(crate) framework: String,
    #[serde(with = "text")]
    pub(crate) role: crate::Role,
    #[serde(serialize_with = "text::serialize", deserialize_with = "resources")]
    pub(crate) resources: Resources,
    /// How many turns in the fair order it took.
    pub(crate) grants: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) fills: Vec<Fill>,
    /// What a plain offer has of each device: its name, its id, and the thousandths.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) devices: Vec<(String, String, u16)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fill {
    pub(crate) request: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) alternative: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) part: Option<String>,
    pub(crate) count: u32,
    /// How many of the `count` tasks their gang cannot start without.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) in_gang: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gang_size: Option<std::num::NonZeroU64>,
    /// How long a hold waited for these tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shield_ms: Option<u64>,
    /// The devices of each task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) devices: Vec<Ids>,
}

/// The ids of one task's devices, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ids(BTreeMap<String, Vec<String>>);

impl From<DeviceIds> for Ids {
    fn from(ids: DeviceIds) -> Self {
        Self(
            ids.iter()
                .map(|(name, ids)| (name.into(), ids.into()))
                .collect(),
        )
    }
}

impl From<&Ids> for DeviceIds {
    fn from(ids: &Ids) -> Self {
        ids.0
            .iter()
            .fold(Self::new(), |all, (name, ids)| all.with(name, ids))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hold {
    pub(crate) framework: String,
    #[serde(with = "text")]
    pub(crate) role: crate::Role,
    pub(crate) request: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) alternative: Option<u8>,
    pub(crate) change: HoldChange,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum HoldChange {
    Began,
    /// The hold came from another request of the same subscription, named by its key and
    /// alternative.
    TookOver(String, Option<u8>),
    Booked(Booking),
    Ended,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Booking {
    pub(crate) places: Vec<BookedPlace>,
    pub(crate) start_ms: Option<u64>,
    pub(crate) promise_ms: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) reviewed_ms: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) stays_until_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) absent_since_ms: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) bars: Vec<Bar>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bar {
    /// The barred framework and its role. If this is left out, the bar is on all that have no past
    /// runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subscription: Option<(String, String)>,
    pub(crate) until_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BookedPlace {
    pub(crate) agent: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) part: Option<String>,
    pub(crate) count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InverseOffer {
    pub(crate) agent: String,
    pub(crate) framework: String,
}

/// The tasks whose end would let `count` tasks of a request start on one agent. `reclaim` replies
/// with these too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Victims {
    pub(crate) framework: String,
    #[serde(with = "text")]
    pub(crate) role: crate::Role,
    pub(crate) request: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) alternative: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) part: Option<String>,
    pub(crate) agent: String,
    pub(crate) tasks: Vec<String>,
    pub(crate) count: u64,
    #[serde(with = "text")]
    pub(crate) reason: crate::ReclaimReason,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recovery {
    /// This is stored as text, which reads back to the same bits.
    #[serde(with = "text")]
    pub(crate) fraction: f64,
    pub(crate) timeout_ms: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn resources<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Resources, D::Error> {
    Resources::from_recorded(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// For a field that is stored as its text.
mod text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(super) fn serialize<S: Serializer>(
        value: &impl Display,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_str(value)
    }

    pub(super) fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}
