//! Offers, inverse offers, their rescinds, and what becomes of tasks.

use std::fmt;

use serde::Serialize;

use super::devices::{self, IdFields};
use super::line::line;
use super::values::{AsText, WindowFields};
use crate::command::{Filled, Inverse, Notice, NoticeKind, NumberedOffer, TaskNotice};
use crate::{Key, Resources, Role};

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        line(&EventFields::from(&self.0), f)
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum EventFields<'a> {
    Offer(OfferFields<'a>),
    Rescind { offer: u64 },
    InverseOffer(InverseFields<'a>),
    InverseRescind(InverseFields<'a>),
    TaskEnding(TaskFields<'a>),
    TaskEnded(TaskFields<'a>),
    TaskEventsLost { framework: &'a str },
}

impl<'a> From<&'a NoticeKind> for EventFields<'a> {
    fn from(kind: &'a NoticeKind) -> Self {
        match kind {
            NoticeKind::Offer(offer) => Self::Offer(offer.into()),
            NoticeKind::Rescind { offer, .. } => Self::Rescind { offer: *offer },
            NoticeKind::InverseOffer(pair) => Self::InverseOffer(pair.into()),
            NoticeKind::InverseRescind(pair) => Self::InverseRescind(pair.into()),
            NoticeKind::TaskEnding(task) => Self::TaskEnding(task.into()),
            NoticeKind::TaskEnded(task) => Self::TaskEnded(task.into()),
            NoticeKind::TaskEventsLost { framework } => Self::TaskEventsLost { framework },
        }
    }
}

#[derive(Serialize)]
pub(super) struct TaskFields<'a> {
    framework: &'a str,
    task: AsText<&'a Key>,
    reason: &'static str,
}

impl<'a> From<&'a TaskNotice> for TaskFields<'a> {
    fn from(notice: &'a TaskNotice) -> Self {
        Self {
            framework: &notice.framework,
            task: AsText(&notice.task),
            reason: notice.reason.code(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct OfferFields<'a> {
    offer: u64,
    agent: &'a str,
    framework: &'a str,
    role: AsText<&'a Role>,
    resources: AsText<&'a Resources>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fills: Vec<FillFields<'a>>,
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    devices: serde_json::Value,
}

impl<'a> From<&'a NumberedOffer> for OfferFields<'a> {
    fn from(offer: &'a NumberedOffer) -> Self {
        Self {
            offer: offer.offer,
            agent: &offer.agent,
            framework: &offer.framework,
            role: AsText(&offer.role),
            resources: AsText(&offer.resources),
            fills: offer.fills.iter().map(Into::into).collect(),
            devices: devices::of_offer(&offer.devices),
        }
    }
}

#[derive(Serialize)]
struct FillFields<'a> {
    request: AsText<&'a Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<AsText<&'a Key>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alternative: Option<usize>,
    count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    gang_size: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    devices: Vec<IdFields<'a>>,
}

impl<'a> From<&'a Filled> for FillFields<'a> {
    fn from(fill: &'a Filled) -> Self {
        Self {
            request: AsText(&fill.request),
            part: fill.part.as_ref().map(AsText),
            alternative: fill.alternative,
            count: fill.count,
            gang_size: fill.gang_size,
            devices: fill.devices.iter().map(IdFields).collect(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct InverseFields<'a> {
    agent: &'a str,
    framework: &'a str,
    #[serde(flatten)]
    window: Option<WindowFields>,
}

impl<'a> From<&'a Inverse> for InverseFields<'a> {
    fn from(pair: &'a Inverse) -> Self {
        Self {
            agent: &pair.agent,
            framework: &pair.framework,
            window: pair.window.map(Into::into),
        }
    }
}
