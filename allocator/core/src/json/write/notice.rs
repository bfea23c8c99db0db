//! Offers, inverse offers and their rescinds.

use std::fmt;

use serde::Serialize;

use super::devices::{self, IdFields};
use super::line::line;
use super::values::{AsText, WindowFields};
use crate::command::{Filled, Inverse, Notice, NoticeKind, NumberedOffer};
use crate::{Key, Resources, Role};

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = match &self.0 {
            NoticeKind::Offer(offer) => EventFields::Offer(offer.into()),
            NoticeKind::Rescind { offer, .. } => EventFields::Rescind { offer: *offer },
            NoticeKind::InverseOffer(pair) => EventFields::InverseOffer(pair.into()),
            NoticeKind::InverseRescind(pair) => EventFields::InverseRescind(pair.into()),
        };
        line(&fields, f)
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum EventFields<'a> {
    Offer(OfferFields<'a>),
    Rescind { offer: u64 },
    InverseOffer(InverseFields<'a>),
    InverseRescind(InverseFields<'a>),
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
