use super::task::RunningTask;
use crate::value::{Attributes, Device, DeviceLists, Name, Names, Resources};

/// A machine to [add](crate::Allocator::add_agent) to the cluster.
///
/// See [`Allocator::add_agent`](crate::Allocator::add_agent) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Agent {
    pub(crate) name: String,
    pub(crate) resources: Resources,
    pub(crate) attributes: Attributes,
    pub(crate) region: Option<String>,
    pub(crate) tasks: Vec<RunningTask>,
    pub(crate) taints: Names,
    pub(crate) overcommitted: bool,
    pub(crate) devices: DeviceLists,
}

impl Agent {
    /// An agent with a name that no other has, and all the resources that it has, used or not.
    pub fn new(name: impl Into<String>, resources: Resources) -> Self {
        Self {
            name: name.into(),
            resources,
            attributes: Attributes::new(),
            region: None,
            tasks: Vec::new(),
            taints: Names::default(),
            overcommitted: false,
            devices: DeviceLists::new(),
        }
    }

    /// Sets the attributes that [constraints](crate::Constraints) can test, such as `rack:r1`.
    pub fn attributes(self, attributes: Attributes) -> Self {
        Self { attributes, ..self }
    }

    /// Sets the region that it is in. See [`Config::region`](crate::Config::region).
    pub fn region(self, region: impl Into<String>) -> Self {
        Self {
            region: Some(region.into()),
            ..self
        }
    }

    /// Lists its devices of one of the [`device_names`](crate::Config::device_names). Their sizes
    /// must add up to its amount. Without a list, `gpus:4` is the devices `0` to `3`.
    ///
    /// ```
    /// # use offerwheel::{Agent, Device};
    /// let linked = |id| Ok::<_, offerwheel::Error>(Device::new(id).attributes("island:a".parse()?));
    /// let agent = Agent::new("a1", "gpus:2".parse()?).devices("gpus", [linked("0")?, linked("1")?]);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn devices(mut self, name: &str, devices: impl IntoIterator<Item = Device>) -> Self {
        self.devices
            .insert(Name::new(name), devices.into_iter().collect());
        self
    }

    /// Adds a task that is already running on it, as after a restart of the scheduler.
    pub fn task(mut self, task: RunningTask) -> Self {
        self.tasks.push(task);
        self
    }

    /// Keeps it for those who tolerate all of `taints`. No guarantee counts on what it has free.
    pub fn taints(self, taints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            taints: Names::new(taints),
            ..self
        }
    }

    /// Whether its running tasks may exceed its total, as they may after an update that shrinks it.
    pub fn overcommitted(self, overcommitted: bool) -> Self {
        Self {
            overcommitted,
            ..self
        }
    }
}

/// A [change](crate::Allocator::update_agent) to an agent. What is not set stays as it is.
///
/// See [`Allocator::update_agent`](crate::Allocator::update_agent) for an example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct AgentUpdate {
    pub(crate) resources: Option<Resources>,
    pub(crate) attributes: Option<Attributes>,
    pub(crate) taints: Option<Names>,
    pub(crate) devices: DeviceLists,
}

impl AgentUpdate {
    /// An update that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the whole total, reservations and volumes included.
    pub fn resources(self, resources: Resources) -> Self {
        Self {
            resources: Some(resources),
            ..self
        }
    }

    /// Replaces its list of [devices](Agent::devices) of one name, and rescinds its offers. An
    /// empty list removes the old one. A task keeps its devices if all their ids stay. Otherwise
    /// the allocator guesses which ones it is on.
    pub fn devices(mut self, name: &str, devices: impl IntoIterator<Item = Device>) -> Self {
        self.devices
            .insert(Name::new(name), devices.into_iter().collect());
        self
    }

    /// Replaces all [taints](Agent::taints).
    pub fn taints(self, taints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            taints: Some(Names::new(taints)),
            ..self
        }
    }

    /// Replaces all attributes.
    pub fn attributes(self, attributes: Attributes) -> Self {
        Self {
            attributes: Some(attributes),
            ..self
        }
    }
}
