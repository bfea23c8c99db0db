//! What holds have waited for, so that one which has booked need not search all agents again.

use smallvec::SmallVec;

use super::Index;
use super::batch::Reach;
use super::classes::ClassIx;
use crate::spec::RequestIx;
use crate::store::Trim;
use crate::value::{AgentIx, Handle, Resources, Span, When};

/// What a batch needs of each agent.
pub(crate) type Needs = SmallVec<[(AgentIx, Resources); 1]>;

#[derive(Clone, Debug)]
pub(crate) struct Wait {
    pub(crate) needs: Needs,
    /// Of its booking, or else never.
    pub(crate) start: When,
    pub(crate) end: When,
    /// The search that found no earlier start on any agent.
    pub(crate) search: Option<Search>,
}

/// All that a search for the soonest start depends on, but for the agents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Search {
    pub(crate) class: Handle<ClassIx>,
    pub(crate) duration: Option<Span>,
    pub(crate) reach: Reach,
    /// Whether quota allows a start at once.
    pub(crate) at_once: bool,
    /// The first later moment at which it does.
    pub(crate) from: When,
}

impl Search {
    /// Whether it can find nothing on unchanged agents that `earlier` did not.
    pub(crate) fn is_within(&self, earlier: &Self) -> bool {
        (self.class, self.duration, self.reach) == (earlier.class, earlier.duration, earlier.reach)
            && (earlier.at_once || !self.at_once)
            && self.from >= earlier.from
    }
}

impl Index {
    /// Younger holds may start sooner where this one waited.
    pub(super) fn end_wait(&mut self, request: RequestIx) {
        let Some(wait) = self.waits.remove(&request) else {
            return;
        };
        self.waits.trim();
        for (agent, _) in wait.needs {
            if self.stocks[agent].active {
                self.lineup.wake(agent);
            }
        }
    }
}
