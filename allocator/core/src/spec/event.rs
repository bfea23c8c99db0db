use super::maintenance::Window;
use super::offer::Offer;
use super::task_event::TaskEvent;
use crate::value::{AgentId, FrameworkId, OfferId};

/// Something to tell a framework, from [`poll_event`](crate::Allocator::poll_event).
///
/// See [`Allocator::allocate`](crate::Allocator::allocate) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Resources to accept or decline.
    Offer(Offer),
    /// An offer that was polled earlier can no longer be answered.
    Rescind(Rescind),
    /// The framework is asked to leave an agent that is due for maintenance.
    InverseOffer(InverseOffer),
    /// An inverse offer that was polled earlier can no longer be answered.
    InverseRescind(InverseOffer),
    /// A task is a victim, or has been set ending. Stop it, and then
    /// [release](crate::Allocator::release) it.
    TaskEnding(TaskEvent),
    /// A task has gone with its agent, or was ending and has been released. It holds nothing now.
    TaskEnded(TaskEvent),
    /// The framework may have missed events about its tasks, so it should look at
    /// [those that it has](crate::FrameworkView::tasks): which are gone, and which are ending.
    TaskEventsLost(FrameworkId),
}

impl Event {
    /// The framework to tell. For a rescind, it may have been removed already.
    pub fn framework(&self) -> FrameworkId {
        match self {
            Self::Offer(offer) => offer.framework,
            Self::Rescind(rescind) => rescind.framework,
            Self::InverseOffer(inverse) | Self::InverseRescind(inverse) => inverse.framework,
            Self::TaskEnding(event) | Self::TaskEnded(event) => event.task.framework,
            Self::TaskEventsLost(framework) => *framework,
        }
    }

    /// The agent concerned, which may have been removed already. Only
    /// [`TaskEventsLost`](Self::TaskEventsLost) has none.
    pub fn agent(&self) -> Option<AgentId> {
        match self {
            Self::Offer(offer) => Some(offer.agent),
            Self::Rescind(rescind) => Some(rescind.agent),
            Self::InverseOffer(inverse) | Self::InverseRescind(inverse) => Some(inverse.agent),
            Self::TaskEnding(event) | Self::TaskEnded(event) => Some(event.task.agent),
            Self::TaskEventsLost(_) => None,
        }
    }

    /// Whether it is about tasks. Unlike the others, such an event still matters after its
    /// framework has been away.
    pub fn is_about_tasks(&self) -> bool {
        matches!(
            self,
            Self::TaskEnding(_) | Self::TaskEnded(_) | Self::TaskEventsLost(_)
        )
    }
}

/// Tells a framework that an offer was taken back.
///
/// See [`Allocator::deactivate_agent`](crate::Allocator::deactivate_agent) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rescind {
    pub(crate) offer: OfferId,
    pub(crate) agent: AgentId,
    pub(crate) framework: FrameworkId,
}

impl Rescind {
    /// The offer that was taken back.
    pub fn offer(&self) -> OfferId {
        self.offer
    }

    /// The agent that the offer was for.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// The framework that had the offer.
    pub fn framework(&self) -> FrameworkId {
        self.framework
    }
}

/// Asks a framework whether it can leave an agent before its maintenance. See
/// [`answer_inverse_offer`](crate::Allocator::answer_inverse_offer).
///
/// See [`Allocator::set_maintenance`](crate::Allocator::set_maintenance) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InverseOffer {
    pub(crate) agent: AgentId,
    pub(crate) framework: FrameworkId,
    pub(crate) window: Window,
}

impl InverseOffer {
    /// The agent to leave.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// The framework that is asked.
    pub fn framework(&self) -> FrameworkId {
        self.framework
    }

    /// When the agent will be down.
    pub fn window(&self) -> Window {
        self.window
    }
}
