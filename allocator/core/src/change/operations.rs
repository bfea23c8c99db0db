//! Reserving, and making volumes.

use super::Cluster;
use crate::value::limits::MAX_OPERATIONS;
use crate::value::{AgentIx, ErrorKind, Operation, Resource, Resources, Result, ensure_at_most};

impl Cluster {
    pub(crate) fn operate(&mut self, agent: AgentIx, operations: &[Operation]) -> Result<()> {
        let mut free = self.index.stocks[agent].free.resources.clone();
        let total = self.plan_operations(
            agent,
            self.state.agents[agent].total(),
            operations,
            &mut free,
            "what is free",
        )?;
        self.set_total(agent, total);
        Ok(())
    }

    /// Applies `operations` to `part` of the agent, and returns what would become of its `total`.
    pub(super) fn plan_operations(
        &self,
        agent: AgentIx,
        total: &Resources,
        operations: &[Operation],
        part: &mut Resources,
        part_name: &str,
    ) -> Result<Resources> {
        ensure_at_most(operations.len(), MAX_OPERATIONS, "operations in one call")?;
        let mut total = total.clone();
        for operation in operations {
            let (taken, given) = operation.exchange()?;
            if !part.contains(&taken) {
                return Err(
                    operation.refusal(&format!("it needs {taken}, but {part_name} is {part:?}"))
                );
            }
            if let Some(volume) = taken
                .iter()
                .find(|item| item.is_shared() && self.is_in_use(agent, item))
            {
                return Err(operation.refusal(&format!("a task uses {volume}")));
            }
            total =
                total
                    .saturating_sub(&taken)
                    .checked_add(&given)
                    .map_err(|cause| match cause.kind() {
                        ErrorKind::LimitExceeded => cause,
                        _ => operation.refusal(&cause.to_string()),
                    })?;
            part.subtract(&taken);
            part.add(&given);
        }
        Ok(total)
    }

    fn is_in_use(&self, agent: AgentIx, volume: &Resource) -> bool {
        self.state.tasks.on_agent(agent).any(|task| {
            self.state.tasks[task]
                .resources
                .iter()
                .any(|item| item == volume)
        })
    }
}
