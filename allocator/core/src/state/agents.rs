use std::ops::Index;
use std::sync::Arc;

use crate::audit::{Audit, audit_eq};
#[cfg(feature = "json")]
use crate::store::Slots;
use crate::store::{Arena, NameIndex};
#[cfg(feature = "save")]
use crate::store::{Contents, Vacancies};
use crate::value::{
    AgentId, AgentIx, Attributes, DeviceChoices, DeviceLists, Devices, Fit, Lot, Names, Resources,
    Result, bail,
};

static NO_ATTRIBUTES: Attributes = Attributes::new();
static NO_LISTS: DeviceLists = DeviceLists::new();
static NO_TAINTS: Names = Names::NONE;

/// The agents.
#[derive(Clone, Debug, Default)]
pub(crate) struct Agents {
    records: Arena<AgentIx, AgentRecord>,
    names: NameIndex<AgentIx>,
}

#[derive(Clone, Debug)]
pub(crate) struct AgentRecord {
    name: Box<str>,
    /// Its resources, and the devices that are not down.
    total: Lot,
    active: bool,
    details: Option<Box<AgentDetails>>,
}

#[derive(Clone, Debug, Default)]
struct AgentDetails {
    attributes: Attributes,
    region: Option<String>,
    taints: Names,
    device_lists: DeviceLists,
    devices: Option<Arc<Devices>>,
}

impl Agents {
    pub(crate) fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub(crate) fn id(&self, agent: AgentIx) -> AgentId {
        AgentId(self.records.handle(agent))
    }

    #[inline]
    pub(crate) fn slot(&self, id: AgentId) -> Option<AgentIx> {
        self.records.resolve(id.0)
    }

    pub(crate) fn resolve(&self, id: AgentId) -> Result<AgentIx> {
        let Some(agent) = self.slot(id) else {
            bail!(UnknownAgent, "{id} is not in the cluster")
        };
        Ok(agent)
    }

    pub(crate) fn find(&self, name: &str) -> Option<AgentIx> {
        self.names.find(name, |agent| self[agent].name() == name)
    }

    pub(crate) fn get(&self, agent: AgentIx) -> Option<&AgentRecord> {
        self.records.get(agent)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (AgentIx, &AgentRecord)> {
        self.records.iter()
    }

    /// Adds an active agent with no resources yet.
    pub(crate) fn insert(
        &mut self,
        name: String,
        attributes: Attributes,
        region: Option<String>,
    ) -> AgentIx {
        debug_assert!(self.find(&name).is_none(), "names are unique");
        let record = AgentRecord::new(name, attributes, region);
        let agent = self.records.insert(record).slot;
        self.names.insert(self.records[agent].name(), agent);
        agent
    }

    /// Removes an agent that has no resources left.
    pub(crate) fn remove(&mut self, agent: AgentIx) {
        debug_assert!(self[agent].total.is_empty(), "its resources go first");
        let record = self.records.remove(agent);
        self.names.remove(record.name(), agent);
    }

    pub(crate) fn set_attributes(&mut self, agent: AgentIx, attributes: Attributes) {
        self.records[agent]
            .details
            .get_or_insert_default()
            .attributes = attributes;
    }

    pub(crate) fn set_taints(&mut self, agent: AgentIx, taints: Names) {
        self.records[agent].details.get_or_insert_default().taints = taints;
    }

    pub(crate) fn set_devices(
        &mut self,
        agent: AgentIx,
        lists: DeviceLists,
        devices: Option<Arc<Devices>>,
    ) {
        let record = &mut self.records[agent];
        record.total.devices = Devices::idle_of(devices.as_deref());
        if record.details.is_some() || devices.is_some() || !lists.is_empty() {
            let details = record.details.get_or_insert_default();
            details.device_lists = lists;
            details.devices = devices;
        }
    }

    pub(crate) fn set_active(&mut self, agent: AgentIx, active: bool) {
        self.records[agent].active = active;
    }

    /// Replaces the agent's total, and returns the old one.
    pub(crate) fn set_total(&mut self, agent: AgentIx, total: Resources) -> Resources {
        std::mem::replace(&mut self.records[agent].total.resources, total)
    }

    pub(crate) fn audit(&self) -> Audit {
        for (agent, record) in self.iter() {
            let name = record.name();
            audit_eq!(self.find(name), Some(agent), "the lookup of agent {name}");
        }
        audit_eq!(self.names.len(), self.len(), "agent names");
        Ok(())
    }
}

#[cfg(feature = "json")]
impl Agents {
    pub(crate) fn slots(&self) -> &impl Slots<AgentIx> {
        &self.records
    }
}

impl Index<AgentIx> for Agents {
    type Output = AgentRecord;

    #[inline]
    fn index(&self, agent: AgentIx) -> &AgentRecord {
        &self.records[agent]
    }
}

impl AgentRecord {
    /// An active agent with no resources yet.
    pub(crate) fn new(name: String, attributes: Attributes, region: Option<String>) -> Self {
        let details = (!attributes.is_empty() || region.is_some()).then(|| {
            Box::new(AgentDetails {
                attributes,
                region,
                ..AgentDetails::default()
            })
        });
        Self {
            name: name.into(),
            total: Lot::EMPTY,
            active: true,
            details,
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub(crate) fn total(&self) -> &Resources {
        &self.total.resources
    }

    /// What it would have free with no tasks.
    #[inline]
    pub(crate) fn idle(&self) -> &Lot {
        &self.total
    }

    #[inline]
    pub(crate) fn devices(&self) -> Option<&Arc<Devices>> {
        self.details.as_ref()?.devices.as_ref()
    }

    pub(crate) fn device_lists(&self) -> &DeviceLists {
        (self.details.as_ref()).map_or(&NO_LISTS, |details| &details.device_lists)
    }

    #[inline]
    pub(crate) fn fit<'a>(&'a self, shape: &'a Resources, choices: &'a DeviceChoices) -> Fit<'a> {
        Fit {
            shape,
            choices,
            devices: self.devices().map(Arc::as_ref),
        }
    }

    /// Whether one task would fit it if it were idle.
    #[inline]
    pub(crate) fn could_hold(&self, shape: &Resources, choices: &DeviceChoices) -> bool {
        // If the agent lists no devices, they follow from its total and can hold whatever that
        // contains.
        match choices.is_empty() && self.device_lists().is_empty() {
            true => self.total().contains(shape),
            false => self.fit(shape, choices).fits(&self.total),
        }
    }

    #[inline]
    pub(crate) fn is_active(&self) -> bool {
        self.active
    }

    pub(crate) fn attributes(&self) -> &Attributes {
        self.details
            .as_ref()
            .map_or(&NO_ATTRIBUTES, |details| &details.attributes)
    }

    pub(crate) fn region(&self) -> Option<&str> {
        self.details.as_ref()?.region.as_deref()
    }

    pub(crate) fn taints(&self) -> &Names {
        self.details
            .as_ref()
            .map_or(&NO_TAINTS, |details| &details.taints)
    }
}

#[cfg(feature = "save")]
impl Agents {
    pub(crate) fn vacancies(&self) -> Vacancies {
        self.records.vacancies()
    }

    /// Rebuilds the table from a save. Returns `None` if a slot or a name is used twice.
    pub(crate) fn restore(contents: Contents<AgentRecord>) -> Option<Self> {
        let records: Arena<AgentIx, AgentRecord> = Arena::restore(contents)?;
        let slots = records.iter().map(|(agent, _)| agent);
        let names = NameIndex::of(records.len(), slots, |agent| records[agent].name())?;
        Some(Self { records, names })
    }
}

#[cfg(feature = "save")]
impl AgentRecord {
    pub(crate) fn with(mut self, total: Resources, taints: Names, active: bool) -> Self {
        if !taints.is_empty() {
            self.details.get_or_insert_default().taints = taints;
        }
        self.total.resources = total;
        Self { active, ..self }
    }
}
