//! Accepting offers by number, and launching tasks by name.

use std::collections::{BTreeMap, BTreeSet};

use super::Session;
use crate::command::{Acceptance, Started};
use crate::spec::task_names;
use crate::{Error, ErrorKind, OfferId, Result, Time};

impl Session {
    pub(super) fn accept(&mut self, acceptance: &Acceptance, now: Time) -> Result<()> {
        let launched = self.offers.answer(acceptance.offer, |id| {
            self.tasks.check_unused(&acceptance.tasks)?;
            self.allocator.accept(
                id,
                acceptance.to_accept(self.allocator.default_refusal()),
                now,
            )
        })?;
        self.tasks.insert_launched(&acceptance.tasks, &launched);
        Ok(())
    }

    pub(super) fn accept_all(&mut self, acceptances: &[Acceptance], now: Time) -> Result<()> {
        let ids = self.check_names(acceptances)?;
        let refusal = self.allocator.default_refusal();
        let accepts = acceptances.iter().map(|each| each.to_accept(refusal));
        let launched = self
            .allocator
            .accept_all(ids.iter().copied().zip(accepts), now)?;
        for ((id, acceptance), launched) in ids.into_iter().zip(acceptances).zip(launched) {
            self.offers.forget(id);
            self.tasks.insert_launched(&acceptance.tasks, &launched);
        }
        Ok(())
    }

    pub(super) fn launch(&mut self, numbers: &[u64], now: Time) -> Result<Vec<Started>> {
        let mut seen = BTreeSet::new();
        let find = |(at, &number)| {
            (self.find_once(number, &mut seen)).map_err(|error| error.in_item("offers", at))
        };
        let ids = Result::<Vec<_>>::from_iter(numbers.iter().enumerate().map(find))?;
        // A caller may have given one of these names to a task of its own.
        let names = |at: usize| task_names(numbers[at]).filter(|name| !self.tasks.is_running(name));
        let launched = self.allocator.launch_named(&ids, names, now)?;

        ids.iter().for_each(|&id| _ = self.offers.forget(id));
        let numbers = BTreeMap::from_iter(ids.into_iter().zip(numbers));
        let agents = &self.allocator.state().agents;
        let mut started = Vec::with_capacity(launched.len());
        for task in launched {
            self.tasks.insert(task.key().clone(), task.id());
            started.push(Started {
                agent: agents[task.agent().0.slot].name().to_owned(),
                offer: *numbers[&task.offer()],
                task,
            });
        }
        Ok(started)
    }

    /// Finds an offer that is not among those that the call has named so far, and adds it to them.
    fn find_once(&self, number: u64, seen: &mut BTreeSet<OfferId>) -> Result<OfferId> {
        let id = self.offers.find(number)?;
        if !seen.insert(id) {
            let message = format!("offer {number} is named twice");
            return Err(Error::new(ErrorKind::UnknownOffer, message));
        }
        Ok(id)
    }

    /// Finds the offers, and checks that the call names no offer or task twice.
    fn check_names<'a>(&self, acceptances: &'a [Acceptance]) -> Result<Vec<OfferId>> {
        let mut offers = BTreeSet::new();
        let mut tasks = BTreeSet::new();
        let mut check = |acceptance: &'a Acceptance| {
            let id = self.find_once(acceptance.offer, &mut offers)?;
            self.tasks.check_more(&acceptance.tasks, &mut tasks)?;
            Ok(id)
        };
        let check_at = |(index, acceptance)| {
            check(acceptance).map_err(|error: Error| error.in_item("accepts", index))
        };
        acceptances.iter().enumerate().map(check_at).collect()
    }
}
