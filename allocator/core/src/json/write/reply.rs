//! The answer to a call that succeeded.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::devices::IdFields;
use super::line::line;
use super::listing;
use super::notice::{InverseFields, OfferFields};
use super::report::ReportFields;
use crate::command::{Body, Notice, NoticeKind, Reply};

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body() {
            Body::Empty => f.write_str(r#"{"ok":true}"#),
            Body::Launched(tasks) => line(
                &LaunchedFields {
                    ok: true,
                    devices: tasks
                        .iter()
                        .map(|(task, ids)| (task, IdFields(ids)))
                        .collect(),
                },
                f,
            ),
            Body::Cycle(notices) => line(&CycleFields::new(notices), f),
            Body::Page(page) => line(&listing::page(&page.0, page.1.as_ref()), f),
            Body::Report(report) => line(&ReportFields::new(report), f),
        }
    }
}

#[derive(Serialize)]
struct LaunchedFields<'a> {
    ok: bool,
    devices: BTreeMap<&'a String, IdFields<'a>>,
}

#[derive(Default, Serialize)]
struct CycleFields<'a> {
    offers: Vec<OfferFields<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inverse_offers: Vec<InverseFields<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rescinded: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inverse_rescinded: Vec<InverseFields<'a>>,
}

impl<'a> CycleFields<'a> {
    fn new(notices: &'a [Notice]) -> Self {
        let mut cycle = Self::default();
        for Notice(kind) in notices {
            match kind {
                NoticeKind::Offer(offer) => cycle.offers.push(offer.into()),
                NoticeKind::Rescind { offer, .. } => cycle.rescinded.push(*offer),
                NoticeKind::InverseOffer(pair) => cycle.inverse_offers.push(pair.into()),
                NoticeKind::InverseRescind(pair) => cycle.inverse_rescinded.push(pair.into()),
            }
        }
        cycle
    }
}
