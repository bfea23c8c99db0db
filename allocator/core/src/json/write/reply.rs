//! The answer to a call that succeeded.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::devices::IdFields;
use super::line::line;
use super::listing;
use super::notice::{EventFields, InverseFields, OfferFields};
use super::report::ReportFields;
use super::values::AsText;
use crate::command::{Body, Notice, NoticeKind, Reply, Started};
use crate::{Key, Resources};

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body() {
            Body::Empty => f.write_str(r#"{"ok":true}"#),
            Body::Launched(tasks) => line(
                &LaunchFields {
                    ok: true,
                    tasks: tasks.iter().map(Into::into).collect(),
                },
                f,
            ),
            Body::Devices(tasks) => line(
                &DevicesFields {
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
struct LaunchFields<'a> {
    ok: bool,
    tasks: Vec<StartedFields<'a>>,
}

#[derive(Serialize)]
struct StartedFields<'a> {
    task: AsText<&'a Key>,
    agent: &'a str,
    offer: u64,
    request: AsText<&'a Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<AsText<&'a Key>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alternative: Option<usize>,
    resources: AsText<&'a Resources>,
    #[serde(skip_serializing_if = "Option::is_none")]
    devices: Option<IdFields<'a>>,
}

impl<'a> From<&'a Started> for StartedFields<'a> {
    fn from(Started { task, agent, offer }: &'a Started) -> Self {
        Self {
            task: AsText(task.key()),
            agent,
            offer: *offer,
            request: AsText(task.request()),
            part: task.part().map(AsText),
            alternative: task.alternative(),
            resources: AsText(task.resources()),
            devices: (!task.devices().is_empty()).then_some(IdFields(task.devices())),
        }
    }
}

#[derive(Serialize)]
struct DevicesFields<'a> {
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    task_events: Vec<EventFields<'a>>,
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
                NoticeKind::TaskEnding(_)
                | NoticeKind::TaskEnded(_)
                | NoticeKind::TaskEventsLost { .. } => cycle.task_events.push(kind.into()),
            }
        }
        cycle
    }
}
