//! The books of each device, and the picks that the allocator makes for tasks.

use std::collections::BTreeSet;

use offerwheel::{ErrorKind, Resources};

use super::replies::fills_served;
use super::room::{Need, Room, without};
use super::state::{Model, Offer};
use super::{Outcome, Verdict, ensure, require};
use crate::call::{DeviceSpec, TaskSpec};
use crate::fact::Amounts;
use crate::items::{GPUS, WHOLE, amount, collect, gpus, resized, shares};

/// Tasks whose devices the last call has left to the allocator.
#[derive(Clone, Debug)]
pub(crate) struct Unlaid {
    keys: Vec<u64>,
    room: Room,
    /// Whether the picks must leave no device overfull.
    must_fit: bool,
}

impl Model {
    pub(super) fn devices(&self, agent: &str) -> Vec<DeviceSpec> {
        self.devices_of(&self.agents[agent].total, &self.agents[agent].listed)
    }

    pub(super) fn devices_of(&self, total: &Resources, listed: &[DeviceSpec]) -> Vec<DeviceSpec> {
        let unlisted = |at: u64| DeviceSpec {
            id: at.to_string(),
            size: (gpus(total) - at * WHOLE).min(WHOLE),
            ..DeviceSpec::default()
        };
        match listed {
            _ if !self.settings.has_devices => Vec::new(),
            [] => (0..gpus(total).div_ceil(WHOLE)).map(unlisted).collect(),
            _ => listed.to_vec(),
        }
    }

    /// What the agent has with nothing on it.
    pub(super) fn idle_room(&self, agent: &str) -> Room {
        let devices = self.devices(agent);
        let free = |it: &DeviceSpec| (it.id.clone(), if it.down { 0 } else { it.size });
        Room {
            resources: self.agents[agent].total.clone(),
            free: devices.iter().map(free).collect(),
            devices,
            promised: Vec::new(),
        }
    }

    /// What the agent has to give now.
    pub(super) fn room(&self, agent: &str) -> Room {
        Room {
            resources: self.offerable(agent),
            ..self.device_room(agent)
        }
    }

    /// `unheld` without the gpus that lie on devices which are down.
    pub(super) fn in_working_order(&self, agent: &str, unheld: Resources) -> Resources {
        if !self.settings.has_devices || !self.agents[agent].listed.iter().any(|it| it.down) {
            return unheld;
        }
        let room = self.device_room(agent);
        let promised = room.promised.iter().map(|need| need.gpus).sum();
        let mut left = room.free.values().sum::<u64>().saturating_sub(promised);
        collect(unheld.iter().map(|item| {
            if item.name() != GPUS {
                return item.clone();
            }
            let kept = left.min(item.amount().as_thousandths());
            left -= kept;
            resized(item, kept)
        }))
    }

    /// Checks the list that a call has `given`, or else the one that the agent has `kept`.
    pub(super) fn check_list(
        &self,
        given: Option<&[DeviceSpec]>,
        kept: &[DeviceSpec],
        total: &Resources,
    ) -> Outcome<Vec<DeviceSpec>> {
        require(
            given.is_none() || self.settings.has_devices,
            ErrorKind::InvalidArgument,
        )?;
        let list = given.unwrap_or(kept);
        let mut ids = BTreeSet::new();
        let is_sound = list
            .iter()
            .all(|it| ids.insert(&it.id) && (1..=WHOLE).contains(&it.size));
        let adds_up = list.is_empty() || list.iter().map(|it| it.size).sum::<u64>() == gpus(total);
        require(is_sound && adds_up, ErrorKind::InvalidResources)?;
        Ok(list.to_vec())
    }

    /// Follows a change of `device_names`.
    pub(super) fn follow_device_names(&mut self) {
        let with_gpus = self.agents.iter().filter(|(_, it)| gpus(&it.total) > 0);
        for agent in Vec::from_iter(with_gpus.map(|(name, _)| name.clone())) {
            self.rescind(|offer| offer.agent == agent);
            self.lay_running(&agent);
        }
    }

    /// Leaves to the allocator each task of the agent that lacks devices, or has lost one.
    pub(super) fn lay_running(&mut self, agent: &str) {
        let devices = self.devices(agent);
        let mut keys = Vec::new();
        let mut needs = Vec::new();
        for task in self.tasks.iter_mut().filter(|task| task.agent == agent) {
            let ids = Vec::from_iter(task.devices.keys().cloned());
            if !are_ids_for(&ids, &task.spec.resources, &devices) {
                task.devices.clear();
                keys.push(task.spec.key);
                needs.push(Need::of(&task.spec.resources));
            }
        }
        if !keys.is_empty() {
            let room = self.device_room(agent);
            // The allocator lays them one after another, and may miss a way to fit several.
            let must_fit = needs.len() == 1 && room.can_lay(&needs);
            self.unlaid.push(Unlaid {
                keys,
                room,
                must_fit,
            });
        }
    }

    /// Gives devices to the `tasks` that have just been made of `offer`.
    pub(super) fn lay_accepted(&mut self, offer: &Offer, tasks: &[TaskSpec]) -> Outcome {
        use ErrorKind::InsufficientResources;
        let mut room = self.idle_room(&offer.agent);
        let needs = tasks.iter().map(|task| named_need(task, &room.devices));
        let mut needs = needs.collect::<Outcome<Vec<Need>>>()?;
        room.free = offer.devices.clone();
        for pick in needs.iter().filter_map(|need| need.pick.as_ref()) {
            room.free = without(&room.free, pick).ok_or(InsufficientResources)?;
            self.note(true, "devices_named");
        }
        let mut fills = offer.fills.clone();
        for (served, need) in fills_served(offer, tasks).into_iter().zip(&mut needs) {
            let fill = served?.and_then(|id| fills.get_mut(&id));
            let Some(fill) = fill else { continue };
            while need.pick.is_none() && !fill.devices.is_empty() {
                let next = fill.devices.remove(0);
                if let Some(left) =
                    without(&room.free, &next).filter(|_| gpus(&fill.shape.local) == need.gpus)
                {
                    room.free = left;
                    need.pick = Some(next);
                }
            }
        }

        let first = self.tasks.len() - tasks.len();
        let mut keys = Vec::new();
        for (task, need) in self.tasks[first..].iter_mut().zip(&needs) {
            task.devices = need.pick.clone().unwrap_or_default();
            keys.extend(need.pick.is_none().then_some(task.spec.key));
        }
        needs.retain(|need| need.pick.is_none());
        require(room.can_lay(&needs), InsufficientResources)?;
        if !room.devices.is_empty() {
            self.unlaid.push(Unlaid {
                keys,
                room,
                must_fit: true,
            });
        }
        Ok(())
    }

    /// Takes over the devices that the allocator has picked in the last call, if they are legal.
    pub(crate) fn adopt_picks(&mut self, ids_of: impl Fn(u64) -> Vec<String>) -> Verdict {
        self.adopt_resized(&ids_of)?;
        for Unlaid {
            keys,
            room,
            must_fit,
        } in std::mem::take(&mut self.unlaid)
        {
            let mut needs = Vec::new();
            for task in self
                .tasks
                .iter_mut()
                .filter(|it| keys.contains(&it.spec.key))
            {
                let ids = ids_of(task.spec.key);
                let shape = &task.spec.resources;
                ensure(
                    are_ids_for(&ids, shape, &room.devices),
                    "a task has the wrong number of devices",
                )?;
                task.devices = shares(&ids, shape);
                needs.push(Need {
                    pick: Some(task.devices.clone()),
                    ..Need::of(shape)
                });
            }
            let fits = room.can_lay(&needs);
            ensure(fits || !must_fit, "a task overfills a device, and need not")?;
            self.note(!fits, "device_overfull");
        }
        Ok(())
    }

    /// Only running tasks may overfill a device, or lie on one that is down.
    pub(crate) fn offers_have_their_devices(&self) -> Verdict {
        for offer in self.offers.iter().filter(|it| !it.devices.is_empty()) {
            let sizes = self.idle_room(&offer.agent).free;
            let has_room = |id: &String| {
                let held = self.on_devices(&offer.agent).map(|it| amount(it, id));
                held.sum::<u64>() <= amount(&sizes, id)
            };
            ensure(
                offer.devices.keys().all(has_room),
                "a device is given more than its size",
            )?;
        }
        Ok(())
    }

    /// What each offer and each task has of the agent's devices.
    fn on_devices(&self, agent: &str) -> impl Iterator<Item = &Amounts> {
        let offers = self.offers.iter().filter(move |it| it.agent == agent);
        (offers.map(|it| &it.devices)).chain(self.tasks_on(agent).map(|it| &it.devices))
    }

    /// What the agent has to give of its devices.
    pub(super) fn device_room(&self, agent: &str) -> Room {
        let mut room = self.idle_room(agent);
        for held in self.on_devices(agent) {
            room.take(&Resources::default(), held);
        }
        let offers = self.offers.iter().filter(|it| it.agent == agent);
        room.promised = offers.flat_map(|it| it.promised.clone()).collect();
        room
    }
}

/// What a task needs, with the devices that it names.
pub(super) fn named_need(task: &TaskSpec, devices: &[DeviceSpec]) -> Outcome<Need> {
    let ids = Some(&task.devices).filter(|ids| !ids.is_empty());
    require(
        ids.is_none_or(|ids| are_ids_for(ids, &task.resources, devices)),
        ErrorKind::InvalidTask,
    )?;
    Ok(Need {
        pick: ids.map(|ids| shares(ids, &task.resources)),
        ..Need::of(&task.resources)
    })
}

/// Whether they name one device for each whole unit and one for a fraction, or else all there are.
fn are_ids_for(ids: &[String], shape: &Resources, devices: &[DeviceSpec]) -> bool {
    let named = devices.iter().filter(|it| ids.contains(&it.id)).count();
    named == ids.len() && named == devices.len().min(gpus(shape).div_ceil(WHOLE) as usize)
}
