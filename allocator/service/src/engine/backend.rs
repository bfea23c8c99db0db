use offerwheel::{Allocator, FrameworkId, FrameworkView, Time};

/// What the engine drives: an allocator, bare or inside a JSON session.
pub(crate) trait Backend: Send + 'static {
    /// What a framework's stream carries.
    type Event: Send + 'static;

    fn allocator(&self) -> &Allocator;

    /// The latest time that the backend has been told.
    fn now(&self) -> Time {
        self.allocator().now()
    }

    fn next_wake(&self) -> Option<Time>;

    fn allocate(&mut self, now: Time);

    /// Activates or deactivates a framework, which must exist.
    fn set_active(&mut self, framework: FrameworkId, active: bool, now: Time);

    /// The frameworks that were active when this process took over from another one. Their streams
    /// went to that process, so they may come back for new ones.
    fn inherited(&self) -> Vec<FrameworkId> {
        Vec::new()
    }

    /// The events that tell an inherited framework what it has yet to answer.
    fn outstanding(&self, _framework: FrameworkId) -> Vec<Self::Event> {
        Vec::new()
    }

    /// The next event, with the framework to tell.
    fn poll_event(&mut self) -> Option<(FrameworkId, Self::Event)>;

    fn is_about_tasks(event: &Self::Event) -> bool;

    /// The event that tells a framework that it may have missed events, and should list its tasks.
    fn task_events_lost(framework: &FrameworkView<'_>) -> Self::Event;

    /// Whether the framework is active, or `None` if it does not exist.
    fn is_active(&self, framework: FrameworkId) -> Option<bool> {
        self.allocator()
            .framework(framework)
            .map(|framework| framework.is_active())
    }
}
