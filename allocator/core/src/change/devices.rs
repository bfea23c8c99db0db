//! Giving an agent its devices, and laying tasks on them.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Cluster;
use crate::spec::{Fill, Task};
use crate::state::OfferRecord;
use crate::value::{
    AgentIx, DeviceAmounts, DeviceChoices, DeviceIds, DeviceLists, Devices, Error, Fit, Key,
    Resources, Result, bail,
};

impl Cluster {
    /// Checks the lists that a call has `given`, and builds the agent's devices from `all` its
    /// lists.
    pub(super) fn plan_devices(
        &self,
        given: &DeviceLists,
        all: &DeviceLists,
        total: &Resources,
    ) -> Result<Option<Arc<Devices>>> {
        let names = &self.state.config.device_names;
        if let Some(name) = given.keys().find(|name| !names.contains(name)) {
            bail!(
                InvalidArgument,
                "devices: {:?} is not in the setting device_names",
                name.as_str()
            );
        }
        if !all.is_empty() {
            Devices::check(all, total)?;
        }
        Ok(Devices::new(names, total, all).map(Arc::new))
    }

    /// Replaces the devices of an agent that has no offers. A task keeps its own if they are all
    /// still there, and otherwise gets a guess. The caller must tell the index.
    pub(super) fn replace_devices(
        &mut self,
        agent: AgentIx,
        lists: DeviceLists,
        devices: Option<Arc<Devices>>,
    ) {
        let state = &self.state;
        let old = state.agents[agent].devices();
        let slots = Vec::from_iter(state.tasks.on_agent(agent));
        let tasks = slots.iter().map(|&task| {
            let task = &state.tasks[task];
            let kept = old
                .zip(devices.as_ref())
                .and_then(|(old, new)| new.amounts(&task.resources, &old.ids(&task.devices)).ok());
            let recorded =
                self.recorded_devices(devices.as_deref(), &task.details.key, &task.resources);
            (&task.resources, recorded.or(kept))
        });
        let idle = Devices::idle_of(devices.as_deref());
        let laid = lay_running(devices.as_deref(), idle, tasks.collect());
        for (task, amounts) in slots.into_iter().zip(laid) {
            self.state.tasks.set_devices(task, amounts);
        }
        self.state.agents.set_devices(agent, lists, devices);
    }

    /// Rebuilds each agent's devices after `device_names` has changed. The caller must rebuild the
    /// index.
    pub(super) fn follow_device_names(&mut self) {
        let state = &self.state;
        let changed = state.agents.iter().filter_map(|(agent, record)| {
            let devices = Devices::new(
                &state.config.device_names,
                record.total(),
                record.device_lists(),
            );
            (devices.as_ref() != record.devices().map(Arc::as_ref))
                .then(|| (agent, devices.map(Arc::new)))
        });
        for (agent, devices) in Vec::from_iter(changed) {
            self.rescind_offers_on(agent);
            self.replace_devices(
                agent,
                self.state.agents[agent].device_lists().clone(),
                devices,
            );
        }
    }

    /// Lays tasks and offers on devices, for a save from before there were any. An offer that they
    /// have no room for is rescinded.
    #[cfg(feature = "save")]
    pub(super) fn lay_on_default_devices(&mut self) {
        let names = crate::Config::new().device_names;
        let mut laid = Vec::new();
        for agent in Vec::from_iter(self.state.agents.iter().map(|(agent, _)| agent)) {
            if let Some(devices) = Devices::new(
                &names,
                self.state.agents[agent].total(),
                &DeviceLists::new(),
            ) {
                laid.push((agent, Arc::new(devices)));
            }
        }

        let mut misfits = Vec::new();
        for (agent, devices) in laid {
            self.replace_devices(agent, DeviceLists::new(), Some(devices.clone()));
            let mut free = self.state.unused_on(agent).devices;
            for offer in Vec::from_iter(self.state.offers.on_agent(agent)) {
                match lay_offer(&devices, &self.state.offers[offer], free.clone()) {
                    Some((own, tasks)) => {
                        free.subtract(&own);
                        self.state.offers.set_devices(offer, own, &devices, tasks);
                    }
                    None => misfits.push(offer),
                }
            }
        }
        self.state.config.device_names = names;
        misfits.into_iter().for_each(|offer| self.rescind(offer));
        self.rebuild_index();
    }

    /// The devices that a task names, or that the log says it had.
    pub(super) fn named_devices(
        &self,
        devices: Option<&Devices>,
        task: &Task,
    ) -> Result<Option<DeviceAmounts>> {
        let Some(ids) = task.devices.as_deref() else {
            return Ok(self.recorded_devices(devices, &task.key, &task.resources));
        };
        let Some(devices) = devices else {
            bail!(
                InvalidTask,
                "task {:?} names devices, but its agent has none",
                task.key
            );
        };
        let in_task =
            |error: Error| Error::new(error.kind(), format!("task {:?}: {error}", task.key));
        devices
            .amounts(&task.resources, ids)
            .map(Some)
            .map_err(in_task)
    }

    /// Picks the devices of each task of an accept, and returns them with what is left of the
    /// offer's. Tasks that name their own or answer a fill go first, so that no other task takes
    /// theirs.
    pub(super) fn lay_accepted(
        &self,
        offer: &OfferRecord,
        tasks: &[Task],
        answered: &[usize],
    ) -> Result<(Vec<DeviceAmounts>, DeviceAmounts)> {
        let devices = self.state.agents[offer.agent].devices().map(Arc::as_ref);
        let named = tasks.iter().map(|task| self.named_devices(devices, task));
        let mut laid = named.collect::<Result<Vec<_>>>()?;
        let mut rest = offer.devices.clone();
        let Some(devices) = devices else {
            return Ok((Vec::new(), rest));
        };
        for (task, own) in tasks
            .iter()
            .zip(&laid)
            .filter_map(|(task, own)| Some((task, own.as_ref()?)))
        {
            if !rest.contains(own) {
                bail!(
                    InsufficientResources,
                    "task {:?} names {}, but the offer has too little left there",
                    task.key,
                    devices.ids(own)
                );
            }
            rest.subtract(own);
        }

        let mut unused = Vec::from_iter(
            offer
                .details
                .fills()
                .iter()
                .map(Fill::device_amounts)
                .map(<[_]>::iter),
        );
        for ((task, own), &fill) in tasks.iter().zip(&mut laid).zip(answered) {
            if own.is_none() {
                let is_open =
                    |it: &&DeviceAmounts| rest.contains(it) && devices.are_for(it, &task.resources);
                *own = unused[fill].find(is_open).cloned();
                own.iter().for_each(|own| rest.subtract(own));
            }
        }

        for at in largest_first(tasks.iter().map(|task| &task.resources).zip(&laid), devices) {
            let Some(own) = any_of(devices, &tasks[at].resources).pick(&rest, &DeviceAmounts::NONE)
            else {
                let Task { key, resources, .. } = &tasks[at];
                bail!(
                    InsufficientResources,
                    "task {key:?} needs {resources:?}, but no device in the offer has the room: a whole unit needs an idle one, and a fraction lies on one"
                );
            };
            rest.subtract(&own);
            laid[at] = Some(own);
        }
        Ok((laid.into_iter().flatten().collect(), rest))
    }

    /// The devices that the log says a task had. Gives `None` unless they suit its `shape`, and the
    /// task then gets its devices as if the log had named none.
    pub(super) fn recorded_devices(
        &self,
        devices: Option<&Devices>,
        key: &Key,
        shape: &Resources,
    ) -> Option<DeviceAmounts> {
        let ids: &DeviceIds = self.following.as_ref()?.devices.get(&key.to_string())?;
        devices?.amounts(shape, ids).ok()
    }
}

/// Picks devices for running tasks that come without any. Such a task is never refused, so it may
/// overfill a device.
pub(super) fn lay_running(
    devices: Option<&Devices>,
    mut free: DeviceAmounts,
    tasks: Vec<(&Resources, Option<DeviceAmounts>)>,
) -> Vec<DeviceAmounts> {
    let (shapes, mut laid): (Vec<_>, Vec<_>) = tasks.into_iter().unzip();
    if let Some(devices) = devices {
        laid.iter().flatten().for_each(|own| free.subtract(own));
        for at in largest_first(shapes.iter().copied().zip(&laid), devices) {
            let own = any_of(devices, shapes[at]).pick(&free, &DeviceAmounts::NONE);
            let own = own.unwrap_or_else(|| devices.force(&free, shapes[at]));
            free.subtract(&own);
            laid[at] = Some(own);
        }
    }
    laid.into_iter().map(Option::unwrap_or_default).collect()
}

pub(super) fn any_of<'a>(devices: &'a Devices, shape: &'a Resources) -> Fit<'a> {
    static ANY: DeviceChoices = DeviceChoices::ANY;
    Fit {
        shape,
        choices: &ANY,
        devices: Some(devices),
    }
}

/// The positions of the tasks that have no devices yet, the largest task first.
fn largest_first<'a>(
    tasks: impl Iterator<Item = (&'a Resources, &'a Option<DeviceAmounts>)>,
    devices: &Devices,
) -> Vec<usize> {
    let size = |shape: &Resources| devices.names().map(|(name, _)| shape.size_of(name)).max();
    let open = tasks.enumerate().filter(|(_, (_, own))| own.is_none());
    let mut open = Vec::from_iter(open.map(|(at, (shape, _))| (Reverse(size(shape)), at)));
    open.sort_unstable();
    open.into_iter().map(|(_, at)| at).collect()
}

/// Lays an offer on the `free` devices. Returns what it has in all, and what each task of each fill
/// has.
#[cfg(feature = "save")]
fn lay_offer(
    devices: &Devices,
    offer: &OfferRecord,
    mut free: DeviceAmounts,
) -> Option<(DeviceAmounts, Vec<Vec<DeviceAmounts>>)> {
    if offer.details.fills().is_empty() {
        let own = devices.cut(&free, &offer.resources);
        return devices
            .are_for(&own, &offer.resources)
            .then_some((own, Vec::new()));
    }
    let mut all = DeviceAmounts::NONE;
    let mut fills = Vec::new();
    for fill in offer.details.fills() {
        let mut tasks = Vec::new();
        let needs_any = !devices.are_for(&DeviceAmounts::NONE, fill.resources());
        for _ in (0..fill.count).take_while(|_| needs_any) {
            let own = any_of(devices, fill.resources()).pick(&free, &DeviceAmounts::NONE)?;
            free.subtract(&own);
            all.add(&own);
            tasks.push(own);
        }
        fills.push(tasks);
    }
    Some((all, fills))
}
