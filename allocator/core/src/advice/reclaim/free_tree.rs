//! The most that any agent of a run has free, so that a search can pass over many at once.

use crate::index::{ClusterRef, Outline};
use crate::value::{AgentIx, Slot};

/// A segment tree over the agents' slots. The children of node `n` are `2n` and `2n + 1`.
#[derive(Debug)]
pub(super) struct FreeTree {
    nodes: Vec<Outline>,
    /// How many of the trial's touched agents it has followed.
    followed: usize,
}

/// The slots below one node of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Run {
    first: u32,
    len: u32,
}

impl FreeTree {
    pub(super) fn new(ClusterRef { state, index }: ClusterRef<'_>) -> Self {
        let agents = || state.agents.iter().map(|(agent, _)| agent);
        let slots = agents().map(|agent| agent.key() as usize + 1).max();
        let leaves = slots.unwrap_or(0).next_power_of_two();
        let mut nodes = vec![Outline::default(); 2 * leaves];
        for agent in agents() {
            nodes[leaves + agent.key() as usize] =
                index.catalog.outline(&index.stocks[agent].free.resources);
        }
        for node in (1..leaves).rev() {
            nodes[node] = nodes[2 * node].union(nodes[2 * node + 1]);
        }
        Self { nodes, followed: 0 }
    }

    pub(super) fn follow(&mut self, touched: &[AgentIx], free: impl Fn(AgentIx) -> Outline) {
        let new = &touched[std::mem::replace(&mut self.followed, touched.len())..];
        for run in new.chunk_by(|a, b| a == b) {
            let mut node = self.node(Run::of(run[0]));
            let mut most = free(run[0]);
            while node > 0 && self.nodes[node] != most {
                self.nodes[node] = most;
                most = most.union(self.nodes[node ^ 1]);
                node /= 2;
            }
        }
    }

    pub(super) fn all(&self) -> Run {
        Run {
            first: 0,
            len: self.nodes.len() as u32 / 2,
        }
    }

    pub(super) fn most(&self, run: Run) -> &Outline {
        &self.nodes[self.node(run)]
    }

    fn node(&self, run: Run) -> usize {
        ((self.all().len + run.first) / run.len) as usize
    }
}

impl Run {
    pub(super) fn of(agent: AgentIx) -> Self {
        Self {
            first: agent.key(),
            len: 1,
        }
    }

    /// The two halves of the run, or `None` if it is too short to be worth splitting.
    pub(super) fn halves(self) -> Option<[Self; 2]> {
        let len = self.len / 2;
        (len >= 4).then(|| [self.first, self.first + len].map(|first| Self { first, len }))
    }

    /// The slots of the run, some of which may be vacant.
    pub(super) fn slots(self) -> impl Iterator<Item = AgentIx> {
        (self.first..self.first + self.len).map(AgentIx::from_key)
    }
}
