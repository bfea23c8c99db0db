//! Frameworks by name, and placeholders for those whose tasks came back before they did.

use std::collections::BTreeMap;

#[cfg(feature = "save")]
use crate::save::{Interners, Required, Values, record};
use crate::{Allocator, Error, ErrorKind, Framework, FrameworkId, Result, TaskRef};

#[derive(Clone, Debug, Default)]
pub(super) struct NamedFrameworks {
    /// What each was added or last updated with. `suppress` and `revive` change the allocator's
    /// copy.
    added: BTreeMap<FrameworkId, Framework>,
    /// How many tasks each placeholder stands in for: at least one, between calls.
    placeholders: BTreeMap<FrameworkId, usize>,
}

impl NamedFrameworks {
    pub(super) fn find(&self, allocator: &Allocator, name: &str) -> Result<FrameworkId> {
        let message = match allocator.find_framework(name) {
            Some(id) if !self.placeholders.contains_key(&id) => return Ok(id),
            Some(_) => format!("framework {name:?} has running tasks, but has not been added"),
            None => format!("there is no framework {name:?}"),
        };
        Err(Error::new(ErrorKind::UnknownFramework, message))
    }

    pub(super) fn has_seen(&self, allocator: &Allocator, name: &str, spec: &Framework) -> bool {
        let id = allocator.find_framework(name);
        id.and_then(|id| self.added.get(&id)) == Some(spec)
    }

    pub(super) fn add(
        &mut self,
        allocator: &mut Allocator,
        name: &str,
        spec: &Framework,
    ) -> Result<()> {
        match allocator.find_framework(name) {
            Some(id) if self.placeholders.contains_key(&id) => {
                self.update(allocator, id, spec)?;
                self.placeholders.remove(&id);
                allocator.activate_framework(id)
            }
            _ => {
                let id = allocator.add_framework(spec.clone())?;
                self.added.insert(id, spec.clone());
                Ok(())
            }
        }
    }

    pub(super) fn update(
        &mut self,
        allocator: &mut Allocator,
        id: FrameworkId,
        spec: &Framework,
    ) -> Result<()> {
        allocator.update_framework(id, spec.clone())?;
        self.added.insert(id, spec.clone());
        Ok(())
    }

    pub(super) fn remove(
        &mut self,
        allocator: &mut Allocator,
        id: FrameworkId,
    ) -> Result<Vec<TaskRef>> {
        let ended = allocator.remove_framework(id)?;
        self.added.remove(&id);
        self.placeholders.remove(&id);
        Ok(ended)
    }

    /// Calls `add_tasks` with a framework for each task's owner. If it fails, the placeholders that
    /// were made for it go again.
    pub(super) fn with_owners<'a, T>(
        &mut self,
        allocator: &mut Allocator,
        names: impl IntoIterator<Item = &'a str>,
        add_tasks: impl FnOnce(&mut Allocator, &[FrameworkId]) -> Result<T>,
    ) -> Result<T> {
        allocator.attempt(|allocator| {
            let mut owners = Vec::new();
            let outcome = names
                .into_iter()
                .try_for_each(|name| self.gain_task(allocator, name).map(|id| owners.push(id)))
                .and_then(|()| add_tasks(allocator, &owners));
            if outcome.is_err() {
                for id in owners {
                    self.lose_task(allocator, id)?;
                }
            }
            outcome
        })
    }

    /// Removes a placeholder with its last task.
    pub(super) fn lose_task(&mut self, allocator: &mut Allocator, id: FrameworkId) -> Result<()> {
        match self.placeholders.get_mut(&id) {
            Some(1) => drop(self.remove(allocator, id)?),
            Some(tasks) => *tasks -= 1,
            None => {}
        }
        Ok(())
    }

    fn gain_task(&mut self, allocator: &mut Allocator, name: &str) -> Result<FrameworkId> {
        if let Some(id) = allocator.find_framework(name) {
            self.placeholders.entry(id).and_modify(|tasks| *tasks += 1);
            return Ok(id);
        }
        let id = allocator.add_framework(Framework::new(name))?;
        allocator.deactivate_framework(id)?;
        self.placeholders.insert(id, 1);
        Ok(id)
    }
}

#[cfg(feature = "save")]
impl NamedFrameworks {
    pub(super) fn save<'a>(
        &'a self,
        interners: &mut Interners<'a>,
    ) -> Vec<Option<record::Registered<'a>>> {
        let added = self.added.iter().map(|(id, spec)| (id, Some(spec)));
        let all = BTreeMap::from_iter(added.chain(self.placeholders.keys().map(|id| (id, None))));
        Vec::from_iter(
            all.into_values()
                .map(|spec| Some(interners.registered(spec?))),
        )
    }

    pub(super) fn restore(
        allocator: &Allocator,
        records: Vec<Option<record::Registered<'_>>>,
        values: &Values,
    ) -> Result<Self> {
        let state = allocator.state();
        let mut restored = Self::default();
        let mut ids = Vec::from_iter(
            state
                .frameworks
                .iter()
                .map(|slot| state.frameworks.id(slot)),
        );
        ids.sort_unstable();
        (ids.len() == records.len())
            .or_flaw("the frameworks and their registrations do not match")?;
        for (id, record) in ids.into_iter().zip(records) {
            if let Some(record) = record {
                let spec = values.registered(&state.frameworks[id.0.slot].name, record)?;
                restored.added.insert(id, spec);
            } else {
                let members = state.frameworks.members_of(id.0.slot).into_iter();
                let tasks = members
                    .flat_map(|member| state.tasks.of_member(member))
                    .count();
                (tasks > 0).or_flaw("a placeholder has no tasks")?;
                restored.placeholders.insert(id, tasks);
            }
        }
        Ok(restored)
    }
}

pub(super) fn name_of(allocator: &Allocator, id: FrameworkId) -> Option<String> {
    let framework = allocator.framework(id);
    framework.map(|framework| framework.name().to_owned())
}
