//! What the allocator asks of the heap.

use std::time::Duration;

use offerwheel_benches::Stopwatch;
use offerwheel_benches::allocator::{Cluster, Setup, YEAR};

use crate::measure::{allocations_in, kept_by, peak_of};

/// Bytes for a filter with its timer, after the `decline` workload.
pub(crate) fn filter_bytes() -> f64 {
    let (agents, frameworks, watch) = (1_000, 200, Stopwatch::default());
    let mut cluster = Cluster::new(Setup::new(agents, frameworks, 1), &watch);
    let ((), bytes) = kept_by(|| cluster.decline_rounds(frameworks, agents, YEAR));
    assert_eq!(cluster.allocator().stats().filters, agents * frameworks);
    bytes as f64 / (agents * frameworks) as f64
}

/// Where the resources of equal agents come from.
#[derive(Clone, Copy)]
pub(crate) enum Parsed {
    Once,
    ForEachAgent,
}

/// Bytes for an agent, after the `register` workload with that many roles.
pub(crate) fn agent_bytes(roles: usize, parsed: Parsed) -> f64 {
    let (agents, watch) = (10_000, Stopwatch::default());
    let mut cluster = Cluster::without_agents(Setup::new(agents, 1_000, roles), &watch);
    let ((), bytes) = kept_by(|| match parsed {
        Parsed::Once => cluster.add_agents(agents),
        Parsed::ForEachAgent => cluster.add_agents_parsed_apart(agents),
    });
    assert_eq!(cluster.allocator().stats().agents, agents);
    bytes as f64 / agents as f64
}

/// Allocations for an offer, in a steady run of rounds in which each is declined for `refusal`.
pub(crate) fn allocations_per_offer(refusal: Duration) -> f64 {
    let (agents, rounds, watch) = (5_000, 10, Stopwatch::default());
    let mut cluster = Cluster::new(Setup::new(agents, 1_000, 100), &watch);
    cluster.decline_rounds(rounds, agents, refusal);
    let allocations = allocations_in(|| cluster.decline_rounds(rounds, agents, refusal));
    allocations as f64 / (rounds * agents) as f64
}

/// The peak bytes of a million agents, 10,000 frameworks and ten million filters.
pub(crate) fn huge_cluster_bytes() -> u64 {
    let (agents, watch) = (1_000_000, Stopwatch::default());
    peak_of(|| {
        let mut cluster = Cluster::new(Setup::new(agents, 10_000, 100), &watch);
        cluster.decline_rounds(10, agents, YEAR);
        assert_eq!(cluster.allocator().stats().filters, 10 * agents);
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAX_FILTER_BYTES: f64 = 72.0;
    const MAX_AGENT_BYTES: f64 = 610.0;

    #[test]
    fn a_filter_with_its_timer_stays_small() {
        let bytes = filter_bytes();
        assert!((24.0..=MAX_FILTER_BYTES).contains(&bytes), "{bytes} bytes");
    }

    #[test]
    fn an_agent_stays_small_however_many_roles_there_are() {
        for roles in [1, 100, 1_000] {
            let bytes = agent_bytes(roles, Parsed::Once);
            assert!(
                (24.0..=MAX_AGENT_BYTES).contains(&bytes),
                "{bytes} bytes with {roles} roles"
            );
        }
    }

    #[test]
    fn a_steady_round_allocates_next_to_nothing() {
        for refusal in [Duration::ZERO, Duration::from_millis(4_500)] {
            let allocations = allocations_per_offer(refusal);
            assert!(
                allocations <= 0.1,
                "{allocations} an offer, refused for {refusal:?}"
            );
        }
    }
}
