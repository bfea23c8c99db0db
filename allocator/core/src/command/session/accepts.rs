//! Accepting offers by number, and launching tasks by name.

use std::collections::BTreeSet;

use super::Session;
use crate::command::Acceptance;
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

    /// Finds the offers, and checks that the call names no offer or task twice.
    fn check_names<'a>(&self, acceptances: &'a [Acceptance]) -> Result<Vec<OfferId>> {
        let (mut offers, mut tasks) = (BTreeSet::new(), BTreeSet::new());
        let mut check = |acceptance: &'a Acceptance| {
            let id = self.offers.find(acceptance.offer)?;
            if !offers.insert(id) {
                let message = format!("offer {} is named twice", acceptance.offer);
                return Err(Error::new(ErrorKind::UnknownOffer, message));
            }
            self.tasks.check_more(&acceptance.tasks, &mut tasks)?;
            Ok(id)
        };
        let check_at =
            |(index, acceptance)| check(acceptance).map_err(|error| error.in_accept(index));
        acceptances.iter().enumerate().map(check_at).collect()
    }
}
