//! Checks what searches have left in the index, by a scan.

use std::borrow::Cow;

use super::layout::Layout;

use crate::audit::{Audit, audit_eq};
use crate::index::{ClusterRef, Prospect};
use crate::store::SlotSet;

/// Checks that no parked agent has more room for a class than the class remembers.
pub(crate) fn audit(cluster: ClusterRef<'_>) -> Audit {
    let ClusterRef { state, index } = cluster;
    for (_, class) in index.classes.iter() {
        let Some(demand) = class.batch.as_uniform() else {
            continue;
        };
        let suited = || {
            state.agents.iter().filter(|&(agent, _)| {
                !index.lineup.is_woken(agent) && cluster.eligible(demand, None, agent).is_ok()
            })
        };
        if class.prospect == Prospect::Parked {
            let leads = SlotSet::from_iter(&class.leads);
            let mut places = 0u64;
            for (agent, record) in suited() {
                let here = cluster
                    .fit(demand, agent)
                    .count(&index.stocks[agent].free, u64::MAX);
                let is_missed = here > 0 && !leads.contains(&agent);
                audit_eq!(
                    is_missed,
                    false,
                    "whether parked {demand:?} misses {}",
                    record.name()
                );
                places = places.saturating_add(here);
            }
            let is_bounded =
                places <= class.places_at_leads && class.places_at_leads < demand.count;
            audit_eq!(
                is_bounded,
                true,
                "whether parked {demand:?} has too few places"
            );
        }
    }
    audit_shaped(cluster)
}

fn audit_shaped(cluster: ClusterRef<'_>) -> Audit {
    let ClusterRef { state, index } = cluster;
    for (request, record) in state
        .requests
        .iter()
        .filter(|&(request, _)| index.queues.is_queued(request))
    {
        let class = &index.classes[index.queues.class(request)];
        if class.prospect == Prospect::Parked && class.batch.as_uniform().is_none() {
            let layout = Layout::new(cluster, request).ignoring_filters();
            let is_parked = |agent| !index.lineup.is_woken(agent);
            let fits = layout
                .fits(|agent| is_parked(agent).then(|| Cow::Borrowed(&index.stocks[agent].free)));
            audit_eq!(
                fits,
                false,
                "whether parked request {} fits",
                record.spec.key
            );
        }
    }
    Ok(())
}
