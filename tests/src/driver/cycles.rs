//! Reads what the allocator has decided in a cycle, or would decide in the next.

use std::time::Duration;

use offerwheel::{Accept, Allocator, Fill, Offer, OfferId, Task, Time};

use super::observe::number;
use super::subject::Subject;
use super::twins::restored;
use crate::call::Member;
use crate::items::GPUS;
use crate::model::{Decision, Model, Verdict};
use crate::task_keys::task_number;

impl Subject {
    pub(super) fn last_offer(&self) -> Option<OfferId> {
        self.offers.keys().next_back().copied()
    }

    pub(super) fn is_holding(&self, member: &Member, key: u64) -> bool {
        let mut holding = self.allocator.requests().filter(|it| it.is_holding());
        holding
            .any(|it| number(it.key()) == key && self.member(it.framework(), it.role()) == *member)
    }

    pub(super) fn devices_of(&self, key: u64) -> Vec<String> {
        let task = self.allocator.tasks().find(|it| task_number(it) == key);
        task.expect("it runs").devices().get(GPUS).to_vec()
    }

    /// The offers after `last` and the holds, of this allocator or of a copy.
    pub(super) fn decision(
        &self,
        allocator: &Allocator,
        last: Option<OfferId>,
    ) -> Verdict<Decision> {
        let mut decision = Decision::default();
        for offer in allocator.offers().filter(|offer| Some(offer.id()) > last) {
            let missing = offer
                .fills()
                .iter()
                .map(|fill| of_gang(allocator, &offer, fill));
            decision
                .offers
                .push((self.offer_fact(&offer), missing.collect::<Verdict<_>>()?));
        }
        for request in allocator.requests().filter(|request| request.is_holding()) {
            decision.holds.push((
                self.member(request.framework(), request.role()),
                number(request.key()),
                self.booking(request.expected_start(), request.booked_agents()),
            ));
        }
        Ok(decision)
    }

    /// What a cycle at that time would decide.
    pub(super) fn rehearse(&self, now: Time) -> Verdict<Decision> {
        let mut copy = restored(&self.allocator)?;
        copy.allocate(now);
        self.decision(&copy, self.last_offer())
    }

    /// The cycle that `reclaim` looks ahead to: ending tasks are gone, and nobody has plain offers.
    pub(super) fn look_ahead(&self, model: &Model, now: Time) -> Verdict<Decision> {
        let mut copy = restored(&self.allocator)?;
        copy.advance(now);
        let model = &model.at(now);
        let is_gone = |key| {
            model
                .task(key)
                .is_some_and(|task| model.is_about_to_end(task))
        };
        for task in self
            .allocator
            .tasks()
            .filter(|task| is_gone(task_number(task)))
        {
            copy.release(task.id()).expect("it runs");
        }
        for offer in self
            .allocator
            .offers()
            .filter(|offer| offer.fills().is_empty())
        {
            copy.decline(offer.id(), Duration::ZERO, now)
                .expect("it is outstanding");
        }
        for (name, _) in model
            .frameworks
            .iter()
            .filter(|(_, it)| !it.spec.on_request)
        {
            copy.suppress(self.framework(name).expect("it was added"))
                .expect("it is there");
        }
        copy.allocate(now);
        self.decision(&copy, self.last_offer())
    }
}

/// How many tasks of a new fill its gang was missing. Where an elastic gang has also grown, only
/// the groups of accepted tasks tell, so they are accepted on a copy.
fn of_gang(allocator: &Allocator, offer: &Offer, fill: &Fill) -> Verdict<u64> {
    let Some(gang_size) = fill.gang_size() else {
        return Ok(0);
    };
    let mut requests = allocator.requests();
    let request = requests.find(|it| {
        (it.framework(), it.role(), it.key()) == (offer.framework(), offer.role(), fill.request())
    });
    let request = request.ok_or("a fill has no request")?;
    if request.on_offer() <= gang_size {
        return Ok(fill.count());
    }

    let task = |key: u64| {
        let task = Task::new(key, fill.resources().clone()).request(fill.request().clone());
        super::builders::with(task, fill.part().cloned(), Task::part)
    };
    let mut copy = restored(allocator)?;
    let grouped = |allocator: &Allocator| {
        allocator
            .tasks()
            .filter(|task| task.group().is_some())
            .count()
    };
    let accept = Accept::new().launch_all((0..fill.count()).map(task));
    copy.accept(offer.id(), accept, allocator.now())
        .map_err(|error| error.to_string())?;
    Ok((grouped(&copy) - grouped(allocator)) as u64)
}
