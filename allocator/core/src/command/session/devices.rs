//! The devices that a call may have picked, for its reply and its outcome.

use std::collections::BTreeMap;

use super::Session;
use crate::command::{AgentCommand, Command};
use crate::value::TaskIx;
use crate::{DeviceIds, Key};

impl Session {
    /// The devices that `command` has picked, by the name of each task. Call it once the command
    /// has succeeded.
    pub(super) fn devices_laid_by(&self, command: &Command) -> BTreeMap<String, DeviceIds> {
        let state = self.allocator.state();
        let named = |name: &Key| Some(self.tasks.find(name).ok()?.0.slot);
        let on_agent = |name: &str| {
            (state.agents.find(name).into_iter()).flat_map(|it| state.tasks.on_agent(it))
        };
        match command {
            Command::Accept(one) => self.devices_of(one.tasks.iter().filter_map(named)),
            Command::AcceptAll(all) => {
                self.devices_of(all.iter().flat_map(|it| &it.tasks).filter_map(named))
            }
            Command::Resize(task, _) => self.devices_of(named(task).into_iter()),
            Command::AddTask { task, .. } => self.devices_of(named(&task.task.name).into_iter()),
            Command::AddAgent(new) => self.devices_of(on_agent(&new.name)),
            Command::Agent(name, AgentCommand::Update(_)) => self.devices_of(on_agent(name)),
            _ => BTreeMap::new(),
        }
    }

    pub(super) fn devices_of(
        &self,
        tasks: impl Iterator<Item = TaskIx>,
    ) -> BTreeMap<String, DeviceIds> {
        let state = self.allocator.state();
        let tasks = tasks
            .map(|task| &state.tasks[task])
            .filter(|task| !task.devices.is_empty());
        let ids = tasks.filter_map(|task| {
            let ids = state.agents[task.agent].devices()?.ids(&task.devices);
            Some((task.details.key.to_string(), ids))
        });
        ids.collect()
    }
}
