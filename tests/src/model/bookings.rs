//! The start that a hold finds, and the places that it books.

use std::collections::BTreeMap;

use offerwheel::Resources;

use super::batch::Batch;
use super::kept_quota::Figures;
use super::packing::Search;
use super::placing::Slot;
use super::state::{Model, RequestId};
use super::time::Moment;
use crate::call::Member;
use crate::items::plus;

/// Places that a hold has for later. It lasts one cycle.
#[derive(Clone, Debug)]
pub(crate) struct Booking {
    pub(crate) request: RequestId,
    pub(super) member: Member,
    pub(crate) start: Moment,
    pub(super) end: Moment,
    pub(super) places: BTreeMap<String, Resources>,
    /// How much it keeps of each quota figure.
    pub(super) keeps: Figures,
}

/// When and where a batch can start.
pub(super) struct Start {
    pub(super) moment: Moment,
    pub(super) slots: Vec<Slot>,
    /// The agents of the slots, in the order in which they were tried.
    pub(super) agents: Vec<String>,
}

impl Model {
    /// The first moment at which the batch can start, and where. Worlds here have too few moments
    /// for any to be skipped.
    pub(super) fn find_start(&self, batch: &Batch, booked: &[String]) -> Option<Start> {
        let tainted_only = !self.could_ever_reach(batch);
        let mut others = Vec::from_iter(self.agents.keys().map(String::as_str));
        let at_once = self.search_from(batch, self.at_once());
        others.sort_by_key(|agent| {
            batch
                .lots
                .iter()
                .any(|lot| at_once.places(lot.part, agent) > 0)
        });
        let booked = Vec::from_iter(booked.iter().map(String::as_str));

        self.moments().into_iter().find_map(|start| {
            if !self.quota_allows(batch, start, tainted_only) {
                return None;
            }
            let search = self.search_from(batch, start);
            [&booked, &others].into_iter().find_map(|agents| {
                let mut agents = agents.clone();
                agents.retain(|agent| !tainted_only || self.is_tainted(agent));
                let slots = search.place(&agents)?;
                agents.retain(|agent| slots.iter().any(|slot| slot.agent == *agent));
                let agents = agents.into_iter().map(str::to_owned).collect();
                Some(Start {
                    moment: start,
                    slots,
                    agents,
                })
            })
        })
    }

    pub(super) fn book(&mut self, batch: &Batch, start: Moment, slots: &[Slot]) {
        let request = &batch.request;
        let mut places = BTreeMap::<String, Resources>::new();
        for Slot { part, agent } in slots {
            let sum = places.entry(agent.clone()).or_default();
            *sum = plus(sum, request.shape(*part));
        }
        let before = self.clone();
        self.bookings.push(Booking {
            request: request.id,
            member: request.member.clone(),
            start,
            end: start.after(request.spec.duration),
            places,
            keeps: Figures::new(),
        });
        for Slot { agent, .. } in slots {
            self.set_aside_anew(agent);
        }
        let keeps = self.quota_to_keep(&before, batch, start, self.are_all_tainted(slots));
        self.rules_used
            .extend(keeps.keys().map(|(figure, _)| figure.label()));
        self.bookings.last_mut().expect("it was just added").keeps = keeps;
        self.note(true, "booking");
        self.note(start.is_overdue, "overdue");
        self.note(self.bookings.len() > 1, "several_bookings");
    }

    /// A search among what is expected to be free for as long as the batch would run.
    pub(super) fn search_from<'a>(&'a self, batch: &'a Batch, start: Moment) -> Search<'a> {
        let end = start.after(batch.request.spec.duration);
        Search {
            start,
            ..self.search_in(batch, |agent| self.free_between(agent, start, end))
        }
    }
}
