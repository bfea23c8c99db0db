use super::device::DeviceView;
use super::task::TaskView;
use crate::spec::{Answer, Window};
use crate::value::{AgentId, AgentIx, Amount, Attributes, FrameworkId, Resource, Resources};

view! {
    /// An agent, as the allocator sees it now.
    ///
    /// See [`Allocator::add_agent`](crate::Allocator::add_agent) for an example.
    AgentView(AgentIx): name, total, free
}

impl<'a> AgentView<'a> {
    /// Its id.
    pub fn id(&self) -> AgentId {
        self.cluster.state.agents.id(self.slot)
    }

    /// Its name.
    pub fn name(&self) -> &'a str {
        self.cluster.state.agents[self.slot].name()
    }

    /// All that it has, with its reservations and volumes.
    pub fn total(&self) -> &'a Resources {
        self.cluster.state.agents[self.slot].total()
    }

    /// Its total less what is on offer or in tasks. A shared volume is always free.
    pub fn free(&self) -> Resources {
        let mut free = self.cluster.index.stocks[self.slot].free.resources.clone();
        if self.total().has_tags() {
            free.add(&self.total().filtered(Resource::is_shared));
        }
        free
    }

    /// Its devices, by name.
    pub fn devices(&self) -> impl Iterator<Item = DeviceView<'a>> + use<'a> {
        let free = &self.cluster.index.stocks[self.slot].free.devices;
        let all = self.cluster.state.agents[self.slot].devices().into_iter();
        all.flat_map(|devices| devices.iter())
            .map(|(number, name, device)| DeviceView {
                name: name.as_str(),
                device,
                free: Amount::from_thousandths(free.get(number).into()),
            })
    }

    #[cfg(feature = "json")]
    pub(crate) fn device_lists(&self) -> &'a crate::value::DeviceLists {
        self.cluster.state.agents[self.slot].device_lists()
    }

    /// Its attributes.
    pub fn attributes(&self) -> &'a Attributes {
        self.cluster.state.agents[self.slot].attributes()
    }

    /// Its region.
    pub fn region(&self) -> Option<&'a str> {
        self.cluster.state.agents[self.slot].region()
    }

    /// Its taints, in order.
    pub fn taints(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.cluster.state.agents[self.slot].taints().iter()
    }

    /// Whether it takes part in cycles.
    pub fn is_active(&self) -> bool {
        self.cluster.state.agents[self.slot].is_active()
    }

    /// Its tasks, in the order that they arrived.
    pub fn tasks(&self) -> impl Iterator<Item = TaskView<'a>> + use<'a> {
        let cluster = self.cluster;
        cluster
            .state
            .tasks
            .on_agent(self.slot)
            .map(move |slot| TaskView { cluster, slot })
    }

    /// Its maintenance window.
    pub fn maintenance(&self) -> Option<Window> {
        self.cluster.state.maintenance.window(self.slot)
    }

    /// Each framework's latest answer to an inverse offer for that window.
    pub fn answers(&self) -> impl Iterator<Item = (FrameworkId, Answer)> + use<'a> {
        let cluster = self.cluster;
        cluster
            .state
            .maintenance
            .answers(self.slot)
            .map(|(framework, answer)| (cluster.state.frameworks.id(framework), answer))
    }
}
