//! Tasks by name. The allocator itself lets two tasks have one key.

use std::collections::{BTreeMap, BTreeSet};

#[cfg(feature = "save")]
use crate::save::Required;
use crate::{Error, ErrorKind, Key, Launched, Result, TaskId};

#[derive(Clone, Debug, Default)]
pub(super) struct NamedTasks {
    by_name: BTreeMap<Key, TaskId>,
}

impl NamedTasks {
    pub(super) fn find(&self, name: &Key) -> Result<TaskId> {
        let id = self.by_name.get(name).copied();
        id.ok_or_else(|| about(name, ErrorKind::UnknownTask, "is not running"))
    }

    pub(super) fn is_running(&self, name: &Key) -> bool {
        self.by_name.contains_key(name)
    }

    /// Checks the names of the tasks that one call would add.
    pub(super) fn check_unused<'a>(&self, names: impl IntoIterator<Item = &'a Key>) -> Result<()> {
        self.check_more(names, &mut BTreeSet::new())
    }

    /// Checks further names of a call that has given those in `seen`, and adds them to it.
    pub(super) fn check_more<'a>(
        &self,
        names: impl IntoIterator<Item = &'a Key>,
        seen: &mut BTreeSet<&'a Key>,
    ) -> Result<()> {
        for name in names {
            if self.is_running(name) {
                return Err(about(name, ErrorKind::DuplicateTask, "is already running"));
            }
            if !seen.insert(name) {
                return Err(about(name, ErrorKind::DuplicateTask, "is named twice"));
            }
        }
        Ok(())
    }

    pub(super) fn insert(&mut self, name: Key, id: TaskId) {
        debug_assert!(!self.is_running(&name), "the call has checked its names");
        self.by_name.insert(name, id);
    }

    pub(super) fn insert_launched(&mut self, names: &[Key], launched: &Launched) {
        for (name, id) in names.iter().zip(launched.tasks()) {
            self.insert(name.clone(), *id);
        }
    }

    pub(super) fn remove(&mut self, name: &Key) {
        self.by_name.remove(name);
    }
}

#[cfg(feature = "save")]
impl NamedTasks {
    pub(super) fn restore(allocator: &crate::Allocator) -> Result<Self> {
        let tasks = &allocator.state().tasks;
        let named = tasks
            .iter()
            .map(|(task, record)| (record.details.key.clone(), tasks.id(task)));
        let by_name = BTreeMap::from_iter(named);
        (by_name.len() == tasks.len()).or_flaw("two tasks have one name")?;
        Ok(Self { by_name })
    }
}

fn about(name: &Key, kind: ErrorKind, what: &str) -> Error {
    Error::new(kind, format!("task {:?} {what}", name.to_string()))
}
