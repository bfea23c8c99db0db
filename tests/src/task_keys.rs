//! Scripts know tasks by number, but `launch` names its own.

use offerwheel::{Key, TaskId, TaskView};

/// Above every key that the generator makes.
const FIRST_LAUNCHED: u64 = 1 << 62;

/// The number that a script knows a task by: its key, which a session has as text, or else one that
/// follows from its id. An allocator and a session give other names, but the same ids.
pub(crate) fn number_of(id: TaskId, key: &Key) -> u64 {
    let own = key.as_number().or_else(|| key.as_text()?.parse().ok());
    own.unwrap_or(FIRST_LAUNCHED + (id.to_bits() >> 32) as u64)
}

pub(crate) fn task_number(task: &TaskView<'_>) -> u64 {
    number_of(task.id(), task.key())
}
