//! A running task that grows or shrinks in place.

use offerwheel::{ErrorKind, Resource, Resources};

use super::pool::Split;
use super::room::{Need, without};
use super::state::{Model, Task};
use super::{Outcome, Verdict, ensure, require};
use crate::call::Call;
use crate::fact::Amounts;
use crate::items::{firm_amounts, gpus, is_firm, is_usable_by, only, shares};

/// A task that the last call has resized, with each way in which it may lie on devices.
#[derive(Clone, Debug)]
pub(crate) struct Relaid {
    key: u64,
    picks: Vec<Amounts>,
}

impl Model {
    pub(super) fn resize(&mut self, key: u64, resources: &Resources) -> Outcome {
        use ErrorKind::InsufficientResources;

        let task = self.task(key).ok_or(ErrorKind::UnknownTask)?;
        let new = self.split_resized(task, resources);
        require(!resources.is_empty(), ErrorKind::InvalidResources)?;
        let shared = |all: &Resources| only(all, Resource::is_shared);
        require(
            shared(&new.local) == shared(&task.spec.resources),
            ErrorKind::InvalidTask,
        )?;

        require(!new.local.is_empty(), ErrorKind::InvalidResources)?;

        let more = growth(task, &new);
        let picks = self.picks_in_place(task, &new.local);
        let grows = !more.whole().is_empty();
        if grows {
            let is_open = self.agents[&task.agent].active
                && !self.is_recovering()
                && more.local.iter().all(|item| {
                    is_usable_by(item, &task.member.role)
                        && self.is_capable_of_item(&task.member, item)
                })
                && self.has_left(&more.pooled)
                && self.offerable(&task.agent).contains(&more.local);
            require(is_open && !picks.is_empty(), InsufficientResources)?;
            self.check_growth(task, &more)?;
        }

        let old = task.clone();
        let devices = old.devices.len();
        self.note(
            picks.iter().any(|pick| pick.len() > devices),
            "grown_onto_a_device",
        );
        self.note(true, if grows { "grown" } else { "shrunk" });
        self.relaid = Some(Relaid { key, picks });
        let mut resized = old.clone();
        resized.spec.resources = new.local;
        resized.pooled = new.pooled;
        self.count_use(&resized, true);
        self.count_use(&old, false);
        let place = self.tasks.iter_mut().find(|task| task.spec.key == key);
        *place.expect("it runs") = resized;
        Ok(())
    }

    /// Whether the call asks for anything that no offer has set apart for it.
    pub(crate) fn takes_unoffered(&self, call: &Call) -> bool {
        match call {
            Call::Resize(key, resources) => self.task(*key).is_some_and(|task| {
                let more = growth(task, &self.split_resized(task, resources));
                !more.whole().is_empty()
            }),
            Call::Accept(spec) => !self.drawn_by(spec).is_empty(),
            Call::AcceptAll(specs) => specs.iter().any(|spec| !self.drawn_by(spec).is_empty()),
            Call::Launch(offers) => self.takes_unoffered(&Call::AcceptAll(self.as_filled(offers))),
            _ => false,
        }
    }

    /// Takes over the devices of a task that the last call has resized, if they are legal.
    pub(super) fn adopt_resized(&mut self, ids_of: impl Fn(u64) -> Vec<String>) -> Verdict {
        let Some(Relaid { key, picks }) = self.relaid.take() else {
            return Ok(());
        };
        let task = self
            .tasks
            .iter_mut()
            .find(|task| task.spec.key == key)
            .expect("it runs");
        task.devices = shares(&ids_of(key), &task.spec.resources);
        ensure(
            picks.contains(&task.devices),
            "a resized task has left its devices, or has more of one than was free",
        )
    }

    /// A name that the task has stays where it came from, whatever the pool has become since.
    fn split_resized(&self, task: &Task, resources: &Resources) -> Split {
        let has = |all: &Resources, name: &str| all.iter().any(|item| item.name() == name);
        let is_pooled = |item: &Resource| {
            let name = item.name();
            is_firm(item)
                && (has(&task.pooled, name)
                    || (self.is_pooled(name) && !has(&task.spec.resources, name)))
        };
        Split::by(resources, is_pooled)
    }

    /// Checks that quota would let a new task of the same role have `more`.
    fn check_growth(&self, task: &Task, more: &Split) -> Outcome {
        let ledger = self.ledger();
        let role = &task.member.role;
        let is_tainted = self.is_tainted(&task.agent);
        let firm = firm_amounts(&more.whole());
        let is_allowed = firm.iter().all(|(name, &more)| {
            more <= ledger.room(role, name) && (is_tainted || more <= ledger.reach(role, name))
        });
        let borrows = task.spec.is_protected() && ledger.is_a_loan(role, firm, is_tainted);
        require(is_allowed && !borrows, ErrorKind::QuotaExceeded)
    }

    /// Each way for the task to have `shape` without leaving one device for another.
    fn picks_in_place(&self, task: &Task, shape: &Resources) -> Vec<Amounts> {
        let room = self.device_room(&task.agent);
        let mut need = Need::of(shape);
        let mut open = room.free.clone();
        if need.gpus <= gpus(&task.spec.resources) {
            // On an overcommitted agent a task may have fewer devices than it needs.
            need.gpus = need.gpus.min(task.devices.values().sum());
            open.clear();
        }
        for (id, share) in &task.devices {
            *open.entry(id.clone()).or_default() += share;
        }
        let attributes = |id: &String| {
            room.devices
                .iter()
                .find(|it| it.id == *id)
                .map(|it| &it.attributes)
        };
        let is_alike = |id: &String| {
            task.devices.is_empty()
                || task
                    .devices
                    .keys()
                    .any(|own| attributes(own) == attributes(id))
        };
        let stays = |pick: &Amounts| {
            pick.keys().all(|id| task.devices.contains_key(id))
                || (task.devices.keys().all(|id| pick.contains_key(id))
                    && pick.keys().all(is_alike))
        };

        if room.devices.is_empty() {
            return vec![Amounts::new()];
        }
        room.picks(&need)
            .into_iter()
            .filter(|pick| stays(pick) && without(&open, pick).is_some())
            .collect()
    }
}

fn growth(task: &Task, new: &Split) -> Split {
    let unshared = only(&new.local, |item| !item.is_shared());
    Split {
        local: unshared.saturating_sub(&task.spec.resources),
        pooled: new.pooled.saturating_sub(&task.pooled),
    }
}
