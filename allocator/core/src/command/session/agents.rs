//! Agents by name, and what each was registered with.

use std::collections::BTreeMap;

use crate::command::{Digest, NewAgent, Registration};
#[cfg(feature = "save")]
use crate::save::Required;
use crate::{AgentId, AgentUpdate, Allocator, Error, ErrorKind, Result, TaskRef};

/// What each agent was registered with. Its present state cannot tell a retry from a clash, since
/// its tasks may have ended, and operations change its total.
#[derive(Clone, Debug, Default)]
pub(super) struct RegisteredAgents {
    registrations: BTreeMap<AgentId, Digest>,
}

impl RegisteredAgents {
    pub(super) fn has_seen(&self, allocator: &Allocator, new: &NewAgent) -> bool {
        let id = allocator.find_agent(&new.name);
        id.and_then(|id| self.registrations.get(&id)) == Some(&new.digest)
    }

    pub(super) fn insert(&mut self, id: AgentId, digest: Digest) {
        self.registrations.insert(id, digest);
    }

    pub(super) fn update(
        &mut self,
        allocator: &mut Allocator,
        id: AgentId,
        update: &AgentUpdate,
    ) -> Result<()> {
        allocator.update_agent(id, update.clone())?;
        if let Some(agent) = allocator.agent(id) {
            self.insert(id, Registration::of(&agent).digest());
        }
        Ok(())
    }

    pub(super) fn remove(
        &mut self,
        allocator: &mut Allocator,
        id: AgentId,
    ) -> Result<Vec<TaskRef>> {
        let ended = allocator.remove_agent(id)?;
        self.registrations.remove(&id);
        Ok(ended)
    }
}

#[cfg(feature = "save")]
impl RegisteredAgents {
    pub(super) fn save(&self) -> Vec<[u8; 8]> {
        self.registrations.values().map(|digest| digest.0).collect()
    }

    pub(super) fn restore(allocator: &Allocator, digests: Vec<[u8; 8]>) -> Result<Self> {
        let agents = &allocator.state().agents;
        let mut ids = Vec::from_iter(agents.iter().map(|(agent, _)| agents.id(agent)));
        ids.sort_unstable();
        (ids.len() == digests.len()).or_flaw("the agents and their digests do not match")?;
        let registrations = ids
            .into_iter()
            .zip(digests.into_iter().map(Digest))
            .collect();
        Ok(Self { registrations })
    }
}

pub(super) fn find(allocator: &Allocator, name: &str) -> Result<AgentId> {
    let unknown = || {
        Error::new(
            ErrorKind::UnknownAgent,
            format!("there is no agent {name:?}"),
        )
    };
    allocator.find_agent(name).ok_or_else(unknown)
}

/// Refuses a name that is taken. The allocator checks this too, but only after the agent's tasks
/// have been refused as duplicates.
pub(super) fn check_unused(allocator: &Allocator, name: &str) -> Result<()> {
    if allocator.find_agent(name).is_some() {
        let message = format!("there is already an agent {name:?}");
        return Err(Error::new(ErrorKind::DuplicateAgent, message));
    }
    Ok(())
}

pub(super) fn name_of(allocator: &Allocator, id: AgentId) -> Option<String> {
    allocator.agent(id).map(|agent| agent.name().to_owned())
}
