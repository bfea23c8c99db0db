use super::task::TaskView;
use crate::spec::Framework;
use crate::value::{FrameworkId, FrameworkIx, Role};

view! {
    /// A framework, as the allocator sees it now.
    ///
    /// See [`Allocator::add_framework`](crate::Allocator::add_framework) for an example.
    FrameworkView(FrameworkIx): name, is_active
}

impl<'a> FrameworkView<'a> {
    /// Its id.
    pub fn id(&self) -> FrameworkId {
        self.cluster.state.frameworks.id(self.slot)
    }

    /// Its name.
    pub fn name(&self) -> &'a str {
        &self.cluster.state.frameworks[self.slot].name
    }

    /// Whether it gets offers.
    pub fn is_active(&self) -> bool {
        self.cluster.state.frameworks[self.slot].active
    }

    /// Whether it seems to have hung: an offer [timed out](crate::Config::offer_timeout), then so
    /// did one that was made after that, and it has answered none since the first.
    ///
    /// It is still offered what is free, again and again. To stop that, deactivate it.
    pub fn is_unresponsive(&self) -> bool {
        let silence = self.cluster.state.silences.0.get(&self.slot);
        silence.is_some_and(|silence| silence.is_repeated)
    }

    /// The roles that it subscribes to, in order.
    pub fn roles(&self) -> impl Iterator<Item = &'a Role> + use<'a> {
        let frameworks = &self.cluster.state.frameworks;
        let members = frameworks
            .members_of(self.slot)
            .into_iter()
            .map(move |member| &frameworks[member]);
        members
            .filter(|member| member.terms.is_some())
            .map(|member| &member.role)
    }

    /// Whether it subscribes to `role` and has suppressed it.
    pub fn is_suppressed(&self, role: &Role) -> bool {
        self.cluster
            .state
            .subscription(self.slot, role)
            .is_ok_and(|member| self.cluster.state.frameworks.terms(member).suppressed)
    }

    /// Its tasks, by role and then in the order that they arrived.
    pub fn tasks(&self) -> impl Iterator<Item = TaskView<'a>> + use<'a> {
        let cluster = self.cluster;
        let members = cluster.state.frameworks.members_of(self.slot).into_iter();
        members
            .flat_map(|member| cluster.state.tasks.of_member(member))
            .map(move |slot| TaskView { cluster, slot })
    }

    /// How many events [about its tasks](crate::Event::is_about_tasks) have been polled. Whoever
    /// passes events on can tell from this whether some were polled before it took over.
    pub fn task_events_polled(&self) -> u64 {
        let polled = &self.cluster.state.task_events.polled;
        polled.get(&self.id()).copied().unwrap_or(0)
    }

    /// Its settings, to change and hand to
    /// [`update_framework`](crate::Allocator::update_framework).
    pub fn spec(&self) -> Framework {
        self.cluster.state.describe_framework(self.slot)
    }
}
