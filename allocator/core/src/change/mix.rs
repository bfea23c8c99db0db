//! Learning the mix of tasks from the requests that come.

use super::Cluster;
use crate::index::Prices;
use crate::spec::{AgentOrder, Request};
use crate::state::{MemberIx, TaskKind};

impl Cluster {
    /// Counts the tasks that `spec` wants beyond the count that each part had `before`.
    pub(super) fn learn_mix(&mut self, member: MemberIx, spec: &Request, before: &[u64]) {
        let state = &mut self.state;
        if state.config.agent_order != AgentOrder::LeastWaste {
            return;
        }
        let device_names = &state.config.device_names;
        let subscription = &state.frameworks.terms(member).constraints;
        for (part, &before) in spec.parts.iter().zip(before) {
            let narrowest = [&part.constraints, &spec.constraints]
                .into_iter()
                .find(|it| !it.is_empty());
            let local = state.split(&part.shape).local;
            let kind = || TaskKind::new(&local, narrowest.unwrap_or(subscription));
            if part.count > before && state.mix.count(kind(), part.count - before, device_names) {
                state.mix.renew(device_names, |kinds| {
                    Prices::new(kinds, [], device_names)
                        .places_in_cluster(&state.agents, &self.index)
                });
            }
        }
    }
}
