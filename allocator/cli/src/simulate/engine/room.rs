//! What is left of a plain offer, device by device.

use offerwheel::{AgentView, Amount, DeviceIds, Offer, Resources};

use crate::simulate::model::{Cluster, GPUS, GpuChoice, WHOLE};

#[derive(Debug)]
pub(super) struct Room<'a> {
    cluster: &'a Cluster,
    /// Thousandths of each of the cluster's names.
    amounts: Vec<u64>,
    /// The devices of each of the cluster's names. A name that is a plain amount has none.
    devices: Vec<Vec<FreeDevice>>,
}

#[derive(Debug)]
struct FreeDevice {
    id: String,
    free: u64,
}

/// The ids of an agent's gpus that a job does not accept.
#[derive(Debug, Default)]
pub(super) struct UnwantedGpus(Vec<String>);

impl UnwantedGpus {
    pub(super) fn on(agent: &AgentView<'_>, choice: Option<&GpuChoice>) -> Self {
        let Some(choice) = choice else {
            return Self::default();
        };
        let unwanted =
            (agent.devices()).filter(|it| it.name() == GPUS && !choice.admits(it.attributes()));
        Self(unwanted.map(|it| it.id().to_owned()).collect())
    }

    fn allows(&self, name: &str, device: &FreeDevice) -> bool {
        name != GPUS || !self.0.contains(&device.id)
    }
}

impl<'a> Room<'a> {
    pub(super) fn in_offer(cluster: &'a Cluster, offer: &Offer) -> Self {
        Self::new(cluster, offer.resources(), offer.devices())
    }

    pub(super) fn on_agent(cluster: &'a Cluster, agent: &AgentView<'_>) -> Self {
        let devices = (agent.devices()).map(|it| (it.name(), it.id().to_owned(), it.free()));
        Self::new(cluster, &agent.free(), devices)
    }

    fn new<'b>(
        cluster: &'a Cluster,
        resources: &Resources,
        each: impl Iterator<Item = (&'b str, String, Amount)>,
    ) -> Self {
        let mut devices = Vec::from_iter(cluster.names().map(|_| Vec::new()));
        for (name, id, free) in each {
            let axis = cluster.names().position(|known| known == name);
            let free = free.as_thousandths();
            devices[axis.expect("a device is of some node's resource")]
                .push(FreeDevice { id, free });
        }
        Self {
            cluster,
            amounts: cluster.amounts(resources).collect(),
            devices,
        }
    }

    /// The most that one task can have of each name. On devices, that is all the idle ones plus the
    /// most that is free on any other.
    pub(super) fn largest_task(&self, unwanted: &UnwantedGpus) -> Vec<u64> {
        let largest = |((&amount, devices), name): ((&u64, &Vec<FreeDevice>), &str)| {
            if devices.is_empty() {
                return amount;
            }
            let allowed = devices
                .iter()
                .filter(|device| unwanted.allows(name, device));
            let free = allowed.map(|device| device.free);
            let idle: u64 = free.clone().filter(|&free| free == WHOLE).sum();
            amount.min(idle + free.filter(|&free| free < WHOLE).max().unwrap_or(0))
        };
        self.amounts
            .iter()
            .zip(&self.devices)
            .zip(self.cluster.names())
            .map(largest)
            .collect()
    }

    /// Whether the free amounts add up to more than one task can have, as two halves of different
    /// gpus do.
    pub(super) fn is_fragmented(&self) -> bool {
        self.largest_task(&UnwantedGpus::default()) != self.amounts
    }

    /// Takes out a task that fits, and returns its devices. A fraction goes on the fullest device
    /// that has room.
    pub(super) fn take(&mut self, shape: &[u64], unwanted: &UnwantedGpus) -> DeviceIds {
        let mut taken = DeviceIds::new();
        for (axis, name) in self.cluster.names().enumerate() {
            let mut needed = shape[axis];
            self.amounts[axis] -= needed;
            let devices = &mut self.devices[axis];
            if needed == 0 || devices.is_empty() {
                continue;
            }
            let mut ids = Vec::new();
            while needed > 0 {
                let piece = needed.min(WHOLE);
                let roomy = devices
                    .iter_mut()
                    .filter(|device| device.free >= piece && unwanted.allows(name, device));
                let tightest = roomy
                    .min_by_key(|device| device.free)
                    .expect("the task fits");
                tightest.free -= piece;
                needed -= piece;
                ids.push(tightest.id.clone());
            }
            taken = taken.with(name, ids);
        }
        taken
    }
}
