//! What an agent is expected to have free, and what is set aside there.

use std::collections::BTreeSet;

use offerwheel::Resources;

use super::bookings::Booking;
use super::state::Model;
use super::time::Moment;
use crate::items::{less, only, plus, times};

impl Model {
    /// Now, and each later moment at which something is expected to change.
    pub(super) fn moments(&self) -> BTreeSet<Moment> {
        let tasks = self.tasks.iter().map(|task| self.end_of_task(task));
        let fills = self.offers.iter().flat_map(|offer| offer.fills.values());
        let bookings = self.bookings.iter().flat_map(|b| [b.start, b.end]);
        let windows = self.agents.keys().map(|agent| self.end_of_window(agent));
        (tasks.chain(fills.map(|fill| self.end_of_fill(fill))))
            .chain(bookings)
            .chain(windows)
            .chain([self.at_once(), self.any_moment()])
            .filter(|moment| (self.at_once()..Moment::NEVER).contains(moment))
            .collect()
    }

    /// What is expected to be free during all of that time.
    pub(super) fn free_between(&self, agent: &str, start: Moment, end: Moment) -> Resources {
        // Only the start of a booking takes anything away.
        let starts = self.bookings.iter().map(|booking| booking.start);
        (starts.filter(|moment| (start..end).contains(moment)))
            .fold(self.free_at(agent, start), |least, moment| {
                least.intersection(&self.free_at(agent, moment))
            })
    }

    /// Sets aside what a task that never ends could not have without being in the way of a booking.
    pub(super) fn set_aside_anew(&mut self, agent: &str) {
        let spare = self.free_between(agent, self.at_once(), Moment::NEVER);
        let rest = self.free_at(agent, self.at_once()).saturating_sub(&spare);
        self.set_aside.insert(agent.to_owned(), rest);
        self.set_aside.retain(|_, rest| !rest.is_empty());
    }

    /// Whose is what is set aside. The oldest booking on an agent has all that it needs of that.
    pub(super) fn set_aside_by_booking(&self) -> Vec<(&Booking, &str, Resources)> {
        let mut parts = Vec::new();
        for (agent, rest) in &self.set_aside {
            let mut left = rest.clone();
            for booking in self
                .bookings
                .iter()
                .filter(|b| b.places.contains_key(agent))
            {
                let own = left.intersection(&booking.places[agent]);
                left = left.saturating_sub(&own);
                parts.extend((!own.is_empty()).then_some((booking, &**agent, own)));
            }
        }
        parts
    }

    /// What nobody is expected to hold at a moment, bookings aside.
    fn unheld_at(&self, agent: &str, moment: Moment) -> Resources {
        (self.holdings_at(agent, moment).iter())
            .fold(self.agents[agent].total.clone(), |left, held| {
                less(&left, held)
            })
    }

    fn free_at(&self, agent: &str, moment: Moment) -> Resources {
        let now = self.unlent_at(agent, self.at_once());
        let ended = self.unlent_at(agent, moment).saturating_sub(&now);
        let waiting = self.kept.iter().filter(|kept| kept.agent == agent);
        let gained = waiting.fold(ended, |left, kept| left.saturating_sub(&kept.lacking));
        (self.bookings.iter())
            .filter(|booking| (booking.start..booking.end).contains(&moment))
            .filter_map(|booking| booking.places.get(agent))
            .fold(plus(&now, &gained), |left, booked| {
                left.saturating_sub(booked)
            })
    }

    /// What is not held, less the shared volumes that are on offer or kept.
    fn unlent_at(&self, agent: &str, moment: Moment) -> Resources {
        let lent = self.lent_at(agent, moment);
        only(&self.unheld_at(agent, moment), |item| {
            !item.is_shared()
                || !lent
                    .iter()
                    .flat_map(Resources::iter)
                    .any(|other| other == item)
        })
    }

    fn holdings_at(&self, agent: &str, moment: Moment) -> Vec<Resources> {
        let tasks = self
            .tasks_on(agent)
            .filter(|task| self.end_of_task(task) > moment);
        let mut holdings = self.lent_at(agent, moment);
        holdings.extend(tasks.map(|task| task.spec.resources.clone()));
        holdings
    }

    fn lent_at(&self, agent: &str, moment: Moment) -> Vec<Resources> {
        let offers = self.offers.iter().filter(|offer| offer.agent == agent);
        let kept = self.kept.iter().filter(|kept| kept.agent == agent);
        (offers.map(|offer| self.offered_at(offer, moment)))
            .chain(kept.map(|kept| kept.resources.clone()))
            .collect()
    }

    /// What is left of an offer once the tasks that end by then have ended.
    pub(super) fn offered_at(&self, offer: &super::Offer, moment: Moment) -> Resources {
        let ended = offer
            .fills
            .values()
            .filter(|fill| self.end_of_fill(fill) <= moment);
        ended.fold(offer.resources.clone(), |left, fill| {
            left.saturating_sub(&times(&fill.shape, fill.count))
        })
    }
}
