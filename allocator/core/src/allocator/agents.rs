use std::time::Duration;

use super::facade::Allocator;
use crate::change::Cluster;
use crate::spec::{Agent, AgentUpdate, Answer, RunningTask, TaskRef, Window};
use crate::value::{AgentId, AgentIx, FrameworkId, Operation, Result, TaskId, Time};

/// # Agents
impl Allocator {
    /// Adds an active agent, with the tasks already running on it. Their ids are those of
    /// [`AgentView::tasks`](crate::AgentView::tasks), in order.
    ///
    /// It costs the same however many agents, frameworks and roles there are.
    ///
    /// # Errors
    /// If the name is taken, the tasks exceed the agent or name an unknown framework, or a
    /// resource has another value type than it has in the cluster.
    pub fn add_agent(&mut self, agent: Agent) -> Result<AgentId> {
        self.change(|cluster| cluster.add_agent(agent))
    }

    /// Changes an agent. Other resources rescind its offers, and other attributes end its filters.
    /// Its tasks stay, even above the new total.
    ///
    /// # Errors
    /// If a task holds a reservation or a volume that the new total lacks, or a resource has
    /// another value type than it has in the cluster.
    pub fn update_agent(&mut self, agent: AgentId, update: AgentUpdate) -> Result<()> {
        self.change(|cluster| cluster.update_agent(cluster.state().agents.resolve(agent)?, update))
    }

    /// Removes an agent with its offers and filters, and gives the tasks that went with it.
    pub fn remove_agent(&mut self, agent: AgentId) -> Result<Vec<TaskRef>> {
        self.with_agent(agent, Cluster::remove_agent)
    }

    /// Lets an agent be offered again.
    pub fn activate_agent(&mut self, agent: AgentId) -> Result<()> {
        self.with_agent(agent, |cluster, agent| {
            cluster.set_agent_active(agent, true);
        })
    }

    /// Rescinds an agent's offers and makes no more. Its tasks stay, and it still counts in shares.
    pub fn deactivate_agent(&mut self, agent: AgentId) -> Result<()> {
        self.with_agent(agent, |cluster, agent| {
            cluster.set_agent_active(agent, false);
        })
    }

    /// Adds a task that is already running on an agent. If it needs what is on offer, the agent's
    /// offers are rescinded.
    ///
    /// # Errors
    /// If the task is empty, or exceeds what the agent's other tasks leave.
    pub fn add_task(&mut self, agent: AgentId, task: RunningTask) -> Result<TaskId> {
        self.change(|cluster| cluster.add_task(cluster.state().agents.resolve(agent)?, task))
    }

    /// Reserves, or makes volumes of, an agent's free resources. This is the operator's call: it
    /// may name any role, and ignores quota.
    ///
    /// # Errors
    /// If any of the operations cannot be carried out, in which case none is.
    pub fn operate(&mut self, agent: AgentId, operations: &[Operation]) -> Result<()> {
        self.change(|cluster| cluster.operate(cluster.state().agents.resolve(agent)?, operations))
    }

    /// Announces that an agent will be down. Its offers are rescinded, earlier answers are
    /// forgotten, and cycles send an [`InverseOffer`](crate::InverseOffer) to each framework that
    /// holds anything there.
    pub fn set_maintenance(&mut self, agent: AgentId, window: Window) -> Result<()> {
        self.with_agent(agent, |cluster, agent| {
            cluster.set_window(agent, Some(window));
        })
    }

    /// Ends an agent's maintenance window, and rescinds its offers and inverse offers.
    pub fn clear_maintenance(&mut self, agent: AgentId) -> Result<()> {
        self.with_agent(agent, |cluster, agent| cluster.set_window(agent, None))
    }

    /// Records a framework's answer for [the operator to read](crate::AgentView::answers), and
    /// does not ask it again for `refuse`.
    ///
    /// # Errors
    /// If no inverse offer is outstanding for the pair.
    pub fn answer_inverse_offer(
        &mut self,
        agent: AgentId,
        framework: FrameworkId,
        answer: Answer,
        refuse: Duration,
        now: Time,
    ) -> Result<()> {
        self.change(|cluster| {
            let agent = cluster.state().agents.resolve(agent)?;
            let framework = cluster.state().frameworks.resolve(framework)?;
            cluster.answer_inverse_offer(agent, framework, answer, refuse, now)
        })
    }

    fn with_agent<T>(
        &mut self,
        id: AgentId,
        call: impl FnOnce(&mut Cluster, AgentIx) -> T,
    ) -> Result<T> {
        self.change(|cluster| {
            cluster
                .state()
                .agents
                .resolve(id)
                .map(|agent| call(cluster, agent))
        })
    }
}
