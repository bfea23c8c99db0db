//! Where version 1 of the rules differs.

use std::collections::BTreeSet;

use offerwheel::Rules;

use super::hdrf::Child;
use super::offers::Pass;
use super::state::Model;
use super::time::at_least_a_tick;
use super::turns::Progress;
use crate::call::{Call, Member, TaskSpec};
use crate::fact::Amounts;
use crate::items::scalars;

impl Model {
    /// Whether the rules include priority, parts, domains, taints and time.
    pub(crate) fn has_jobs(&self) -> bool {
        self.settings.rules != Rules::V1
    }

    /// What is remembered of a task. A part means nothing without its request.
    pub(super) fn remembered(&self, task: TaskSpec) -> TaskSpec {
        let request = task.request.filter(|_| self.has_jobs());
        TaskSpec {
            request,
            part: request.and(task.part),
            duration: task.duration.map(at_least_a_tick),
            ..task
        }
    }

    pub(super) fn unblocked_in_version_1(&self, progress: &Progress) -> BTreeSet<Member> {
        let available = self.available();
        let can_take = |member: &Member| {
            if !self.is_on_request(member) {
                return !self.has_filters(member);
            }
            let is_done = progress.pass == Pass::Second && progress.done.contains(member);
            let mut shapes = self
                .wanting(member)
                .map(|r| scalars(r.shape(0).iter().filter(|item| !item.is_shared())));
            !is_done && shapes.any(|shape| shape.keys().all(|name| available.contains(name)))
        };
        self.subscriptions()
            .filter(|member| self.is_served(member) && can_take(member))
            .collect()
    }
}

/// Whether version 1 has the call, and all the fields that it sets.
pub(super) fn knows(call: &Call) -> bool {
    let knows_task = |task: &TaskSpec| task.part.is_none() && task.priority.is_none();
    match call {
        // It looks for its task first.
        Call::SetDuration(..) => true,
        _ if !call.durations().is_empty() => false,
        Call::AddAgent(spec) => {
            spec.taints.is_empty()
                && !spec.overcommitted
                && spec.tasks.iter().all(|running| knows_task(&running.task))
        }
        Call::UpdateAgent { taints, .. } => taints.is_none(),
        Call::AddTask(_, running) => knows_task(&running.task),
        Call::AddFramework(spec) | Call::UpdateFramework(spec) => spec.tolerates.is_empty(),
        Call::Request(_, spec) => {
            spec.is_plain() && spec.priority == 0 && spec.tolerates.is_empty()
        }
        Call::Accept(spec) => spec.tasks.iter().all(knows_task),
        Call::AcceptAll(_) | Call::SetPolicy { .. } | Call::SetPastUse(..) => false,
        _ => true,
    }
}

/// A role's vector, with each child rounded by itself.
pub(super) fn scaled_sum(children: &[Child], lowest: f64) -> Amounts {
    let mut sum = Amounts::new();
    for child in children {
        let scale = if child.is_scaled() {
            lowest / child.share
        } else {
            1.0
        };
        for (name, &amount) in &child.vector {
            *sum.entry(name.clone()).or_default() += (amount as f64 * scale).round() as u64;
        }
    }
    sum
}
